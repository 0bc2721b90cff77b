"""Starts, watches and stops single containers, with a kubelet's backoffs, reasons and Events."""

from hashlib import sha256
from typing import TYPE_CHECKING

from harness.agent import volumes
from harness.agent.container import Container, Role
from harness.agent.images import ImageScript, name_problem
from harness.agent.moments import SECOND, Moment
from harness.agent.process import INTERRUPTED, KILLED, Process
from harness.core.errors import Failure
from harness.core.workqueue import Backoff
from harness.model.frozen import dig
from harness.model.objects import Object, controller_of

if TYPE_CHECKING:
    from harness.agent.worker import PodWorker

BACKOFF = Backoff(10, 300)
STOP_BACKOFF = Backoff(1, 300)
GOOD_RUN = 600 * SECOND
"""A container that ran for this long starts its backoff afresh."""


def observe(worker: "PodWorker", container: Container, now: Moment) -> bool:
    """Catch up with a running container. True if it has just exited."""
    process = container.running
    if process is None:
        return False
    verdicts = process.verdicts
    if verdicts.unready_at == now and process.forced_ready is None:
        worker.warn("Unhealthy", "Readiness probe failed: the container does not answer", container)
    if verdicts.killed_at <= now < process.ends_at and not process.is_stopping and container.not_before <= now:
        worker.warn("Unhealthy", f"{verdicts.killer.title()} probe failed: the container does not answer", container)
        grace = container.spec[f"{verdicts.killer}Probe"].get("terminationGracePeriodSeconds", worker.grace_period)
        why = f"Container {container.name} failed {verdicts.killer} probe, will be restarted"
        stop(worker, container, now, now + grace * SECOND, why)
    if process.ends_at > now:
        return False
    process.has_exited = True
    container.kept_status, container.not_before, container.stop_failures = None, 0, 0
    if process.exit_code and container.spec.get("terminationMessagePolicy") == "FallbackToLogsOnError":
        process.message = process.message or process.last_words(worker.pod)
    worker.node.systemd.exited(worker.unit_of(container).name)
    if process.ends_at - process.started_at >= GOOD_RUN:
        container.crashes = 0
    return True


def start(worker: "PodWorker", container: Container, now: Moment) -> None:
    """Take a container that is not running as far towards running as it can go now."""
    if container.not_before > now or container.kept_status is not None or _backs_off(worker, container, now):
        return
    image = container.spec.get("image", "")
    if problem := name_problem(image):
        _refuse(worker, container, "InvalidImageName", problem)
        return
    script = worker.node.cluster.images.script_to_start(image)
    if script.pull_error:
        _fail_to_pull(worker, container, script, now)
        return
    if container.created_at is None:
        container.created_at = now + script.starts_in + _hook_sleep(container, "postStart")
        container.pull_failures = 0
        worker.note("Pulled", f'Container image "{image}" already present on machine', container)
    if container.created_at > now:
        container.not_before = container.created_at
        container.waiting = None if container.process is None else ("ContainerCreating", "")
    elif problem := volumes.environment_problem(container.spec, worker.read_source) or _user_problem(worker, container):
        _refuse(worker, container, "CreateContainerConfigError", problem)
    else:
        _launch(worker, container, script, now)


def stop(worker: "PodWorker", container: Container, now: Moment, deadline: Moment, why: str = "") -> None:
    """Ask a running container to stop, and kill it at the deadline. A failed command is tried again later."""
    process = container.running
    if process is None or (container.not_before > now and not process.is_stopping):
        return
    if not process.is_stopping:
        worker.note("Killing", why or f"Stopping container {container.name}", container)
        try:
            worker.command(container, "stop")
        except Failure as error:
            container.stop_failures += 1
            container.not_before = now + STOP_BACKOFF.delay(container.stop_failures) * SECOND
            worker.warn(
                "FailedKillPod", f'error killing pod: failed to "KillContainer" for "{container.name}": {error}'
            )
            return
        process.is_stopping = True
        # A server that is told to stop exits cleanly. Work that is cut short must not count as done.
        is_server = container.role is Role.SIDECAR or (
            container.role is Role.MAIN and worker.restart_policy == "Always"
        )
        script = worker.node.cluster.images.script_for(process.spec.get("image", ""))
        process.end(now + _hook_sleep(container, "preStop") + script.stops_in, 0 if is_server else INTERRUPTED)
    if process.ends_at > deadline:
        process.end(max(deadline, now), KILLED)


