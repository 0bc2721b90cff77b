"""A node's own check of a pod that the default scheduler did not place."""

from collections.abc import Iterable, Iterator, Sequence

from harness.model import pods
from harness.model.conditions import holds
from harness.model.frozen import dig
from harness.model.node_affinity import suits_node
from harness.model.objects import Object
from harness.model.resources import allocatable, pod_requests
from harness.model.taints import taints_of, tolerations_of, untolerated

Verdict = tuple[str, str]
"""A reason and a message."""

PRESSURES = {"memory": "MemoryPressure", "disk": "DiskPressure", "pid": "PIDPressure"}
_CRITICAL_PRIORITY = 2_000_000_000
_MEMORY_TAINT = {"key": "node.kubernetes.io/memory-pressure", "effect": "NoSchedule"}


def needs_check(pod: Object) -> bool:
    """The default scheduler has just made the same checks."""
    return (
        not holds(pod, "PodScheduled") or pod["spec"].get("schedulerName", "default-scheduler") != "default-scheduler"
    )


def is_critical(pod: Object) -> bool:
    return pods.priority(pod) >= _CRITICAL_PRIORITY or "kubernetes.io/config.mirror" in pod.annotations


def wrong_system(pod: Object, node: Object) -> Verdict | None:
    """No scheduler looks at `spec.os`."""
    wanted = dig(pod, ("spec", "os", "name"))
    if wanted is None or wanted == node.labels.get("kubernetes.io/os", wanted):
        return None
    return "PodOSNotSupported", "Pod was rejected: Failed to admit pod as the OS field doesn't match node OS"


def refusal(pod: Object, node: Object, neighbours: Sequence[Object]) -> Verdict | None:
    verdict = _pressure(pod, node) or _shortage(pod, node, neighbours) or _mismatch(pod, node, neighbours)
    return None if verdict is None else (verdict[0], f"Pod was rejected: {verdict[1]}")


def _pressure(pod: Object, node: Object) -> Verdict | None:
    active = [condition for condition in PRESSURES.values() if holds(node, condition)]
    if not active or is_critical(pod):
        return None
    is_best_effort = (pod.get("status") or {}).get("qosClass", "BestEffort") == "BestEffort"
    if active == ["MemoryPressure"] and not (is_best_effort and untolerated([_MEMORY_TAINT], tolerations_of(pod))):
        return None
    return "Evicted", f"The node had condition: [{' '.join(active)}]. "


def _shortage(pod: Object, node: Object, neighbours: Sequence[Object]) -> Verdict | None:
    room = allocatable(node)
    if not room:
        return None  # A node that was applied without a status has said nothing about its size.
    for name, wanted in {"pods": 1, **pod_requests(pod)}.items():
        # An extended resource that the node does not list may be the cluster's, so a kubelet lets it pass.
        if not wanted or (name not in room and (name == "pods" or "/" in name)):
            continue
        used = len(neighbours) if name == "pods" else sum(pod_requests(other).get(name, 0) for other in neighbours)
        if used + wanted > room.get(name, 0):
            figures = f"requested: {wanted}, used: {used}, capacity: {room.get(name, 0)}"
            return f"OutOf{name}", f"Node didn't have enough resource: {name}, {figures}"
    return None


def _mismatch(pod: Object, node: Object, neighbours: Iterable[Object]) -> Verdict | None:
    if not suits_node(pod, node):
        return "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"
    for address, port in _host_ports(pod):
        for other_address, other_port in (entry for other in neighbours for entry in _host_ports(other)):
            if port == other_port and (address == other_address or "0.0.0.0" in (address, other_address)):
                return (
                    "NodePorts",
                    "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports",
                )
    if untolerated(taints_of(node), tolerations_of(pod), ("NoExecute",)):
        return "TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate"
    return None


def _host_ports(pod: Object) -> Iterator[tuple[str, tuple[str, int]]]:
    for container in pod["spec"]["containers"]:
        for port in container.get("ports") or ():
            if port.get("hostPort"):
                yield port.get("hostIP") or "0.0.0.0", (port.get("protocol", "TCP"), port["hostPort"])
