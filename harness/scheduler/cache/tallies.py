"""Counts of pods for each node, which are kept up to date as pods come and go."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from harness.model.objects import Key
from harness.model.partition import Column
from harness.model.selector_index import Label, SelectorIndex, anchors
from harness.model.selectors import Selector
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.pod_info import PodInfo

K = TypeVar("K", bound=Hashable)

MOST_QUERIES = 1024


class Tally:
    """A count for each node. Most are zero, so the column is only made when it is asked for."""

    __slots__ = ("_column", "_layout", "counts")

    def __init__(self) -> None:
        self.counts: dict[NodeInfo, int] = {}
        self._column: Column | None = None
        self._layout: Sequence[NodeInfo] = ()

    def add(self, node: NodeInfo, change: int) -> None:
        count = self.counts[node] = self.counts.get(node, 0) + change
        if not count:
            del self.counts[node]
        if self._column is not None:
            if 0 <= node.row < len(self._layout) and self._layout[node.row] is node:
                self._column[node.row] = count
            else:
                self._column = None

    def column(self, layout: Sequence[NodeInfo]) -> Column:
        """`layout` has the nodes by row, and is another object whenever the rows have changed."""
        if self._column is None or self._layout is not layout:
            self._column = np.zeros(len(layout))
            self._layout = layout
            for node, count in self.counts.items():
                if node.row >= 0:
                    self._column[node.row] = count
        return self._column


class Tallies(dict[K, Tally], Generic[K]):
    """A tally for each key that some pod has."""

    def count(self, key: K, node: NodeInfo, change: int) -> Tally | None:
        """Returns the key's tally if that has just begun or just ended."""
        tally = self.get(key)
        is_new = tally is None
        if tally is None:
            tally = self[key] = Tally()
        tally.add(node, change)
        if not tally.counts:
            return self.pop(key)
        return tally if is_new else None


class PodQuery(NamedTuple):
    """Which pods to count."""

    selector: Selector
    namespaces: frozenset[str] | None
    """`None` stands for all."""
    with_terminating: bool = True

    def admits(self, pod: PodInfo) -> bool:
        """All but the selector."""
        return (self.namespaces is None or pod.key[0] in self.namespaces) and (
            self.with_terminating or not pod.is_terminating
        )

    def matches(self, pod: PodInfo) -> bool:
        return self.admits(pod) and self.selector.matches(pod.labels)

    def narrowed(self, other: PodQuery) -> PodQuery:
        """The pods that both match."""
        ours, theirs = self.namespaces, other.namespaces
        if ours is None:
            namespaces = theirs
        elif theirs is None:
            namespaces = ours
        else:
            namespaces = ours & theirs
        return PodQuery(self.selector & other.selector, namespaces, self.with_terminating and other.with_terminating)


class QueryTallies:
    """A tally for each query that was asked lately."""

    def __init__(self, pods: dict[Key, PodInfo], nodes: dict[str, NodeInfo]) -> None:
        self._pods = pods
        self._nodes = nodes
        self._tallies: dict[PodQuery, Tally] = {}
        self._index: SelectorIndex[tuple[PodQuery, Tally]] = SelectorIndex()
        self._by_label: dict[str, dict[str, dict[Key, PodInfo]]] = {}
        """Pods by label, for the keys that queries have used."""

    def tally(self, query: PodQuery) -> Tally:
        tally = self._tallies.get(query)
        if tally is None:
            if len(self._tallies) >= MOST_QUERIES:
                oldest = next(iter(self._tallies))
                self._index.remove((oldest, self._tallies.pop(oldest)), oldest.selector)
            tally = self._tallies[query] = Tally()
            self._index.add((query, tally), query.selector)
            for pod in filter(query.matches, self._candidates(anchors(query.selector))):
                tally.add(self._nodes[pod.node_name], 1)
        return tally

    def count(self, pod: PodInfo, node: NodeInfo, change: int) -> None:
        if not self._tallies:
            return
        for query, tally in self._index.matching(pod.labels):
            if query.admits(pod):
                tally.add(node, change)
        for key, value in pod.labels.items():
            if (by_value := self._by_label.get(key)) is None:
                continue
            if change > 0:
                by_value.setdefault(value, {})[pod.key] = pod
            else:
                del by_value[value][pod.key]
                if not by_value[value]:
                    del by_value[value]

    def _candidates(self, labels: list[Label] | None) -> Iterable[PodInfo]:
        if labels is None:
            return self._pods.values()
        return [pod for key, value in labels for pod in self._with_label(key).get(value, {}).values()]

    def _with_label(self, key: str) -> dict[str, dict[Key, PodInfo]]:
        if key not in self._by_label:
            by_value = self._by_label[key] = {}
            for pod in self._pods.values():
                if key in pod.labels:
                    by_value.setdefault(pod.labels[key], {})[pod.key] = pod
        return self._by_label[key]
