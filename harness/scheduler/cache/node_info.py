"""`NodeInfo`: a node, the pods on it, and the sum of their requests."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any, Self

from harness.model.frozen import EMPTY, Json
from harness.model.objects import Key, Object
from harness.model.resources import Amounts, allocatable
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.requests import Quantities

_NO_NODE = Object(metadata=EMPTY)


class NodeInfo:
    """A node as plugins get it. `node["spec"]` reads from the object."""

    __slots__ = ("_crowded", "_pods", "added", "name", "object", "removed", "revision", "row", "scored", "used")

    def __init__(self, name: str) -> None:
        self.name = name
        self.object = _NO_NODE
        self.row = -1
        """Its place in every column, or -1 if pods are bound to a node that does not exist."""
        self.used: dict[str, int] = {"pods": 0}
        self.scored = {"cpu": 0, "memory": 0}
        """As `used`, with a little for each container that asks for nothing."""
        self.added: tuple[PodInfo, ...] = ()
        self.removed: tuple[PodInfo, ...] = ()
        """With `added`, how a node from `altered` differs from the real one."""
        self.revision = 0
        """Goes up with any change of the node, of a pod on it, or of those nominated to it."""
        self._pods: dict[Key, PodInfo] = {}
        self._crowded: tuple[int, list[PodInfo], NodeInfo] | None = None

    @property
    def labels(self) -> Json:
        return self.object.labels

    @property
    def annotations(self) -> Json:
        return self.object.annotations

    @property
    def allocatable(self) -> Amounts:
        return Quantities(allocatable(self.object))

    @property
    def requested(self) -> Amounts:
        """By the pods on it: millicores for cpu, and whole units for the rest."""
        return Quantities(self.used)

    @property
    def pods(self) -> Collection[PodInfo]:
        """Those that are bound here and have not finished, and those that are about to be bound."""
        return self._pods.values()

    @property
    def load(self) -> Hashable:
        """Not public: equal for nodes that have the same resources, and the same amounts of them taken."""
        return *allocatable(self.object).items(), None, *self.used.items(), *self.scored.values()

    def add(self, pod: PodInfo) -> None:
        self._pods[pod.key] = pod
        self._count(pod, 1)

    def remove(self, pod: PodInfo) -> None:
        del self._pods[pod.key]
        self._count(pod, -1)

    def altered(self, *, add: Collection[PodInfo] = (), remove: Collection[PodInfo] = ()) -> NodeInfo:
        """A copy with other pods, to ask what would be."""
        twin = NodeInfo(self.name)
        twin.object = self.object
        twin.row = self.row
        twin.used = dict(self.used)
        twin.scored = dict(self.scored)
        twin._pods = dict(self._pods)
        twin.added = (*self.added, *(pod for pod in add if pod not in self.removed))
        twin.removed = (*(pod for pod in self.removed if pod not in add), *remove)
        for pod in remove:
            twin.remove(pod)
        for pod in add:
            twin.add(pod)
        return twin

    def with_nominated(self, pods: list[PodInfo]) -> NodeInfo:
        """Not public: as `altered`, but kept, since each pod in the queue asks the same."""
        if self._crowded is None or self._crowded[:2] != (self.revision, pods):
            self._crowded = (self.revision, pods, self.altered(add=pods))
        return self._crowded[2]

    def _count(self, pod: PodInfo, sign: int) -> None:
        self.revision += 1
        requested, scored = self.used, self.scored
        requested["pods"] += sign
        for name, amount in pod.requests.items():
            requested[name] = requested.get(name, 0) + sign * amount
        scored["cpu"] += sign * pod.placed_requests.get("cpu", 0)
        scored["memory"] += sign * pod.placed_requests.get("memory", 0)

    def __getitem__(self, field: str) -> Any:
        return self.object[field]

    def __contains__(self, field: str) -> bool:
        return field in self.object

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<NodeInfo {self.name}>"
