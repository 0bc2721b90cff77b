"""What an agent writes about its node: conditions, their Events, and the mark on its Lease."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from harness.agent.pods.admission import PRESSURES
from harness.api import Api
from harness.model.conditions import condition_of, conditions_of, with_condition
from harness.model.frozen import EMPTY, FrozenDict, Json, replace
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
HEALTHY = {**dict.fromkeys(PRESSURES.values(), False), "Ready": True}
"""A kubelet's conditions, in its order."""


def condition(type_: str, holds: bool, now: str) -> dict[str, str]:
    """One of a kubelet's conditions, but for the time of its last transition."""
    reason, _, message = _WORDING[type_, holds]
    return {"type": type_, "status": str(holds), "lastHeartbeatTime": now, "reason": reason, "message": message}


def post_conditions(api: Api, reporter: Api, node: Object, wanted: Mapping[str, bool]) -> None:
    """Write those that differ, with an Event for each. An absent condition counts as false."""
    changed = {
        type_: holds
        for type_, holds in wanted.items()
        if (condition_of(node, type_) or EMPTY).get("status", "False") != str(holds)
    }
    if not changed:
        return
    now = api.clock.timestamp
    conditions: Sequence[Json] = [
        FrozenDict(it, lastHeartbeatTime=now) if it["type"] in HEALTHY else it for it in conditions_of(node)
    ]
    for type_, holds in changed.items():
        conditions = with_condition(conditions, condition(type_, holds, now), now)
    api.set_status(node, replace(node.get("status") or EMPTY, conditions=conditions))
    for type_, holds in changed.items():
        announce(reporter, node, _WORDING[type_, holds][1])


def announce(reporter: Api, node: Object, reason: str) -> None:
    """Report the Event of a change in the node's status."""
    reporter.event(node, "Normal", reason, f"Node {node.name} status is now: {reason}")


def announce_start(reporter: Api, node: Object) -> None:
    """Report the Events of a kubelet that starts."""
    reporter.event(node, "Normal", "Starting", "Starting kubelet.")
    pressed = [it["type"] for it in conditions_of(node) if it["status"] == "True"]
    for type_ in PRESSURES.values():
        announce(reporter, node, _WORDING[type_, type_ in pressed][1])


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
