"""Columns: arrays with one entry for each node.

Whole numbers are kept as floats, which divide several times faster than integers do. That is exact while a
hundredfold stays below 2**53, so a resource with a larger amount is kept as Python's own integers instead.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from harness.model.partition import Column, Mask
from harness.model.resources import allocatable
from harness.scheduler.cache.node_info import NodeInfo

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


class ResourceColumns:
    """One resource on every node."""

    __slots__ = (
        "_free",
        "allocatable",
        "divisor",
        "free",
        "lacking",
        "least_free",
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
        self.least_free: float = self._free.item(self._free.argmin()) if nodes else 0
        """No node has less free. It does not rise again when pods leave."""
        self.lacking: Mask | None = None if self.smallest > 0 else self.allocatable <= 0
        """The nodes that have none of it, if there are any."""
        self.divisor: Column = self.allocatable if self.lacking is None else np.maximum(self.allocatable, 1)

    def bounded(self, request: int) -> int:
        """A request that these columns can do arithmetic with, and that exceeds every node just the same."""
        return request if request <= self.limit else LARGEST_AS_FLOAT + 1

    def update(self, node: NodeInfo) -> bool:
        """Take in a change of the node's pods. False if the amounts have outgrown this column."""
        row = node.row
        requested = node.used.get(self.name, 0)
        scored = node.scored.get(self.name, requested)
        if requested > self.limit or scored > self.limit:
            return False
        self.requested[row] = requested
        self.scored[row] = scored
        self._free[row] = free = self.allocatable.item(row) - requested
        if free < self.least_free:
            self.least_free = free
        return True
