"""`Fit`: the descheduler's own, rough idea of where a pod could go. It reserves nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

import numpy as np

from harness.descheduler.nodes import NodeColumns, Numbers
from harness.descheduler.pods import anti_affinity_terms, requests, total_requests
from harness.model.objects import Object
from harness.model.partition import Mask
from harness.model.pods import node_name
from harness.model.resources import allocatable
from harness.model.selector_index import LabelIndex
from harness.model.selectors import Selector

_LARGEST = 2**62
"""Quantities have no upper bound, and columns do."""


class Fit:
    """Answers `nodeFit` for one cycle, from cordons, affinity, taints and free resources."""

    def __init__(self, table: NodeColumns, pods_on: Callable[[str], list[Object]]) -> None:
        self._table = table
        self._pods_on = pods_on
        self._used: list[dict[str, int]] = []
        self._free: dict[str, Numbers] = {}
        self._answers: dict[Hashable, tuple[Mask | None, list[int]]] = {}
        self._gone: set[str] = set()

    def elsewhere(self, pod: Object, among: Mask) -> bool:
        """Whether the pod fits one of these nodes, other than its own."""
        table = self._table
        own = table.rows.get(node_name(pod))
        needs = (id(table.suited(pod)), id(table.tolerated(pod)), *requests(pod).items(), *anti_affinity_terms(pod))
        asked_about, rows = self._answers.get(needs, (None, []))
        if asked_about is not among:
            mask = among.copy()
            for _, passing in self._checks(pod):
                mask &= passing
            # Two are enough for every pod with these needs, as at most one of them is the pod's own.
            rows = np.flatnonzero(mask)[:2].tolist()
            self._answers[needs] = among, rows
        return any(row != own for row in rows)

    def on_own_node(self, pod: Object) -> bool:
        """Whether the pod fits its own node, where it has its resources already."""
        table = self._table
        row = table.rows[node_name(pod)]
        if not (table.uncordoned[row] and table.suited(pod)[row] and table.tolerated(pod)[row]):
            return False
        return not any(
            key in table.nodes[row].labels and other.namespace in namespaces and selector.matches(other.labels)
            for namespaces, selector, key in anti_affinity_terms(pod)
            for other in self._pods_on(node_name(pod))
            if other.uid != pod.uid
        )

    def obstacles(self, pod: Object, among: Mask) -> str:
        """Why the pod fits none of the other nodes, such as `2 cordoned, 3 short of cpu`."""
        mask = among & ~self._table.mask_of([node_name(pod)])
        counts = []
        for obstacle, passing in self._checks(pod):
            if count := np.count_nonzero(mask & ~passing):
                counts.append(f"{count} {obstacle}")
                mask &= passing
        return ", ".join(counts) or "there is none"

    def release(self, pod: Object) -> None:
        """Take note of an unfinished pod that is gone."""
        self._gone.add(pod.uid)
        self._answers.clear()
        if self._used and (row := self._table.rows.get(node_name(pod))) is not None:
            self._used[row] = total_requests(self._pods_on(node_name(pod)))
            for resource, column in self._free.items():
                column[row] = self._free_at(row, resource)

    def _checks(self, pod: Object) -> Iterator[tuple[str, Mask]]:
        table = self._table
        yield "cordoned", table.uncordoned
        yield "not matching its node selector or affinity", table.suited(pod)
        yield "with a taint that it does not tolerate", table.tolerated(pod)
        for namespaces, selector, key in anti_affinity_terms(pod):
            yield "with a pod that it avoids", ~(self._hosting(namespaces, selector) & table.labelled(key))
        yield "without a free pod slot", self._free_of("pods") > 0
        for resource, amount in requests(pod).items():
            yield f"short of {resource}", self._free_of(resource) >= min(amount, _LARGEST)

    def _free_of(self, resource: str) -> Numbers:
        if resource not in self._free:
            self._used = self._used or [total_requests(self._pods_on(name)) for name in self._table.names]
            amounts = [self._free_at(row, resource) for row in range(len(self._used))]
            self._free[resource] = np.array(amounts, dtype=np.int64)
        return self._free[resource]

    def _free_at(self, row: int, resource: str) -> int:
        offered = allocatable(self._table.nodes[row]).get(resource)
        free = 0 if offered is None else offered - self._used[row].get(resource, 0)
        return max(-_LARGEST, min(free, _LARGEST))

    def _hosting(self, namespaces: tuple[str, ...], selector: Selector) -> Mask:
        pods = (pod for namespace in namespaces for pod in self._by_label.select(namespace, selector))
        return self._table.mask_of(node_name(pod) for pod in pods if pod.uid not in self._gone)

    @cached_property
    def _by_label(self) -> LabelIndex:
        return LabelIndex([pod for name in self._table.names for pod in self._pods_on(name)])
