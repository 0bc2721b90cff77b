"""`Diagnosis`: which nodes the filters refused, and why. The whys are only worked out when somebody asks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from harness.core.status import Code, Status
from harness.model.partition import Mask
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.table import NodeTable
from harness.scheduler.framework.plugin import Refusal


def nodes_unavailable(total: int, reasons: Mapping[str, int]) -> str:
    listed = ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))
    if not listed:
        return f"0/{total} nodes are available:"
    return f"0/{total} nodes are available: {listed}."


class Diagnosis(Mapping[str, Status]):
    """What the filters made of each node. As a mapping, the status of each refused node by its name."""

    retry: Callable[[Sequence[NodeInfo]], Diagnosis]
    """For preemption: runs the filters again, on these altered nodes alone."""
    notes: dict[NodeInfo, Any] | None = None
    """For preemption, if the pod is judged node by node: a place for what it finds, which like pods share."""

    def __init__(self, nodes: NodeTable, candidates: Mask) -> None:
        self.nodes = nodes
        self.feasible = candidates
        self.refused_outright: Status | None = None
        """A `pre_filter` refused the pod, whatever the node."""
        self._steps: list[tuple[str, Mask, Sequence[Refusal]]] = []
        self._refusals: list[tuple[str, Mask, Status]] | None = None

    def refuse(self, plugin: str, refusals: Sequence[Refusal]) -> None:
        """The first plugin to refuse a node gives its reasons."""
        self._steps.append((plugin, self.feasible, refusals))
        self._refusals = None
        for mask, _ in refusals:
            self.feasible = self.feasible > mask  # "And not", in one pass.

    def count_feasible(self) -> int:
        feasible = self.feasible
        return len(feasible) if feasible is self.nodes.everywhere else int(np.count_nonzero(feasible))

    def refusals(self) -> Sequence[tuple[str, Mask, Status]]:
        """Each plugin's refusals of the nodes that reached it."""
        if self._refusals is None:
            self._refusals = [
                (plugin, own, status)
                for plugin, reached, refusals in self._steps
                for mask, status in refusals
                if np.count_nonzero(own := mask & reached)
            ]
        return self._refusals

    @property
    def plugins(self) -> list[str]:
        return list(dict.fromkeys(plugin for plugin, _, _ in self.refusals()))

    @property
    def unresolvable(self) -> Mask:
        found = np.zeros(len(self.nodes), bool)
        for _, mask, status in self.refusals():
            if status.code is Code.UNRESOLVABLE:
                found |= mask
        return found

    @property
    def reasons(self) -> Counter[str]:
        """How many nodes were refused for each reason."""
        counts: Counter[str] = Counter()
        for _, mask, status in self.refusals():
            counts.update(dict.fromkeys(status.reasons, int(np.count_nonzero(mask))))
        return counts

    @property
    def message(self) -> str:
        if self.refused_outright is not None:
            return f"0/{len(self.nodes)} nodes are available: {self.refused_outright.message}."
        return nodes_unavailable(len(self.nodes), self.reasons)

    @cached_property
    def by_node(self) -> dict[str, tuple[str, Status]]:
        """The plugin that refused each node, and what it said, in the order of the nodes' names."""
        found: dict[str, tuple[str, Status]] = {}
        for plugin, mask, status in self.refusals():
            for row in np.flatnonzero(mask).tolist():
                name = self.nodes.rows[row].name
                found[name] = (plugin, _joined(found[name][1], status) if name in found else status)
        return dict(sorted(found.items()))

    def __getitem__(self, node: str) -> Status:
        return self.by_node[node][1]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_node)

    def __len__(self) -> int:
        return len(self.by_node)


def _joined(first: Status, second: Status) -> Status:
    return Status(first.code if first.code is Code.UNRESOLVABLE else second.code, first.reasons + second.reasons)
