"""The points `pre_score` and `score`: how good each feasible node is."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, Generic, TypeVar, overload

import numpy as np

from harness.core.action import Action
from harness.core.errors import Failure, PluginError
from harness.core.status import Code, Status
from harness.scheduler.cache.columns import read_only
from harness.scheduler.framework import Column, Mask, NodeTable
from harness.scheduler.profiles.profile import Hook
from harness.scheduler.profiles.registry import methods_of
from harness.scheduler.scheduling.attempt import Attempt, plugin_error

T = TypeVar("T")

_SCORE = "an int from 0 to 100"


class Subset(Sequence[T], Generic[T]):
    """Some items of a shared sequence, at a bit for each: what lets every pod's action list thousands of nodes."""

    __slots__ = ("_bits", "_items", "_length", "_whole")

    def __init__(self, whole: Sequence[T], mask: Mask, length: int) -> None:
        self._whole = whole
        self._bits = np.packbits(mask).tobytes()
        self._length = length
        self._items: list[T] | None = None

    def _unpacked(self) -> list[T]:
        rows = np.flatnonzero(np.unpackbits(np.frombuffer(self._bits, np.uint8)))
        return [self._whole[row] for row in rows.tolist()]

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        if self._items is None:
            self._items = self._unpacked()
        return self._items[index]

    def __iter__(self) -> Iterator[T]:
        return iter(self._items or self._unpacked())

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<{self._length} nodes>"


class Scores:
    """Each plugin's weighted scores: a column, or one number for all nodes."""

    __slots__ = ("_best", "_totals", "action", "by_plugin", "runner_up", "winner")

    def __init__(self, by_plugin: dict[str, Column | int], totals: Column, action: Action) -> None:
        self.by_plugin = by_plugin
        self.action = action
        self.winner = 0
        self.runner_up = 0
        """With `winner`, the rows of the node that `choose` took, and of the best that it did not."""
        self._totals = totals
        self._best: Column | list[int] = _highest(totals)

    def of(self, row: int) -> dict[str, int]:
        return {name: own if isinstance(own, int) else int(own.item(row)) for name, own in self.by_plugin.items()}

    def picked(self, row: int, plugins: Iterable[str]) -> dict[str, float]:
        """Some plugins' scores for a node, as `change` takes them. One number for all nodes can't change."""
        columns = {name: self.by_plugin.get(name, 0) for name in plugins}
        return {name: own.item(row) for name, own in columns.items() if not isinstance(own, int)}

    def best(self) -> list[int]:
        """The rows of the feasible nodes with the highest total, in order."""
        if not isinstance(self._best, list):
            self._best = self._best.tolist()
        return self._best

    def choose(self, nodes: NodeTable, random: Random) -> int:
        """The row of one of the best nodes. The action keeps the winner's scores."""
        best = self._best
        place = int(random.random() * len(best))
        row = self.winner = int(best[place])
        self.action.node = nodes.rows[row].name
        self.action.outcome = self.of(row)
        if len(best) > 1:
            self.runner_up = int(best[0 if place else 1])
        else:
            others = self._totals.copy()
            others[row] = -1
            self.runner_up = int(others.argmax())
        return row

    def change(self, row: int, scores: Mapping[str, float]) -> None:
        """Give one of the best nodes other scores, from plugins whose columns are not shared."""
        gain = 0
        for name, score in scores.items():
            column: Any = self.by_plugin[name]
            gain += score - column.item(row)
            column[row] = score
        self._totals[row] += gain
        if gain > 0:
            self._best = [row]
        elif gain < 0:
            best = self.best()
            del best[bisect_left(best, row)]
            if not best:
                self._best = _highest(self._totals)

    def renew(self, attempt: Attempt, plugins: Container[str], nodes: NodeTable, feasible: Mask) -> None:
        """Ask some of the plugins again, and keep what the others have said."""
        hooks = [hook for hook in attempt.profile.hooks["score"] if hook.name in plugins]
        _ask_plugins(attempt, hooks, nodes, feasible, self.by_plugin)
        self._totals = _totals(self.by_plugin.values(), len(feasible), feasible)
        self._best = _highest(self._totals)


def _totals(scores: Iterable[Column | int], size: int, feasible: Mask | None) -> Column:
    """A new column that ranks the nodes as their totals do. Those that are not feasible come last."""
    columns = [own for own in scores if not isinstance(own, int)]
    if len(columns) < 2:
        columns += [np.zeros(size)] * 2
    totals = columns[0] + columns[1]
    for own in columns[2:]:
        totals += own
    if feasible is not None:
        totals += 1
        totals *= feasible
    return totals


def _highest(totals: Column) -> Column:
    return (totals == totals[totals.argmax()]).nonzero()[0]  # type: ignore[no-any-return]


