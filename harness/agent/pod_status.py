"""A pod's status, as a kubelet words it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from harness.agent.container import Container, Role
from harness.agent.moments import Moment, timestamp_of
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, dig

if TYPE_CHECKING:
    from harness.agent.worker import PodWorker

_Finding = tuple[bool, str, str]
"""Whether a condition holds, with its reason and message."""

_HOLDS: _Finding = (True, "", "")
_OURS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_NEVER_RAN = FrozenDict(
    terminated=FrozenDict(
        exitCode=137,
        reason="ContainerStatusUnknown",
        message="The container could not be located when the pod was terminated",
    )
)


def pod_status(worker: "PodWorker", pod: Json, now: Moment) -> FrozenDict:
    """What others wrote, such as the QoS class and their conditions, is kept."""
    status: dict[str, Any] = dict(pod.get("status") or EMPTY)
    status.pop("nominatedNodeName", None)
    generation = pod["metadata"].get("generation")
    if generation:
        status["observedGeneration"] = generation
    status["phase"] = phase = worker.final_phase or _live_phase(worker.containers)
    if worker.verdict is not None:
        status["reason"], status["message"] = worker.verdict
    status.setdefault("startTime", timestamp_of(worker.started_at))
    if not worker.containers:
        return FrozenDict(status)
    status["conditions"] = _conditions(worker, status.get("conditions") or (), phase, generation, now)
    if "hostIP" not in status:
        status["hostIP"], status["hostIPs"] = worker.node.address, worker.node.addresses
    if worker.address and status.get("podIP") != worker.address:
        status["podIP"], status["podIPs"] = worker.address, FrozenList([FrozenDict(ip=worker.address)])
    first = [container for container in worker.containers if container.role is not Role.MAIN]
    wait = "PodInitializing" if first else "ContainerCreating"
    if first:
        reported = {entry["name"]: entry for entry in status.get("initContainerStatuses") or ()}
        entries = [_init_entry(worker, it, it.status(now, wait), reported.get(it.name)) for it in first]
        status["initContainerStatuses"] = FrozenList(entries)
    entries = [it.status(now, wait) for it in sorted(worker.main_containers, key=lambda container: container.name)]
    if worker.final_phase and worker.was_initialized:
        entries = [FrozenDict(it, state=_NEVER_RAN) if "waiting" in it["state"] else it for it in entries]
    status["containerStatuses"] = FrozenList(entries)
    return FrozenDict(status)


def _init_entry(worker: "PodWorker", container: Container, entry: Json, reported: Json | None) -> Json:
    """The API lets no init container leave a final state, so a second run after a reboot shows only when it ends."""
    ending = dig(reported, ("state", "terminated"))
    if reported is None or ending is None or container.role is Role.SIDECAR or "terminated" in entry["state"]:
        return entry
    may_restart = worker.restart_policy == "Always" or (worker.restart_policy == "OnFailure" and ending["exitCode"])
    return entry if may_restart else reported


def _live_phase(containers: Sequence[Container]) -> str:
    for container in containers:
        if container.role is Role.MAIN and container.process is None and container.kept_status is None:
            return "Pending"
    return "Running"


def _conditions(
    worker: "PodWorker", old: Sequence[Json], phase: str, generation: int | None, now: Moment
) -> FrozenList:
    by_type = {condition["type"]: condition for condition in old}
    if phase == "Succeeded":
        containers_ready = ready = False, "PodCompleted", ""
    elif phase == "Failed":
        containers_ready = ready = False, "PodFailed", ""
    else:
        containers_ready = _containers_ready(worker.containers, now)
        ready = _gates(worker.pod["spec"], by_type) if containers_ready[0] else containers_ready
    has_sandbox = bool(worker.address) and not worker.final_phase
    findings = ((has_sandbox, "", ""), _initialized(worker, phase), ready, containers_ready, _HOLDS)
    conditions = [condition for condition in old if condition["type"] not in _OURS]
    timestamp = timestamp_of(now)
    if worker.verdict is not None and worker.verdict[0] == "Evicted" and "DisruptionTarget" not in by_type:
        why = "TerminationByKubelet", worker.verdict[1]
        conditions.append(_condition("DisruptionTarget", "True", *why, timestamp, generation))
    for type_, (holds, reason, message) in zip(_OURS, findings, strict=True):
        value, before = "True" if holds else "False", by_type.get(type_)
        since = before.get("lastTransitionTime", timestamp) if before and before["status"] == value else timestamp
        conditions.append(_condition(type_, value, reason, message, since, generation))
    return FrozenList(conditions)


@lru_cache(maxsize=1024)
def _condition(type_: str, status: str, reason: str, message: str, since: str, generation: int | None) -> FrozenDict:
    """Cached, so that pods which change together share their conditions."""
    optional = {"observedGeneration": generation, "reason": reason, "message": message}
    filled = {key: value for key, value in optional.items() if value}
    return FrozenDict(type=type_, status=status, lastTransitionTime=since, **filled)


def _initialized(worker: "PodWorker", phase: str) -> _Finding:
    if worker.was_initialized:
        return (True, "PodCompleted", "") if phase == "Succeeded" else _HOLDS
    names = [container.name for container in worker.containers if container.role is not Role.MAIN]
    incomplete = " ".join(names[worker.initialized_count :])
    return False, "ContainersNotInitialized", f"containers with incomplete status: [{incomplete}]"


def _containers_ready(containers: Sequence[Container], now: Moment) -> _Finding:
    unready = [it.name for it in containers if it.role is not Role.INIT and not it.is_ready(now)]
    return (
        (False, "ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]") if unready else _HOLDS
    )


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
    return (False, "ReadinessGatesNotReady", ", ".join(problems)) if problems else _HOLDS
