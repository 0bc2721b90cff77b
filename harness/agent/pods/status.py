"""A pod's status, as a kubelet words it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from harness.agent.moments import Moment, timestamp_of
from harness.agent.pods.container import Container, Role
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodState
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, dig
from harness.model.objects import is_terminating
from harness.model.resizing import IN_PROGRESS, PENDING


class _Finding(NamedTuple):
    """Whether a condition holds, with its reason and message."""

    holds: bool
    reason: str = ""
    message: str = ""


_HOLDS = _Finding(True)
_DOES_NOT_HOLD = _Finding(False)
_KUBELET_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_OWNED_CONDITIONS = frozenset([*_KUBELET_CONDITIONS, PENDING, IN_PROGRESS])
_DISRUPTIONS = {"Evicted": "", "Preempting": "Pod was preempted by Kubelet to accommodate a critical pod."}
"""The failures that make a pod a `DisruptionTarget`, with the condition's message if it is not the pod's."""
_BY_NAME = attrgetter("name")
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
    status["phase"] = state.final_phase or _live_phase(state.containers)
    if state.failure is not None:
        status["reason"] = state.failure.reason
        status["message"] = state.failure.message
    status.setdefault("startTime", timestamp_of(sandbox.arrived_at))
    generation = pod["metadata"].get("generation")
    if generation:
        status["observedGeneration"] = generation
    if state.is_rejected and not is_terminating(pod):
        return FrozenDict(status)
    status["conditions"] = _conditions(state, sandbox, status.get("conditions") or (), generation, now)
    if "hostIP" not in status:
        status["hostIP"] = sandbox.machine.address
        status["hostIPs"] = sandbox.machine.addresses
    address = sandbox.machine.address if pod["spec"].get("hostNetwork") else sandbox.address
    if address and status.get("podIP") != address:
        status["podIP"] = address
        status["podIPs"] = FrozenList([FrozenDict(ip=address)])
    wait = "PodInitializing" if state.containers[0].is_init else "ContainerCreating"
    if state.containers[0].is_init:
        status["initContainerStatuses"] = _init_entries(state, sandbox, status.get("initContainerStatuses"), now)
    entries = [it.status(now, wait) for it in sorted(state.main_containers, key=_BY_NAME)]
    if state.final_phase and state.was_initialized:
        entries = [_as_terminated(entry) for entry in entries]
    status["containerStatuses"] = FrozenList(entries)
    if state.containers[-1].role is Role.EPHEMERAL:
        ephemeral = sorted((it for it in state.containers if it.role is Role.EPHEMERAL), key=_BY_NAME)
        status["ephemeralContainerStatuses"] = FrozenList(it.status(now, wait) for it in ephemeral)
    return FrozenDict(status)


def _as_terminated(entry: Json) -> Json:
    """The entry of a container that should have run, in a pod that is over."""
    return FrozenDict(entry, state=_NEVER_RAN) if "waiting" in entry["state"] else entry


def _init_entries(state: PodState, sandbox: Sandbox, old: Sequence[Json] | None, now: Moment) -> FrozenList:
    containers = state.init_containers
    reported = {entry["name"]: entry for entry in old or ()}
    entries = [
        _init_entry(sandbox.restart_policy, it, it.status(now, "PodInitializing"), reported.get(it.name))
        for it in containers
    ]
    if state.final_phase:
        # The first counts as having had its turn, and so does each up to the last that ran.
        count = 1 + max((container.index for container in containers if container.run), default=0)
        entries[:count] = [_as_terminated(entry) for entry in entries[:count]]
    return FrozenList(entries)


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
    if state.final_phase and not _ended_pending(state, sandbox.restart_policy):
        containers_ready = _Finding(False, "PodCompleted" if state.final_phase == "Succeeded" else "PodFailed")
    else:
        containers_ready = _containers_ready(state.containers, now)
    ready = _gates(sandbox.pod["spec"], by_type) if containers_ready.holds else containers_ready
    has_sandbox = _HOLDS if sandbox.address and not state.final_phase else _DOES_NOT_HOLD
    findings = (has_sandbox, _initialized(state), ready, containers_ready, _HOLDS)
    conditions = [condition for condition in old if condition["type"] not in _OWNED_CONDITIONS]
    timestamp = timestamp_of(now)
    if state.failure is not None and state.failure.reason in _DISRUPTIONS and "DisruptionTarget" not in by_type:
        message = _DISRUPTIONS[state.failure.reason] or state.failure.message
        if not state.is_rejected:
            conditions.append(
                _condition("DisruptionTarget", "True", "TerminationByKubelet", message, timestamp, generation)
            )
    if (state.pending_resize or state.is_resizing) and not state.final_phase:
        conditions += _resize_conditions(state, by_type, generation, timestamp)
    earlier = tuple(
        (type_, it["status"], it.get("lastTransitionTime"))
        for type_, it in by_type.items()
        if type_ in _OWNED_CONDITIONS
    )
    own = _kubelet_conditions(findings, earlier, timestamp, generation)
    return FrozenList([*conditions, *own]) if conditions else own


@lru_cache(maxsize=1024)
def _kubelet_conditions(
    findings: tuple[_Finding, ...], earlier: tuple[tuple[str, str, str | None], ...], now: str, generation: int | None
) -> FrozenList:
    """Cached, as `_condition` is. `earlier` has the type, status and time of each that was reported before."""
    times = {(type_, status): time for type_, status, time in earlier}
    conditions = []
    for type_, (holds, reason, message) in zip(_KUBELET_CONDITIONS, findings, strict=True):
        status = "True" if holds else "False"
        conditions.append(_condition(type_, status, reason, message, times.get((type_, status)) or now, generation))
    return FrozenList(conditions)


def _ended_pending(state: PodState, restart_policy: str) -> bool:
    """Whether the pod failed only because it was deleted before all its containers had run."""
    if state.failure is not None or _live_phase(state.containers) != "Pending":
        return False
    return restart_policy != "Never" or not any(it.role is Role.INIT and it.exit_code for it in state.containers)


def _resize_conditions(state: PodState, old: dict[str, Json], generation: int | None, timestamp: str) -> list[Json]:
    wanted = {}
    if state.pending_resize is not None:
        wanted[PENDING] = tuple(state.pending_resize)
    if state.is_resizing:
        wanted[IN_PROGRESS] = "", ""
    conditions: list[Json] = []
    for type_, (reason, message) in wanted.items():
        since = old.get(type_, EMPTY).get("lastTransitionTime", timestamp)
        conditions.append(
            FrozenDict(_condition(type_, "True", reason, message, since, generation), lastProbeTime=since)
        )
    return conditions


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
    unready = [it.name for it in containers if it.role in (Role.SIDECAR, Role.MAIN) and not it.is_ready(now)]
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
