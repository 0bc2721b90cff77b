"""A pod's status, as a kubelet words it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from harness.agent.moments import Moment, timestamp_of
from harness.agent.pods.container import Container, Role
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodState
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, dig


class _Finding(NamedTuple):
    """Whether a condition holds, with its reason and message."""

    holds: bool
    reason: str = ""
    message: str = ""


_HOLDS = _Finding(True)
_DOES_NOT_HOLD = _Finding(False)
_KUBELET_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_NEVER_RAN = FrozenDict(
    terminated=FrozenDict(
        exitCode=137,
        reason="ContainerStatusUnknown",
        message="The container could not be located when the pod was terminated",
    )
)


def pod_status(state: PodState, sandbox: Sandbox, pod: Json, now: Moment) -> FrozenDict:
    """The status that the agent reports. What others wrote, such as the QoS class and their conditions, is kept."""
    status: dict[str, Any] = dict(pod.get("status") or EMPTY)
    status.pop("nominatedNodeName", None)
    generation = pod["metadata"].get("generation")
    if generation:
        status["observedGeneration"] = generation
    status["phase"] = state.final_phase or _live_phase(state.containers)
    if state.failure is not None:
        status["reason"] = state.failure.reason
        status["message"] = state.failure.message
    status.setdefault("startTime", timestamp_of(state.started_at))
    if not state.containers:
        return FrozenDict(status)
    status["conditions"] = _conditions(state, sandbox, status.get("conditions") or (), generation, now)
    if "hostIP" not in status:
        status["hostIP"] = sandbox.machine.address
        status["hostIPs"] = sandbox.machine.addresses
    if sandbox.address and status.get("podIP") != sandbox.address:
        status["podIP"] = sandbox.address
        status["podIPs"] = FrozenList([FrozenDict(ip=sandbox.address)])
    first = state.init_containers
    wait = "PodInitializing" if first else "ContainerCreating"
    if first:
        reported = {entry["name"]: entry for entry in status.get("initContainerStatuses") or ()}
        entries = [_init_entry(sandbox.restart_policy, it, it.status(now, wait), reported.get(it.name)) for it in first]
        status["initContainerStatuses"] = FrozenList(entries)
    entries = [it.status(now, wait) for it in sorted(state.main_containers, key=lambda container: container.name)]
    if state.final_phase and state.was_initialized:
        entries = [FrozenDict(it, state=_NEVER_RAN) if "waiting" in it["state"] else it for it in entries]
    status["containerStatuses"] = FrozenList(entries)
    return FrozenDict(status)


def _init_entry(restart_policy: str, container: Container, entry: Json, reported: Json | None) -> Json:
    """The API lets no init container leave a final state, so a second run after a reboot shows only when it ends."""
    ending = dig(reported, ("state", "terminated"))
    if reported is None or ending is None or container.role is Role.SIDECAR or "terminated" in entry["state"]:
        return entry
    may_restart = restart_policy == "Always" or (restart_policy == "OnFailure" and ending["exitCode"])
    return entry if may_restart else reported


def _live_phase(containers: Sequence[Container]) -> str:
    for container in containers:
        if container.role is Role.MAIN and container.run is None and container.kept_status is None:
            return "Pending"
    return "Running"


def _conditions(
    state: PodState, sandbox: Sandbox, old: Sequence[Json], generation: int | None, now: Moment
) -> FrozenList:
    by_type = {condition["type"]: condition for condition in old}
    if state.final_phase:
        containers_ready = _Finding(False, "PodCompleted" if state.final_phase == "Succeeded" else "PodFailed")
    else:
        containers_ready = _containers_ready(state.containers, now)
    ready = _gates(sandbox.pod["spec"], by_type) if containers_ready.holds else containers_ready
    has_sandbox = _HOLDS if sandbox.address and not state.final_phase else _DOES_NOT_HOLD
    findings = (has_sandbox, _initialized(state), ready, containers_ready, _HOLDS)
    conditions = [condition for condition in old if condition["type"] not in _KUBELET_CONDITIONS]
    timestamp = timestamp_of(now)
    if state.failure is not None and state.failure.reason == "Evicted" and "DisruptionTarget" not in by_type:
        message = state.failure.message
        conditions.append(
            _condition("DisruptionTarget", "True", "TerminationByKubelet", message, timestamp, generation)
        )
    for type_, (holds, reason, message) in zip(_KUBELET_CONDITIONS, findings, strict=True):
        value = "True" if holds else "False"
        before = by_type.get(type_)
        since = before.get("lastTransitionTime", timestamp) if before and before["status"] == value else timestamp
        conditions.append(_condition(type_, value, reason, message, since, generation))
    return FrozenList(conditions)


@lru_cache(maxsize=1024)
def _condition(type_: str, status: str, reason: str, message: str, since: str, generation: int | None) -> FrozenDict:
    """Cached, so that pods which change together share their conditions."""
    optional = {"observedGeneration": generation, "reason": reason, "message": message}
    filled = {key: value for key, value in optional.items() if value}
    return FrozenDict(type=type_, status=status, lastTransitionTime=since, **filled)


def _initialized(state: PodState) -> _Finding:
    if state.was_initialized:
        return _Finding(True, "PodCompleted") if state.final_phase == "Succeeded" else _HOLDS
    incomplete = " ".join(container.name for container in state.init_containers[state.initialized_count :])
    return _Finding(False, "ContainersNotInitialized", f"containers with incomplete status: [{incomplete}]")


def _containers_ready(containers: Sequence[Container], now: Moment) -> _Finding:
    unready = [it.name for it in containers if it.role is not Role.INIT and not it.is_ready(now)]
    if not unready:
        return _HOLDS
    return _Finding(False, "ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]")


def _gates(spec: Json, conditions: dict[str, Json]) -> _Finding:
    problems = []
    for gate in spec.get("readinessGates") or ():
        name = gate["conditionType"]
        if name not in conditions:
            problems.append(f'corresponding condition of pod readiness gate "{name}" does not exist.')
        elif conditions[name]["status"] != "True":
            problems.append(
                f'the status of pod readiness gate "{name}" is not "True", but {conditions[name]["status"]}'
            )
    return _Finding(False, "ReadinessGatesNotReady", ", ".join(problems)) if problems else _HOLDS
