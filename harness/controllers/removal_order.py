"""Which pods a shrinking workload gives up first."""

import heapq
from collections.abc import Callable
from typing import Any

from harness.controllers.builtin import status_of
from harness.controllers.census import Census
from harness.core.clock import parse_time
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY, derived
from harness.model.objects import Object
from harness.model.resources import is_sidecar

_PHASES = {"Pending": 0, "Unknown": 1, "Running": 2}
_COST = "controller.kubernetes.io/pod-deletion-cost"


def on_node(node: str) -> tuple[str, str]:
    """The census group of the active pods on a node."""
    return "node", node


def progress(pod: Object) -> tuple[bool, int, bool]:
    """Unbound before bound, Pending before Running, unready before ready."""
    return bool(pods.node_name(pod)), _PHASES.get(pods.phase(pod), 0), pods.is_ready(pod)


def seniority(pod: Object) -> tuple[float, int, int, float, str]:
    """The latest to turn ready first, then the most restarted, then the youngest."""
    status, ready = status_of(pod), condition_of(pod, "Ready") or EMPTY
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


def first_to_go(census: Census, count: int, crowding: Callable[[str], int]) -> list[Object]:
    """A ReplicaSet's choice: by progress, deletion cost, the number of related pods on the node, and seniority."""

    def entry(group: tuple[str, str], position: int, crowd: int) -> tuple[Any, ...]:
        standing, tenure, name = census.ranked(group, _rank)[position]
        return standing, -crowd, tenure, name, group, position

    heads = [entry(group, 0, crowding(group[1])) for group in census.groups if isinstance(group, tuple)]
    heapq.heapify(heads)
    chosen: list[Object] = []
    while heads and len(chosen) < count:
        _, crowd, _, name, group, position = heapq.heappop(heads)
        chosen.append(census.pods[name])
        if position + 1 < census.count(group):
            heapq.heappush(heads, entry(group, position + 1, -crowd))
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