def score(attempt: Attempt, nodes: NodeTable, feasible: Mask, count: int) -> Scores:
    """`count` is how many nodes are feasible. Raises `PluginError` if a plugin fails."""
    are_all = count == len(feasible)
    objects = nodes.objects if are_all else Subset(nodes.objects, feasible, count)
    attempt.skipped = ()
    action = attempt.begin("pre_score")
    action.nodes = objects
    infos = Subset(nodes.rows, feasible, count) if _has_pre_score(attempt) else ()
    if refusals := attempt.vote("pre_score", action, infos):
        plugin, status = refusals[0]
        raise plugin_error("pre_score", plugin, status)
    action = attempt.begin("score")
    action.nodes = objects
    by_plugin: dict[str, Column | int] = {}
    try:
        _ask_plugins(attempt, attempt.profile.hooks["score"], nodes, feasible, by_plugin)
        if attempt.reactors.chains:
            _ask_reactors(attempt, nodes, action, by_plugin)
    except Failure as failure:
        action.conclude(Status.error(failure))
        raise
    return Scores(by_plugin, _totals(by_plugin.values(), len(feasible), None if are_all else feasible), action)


def _has_pre_score(attempt: Attempt) -> bool:
    hooks = attempt.profile.hooks["pre_score"]
    return bool(hooks) and any(not hook.plugin.idle for hook in hooks)


def _ask_plugins(
    attempt: Attempt, hooks: Iterable[Hook], nodes: NodeTable, feasible: Mask, scores: dict[str, Column | int]
) -> None:
    for hook in hooks:
        if hook.is_built_in:
            own = hook.call(attempt.pod, nodes, feasible)
        elif hook.plugin.idle or hook.name in attempt.skipped:
            continue
        else:
            ask: Callable[..., Any] = _node_by_node if hook.method == "score" else _all_at_once
            try:
                own = ask(attempt, hook, nodes, feasible)
            except Failure as failure:
                raise plugin_error("score", hook.name, failure) from None
        if own is not None:
            scores[hook.name] = own if hook.weight == 1 else own * hook.weight


def _node_by_node(attempt: Attempt, hook: Hook, nodes: NodeTable, feasible: Mask) -> Column:
    left = [nodes.rows[row] for row in np.flatnonzero(feasible).tolist()]
    given = {node.name: _unless_error(hook.call(attempt.pod, node)) for node in left}
    column = np.zeros(len(nodes))
    if "normalize_score" in methods_of(type(hook.plugin)):  # type: ignore[arg-type]
        column[feasible] = _normalized(attempt, hook, given)
    else:
        column[feasible] = [_checked(hook, own, f"{_SCORE}, unless normalize_score follows") for own in given.values()]
    return column


def _normalized(attempt: Attempt, hook: Hook, raw: dict[str, int]) -> list[int]:
    names = list(raw)
    wanted = f"None, or a dict with {_SCORE} for each node"
    result = _unless_error(hook.plugin.normalize_score(attempt.pod, raw))
    final = raw if result is None else result
    if not isinstance(final, Mapping) or not all(name in final for name in names):
        raise hook.wrong_result(final, wanted, "normalize_score")
    return [_checked(hook, final[name], wanted, "normalize_score") for name in names]


def _unless_error(result: T) -> T:
    if isinstance(result, Status) and result.code is Code.ERROR:
        raise PluginError(result.message)
    return result


def _all_at_once(attempt: Attempt, hook: Hook, nodes: NodeTable, feasible: Mask) -> Column | int | None:
    given = _unless_error(hook.call(attempt.pod, nodes, read_only(feasible)))
    wanted = f"an array of {len(nodes)} whole numbers from 0 to 100, or one int for all nodes, or None"
    if not isinstance(given, np.ndarray):
        return None if given is None else _checked(hook, given, wanted)
    if given.shape == feasible.shape and given.dtype.kind in "biufO":
        column = np.where(feasible, given, 0.0)
        if column.min() >= 0 and column.max() <= 100 and (given.dtype.kind in "iu" or (column == column // 1).all()):
            return column
    raise hook.wrong_result(given, wanted)


def _checked(hook: Hook, value: Any, wanted: str, method: str | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)) or not 0 <= value <= 100:
        raise hook.wrong_result(value, wanted, method)
    return int(value)


def _ask_reactors(attempt: Attempt, nodes: NodeTable, action: Action, scores: dict[str, Column | int]) -> None:
    if not (chains := attempt.profile.chains(action.point)):
        return
    given = attempt.reactors.score_nodes(action, action.nodes, chains)
    for chain in chains:
        if own := given.get(chain.name):
            weight = attempt.profile.weight_of(chain, action.point) or 1
            scores[chain.name] = np.array([own.get(node.name, 0) * weight for node in nodes.rows], float)
