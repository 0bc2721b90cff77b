"""The action log, and the assertions on it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Any, NamedTuple, overload

from harness.core.action import Action
from harness.core.clock import Clock, format_duration
from harness.core.copies import Copies
from harness.core.query import FieldTests, Query
from harness.core.trail import Trail

MOST_MATCHED, MOST_NEAREST = 10, 3
MOST_NOTES = 10_000
_USUAL_VALUES = {"actor": ("test", "client", "scheduler", "descheduler", "agent"), "subresource": ("status", "scale")}


class Mark(NamedTuple):
    """Where in the log a step of a scenario begins."""

    position: int
    time: datetime
    title: str


class Note(NamedTuple):
    """Something that befell a program, or a line that it logged."""

    position: int
    time: datetime
    program: str
    event: str
    """`start`, `stop`, `kill`, `exit`, `crash`, `disconnect`, `reconnect`, `lag` or `log`. With no program, also
    `outage`. A sweep adds `fault` and `recovery`."""
    text: str


class Incident(NamedTuple):
    """Something that the test did to an object by no request, such as a node's reboot."""

    position: int
    time: datetime
    about: Any
    text: str


class ActionLog:
    """The actions of one cluster, in the order in which they began."""

    def __init__(self, clock: Clock, field_tests: FieldTests, replay: str = "", *, limit: int | None = None) -> None:
        self.clock = clock
        self.field_tests = dict(field_tests)
        self.entries = Trail(limit)
        self.marks: list[Mark] = []
        most_notes = min(MOST_NOTES, limit or MOST_NOTES)
        self.notes: deque[Note] = deque(maxlen=most_notes)
        self.incidents: deque[Incident] = deque(maxlen=most_notes)
        self.decisions: deque[Any] = deque(maxlen=most_notes)
        """The grounds for components' latest decisions, each in its component's own terms."""
        self.users_actors = {"client"}
        """The actors that are the code under test."""
        self.program: str | None = None
        """The program whose turn it is. A client's request is then its request."""
        self.muted = False
        """Set during a dry run."""
        self.replay = replay

    def record(self, action: Action) -> Action:
        """Add an action, unless it is in the log already. Its outcome may follow later."""
        if action.index < 0:
            action.time = self.clock.now
            if self.program is not None and action.actor == "client":
                action.program = self.program
            if not self.muted:
                action.index = self.entries.add(action)
        return action

    def record_copies(self, originals: Sequence[Action], obj: Any, node: str | None = None) -> None:
        """Add actions that are over, and went for this object and node as the `originals` did."""
        if not self.muted:
            self.entries.add_copies(Copies(originals, obj, node, self.clock.now, self.entries.length))

    def note(self, program: str, event: str, text: str = "") -> None:
        self.notes.append(Note(len(self.entries), self.clock.now, program, event, text))

    def incident(self, about: Any, text: str) -> None:
        self.incidents.append(Incident(len(self.entries), self.clock.now, about, text))

    def mark(self, title: str) -> None:
        self.marks.append(Mark(len(self.entries), self.clock.now, title))

    @property
    def circumstances(self) -> str:
        """What a failure says so that it can be replayed: `(seed 0, clock +10s)`."""
        return f"({self.replay}, clock +{format_duration(self.clock.elapsed)})" if self.replay else ""

    def table(self, rows: Iterable[tuple[str, Action, str]]) -> str:
        """Aligned lines for actions, each with a label before it and a remark after it."""
        cells = [(label, *action.columns(self.clock.start), remark) for label, action, remark in rows]
        widths = [max(len(row[column]) for row in cells) for column in range(4)] if cells else []
        return "\n".join(
            "  ".join(
                ["", *(cell.ljust(width) for cell, width in zip(row, widths, strict=False) if width), *row[4:]]
            ).rstrip()
            for row in cells
        )

    def describe_repeats(self) -> str:
        """The commonest of the latest actions, each with an example."""
        recent = self.entries.kept[-1000:]
        latest = {(action.point, action.actor, action.kind): action for action in recent}
        counts = Counter((action.point, action.actor, action.kind) for action in recent)
        rows = [(f"{count} times", latest[key], "") for key, count in counts.most_common(8)]
        return f"{self.circumstances}. Of the last {len(recent)} actions, these repeat:\n{self.table(rows)}"


