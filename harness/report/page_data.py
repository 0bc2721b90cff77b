"""A run's history as the JSON that the page draws, cut down to what a browser takes with ease.

Texts repeat a great deal, so each is a number into the run's `texts`. That table is also the one gate at which
secrets are taken out: whatever may hold a user's words must go through `_text`.
"""

from __future__ import annotations

from typing import Any

from harness.api import TEST_ACTOR, Api
from harness.core.action import Action
from harness.core.clock import MICROS
from harness.core.log import Incident, Note
from harness.model import pods
from harness.model.objects import Object, controller_of, full_name
from harness.report.diffs import Differ
from harness.report.history import History, Mark, Row, name_of
from harness.report.placement import Placements
from harness.report.redaction import Redactor
from harness.report.requests import is_own, remark_on
from harness.report.states import is_core
from harness.report.subjects import Change, Subject

MOST_PODS = 2_000
MOST_EMPTY_NODES = 50
MOST_OTHER_OBJECTS = 2_000
MOST_ROWS = 50_000
MOST_MARKS = 1_000
MOST_WRITES = 200
"""Of one object. Its first is always among them."""
MOST_DIFF_LINES = 300_000
_LONGEST_DIFF = 400
_SET_UP_KINDS = (
    "CustomResourceDefinition",
    "Namespace",
    "Lease",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
)
"""That the test wrote one of these is no reason to give it a lane."""


