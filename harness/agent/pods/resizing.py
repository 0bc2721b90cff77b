"""Resizing in place: whether a node has room for a pod's new requests, and how its containers come to have them.

A container has three sets of resources. The pod's spec has what is desired, `Container.spec` what the node has
allocated, and `Run.spec` what the process really has.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from harness.agent.pods import admission
from harness.agent.pods.container import Container, Role
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodFailure, PodState
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, dig
from harness.model.objects import Object
from harness.model.resources import allocatable, pod_requests

_LISTS = ("initContainers", "containers")


def is_wanted(state: PodState, pod: Object) -> bool:
    """Whether the pod asks for other resources than it is allocated."""
    desired = _desired(pod)
    return any(desired.get(it.name, it.resources) != it.resources for it in state.containers)


def obstacle(pod: Object, node: Object, neighbours: Sequence[Object]) -> PodFailure | None:
    """Why the node can't allocate what the pod asks for: never, or not beside these neighbours."""
    room = allocatable(node)
    requests = pod_requests(pod)
    for name in ("memory", "cpu"):
        if name in room and requests.get(name, 0) > room[name]:
            figures = f"requested: {requests[name]}, capacity: {room[name]}"
            return PodFailure("Infeasible", f"Node didn't have enough capacity: {name}, {figures}")
    shortage = admission.shortage(pod, node, neighbours)
    return None if shortage is None else PodFailure("Deferred", shortage.message)


def allocate(state: PodState, pod: Object) -> None:
    """Give each container what the pod asks for: at once, or by a restart if its `resizePolicy` says so."""
    desired = _desired(pod)
    for container in state.containers:
        resources = desired.get(container.name, container.resources)
        if resources == container.resources:
            continue
        container.spec = FrozenDict(container.spec, resources=resources)
        container.kept_status = None
        if (run := container.running) is None:
            continue
        if _needs_restart(container, run.spec):
            container.restart(f"Container {container.name} resize requires restart")
        else:
            run.spec = FrozenDict(run.spec, resources=resources)
    state.is_resizing = True


def finish(state: PodState, sandbox: Sandbox) -> None:
    """End a resize, once no container waits for its restart."""
    if any(container.must_run and container.running for container in state.containers):
        return
    if any(it.must_run and it.run is not None and it.waiting is None for it in state.containers):
        return
    state.is_resizing = False
    summary: dict[str, list[Json]] = {}
    for container in state.containers:
        if container.role is not Role.EPHEMERAL:
            entry = {"name": container.name, "resources": container.resources}
            summary.setdefault(container.role.field, []).append(entry)
    sandbox.note("ResizeCompleted", f"Pod resize completed: {json.dumps(summary, separators=(',', ':'))}")


def as_allocated(state: PodState, pod: Object) -> Object:
    """The pod with the resources that its node has set aside for it."""
    allocated = {container.name: container.resources for container in state.containers}
    lists = {
        key: FrozenList(FrozenDict(it, resources=allocated.get(it["name"], EMPTY)) for it in pod["spec"][key])
        for key in _LISTS
        if key in pod["spec"]
    }
    return Object(pod, spec=FrozenDict(pod["spec"], **lists))


def _desired(pod: Object) -> dict[str, Json]:
    return {it["name"]: it.get("resources") or EMPTY for key in _LISTS for it in pod["spec"].get(key) or ()}


def _needs_restart(container: Container, actual: Json) -> bool:
    policies = container.spec.get("resizePolicy") or ()
    names = [policy["resourceName"] for policy in policies if policy["restartPolicy"] == "RestartContainer"]
    paths = [("resources", section, name) for section in ("requests", "limits") for name in names]
    return any(dig(container.spec, path) != dig(actual, path) for path in paths)
