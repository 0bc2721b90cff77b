"""Columns: arrays with one entry for each node.

Whole numbers are kept as floats, which divide several times faster than integers do. That is exact while a
hundredfold stays below 2**53, so a resource with a larger amount is kept as Python's own integers instead.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.model.resources import allocatable
from harness.scheduler.cache.node_info import NodeInfo

Mask = NDArray[np.bool_]
Column = NDArray[Any]

LARGEST_AS_FLOAT = 2**53 // 100


def read_only(column: Column) -> Column:
    """A view for plugins, which follows the column but can't change it."""
    view = column.view()
    view.flags.writeable = False
    return view


def percent(part: Column, whole: Column | float) -> Column:
    """`100 * part // whole`, exactly, as floats. It may overwrite `part`."""
    part *= 100
    if part.dtype == object:
        return (part // whole).astype(float)
    part /= whole
    return np.floor(part, out=part)


class Resource:
    """One resource on every node."""

    __slots__ = (
        "_free",
        "allocatable",
        "divisor",
        "free",
        "lacking",
        "limit",
        "name",
        "requested",
        "scored",
        "smallest",
    )

    def __init__(self, name: str, nodes: Sequence[NodeInfo]) -> None:
        offered = [allocatable(node.object).get(name, 0) for node in nodes]
        requested = [node.used.get(name, 0) for node in nodes]
        scored = [node.scored.get(name, own) for node, own in zip(nodes, requested, strict=True)]
        fits_floats = max(offered + requested + scored, default=0) <= LARGEST_AS_FLOAT
        dtype = float if fits_floats else object
        self.name = name
        self.limit = LARGEST_AS_FLOAT if fits_floats else float("inf")
        self.smallest = min(offered, default=0)
        self.allocatable: Column = np.array(offered, dtype)
        self.requested: Column = np.array(requested, dtype)
        self.scored: Column = np.array(scored, dtype)
        self._free: Column = self.allocatable - self.requested
        self.free = read_only(self._free)
        self.lacking: Mask | None = None if self.smallest > 0 else self.allocatable <= 0
        """The nodes that have none of it, if there are any."""
        self.divisor: Column = self.allocatable if self.lacking is None else np.maximum(self.allocatable, 1)

    def bounded(self, request: int) -> int:
        """A request that these columns can do arithmetic with, and that exceeds every node just the same."""
        return request if request <= self.limit else LARGEST_AS_FLOAT + 1

    def update(self, node: NodeInfo) -> bool:
        """Take in a change of the node's pods. False if the amounts have outgrown this column."""
        row, requested = node.row, node.used.get(self.name, 0)
        scored = node.scored.get(self.name, requested)
        if requested > self.limit or scored > self.limit:
            return False
        self.requested[row] = requested
        self.scored[row] = scored
        self._free[row] = self.allocatable.item(row) - requested
        return True


class Partition:
    """The nodes grouped by a value, such as that of a label. Group 0 has the nodes whose value is `None`."""

    __slots__ = ("groups", "ids", "is_complete", "is_one_to_one", "present")

    def __init__(self, values: Iterable[Hashable]) -> None:
        groups: dict[Any, int] = {None: 0}
        self.ids = np.array([groups.setdefault(value, len(groups)) for value in values], np.intp)
        self.groups = groups
        self.present: Mask = self.ids != 0
        self.is_complete = bool(self.present.all())
        self.is_one_to_one = len(groups) == len(self.ids) + 1

    def map(self, function: Callable[[Any], Any], dtype: type = bool) -> Column:
        """`function` of each node's value, which is called once for each group."""
        return np.array([function(value) for value in self.groups], dtype).take(self.ids)

    def among(self, values: Iterable[Hashable]) -> Mask:
        chosen = np.zeros(len(self.groups), bool)
        chosen[[self.groups[value] for value in values if value in self.groups]] = True
        return chosen.take(self.ids)

    def groups_of(self, nodes: Mask | None) -> Column:
        """The ids of the groups that have one of these nodes, or any node."""
        if nodes is None:
            return np.arange(int(self.is_complete), len(self.groups))
        return self.totals(nodes).nonzero()[0]

    def totals(self, amounts: Column) -> Column:
        """The sum for each group."""
        return np.bincount(self.ids, amounts, len(self.groups))

    def pooled(self, amounts: Column) -> Column:
        """For each node, the sum over its group; 0 for a node that has no value. It may be `amounts` itself."""
        if self.is_one_to_one:
            return amounts
        totals = self.totals(amounts)
        totals[0] = 0
        return totals.take(self.ids)
