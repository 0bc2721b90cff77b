"""A node's own check of a pod that the default scheduler did not place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from harness.agent.pods.state import PodFailure
from harness.model import pods
from harness.model.conditions import conditions_of, holds
from harness.model.frozen import Json, derived, dig
from harness.model.node_affinity import suits_node
from harness.model.objects import Object
from harness.model.pods import DEFAULT_SCHEDULER, scheduler_name
from harness.model.ports import host_ports
from harness.model.resources import Amounts, allocatable, pod_requests
from harness.model.taints import taints_of, tolerations_of, untolerated

PRESSURES = {"memory": "MemoryPressure", "disk": "DiskPressure", "pid": "PIDPressure"}
_CRITICAL_PRIORITY = 2_000_000_000
_MEMORY_TAINT = {"key": "node.kubernetes.io/memory-pressure", "effect": "NoSchedule"}


def needs_check(pod: Object) -> bool:
    """Whether the node must check that the pod fits. The default scheduler has just done so for its own."""
    return not holds(pod, "PodScheduled") or scheduler_name(pod) != DEFAULT_SCHEDULER


def is_critical(pod: Object) -> bool:
    """Whether the pod is one that a node never evicts."""
    return pods.priority(pod) >= _CRITICAL_PRIORITY or "kubernetes.io/config.mirror" in pod.annotations


def wrong_system(pod: Object, node: Object) -> PodFailure | None:
    """The failure of a pod that asks for another operating system, which no scheduler looks at."""
    wanted = dig(pod["spec"]["os"], ("name",)) if "os" in pod["spec"] else None
    if wanted is None or wanted == node.labels.get("kubernetes.io/os", wanted):
        return None
    return PodFailure("PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS")


def refusal(pod: Object, node: Object, neighbours: Sequence[Object]) -> PodFailure | None:
    """Why the pod does not fit on the node, beside those that are there."""
    return _pressure(pod, node) or shortage(pod, node, neighbours) or _mismatch(pod, node, neighbours)


@derived
def _active_pressures(conditions: Sequence[Json]) -> list[str]:
    true = [condition["type"] for condition in conditions if condition["status"] == "True"]
    return [type_ for type_ in PRESSURES.values() if type_ in true]


def _pressure(pod: Object, node: Object) -> PodFailure | None:
    active = _active_pressures(conditions_of(node))
    if not active or is_critical(pod):
        return None
    is_best_effort = (pod.get("status") or {}).get("qosClass", "BestEffort") == "BestEffort"
    if active == ["MemoryPressure"] and not (is_best_effort and untolerated([_MEMORY_TAINT], tolerations_of(pod))):
        return None
    return PodFailure("Evicted", f"The node had condition: [{' '.join(active)}]. ")


def missing_resources(pod: Object, node: Object, neighbours: Sequence[Object]) -> Amounts:
    """What the pod lacks, if a lack of resources is all that keeps it off the node."""
    if _pressure(pod, node) or _mismatch(pod, node, neighbours):
        return {}
    return {name: used + wanted - room for name, wanted, used, room in _shortages(pod, node, neighbours)}


def shortage(pod: Object, node: Object, neighbours: Sequence[Object]) -> PodFailure | None:
    """The first resource of which the node has too little left for the pod."""
    first = next(_shortages(pod, node, neighbours), None)
    if first is None:
        return None
    name, wanted, used, room = first
    figures = f"requested: {wanted}, used: {used}, capacity: {room}"
    return PodFailure(f"OutOf{name}", f"Node didn't have enough resource: {name}, {figures}")


def _shortages(pod: Object, node: Object, neighbours: Sequence[Object]) -> Iterator[tuple[str, int, int, int]]:
    """Each resource that is short: its name, and how much is wanted, in use and there in all."""
    room = allocatable(node)
    if not room:
        return  # A node that was applied without a status has said nothing about its size.
    for name, wanted in {"pods": 1, **pod_requests(pod)}.items():
        # An extended resource that the node does not list may be the cluster's, so a kubelet lets it pass.
        if not wanted or (name not in room and (name == "pods" or "/" in name)):
            continue
        used = len(neighbours) if name == "pods" else sum(pod_requests(other).get(name, 0) for other in neighbours)
        if used + wanted > room.get(name, 0):
            yield name, wanted, used, room.get(name, 0)


def _mismatch(pod: Object, node: Object, neighbours: Iterable[Object]) -> PodFailure | None:
    spec = pod["spec"]
    if ("nodeSelector" in spec or "affinity" in spec) and not suits_node(pod, node):
        return _failed_predicate("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
    wanted = host_ports(pod)
    if wanted and any(
        port.conflicts_with(taken) for other in neighbours for taken in host_ports(other) for port in wanted
    ):
        return _failed_predicate("NodePorts", "node(s) didn't have free ports for the requested pod ports")
    taints = taints_of(node)
    if taints and untolerated(taints, tolerations_of(pod), ("NoExecute",)):
        return _failed_predicate("TaintToleration", "node(s) had taints that the pod didn't tolerate")
    return None


def _failed_predicate(name: str, why: str) -> PodFailure:
    return PodFailure(name, f"Predicate {name} failed: {why}")
