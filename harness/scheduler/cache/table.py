"""`NodeTable`: all nodes at once, as plugins in the all-nodes form get them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from harness.model.frozen import Json
from harness.model.objects import Object
from harness.model.partition import Column, Mask, Partition
from harness.model.selectors import Selector, as_selector
from harness.scheduler.cache.columns import ResourceColumns, read_only
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.placed_pods import PlacedPods
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.tallies import PodQuery, Tally

T = TypeVar("T")

MOST_MEMOS = 2048


class NodeTable:
    """A sequence of `NodeInfo`, and arrays in the same order. The arrays are shared, and read-only.

    During preemption, and while pods are nominated, some nodes are *altered*: they have other pods than they really
    do. Each node is to be judged as if it alone were altered.
    """

    def __init__(self, census: PlacedPods) -> None:
        self.placed = census
        self.rows: list[NodeInfo] = []
        self.everywhere: Mask = read_only(np.ones(0, bool))
        self.altered: Mapping[int, NodeInfo] = {}
        self._objects: tuple[Object, ...] | None = None
        self._resources: dict[str, ResourceColumns] = {}
        self._changed: dict[NodeInfo, None] = {}
        """The nodes whose pods have changed since the resources' columns were last read."""
        self._labels: dict[str, Partition] = {}
        self._memos: dict[Hashable, Any] = {}
        self.revision = 0
        """Goes up by one with each change of a node, of the pods that count on it, or of those nominated to it."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> NodeInfo:
        if isinstance(row, str):
            raise TypeError(f"nodes are indexed by row; for one by its name, call handle.node({row!r})")
        return self.altered.get(row) or self.rows[row]

    def __iter__(self) -> Iterator[NodeInfo]:
        return map(self.__getitem__, range(len(self.rows)))

    def matching(self, selector: str | Json | Selector) -> Mask:
        """The nodes whose labels match a selector such as `"pool=spot"`."""
        parsed = as_selector(selector)
        return self.memo(parsed, lambda: self._matching(parsed))

    def column(self, key: Hashable, value_of: Callable[[Object], Any]) -> Column:
        """A function of each node's labels, annotations, spec or allocatable, kept under `key` until one changes."""
        return self.memo(("column", key), lambda: np.array([value_of(node.object) for node in self.rows]))

    def free(self, resource: str) -> Column:
        """Allocatable less requested: millicores for cpu, and whole units for the rest."""
        columns = self.resource(resource)
        if not self.altered:
            return columns.free
        free = columns.free.copy()
        for row, node in self.altered.items():
            free[row] = columns.allocatable.item(row) - node.used.get(resource, 0)
        return free

    def count_pods(self, selector: str | Json | Selector, namespace: str | None = None) -> Column:
        """How many pods with such labels are on each node. With no namespace, those of all."""
        query = PodQuery(as_selector(selector), None if namespace is None else frozenset([namespace]))
        return self.counts(query) + self.change_in(query.matches)

    # The rest is for the built-in plugins.

    @property
    def objects(self) -> tuple[Object, ...]:
        """Shared by every action until a node changes."""
        if self._objects is None:
            self._objects = tuple(node.object for node in self.rows)
        return self._objects

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep what depends on the nodes but not on their pods, until a node changes."""
        try:
            return self._memos[key]  # type: ignore[no-any-return]
        except KeyError:
            if len(self._memos) >= MOST_MEMOS:
                self._memos.clear()
        value = self._memos[key] = compute()
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        return value

    def may_lack(self, resource: str, amount: int) -> bool:
        """False if every node is sure to have this much free."""
        return amount > self.resource(resource).least_free or bool(self.altered)

    def resource(self, name: str) -> ResourceColumns:
        if self._changed:
            self._update_resources()
        columns = self._resources.get(name)
        if columns is None:
            columns = self._resources[name] = ResourceColumns(name, self.rows)
        return columns

    def by_label(self, key: str) -> Partition:
        partition = self._labels.get(key)
        if partition is None:
            partition = self._labels[key] = Partition(node.object.labels.get(key) for node in self.rows)
        return partition

    def by_name(self) -> Partition:
        return self.memo("names", lambda: Partition(node.name for node in self.rows))

    def counts(self, pods: PodQuery | Tally) -> Column:
        """Real counts, which leave alterations aside."""
        return (pods if isinstance(pods, Tally) else self.placed.queries.tally(pods)).column(self.rows)

    def change_in(self, weigh: Callable[[PodInfo], int]) -> Column:
        """For each node, what its alteration adds to the sum of `weigh` over its pods."""
        change = np.zeros(len(self.rows))
        for row, node in self.altered.items():
            change[row] = sum(map(weigh, node.added)) - sum(map(weigh, node.removed))
        return change

    def with_altered(self, nodes: Sequence[NodeInfo]) -> NodeTable:
        view = copy.copy(self)
        view.altered = {**self.altered, **{node.row: node for node in nodes}}
        return view

    def mask_of(self, rows: Sequence[int]) -> Mask:
        mask = np.zeros(len(self.rows), bool)
        mask[rows] = True
        return mask

    def _matching(self, selector: Selector) -> Mask:
        mask = self.everywhere
        for requirement in selector.requirements:
            mask = mask & self.by_label(requirement.key).accepted_by(requirement)
        return mask

    # The cache reports changes here.

    def set_rows(self, rows: list[NodeInfo]) -> None:
        for node in self.rows:
            node.row = -1
        for row, node in enumerate(rows):
            node.row = row
            node.revision += 1
        self.rows = rows
        self.revision += 1
        self.everywhere = read_only(np.ones(len(rows), bool))
        self._objects = None
        self._resources.clear()
        self._changed.clear()
        self._labels.clear()
        self._memos.clear()

    def node_changed(self, old: Object, new: Object) -> None:
        self.revision += 1
        self._objects = None
        was, now = old.get("status") or {}, new.get("status") or {}
        if old.labels != new.labels:
            self._labels.clear()
        if was.get("allocatable") != now.get("allocatable"):
            self._resources.clear()
        if _memoized_parts(old, was) != _memoized_parts(new, now):
            self._memos.clear()

    def pods_changed(self, node: NodeInfo) -> None:
        self.revision += 1
        if node.row >= 0:
            self._changed[node] = None

    def _update_resources(self) -> None:
        for name, columns in list(self._resources.items()):
            if not all(map(columns.update, self._changed)):
                del self._resources[name]
        self._changed.clear()


def _memoized_parts(node: Object, status: Json) -> tuple[Any, ...]:
    return node.labels, node.annotations, node.get("spec"), status.get("allocatable"), status.get("images")