class Actions(Sequence[Action]):
    """A sequence of recorded actions, to narrow down with `where` and to assert on.

    Whatever needs an action that a long run's log has dropped raises `Unsupported`.
    """

    def __init__(self, log: ActionLog, entries: Sequence[Action], queries: tuple[Query, ...] = ()) -> None:
        self._log = log
        self._entries = entries
        self._queries = queries

    def where(self, pattern: str = "*", **fields: Any) -> Actions:
        """The actions so far at the matching points, whose fields are as given. Text is a glob."""
        query = Query(pattern, fields, self._log.field_tests)
        for field, usual in _USUAL_VALUES.items():
            self._check_spelling(field, fields.get(field), usual)
        return Actions(
            self._log, [action for action in self._entries if query.matches(action)], (*self._queries, query)
        )

    def assert_count(self, count: int) -> None:
        if not isinstance(count, int):
            raise TypeError(f"assert_count takes a number, got {count!r}")
        if len(self) != count:
            expected = "1 action" if count == 1 else f"{count or 'no'} actions"
            raise AssertionError(self.mismatch(expected, too_few=len(self) < count))

    def assert_once(self) -> Action:
        """There is exactly one action, which is returned."""
        self.assert_count(1)
        return self[0]

    def assert_none(self) -> None:
        self.assert_count(0)

    def assert_order(self, *steps: str | Actions) -> None:
        """These occur in this order, maybe with others between. A step is a pattern, or the result of a `where`."""
        if not steps:
            raise TypeError("assert_order needs at least one step")
        selections = [step if isinstance(step, Actions) else Actions(self._log, self).where(step) for step in steps]
        remaining = iter(self)
        found: list[Action] = []
        for selection in selections:
            members = set(selection)
            action = next((action for action in remaining if action in members), None)
            if action is None:
                raise AssertionError(self._disorder(selections, found))
            found.append(action)

    def mismatch(self, expected: str, *, too_few: bool) -> str:
        """The text of a failure: what was expected, what matched and, if that was too little, what came nearest."""
        rows = _labelled("matched", [(action, "") for action in self._entries[:MOST_MATCHED]])
        rows += self._nearest() if too_few else []
        lines = [f"expected {expected} matching {self._criteria}, found {len(self)} {self._log.circumstances}".rstrip()]
        lines.append(self._log.table(rows))
        if len(self) > MOST_MATCHED:
            lines.append(f"  and {len(self) - MOST_MATCHED} more that matched")
        return "\n".join(filter(None, lines))

    def _check_spelling(self, field: str, wanted: str | None, usual: Sequence[str]) -> None:
        """There are other values too, so only a near miss that no action has counts as a slip of the pen."""
        if wanted is None or wanted in usual or set(wanted) & set("*?["):
            return
        close = get_close_matches(wanted, usual, n=1, cutoff=0.8)
        if close and all(getattr(action, field) != wanted for action in self._log.entries.kept):
            raise ValueError(f'no {field} "{wanted}"; did you mean "{close[0]}"?')

    @property
    def _criteria(self) -> str:
        return " and ".join(map(str, self._queries)) or "*"

    def _disorder(self, selections: list[Actions], found: list[Action]) -> str:
        missing = selections[len(found)]
        rows = _labelled("matched", [(action, "") for action in found])
        early = [(action, "(too early)") for action in missing[-MOST_NEAREST:]]
        rows += _labelled("nearest", early) if early else missing._nearest()
        order = ", then ".join(selection._criteria for selection in selections)
        after = f" after #{found[-1].index}" if found else ""
        headline = f"expected {order}; found no {missing._criteria}{after} {self._log.circumstances}"
        return f"{headline.rstrip()}\n{self._log.table(rows)}".rstrip()

    def _nearest(self) -> list[tuple[str, Action, str]]:
        """Near misses. Among equals, a failure about something that never matched is the likeliest explanation."""
        families = {point.partition(".")[0] for query in self._queries[-1:] for point in query.points}
        matched = {(action.namespace, action.name) for action in self}
        misses: dict[object, tuple[tuple[int, ...], Action, list[str]]] = {}
        for action in self._log.entries.kept:
            differences = list(dict.fromkeys(name for query in self._queries for name in query.differences(action)))
            is_foreign = action.point.partition(".")[0] not in families
            subject = (action.namespace, action.name)
            rank = (len(differences), is_foreign, subject in matched, not action.failed)
            # Of one subject's failures at one instant, the first is the cause of the others.
            rival = misses.get(subject)
            if differences and (rival is None or rank < rival[0] or (rank == rival[0] and action.time > rival[1].time)):
                misses[subject] = rank, action, differences
        nearest = min((rank for rank, _, _ in misses.values()), default=None)
        best = sorted((miss for miss in misses.values() if miss[0] == nearest), key=lambda miss: miss[1].index)[
            -MOST_NEAREST:
        ]
        return _labelled("nearest", [(action, _say_what_differs(names)) for _, action, names in best])

    @overload
    def __getitem__(self, index: int) -> Action: ...
    @overload
    def __getitem__(self, index: slice) -> Actions: ...
    def __getitem__(self, index: int | slice) -> Action | Actions:
        if isinstance(index, slice):
            return Actions(self._log, self._entries[index], self._queries)
        return self._entries[index]

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Action]:
        return iter(self._entries)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, (Actions, list, tuple)) else NotImplemented

    def __str__(self) -> str:
        dropped = self._entries.dropped if isinstance(self._entries, Trail) else 0
        table = self._log.table(("", action, "") for action in self._entries[dropped:])
        return f"  (the first {dropped:,} actions are gone)\n{table}" if dropped else table

    def __repr__(self) -> str:
        return f"<{len(self)} actions matching {self._criteria}>"


def _say_what_differs(names: Sequence[str]) -> str:
    return f"({names[0]} differs)" if len(names) == 1 else f"({' and '.join(names)} differ)"


def _labelled(label: str, rows: list[tuple[Action, str]]) -> list[tuple[str, Action, str]]:
    return [("" if index else label, action, remark) for index, (action, remark) in enumerate(rows)]
