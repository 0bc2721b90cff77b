"""What an agent writes about its node: conditions, and the mark on its Lease."""

from collections.abc import Mapping

from harness.agent.pods.admission import PRESSURES
from harness.api import Api
from harness.model.conditions import condition_of, conditions_of, with_condition
from harness.model.frozen import EMPTY, replace
from harness.model.heartbeats import LEASE_NAMESPACE, SILENT
from harness.model.objects import Object

_WORDING = {
    ("Ready", True): ("KubeletReady", "NodeReady", "kubelet is posting ready status"),
    ("MemoryPressure", True): (
        "KubeletHasInsufficientMemory",
        "NodeHasInsufficientMemory",
        "kubelet has insufficient memory available",
    ),
    ("MemoryPressure", False): (
        "KubeletHasSufficientMemory",
        "NodeHasSufficientMemory",
        "kubelet has sufficient memory available",
    ),
    ("DiskPressure", True): ("KubeletHasDiskPressure", "NodeHasDiskPressure", "kubelet has disk pressure"),
    ("DiskPressure", False): ("KubeletHasNoDiskPressure", "NodeHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", True): (
        "KubeletHasInsufficientPID",
        "NodeHasInsufficientPID",
        "kubelet has insufficient PID available",
    ),
    ("PIDPressure", False): ("KubeletHasSufficientPID", "NodeHasSufficientPID", "kubelet has sufficient PID available"),
}
"""For a condition and whether it holds: its reason, the reason of its Event, and its message."""
HEALTHY = {"Ready": True, **dict.fromkeys(PRESSURES.values(), False)}


def post_conditions(api: Api, reporter: Api, node: Object, wanted: Mapping[str, bool]) -> None:
    """Write those that differ, with an Event for each. An absent condition counts as false."""
    changed = {
        type_: holds
        for type_, holds in wanted.items()
        if (condition_of(node, type_) or EMPTY).get("status", "False") != str(holds)
    }
    conditions = conditions_of(node)
    now = api.clock.timestamp
    for type_, holds in changed.items():
        reason, _, message = _WORDING[type_, holds]
        fields = {"type": type_, "status": str(holds), "lastHeartbeatTime": now, "reason": reason, "message": message}
        conditions = with_condition(conditions, fields, now)
    if changed:
        api.set_status(node, replace(node.get("status") or EMPTY, conditions=conditions))
    for type_, holds in changed.items():
        event = _WORDING[type_, holds][1]
        reporter.event(node, "Normal", event, f"Node {node.name} status is now: {event}")


def mark_lease(api: Api, node: Object, silent: bool) -> None:
    """Record a last heartbeat, or the first after a silence."""
    lease = api.find("Lease", node.name, LEASE_NAMESPACE)
    renewal = {"renewTime": f"{api.clock.now.isoformat(timespec='microseconds')[:-6]}Z"}
    if lease is not None:
        api.patch(lease, {"metadata": {"annotations": {SILENT: "true" if silent else None}}, "spec": renewal})
    elif silent:
        owner = {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.uid}
        metadata = {"annotations": {SILENT: "true"}, "ownerReferences": [owner]}
        api.create(
            {
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": node.name, "namespace": LEASE_NAMESPACE, **metadata},
                "spec": {"holderIdentity": node.name, "leaseDurationSeconds": 40, **renewal},
            }
        )
