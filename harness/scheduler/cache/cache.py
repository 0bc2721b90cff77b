"""`Cache`: follows the store's nodes and pods, and holds the pods that are assumed but not yet bound.

Changes are only noted as they happen, and taken in by `refresh`. So an attempt sees one state throughout, whatever
its plugins write, and a pod that changes ten times between two attempts is looked at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.api import Api
from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, key_of
from harness.model.pods import is_finished, nominated_node
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.placed_pods import PlacedPods
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.table import NodeTable
from harness.scheduler.cache.waiting import WaitingPod


class Cache:
    """The scheduler's own state. Plugins see it only through their `Handle`."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._nodes: dict[str, NodeInfo] = {}
        self._placed = PlacedPods(self._nodes)
        self._changed_nodes: dict[str, Object | None] = {}
        self._changed_pods: dict[Key, Object | None] = {}
        self._is_watching = False
        self.table = NodeTable(self._placed)
        self.assumed: dict[Key, PodInfo] = {}
        self.waiting: dict[Key, WaitingPod] = {}
        """The assumed pods that a plugin holds back at `permit` or `pre_bind`."""
        self.nominated: dict[Key, PodInfo] = {}
        """Pods that wait for room on a node, which is their `node_name`."""
        self.nominees: dict[str, list[PodInfo]] = {}
        """The same pods, by node."""
        self.is_deciding = False
        """A scheduling cycle is under way, so its plugins must go on seeing the state that it began with."""

    def current(self) -> Cache:
        """The cache, brought up to date unless a scheduling cycle is under way."""
        if not self.is_deciding:
            self.refresh()
        return self

    def refresh(self) -> None:
        if not self._is_watching:
            self._is_watching = True
            self._api.watch("Node", self._on_node)
            self._api.watch("Pod", self._on_pod)
        if self._changed_nodes:
            self._take_in_nodes()
        while self._changed_pods:
            changed, self._changed_pods = self._changed_pods, {}
            for key, pod in changed.items():
                self._take_in_pod(key, pod)

    def node(self, name: str) -> NodeInfo | None:
        node = self._nodes.get(name)
        return node if node is not None and node.row >= 0 else None

    def assume(self, pod: PodInfo, node: str) -> None:
        """Count the pod on the node from now on, though it is not bound yet."""
        pod.node_name = node
        self.assumed[pod.key] = pod
        self.add(pod)
        self._touch_nomination(pod.key)

    def forget(self, pod: PodInfo) -> None:
        """Undo `assume`, unless the store has had the last word since."""
        if self.assumed.get(pod.key) is pod:
            del self.assumed[pod.key]
            self.remove(pod)
            self._touch_nomination(pod.key)

    @contextmanager
    def without(self, key: Key) -> Iterator[None]:
        """As if this pod were on no node."""
        pod = self._placed.pods.get(key)
        if pod is not None:
            self.remove(pod)
        try:
            yield
        finally:
            if pod is not None:
                self.add(pod)

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        self._changed_nodes[(new or old or EMPTY)["metadata"]["name"]] = new

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        self._changed_pods[key_of(new or old or EMPTY)] = new

    def _take_in_nodes(self) -> None:
        changed, self._changed_nodes = self._changed_nodes, {}
        added: list[NodeInfo] = []
        removed: set[NodeInfo] = set()
        for name, obj in changed.items():
            node = self.node(name)
            if obj is None:
                if node is not None:
                    removed.add(node)
            elif node is None:
                added.append(self._node_named(name))
                added[-1].object = obj
            else:
                self.table.node_changed(node.object, obj)
                node.object = obj
                node.revision += 1
        if added or removed:
            self.table.set_rows([node for node in self.table.rows if node not in removed] + added)
        for node in removed:
            if not node.pods:
                del self._nodes[node.name]

    def _take_in_pod(self, key: Key, pod: Object | None) -> None:
        known = self._placed.pods.get(key)
        is_live = pod is not None and not is_finished(pod)
        if key in self.nominated:
            self._end_nomination(key)
        if pod is not None and is_live and not pod["spec"].get("nodeName"):
            if node := nominated_node(pod):
                self._nominate(PodInfo(pod), node)
            if known is None or (key in self.assumed and known.uid == pod.uid):
                return
            is_live = False
        self.assumed.pop(key, None)
        if known is not None:
            if pod is not None and is_live and known.counts_the_same_as(pod):
                known.object = pod
                self._nodes[known.node_name].revision += 1
                return
            self.remove(known)
        if pod is not None and is_live:
            self.add(PodInfo(pod))

    def _nominate(self, pod: PodInfo, node: str) -> None:
        pod.node_name = node
        self.nominated[pod.key] = pod
        self.nominees.setdefault(node, []).append(pod)
        self._nominees_changed(node)

    def _end_nomination(self, key: Key) -> None:
        pod = self.nominated.pop(key)
        self.nominees[pod.node_name].remove(pod)
        if not self.nominees[pod.node_name]:
            del self.nominees[pod.node_name]
        self._nominees_changed(pod.node_name)

    def _touch_nomination(self, key: Key) -> None:
        """No room is held for a pod while it is assumed, be it on another node."""
        if key in self.nominated:
            self._nominees_changed(self.nominated[key].node_name)

    def _nominees_changed(self, name: str) -> None:
        self.table.revision += 1
        if name in self._nodes:
            self._nodes[name].revision += 1

    def _node_named(self, name: str) -> NodeInfo:
        node = self._nodes.get(name)
        if node is None:
            node = self._nodes[name] = NodeInfo(name)
        return node

    def placed(self, key: Key) -> PodInfo | None:
        """The pod, if it is bound or assumed."""
        return self._placed.pods.get(key)

    def add_node(self, obj: Object) -> Callable[[], None]:
        """Count a node that the store does not have. Returns what undoes that, once the node is empty again."""
        rows = self.table.rows
        node = self._node_named(obj.name)
        node.object = obj
        self.table.set_rows([*rows, node])

        def undo() -> None:
            self.table.set_rows(rows)
            if not node.pods:
                del self._nodes[node.name]

        return undo

    def add(self, pod: PodInfo) -> None:
        node = self._node_named(pod.node_name)
        node.add(pod)
        self._placed.count(pod, node, 1)
        self.table.pods_changed(node)

    def remove(self, pod: PodInfo) -> None:
        node = self._nodes[pod.node_name]
        node.remove(pod)
        self._placed.count(pod, node, -1)
        self.table.pods_changed(node)
        if node.row < 0 and not node.pods:
            del self._nodes[node.name]