class PageData:
    """Gathers the data of one run."""

    def __init__(self, api: Api, redact: Redactor) -> None:
        self._api = api
        self._redact = redact
        self._history = History(api)
        self._placements = Placements(api, self._history)
        self._differ = Differ(redact)
        self._numbers: dict[str, int] = {}
        self._left_out: dict[str, int] = {}
        self._lines_left = MOST_DIFF_LINES
        self._ids = {subject: number for number, subject in enumerate(self._choose_subjects())}

    def gather(self) -> dict[str, Any]:
        api, history = self._api, self._history
        self._leave_out(len(history.marks) - MOST_MARKS, "earliest marks")
        marks = history.marks[-MOST_MARKS:]
        data = {
            "circumstances": api.runtime.log.circumstances[1:-1],
            "start": (api.journal.forked_at or 0) / MICROS,
            "end": api.clock.elapsed,
            "instants": history.instants,
            "subjects": [self._subject(subject) for subject in self._ids],
            "rows": [self._row(row) for row in self._choose_rows(marks)],
            "marks": [self._mark(mark) for mark in marks],
        }
        left_out = [f"{count:,} {what}" for what, count in self._left_out.items()]
        if dropped := api.runtime.log.entries.dropped:
            left_out.append(f"the first {dropped:,} actions")
        if api.journal.is_full:
            left_out.append(f"all but the store's last {len(api.journal.changes):,} writes")
        return data | {"leftOut": left_out, "texts": [self._redact(text) for text in self._numbers]}

    def _text(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers))

    def _id_of(self, subject: Subject | None) -> int | None:
        return None if subject is None else self._ids.get(subject)

    def _leave_out(self, count: int, what: str) -> None:
        if count > 0:
            self._left_out[what] = self._left_out.get(what, 0) + count

    def _choose_subjects(self) -> list[Subject]:
        """Those that matter most come first, and so get their diffs."""
        all_pods: dict[Subject, str] = {}
        nodes: list[Subject] = []
        others: list[Subject] = []
        for subject in self._history.objects.values():
            if subject.latest is not None and is_core(subject.latest, "Pod"):
                all_pods[subject] = pods.node_name(subject.latest)
            elif subject.latest is not None and is_core(subject.latest, "Node"):
                nodes.append(subject)
            else:
                others.append(subject)
        marked = {mark.subject for mark in self._history.marks}
        ranked_pods = sorted(all_pods, key=lambda pod: (pod not in marked, _is_well(pod), -len(pod.states)))
        busy = {all_pods[pod] for pod in ranked_pods[:MOST_PODS]}
        needed = [node for node in nodes if node.name in busy or node in marked]
        empty = [node for node in nodes if node.name not in busy and node not in marked]
        others.sort(key=lambda subject: -self._interest(subject))
        self._leave_out(len(all_pods) - MOST_PODS, "pods with the fewest changes")
        self._leave_out(len(empty) - MOST_EMPTY_NODES, "nodes with no pod shown")
        self._leave_out(len(others) - MOST_OTHER_OBJECTS, "other objects")
        programs = self._history.programs.values()
        return [*programs, *others[:MOST_OTHER_OBJECTS], *ranked_pods[:MOST_PODS], *needed, *empty[:MOST_EMPTY_NODES]]

    def _interest(self, subject: Subject) -> int:
        """2 if the code under test wrote it, 1 if the test did, and otherwise 0."""
        causes = [change.cause for change in subject.changes if change.cause and _is_direct(change)]
        if any(is_own(self._api, cause) for cause in causes):
            return 2
        is_set_up = subject.latest is not None and subject.latest.kind in _SET_UP_KINDS
        return int(not is_set_up and any(cause.actor == TEST_ACTOR for cause in causes))

    def _choose_rows(self, marks: list[Mark]) -> list[Row]:
        """The first to go are components' successes, then other successes, and the earliest of each."""
        rows = self._history.rows
        if len(rows) <= MOST_ROWS:
            return rows
        marked = {mark.row.place for mark in marks if mark.row is not None}

        def worth(row: Row) -> tuple[bool, bool, bool, int]:
            action = row.entry
            if not isinstance(action, Action):
                return row.place in marked, False, True, row.place
            return row.place in marked, action.failed, is_own(self._api, action), row.place

        self._leave_out(len(rows) - MOST_ROWS, "earliest actions, of which failures and your code's go last")
        return sorted(sorted(rows, key=worth)[-MOST_ROWS:], key=lambda row: row.place)

    def _subject(self, subject: Subject) -> dict[str, Any]:
        obj = subject.latest
        data: dict[str, Any] = {
            "name": subject.name,
            "states": [[place, state, self._text(detail)] for place, (state, detail) in subject.states],
            "end": subject.end,
        }
        if obj is None:
            return data | {"type": "program", "kind": "Program", "interest": 2}
        data |= {
            "type": "object",
            "kind": obj.kind,
            "interest": self._interest(subject),
            "labels": [self._text(f"{key}={value}") for key, value in obj.labels.items()],
            "owners": self._owners(obj),
            "writes": self._writes(subject),
            "events": [
                [series.first, series.last, series.count, *map(self._text, words)]
                for words, series in subject.events.items()
            ],
        }
        if is_core(obj, "Pod"):
            placement = self._placements.of(subject)
            reasons = [self._text(reason) for reason in placement["reasons"]]
            data |= {"type": "pod", "node": pods.node_name(obj), "reasons": reasons, "scores": placement["scores"]}
        elif is_core(obj, "Node"):
            data |= {"type": "node", "node": obj.name}
        return data

    def _owners(self, obj: Object | None) -> list[str]:
        """The names of its controller, of that one's, and so on."""
        names: dict[str, str] = {}
        while obj is not None and (reference := controller_of(obj)) and reference["uid"] not in names:
            names[reference["uid"]] = reference["name"]
            owner = self._history.objects.get(reference["uid"])
            obj = None if owner is None else owner.latest
        return list(names.values())

    def _writes(self, subject: Subject) -> list[list[Any]]:
        changes = subject.changes
        if len(changes) > MOST_WRITES:
            self._leave_out(len(changes) - MOST_WRITES, f"writes of objects that had over {MOST_WRITES}")
            changes = [changes[0], *changes[1 - MOST_WRITES :]]
        writes = []
        for change in changes:
            row = self._history.row_of.get(change.cause.index) if change.cause else None
            writes.append([change.place, row and row.place, self._text(_headline(change)), self._diff(change)])
        return writes

    def _diff(self, change: Change) -> list[int]:
        if change.new is None:
            return []
        if self._lines_left <= 0:
            self._leave_out(1, "diffs")
            return [self._text(" (left out)")]
        return self._lines(self._differ.diff(change.old, change.new) or [" (only its version or its fields' managers)"])

    def _lines(self, lines: list[str]) -> list[int]:
        if len(lines) > _LONGEST_DIFF:
            lines = [*lines[:_LONGEST_DIFF], f" ... and {len(lines) - _LONGEST_DIFF:,} more lines"]
        self._lines_left -= len(lines)
        return [self._text(line) for line in lines]

    def _row(self, row: Row) -> list[Any]:
        """Its place, subject, point, text and actor. An action's has the further fields that `expand` names."""
        entry = row.entry
        head = [row.place, self._id_of(row.subject)]
        if isinstance(entry, Note):
            family = "sweep" if entry.event in ("fault", "recovery") else "program"
            point = "outage" if entry.event == "outage" else f"{family}.{entry.event}"
            text = ": ".join(filter(None, (entry.program, entry.text.rstrip())))
            return [*head, *map(self._text, (point, text, entry.program))]
        if isinstance(entry, Incident):
            return [*head, *map(self._text, ("fault", f"{full_name(entry.about)} {entry.text}", TEST_ACTOR))]
        if not isinstance(entry, Action):
            return [*head, *map(self._text, ("step", entry.title, TEST_ACTOR))]
        remark = remark_on(self._api, entry, self._history.effective)
        own = is_own(self._api, entry)
        texts = (
            entry.point,
            entry.describe(),
            entry.program or entry.actor,
            entry.kind or "",
            entry.name or "",
            remark,
        )
        fields: list[Any] = [
            *head,
            *map(self._text, texts),
            entry.index,
            int(entry.failed),
            int(own),
            int(entry.dry_run),
        ]
        if own and entry.index not in self._history.effective and self._lines_left > 0 and (body := _body(entry)):
            fields.append(self._lines(self._differ.text(body)))
        return fields

    def _mark(self, mark: Mark) -> dict[str, Any]:
        subject = mark.row.subject if mark.subject is None and mark.row else mark.subject
        return {
            "type": mark.type,
            "at": mark.place,
            "text": self._text(mark.text),
            "subject": self._id_of(subject),
            "row": mark.row and mark.row.place,
        }


def _is_well(pod: Subject) -> bool:
    return pod.states[-1][1][0] in ("ready", "succeeded") and pod.end is None


def _is_direct(change: Change) -> bool:
    """Whether its request was about that object. An eviction, for one, also makes the server change a budget."""
    obj, cause = change.new or change.old, change.cause
    return obj is not None and cause is not None and name_of(obj) == (cause.kind, cause.namespace, cause.name)


def _headline(change: Change) -> str:
    cause = change.cause
    verb = "changed"
    if change.old is None:
        verb = "created"
    elif change.new is None:
        verb = "removed"
    if cause is None or not _is_direct(change):
        return f"{verb} by the API server"
    user = f" as {cause.user}" if cause.user else ""
    request = " ".join(filter(None, (cause.point, cause.subresource)))
    return f"{verb} by {cause.program or cause.actor}{user} ({request})"


def _body(action: Action) -> Any:
    """What a write brought, unless it may be all secret."""
    if action.kind in ("Secret", "TokenReview"):
        return None
    return action.object if action.point in ("api.create", "api.update") else action.patch
