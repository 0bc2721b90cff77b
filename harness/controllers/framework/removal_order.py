"""Which pods a shrinking workload gives up first."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from harness.controllers.framework.fields import status_of
from harness.controllers.framework.pod_cache import PodCache
from harness.core.clock import parse_time
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY, derived
from harness.model.objects import Object
from harness.model.resources import is_sidecar

_PHASES = {"Pending": 0, "Unknown": 1, "Running": 2}
_COST = "controller.kubernetes.io/pod-deletion-cost"


def on_node(node: str) -> tuple[str, str]:
    """The cache group of the active pods on a node."""
    return "node", node


def progress(pod: Object) -> tuple[bool, int, bool]:
    """Unbound before bound, Pending before Running, unready before ready."""
    return bool(pods.node_name(pod)), _PHASES.get(pods.phase(pod), 0), pods.is_ready(pod)


def seniority(pod: Object) -> tuple[float, int, int, float, str]:
    """The latest to turn ready first, then the most restarted, then the youngest."""
    status = status_of(pod)
    ready = condition_of(pod, "Ready") or EMPTY
    sidecars = [container["name"] for container in pod["spec"].get("initContainers") or () if is_sidecar(container)]
    restarts = [entry.get("restartCount", 0) for entry in status.get("containerStatuses") or ()]
    sidecar_restarts = [
        entry.get("restartCount", 0) for entry in status.get("initContainerStatuses") or () if entry["name"] in sidecars
    ]
    return (
        _latest_first(ready.get("lastTransitionTime") if ready.get("status") == "True" else None),
        -max(restarts, default=0),
        -max(sidecar_restarts, default=0),
        _latest_first(pod["metadata"].get("creationTimestamp")),
        pod.uid,
    )


def first_to_go(cache: PodCache, count: int, related: Sequence[PodCache]) -> list[Object]:
    """A ReplicaSet's choice: by progress, deletion cost, the number of related pods on the node, and seniority."""
    # A rollout one pod at a time comes here for each pod, so the work for each node is kept small.
    nodes = [group for group in cache.groups if isinstance(group, tuple)]
    crowds = map(sum, zip(*[other.counts(nodes) for other in related], strict=True)) if related else repeat(0)
    # Each node's pods are sorted already, so this merges them: the heap holds the next pod of each node.
    heads = [
        (ranks[0][0], -crowd, ranks[0][1], ranks, 0)
        for ranks, crowd in zip(cache.ranked(nodes, _rank), crowds, strict=False)
    ]
    heapq.heapify(heads)
    chosen: list[Object] = []
    while heads and len(chosen) < count:
        _, crowding, _, ranks, position = heapq.heappop(heads)
        chosen.append(cache.pods[ranks[position][2]])
        if position + 1 < len(ranks):
            progress_and_cost, pod_seniority, _ = ranks[position + 1]
            heapq.heappush(heads, (progress_and_cost, crowding, pod_seniority, ranks, position + 1))
    return chosen


@derived
def _rank(pod: Object) -> tuple[Any, ...]:
    try:
        cost = int(pod.annotations.get(_COST, 0))
    except ValueError:
        cost = 0
    return (*progress(pod), cost), seniority(pod), pod.name


def _latest_first(timestamp: str | None) -> float:
    return -parse_time(timestamp).timestamp() if timestamp else float("-inf")