def is_of_job(pod: Object) -> bool:
    owner = controller_of(pod)
    return owner is not None and owner["kind"] == "Job"


def _title(pod: Object) -> str:
    return f"{pod.name}_{pod.namespace}({pod.uid})"


def _hook_sleep(container: Container, hook: str) -> float:
    return (dig(container.spec, ("lifecycle", hook, "sleep", "seconds")) or 0) * SECOND


def _user_problem(worker: "PodWorker", container: Container) -> str | None:
    context = {**(worker.pod["spec"].get("securityContext") or {}), **(container.spec.get("securityContext") or {})}
    if not context.get("runAsNonRoot") or context.get("runAsUser") != 0:
        return None
    pod = _title(worker.pod)
    return f'container\'s runAsUser breaks non-root policy (pod: "{pod}", container: {container.name})'


def _refuse(worker: "PodWorker", container: Container, reason: str, problem: str) -> None:
    """Only a change to the pod or to what it reads can help, so no retry is planned."""
    if container.waiting != (reason, problem):
        container.waiting = reason, problem
        worker.warn("Failed", f"Error: {problem}", container)


def _backs_off(worker: "PodWorker", container: Container, now: Moment) -> bool:
    """The first restart is immediate, and later ones wait."""
    if not container.crashes or container.process is None:
        return False
    delay = int(BACKOFF.delay(container.crashes))
    due = container.process.ends_at + delay * SECOND
    if due <= now:
        return False
    pod = _title(worker.pod)
    length = f"{delay // 60}m{delay % 60}s" if delay >= 60 else f"{delay}s"
    container.not_before = due
    container.waiting = "CrashLoopBackOff", f"back-off {length} restarting failed container={container.name} pod={pod}"
    worker.warn("BackOff", f"Back-off restarting failed container {container.name} in pod {pod}", container)
    return True


def _fail_to_pull(worker: "PodWorker", container: Container, script: ImageScript, now: Moment) -> None:
    image = container.spec.get("image", "")
    cause = script.pull_error if isinstance(script.pull_error, str) else f'failed to pull image "{image}": not found'
    if container.spec.get("imagePullPolicy") == "Never":
        message = f'Container image "{image}" is not present with pull policy of Never'
        container.pull_failures += 1
        container.waiting = "ErrImageNeverPull", message
        worker.warn("ErrImageNeverPull", message, container)
    elif container.waiting is not None and container.waiting[0] == "ErrImagePull":
        container.waiting = "ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {cause}'
        worker.note("BackOff", f'Back-off pulling image "{image}"', container)
        worker.warn("Failed", "Error: ImagePullBackOff", container)
    else:
        container.pull_failures += 1
        container.waiting, container.not_before = ("ErrImagePull", cause), now + SECOND
        worker.note("Pulling", f'Pulling image "{image}"', container)
        worker.warn("Failed", f'Failed to pull image "{image}": {cause}', container)
        worker.warn("Failed", "Error: ErrImagePull", container)
        return
    container.not_before = now + BACKOFF.delay(container.pull_failures) * SECOND


def _launch(worker: "PodWorker", container: Container, script: ImageScript, now: Moment) -> None:
    is_restart = container.process is not None
    count = container.restart_count + is_restart
    digest = sha256(f"{worker.pod.uid}/{container.name}/{count}".encode()).hexdigest()
    process = Process(container.spec, script, f"containerd://{digest}", now, _has_work_to_finish(worker, container))
    worker.note("Created", f"Created container: {container.name}", container)
    try:
        worker.command(container, "restart" if is_restart else "start")
    except Failure as error:
        process.end(now, 128, "StartError", str(error))
        process.lines, process.has_exited = (), True
        worker.warn("Failed", f"Error: {error}", container)
        worker.wake()
    else:
        worker.note("Started", f"Started container {container.name}", container)
    container.crashes += is_restart and not container.must_run
    container.previous, container.process, container.restart_count = container.process, process, count
    container.waiting, container.created_at, container.must_run = None, None, False
    if worker.node.cluster.wishes and not process.has_exited:
        worker.node.cluster.grant_wishes(worker.pod, container, process)


def _has_work_to_finish(worker: "PodWorker", container: Container) -> bool:
    if container.role is not Role.MAIN:
        return container.role is Role.INIT
    return is_of_job(worker.pod) and not worker.node.cluster.keeps_running(worker.pod)
