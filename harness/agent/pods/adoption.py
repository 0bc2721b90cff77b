"""Workers for pods that were running before the agent met them: loaded ones, and those of a cluster that was forked."""

from __future__ import annotations

import copy

from harness.agent.host.machine import Machine
from harness.agent.moments import NEVER, SECOND, Moment, moment_of
from harness.agent.pods.container import STATUS_LISTS, Container, Role
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodState
from harness.agent.pods.volumes import used_volumes
from harness.agent.pods.worker import PodWorker
from harness.agent.runtime.interface import Exit
from harness.agent.runtime.probes import Verdicts
from harness.agent.runtime.run import Run
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY, FrozenDict, Json
from harness.model.objects import Object, is_terminating
from harness.model.resizing import is_resizing


def has_started(pod: Object) -> bool:
    return pods.phase(pod) != "Pending"


def adopt(machine: Machine, pod: Object, now: Moment) -> PodWorker:
    """A worker that carries on from the pod's status. Each container stays as it is until something is done to it."""
    status = pod["status"]
    sandbox = Sandbox(machine, pod, _past_moment(status.get("startTime"), now, now))
    state = PodState(pod["spec"])
    state.keeps_status = True
    state.was_initialized = True
    state.initialized_count = len(state.init_containers)
    state.final_phase = pods.phase(pod) if pods.is_finished(pod) else ""
    worker = PodWorker(sandbox, state)
    by_name = {entry["name"]: entry for key in STATUS_LISTS for entry in status.get(key) or ()}
    for container in state.containers:
        if is_resizing(pod) and "resources" in by_name.get(container.name, EMPTY):
            container.spec = FrozenDict(container.spec, resources=by_name[container.name]["resources"])
        _resume(worker, container, by_name.get(container.name), now)
    if not state.final_phase:
        sandbox.address = status.get("podIP", "")
        # Its volumes were mounted once, even if a dump has left their sources out.
        sandbox.mounts = {volume["name"]: [] for volume in used_volumes(pod["spec"])}
        sandbox.install(sandbox.build_allocation(state.containers), state.containers)
    if is_terminating(pod):
        _resume_termination(state, pod["metadata"], now)
    return worker


def can_be_adopted(worker: PodWorker, pod: Object | None, now: Moment) -> bool:
    """Whether the pod's status says all there is to know, so that `adopt` would make the same worker."""
    if pod is None or (worker.state.final_phase and pods.is_finished(pod)):
        return True
    if is_terminating(pod) or not has_started(pod) or is_resizing(pod) or pod["spec"] != worker.sandbox.pod["spec"]:
        return False
    lasting = [container for container in worker.state.containers if container.role is not Role.INIT]
    return all(_is_steady(worker.sandbox, container) for container in lasting) and worker.next_change(now) == NEVER


def clone(original: PodWorker, machine: Machine) -> PodWorker:
    """The same worker, with its timers and backoffs, on a machine of another cluster."""
    sandbox = Sandbox(machine, original.sandbox.pod, original.sandbox.arrived_at)
    sandbox.address = original.sandbox.address
    sandbox.mounts = dict(original.sandbox.mounts)
    sandbox.mount_error = original.sandbox.mount_error
    sandbox.awaits_attachment = original.sandbox.awaits_attachment
    state = copy.copy(original.state)
    state.containers = [copy.copy(container) for container in state.containers]
    for container in state.containers:
        container.run = _clone_run(sandbox, container, container.run)
        container.previous = _clone_run(sandbox, container, container.previous)
    if original.sandbox.allocation is not None:
        sandbox.install(original.sandbox.allocation, state.containers)
    return PodWorker(sandbox, state)


def _clone_run(sandbox: Sandbox, container: Container, original: Run | None) -> Run | None:
    if original is None:
        return None
    run = copy.copy(original)
    run.process = sandbox.deps.container_runtime.inherit(run.process, sandbox.config_of(container, run.started_at))
    return run


def _is_steady(sandbox: Sandbox, container: Container) -> bool:
    run = container.running
    if run is None or container.crashes or (run.forced_ready is not None and container.kept_status is None):
        return False
    return sandbox.deps.container_runtime.can_adopt(run.process)


def _resume_termination(state: PodState, metadata: Json, now: Moment) -> None:
    """A pod that was loaded while terminating has been told to stop, and evidently takes its time."""
    latest = now + metadata.get("deletionGracePeriodSeconds", 0) * SECOND
    state.kill_at = max(now, min(latest, moment_of(metadata["deletionTimestamp"])))
    for container in state.containers:
        if run := container.running:
            run.resume_stopping(state.kill_at)


def _resume(worker: PodWorker, container: Container, entry: Json | None, now: Moment) -> None:
    """Set a container to what its entry in the status says."""
    known = entry or EMPTY
    if not known.get("state"):
        known = _assumed_entry(worker, container) | {key: value for key, value in known.items() if key != "state"}
    state = known["state"]
    container.must_run = False
    container.restart_count = known.get("restartCount", 0)
    container.run = _run(worker, container, known, state, now)
    container.previous = _run(worker, container, known, known.get("lastState") or EMPTY, now)
    if container.run is None:
        details = state.get("waiting") or EMPTY
        container.waiting = details.get("reason", "ContainerCreating"), details.get("message", "")
        container.run = container.previous
        container.previous = None
        container.must_run = container.run is None
    container.kept_status = entry or container.status(now, "")


def _assumed_entry(worker: PodWorker, container: Container) -> dict[str, object]:
    """For a status that does not give the container's state, as one written by hand seldom does."""
    if container.role is Role.INIT or worker.state.final_phase:
        has_failed = worker.state.final_phase == "Failed" and container.role is Role.MAIN
        return {"state": {"terminated": {"exitCode": 1 if has_failed else 0}}}
    pod = worker.sandbox.pod
    ready = condition_of(pod, "ContainersReady") or condition_of(pod, "Ready")
    return {"state": {"running": FrozenDict()}, "ready": ready is None or ready["status"] == "True"}


def _run(worker: PodWorker, container: Container, entry: Json, state: Json, now: Moment) -> Run | None:
    """The run that a `state` or `lastState` tells of."""
    details = state.get("running", state.get("terminated"))
    if details is None:
        return None
    sandbox = worker.sandbox
    started = _past_moment(details.get("startedAt"), now, sandbox.arrived_at)
    identity = details.get("containerID") or entry.get("containerID") or f"containerd://{sandbox.pod.uid}"
    process = sandbox.deps.container_runtime.adopt(sandbox.config_of(container, started))
    run = Run(process, container.spec, identity, started, sandbox.arrived_at)
    sandbox.deps.pulled.setdefault(sandbox.machine.uid, set()).add(container.spec.get("image", ""))
    run.verdicts = Verdicts(started, (started,))
    run.forced_ready = bool(entry.get("ready"))
    if "terminated" in state:
        finished = _past_moment(details.get("finishedAt"), now, started)
        run.exit = Exit(finished, details.get("exitCode", 0), details.get("reason", ""), details.get("message", ""))
        process.kill(run.exit)
    return run


def _past_moment(timestamp: str | None, now: Moment, default: Moment) -> Moment:
    """A dump may be younger than the cluster's clock."""
    return min(now, moment_of(timestamp)) if timestamp else default
