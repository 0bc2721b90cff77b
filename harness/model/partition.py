"""`Partition`: nodes grouped by a value, so that a question about all of them is asked once for each group."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.model.selectors import Requirement

Mask = NDArray[np.bool_]
"""A truth for each node."""
Column = NDArray[Any]
"""A value for each node."""


class Partition:
    """The nodes grouped by a value, such as that of a label. Group 0 has the nodes whose value is `None`."""

    __slots__ = ("groups", "ids", "is_complete", "is_one_to_one", "present")

    def __init__(self, values: Iterable[Hashable]) -> None:
        groups: dict[Any, int] = {None: 0}
        self.ids = np.array([groups.setdefault(value, len(groups)) for value in values], np.intp)
        self.groups = groups
        self.present: Mask = self.ids != 0
        self.is_complete = bool(np.count_nonzero(self.ids) == len(self.ids))
        self.is_one_to_one = len(groups) == len(self.ids) + 1

    def map(self, function: Callable[[Any], Any], dtype: type = bool) -> Column:
        """`function` of each node's value, which is called once for each group."""
        return np.array([function(value) for value in self.groups], dtype).take(self.ids)

    def among(self, values: Iterable[Hashable]) -> Mask:
        chosen = np.zeros(len(self.groups), bool)
        chosen[[self.groups[value] for value in values if value in self.groups]] = True
        return chosen.take(self.ids)

    def accepted_by(self, requirement: Requirement) -> Mask:
        """The nodes whose value passes."""
        # A label such as the host name has as many values as there are nodes, so don't try them one by one.
        if requirement.operator == "In":
            return self.among(requirement.values)
        if requirement.operator == "NotIn":
            return ~self.among(requirement.values)
        return self.map(requirement.accepts)

    def groups_of(self, nodes: Mask | None) -> Column:
        """The ids of the groups that have one of these nodes, or any node."""
        if nodes is None:
            return np.arange(1 if self.is_complete else 0, len(self.groups))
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
