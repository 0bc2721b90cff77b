"""Workers for pods that were running before the agent met them: loaded ones, and those of a cluster that was forked."""

import copy

from harness.agent.container import Container, Role
from harness.agent.moments import NEVER, SECOND, Moment, moment_of
from harness.agent.node_agent import NodeAgent
from harness.agent.probes import Verdicts
from harness.agent.process import KILLED, Process
from harness.agent.worker import PodWorker
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY, FrozenDict, Json
from harness.model.objects import Object, is_terminating


def has_started(pod: Object) -> bool:
    return pods.phase(pod) != "Pending"


def adopt(node: NodeAgent, pod: Object, now: Moment) -> PodWorker:
    """A worker that carries on from the pod's status. Each container stays as it is until something is done to it."""
    status = pod["status"]
    worker = PodWorker(node, pod, min(now, moment_of(status["startTime"])) if status.get("startTime") else now)
    worker.keeps_status = worker.was_initialized = True
    worker.initialized_count = sum(container.role is not Role.MAIN for container in worker.containers)
    worker.final_phase = pods.phase(pod) if pods.is_finished(pod) else ""
    entries = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
    by_name = {entry["name"]: entry for entry in entries}
    for container in worker.containers:
        _resume(worker, container, by_name.get(container.name), now)
    if not worker.final_phase:
        worker.address = status.get("podIP", "")
        # Its volumes were mounted once, even if a dump has left their sources out.
        worker.mounts = {volume["name"]: [] for volume in pod["spec"].get("volumes") or ()}
        node.install(worker.build_allocation(), worker)
    return worker


def resume_termination(worker: PodWorker, now: Moment) -> None:
    """A pod that was loaded while terminating has been told to stop, and evidently takes its time."""
    metadata = worker.pod["metadata"]
    if is_terminating(worker.pod):
        latest = now + metadata.get("deletionGracePeriodSeconds", 0) * SECOND
        worker.kill_at = max(now, min(latest, moment_of(metadata["deletionTimestamp"])))
        for process in filter(None, (container.running for container in worker.containers)):
            process.is_stopping = True
            process.end(worker.kill_at, KILLED)


def is_plain(worker: PodWorker, pod: Object | None, now: Moment) -> bool:
    """Whether the pod's status says all there is to know, so that `adopt` would make the same worker."""
    if pod is None or (worker.final_phase and pods.is_finished(pod)):
        return True
    if is_terminating(pod) or not has_started(pod) or pod["spec"] != worker.pod["spec"]:
        return False
    lasting = [container for container in worker.containers if container.role is not Role.INIT]
    return all(_is_steady(worker, container) for container in lasting) and worker.next_change(now) == NEVER


def clone(original: PodWorker, node: NodeAgent) -> PodWorker:
    """The same worker, with its timers and backoffs, on a node of another cluster."""
    worker = copy.copy(original)
    worker.node, worker.mounts, worker.allocation = node, dict(original.mounts), None
    worker.containers = [copy.copy(container) for container in original.containers]
    for container in worker.containers:
        container.process, container.previous = copy.copy(container.process), copy.copy(container.previous)
    if original.allocation is not None:
        node.install(original.allocation, worker)
    worker.is_stale = True
    return worker


def _is_steady(worker: PodWorker, container: Container) -> bool:
    process = container.running
    if process is None or container.crashes or (process.forced_ready is not None and container.kept_status is None):
        return False
    return process.script is worker.node.cluster.images.script_for(process.spec.get("image", ""))


def _resume(worker: PodWorker, container: Container, entry: Json | None, now: Moment) -> None:
    known = entry if entry and entry.get("state") else {**_assumed_entry(worker, container), **_filled(entry)}
    state, last = known.get("state") or EMPTY, known.get("lastState") or EMPTY
    container.must_run, container.restart_count = False, known.get("restartCount", 0)
    container.process = _process(worker, container, known, state, now)
    container.previous = _process(worker, container, known, last, now)
    if container.process is None:
        details = state.get("waiting") or EMPTY
        container.waiting = details.get("reason", "ContainerCreating"), details.get("message", "")
        container.process, container.previous = container.previous, None
        container.must_run = container.process is None
    container.kept_status = entry or container.status(now, "")


def _filled(entry: Json | None) -> Json:
    return {key: value for key, value in (entry or EMPTY).items() if key != "state"}


def _assumed_entry(worker: PodWorker, container: Container) -> Json:
    """For a status that does not give the container's state, as one written by hand seldom does."""
    if container.role is Role.INIT or worker.final_phase:
        has_failed = worker.final_phase == "Failed" and container.role is Role.MAIN
        return {"state": {"terminated": {"exitCode": int(has_failed)}}}
    ready = condition_of(worker.pod, "ContainersReady") or condition_of(worker.pod, "Ready")
    return {"state": {"running": FrozenDict()}, "ready": ready is None or ready["status"] == "True"}


def _process(worker: PodWorker, container: Container, entry: Json, state: Json, now: Moment) -> Process | None:
    details = state.get("running", state.get("terminated"))
    if details is None:
        return None
    started = min(now, moment_of(details["startedAt"])) if details.get("startedAt") else worker.started_at
    script = worker.node.cluster.images.script_for(container.spec.get("image", ""))
    identity = details.get("containerID") or entry.get("containerID") or f"containerd://{worker.pod.uid}"
    process = Process(container.spec, script, identity, started, ends_by_itself=False)
    process.up_at, process.hangs_at, process.ends_at = started, NEVER, NEVER
    process.verdicts, process.forced_ready = Verdicts(started, started), bool(entry.get("ready"))
    if "terminated" in state:
        finished = min(now, moment_of(details["finishedAt"])) if details.get("finishedAt") else started
        process.end(finished, details.get("exitCode", 0), details.get("reason", ""), details.get("message", ""))
        process.has_exited = True
    return process
