"""`Availability`: how many pods of each workload serve, from moment to moment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from harness.api import Api
from harness.dumps.workloads import Workload, workload_of
from harness.model.objects import Object, is_terminating
from harness.model.pods import belongs_to_node, is_ready, node_name

_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_RUN_TO_COMPLETION = ("Job", "CronJob")


class Course(NamedTuple):
    """How one workload fared. The counts are of pods that serve."""

    workload: Workload
    before: int
    least: int
    after: int
    wanted: int
    """What it had before, unless its replicas were changed."""
    down_seconds: float
    degraded_seconds: float


class Availability:
    """A pod serves while it is ready and not terminating. On a failed node it does not, whatever its status says."""

    def __init__(self, api: Api, leaving: Collection[str]) -> None:
        """The daemons of the `leaving` nodes are not counted, as nobody expects them to go elsewhere."""
        self._api = api
        self._leaving = leaving
        self._failed: set[str] = set()
        self._serving: dict[str, Workload] = {}
        self._counts = Counter[Workload]()
        self._samples: dict[Workload, list[tuple[float, int]]] = {}
        self._start = api.clock.elapsed
        api.watch("Pod", self._on_pod)
        self._samples.clear()
        self._before = self._counts.copy()
        self._replicas_before = _replicas(api)

    def nodes_fail(self, names: Collection[str]) -> None:
        self._failed.update(names)
        for pod in self._api.objects("Pod").values():
            if node_name(pod) in self._failed:
                self._on_pod(pod, pod)

    def courses(self) -> Iterator[Course]:
        """Those of the workloads whose serving pods, or replicas, have changed."""
        replicas = _replicas(self._api)
        resized = {
            workload: count for workload, count in replicas.items() if count != self._replicas_before.get(workload)
        }
        for workload in sorted({*self._samples, *resized}):
            before, after = self._before[workload], self._counts[workload]
            wanted = resized.get(workload, min(before, replicas.get(workload, before)))
            samples = [(self._start, before), *self._samples.get(workload, ()), (self._api.clock.elapsed, after)]
            # Pods that have yet to come up for the first time are not an outage.
            reached, least = 0, before
            down = degraded = 0.0
            for (since, count), (until, _) in pairwise(samples):
                reached = max(reached, count)
                least = min(least, count)
                if count < min(reached, wanted):
                    degraded += until - since
                    if count == 0:
                        down += until - since
            yield Course(workload, before, least, after, wanted, down, degraded)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        serving = new if new is not None and self._serves(new) else None
        if old is not None and old.uid in self._serving and (serving is None or serving.uid != old.uid):
            self._count(self._serving.pop(old.uid), -1)
        if serving is not None and serving.uid not in self._serving:
            workload = workload_of(self._api, serving)
            if workload.kind not in _RUN_TO_COMPLETION:
                self._serving[serving.uid] = workload
                self._count(workload, 1)

    def _serves(self, pod: Object) -> bool:
        node = node_name(pod)
        if not is_ready(pod) or is_terminating(pod) or node in self._failed:
            return False
        return not (node in self._leaving and belongs_to_node(pod))

    def _count(self, workload: Workload, change: int) -> None:
        self._counts[workload] += change
        self._samples.setdefault(workload, []).append((self._api.clock.elapsed, self._counts[workload]))


def _replicas(api: Api) -> dict[Workload, int]:
    return {
        Workload(kind, f"{obj.namespace}/{obj.name}"): obj["spec"].get("replicas", 1)
        for kind in _REPLICATED
        for obj in api.objects(kind).values()
        if kind != "ReplicaSet" or not obj["metadata"].get("ownerReferences")
    }
