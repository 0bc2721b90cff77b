"""Starts and watches single containers, with a kubelet's backoffs, reasons and Events."""

from __future__ import annotations

from hashlib import sha256

from harness.agent.moments import SECOND, Moment
from harness.agent.pods import stopping, volumes
from harness.agent.pods.container import Container
from harness.agent.pods.sandbox import Sandbox
from harness.agent.runtime.images import ImageScript, name_problem
from harness.agent.runtime.interface import Exit
from harness.agent.runtime.run import Run
from harness.core.errors import Failure
from harness.core.workqueue import Backoff
from harness.model.objects import Object, is_terminating

BACKOFF = Backoff(10, 300)
GOOD_RUN = 600 * SECOND
"""A container that ran for this long starts its backoff afresh."""
_PROBE_FAILED = {
    "startup": "Startup probe failed: the container does not answer",
    "readiness": "Readiness probe failed: the container does not answer",
    "liveness": "Liveness probe failed: the container does not answer",
}


def observe(sandbox: Sandbox, container: Container, now: Moment) -> bool:
    """Catch up with a running container. True if it has just exited."""
    run = container.running
    if run is None:
        return False
    run.catch_up(now)
    if run.verdicts.failures:
        _act_on_probes(sandbox, container, run, now)
    exit_ = run.process.exit
    if exit_.at > now:
        return False
    if exit_.code and not exit_.message and container.spec.get("terminationMessagePolicy") == "FallbackToLogsOnError":
        exit_ = exit_._replace(message=run.log_tail(sandbox.pod))
    run.exit = exit_
    container.kept_status = None
    container.not_before = 0
    container.stop_failures = 0
    sandbox.machine.systemd.exited(sandbox.unit_of(container).name)
    if exit_.at - run.started_at >= GOOD_RUN:
        container.crashes = 0
    return True


def start(sandbox: Sandbox, container: Container, now: Moment) -> None:
    """Take a container that is not running as far towards running as it can go now."""
    if container.not_before > now or container.kept_status is not None or _backs_off(sandbox, container, now):
        return
    image = container.spec.get("image", "")
    if problem := name_problem(image):
        if _leave_waiting(container, "InvalidImageName", problem):
            sandbox.warn("InspectFailed", problem, container)
            sandbox.warn("Failed", "Error: InvalidImageName", container)
        return
    script = sandbox.deps.images.script_to_start(image)
    if script.pull_error:
        _fail_to_pull(sandbox, container, script, now)
        return
    if container.created_at is None:
        container.created_at = now + script.starts_in + container.hook_sleep("postStart")
        container.pull_failures = 0
        _pull(sandbox, container, image)
    if container.created_at > now:
        container.not_before = container.created_at
        container.waiting = None if container.run is None else ("ContainerCreating", "")
    elif problem := _config_problem(sandbox, container):
        if _leave_waiting(container, "CreateContainerConfigError", problem):
            sandbox.warn("Failed", f"Error: {problem}", container)
    else:
        _launch(sandbox, container, now)


def _act_on_probes(sandbox: Sandbox, container: Container, run: Run, now: Moment) -> None:
    for kind in run.take_failed_probes(now):
        is_probed = run.forced_ready is None if kind == "readiness" else run.hook_ends_at is None
        if is_probed:
            sandbox.warn("Unhealthy", _PROBE_FAILED[kind], container)
    verdicts = run.verdicts
    is_due = verdicts.killed_at <= now < run.ends_at and container.not_before <= now
    if is_due and not run.is_stopping and not is_terminating(sandbox.pod):
        grace = container.spec[f"{verdicts.killer}Probe"].get("terminationGracePeriodSeconds", sandbox.grace_period)
        why = f"Container {container.name} failed {verdicts.killer} probe, will be restarted"
        stopping.stop(sandbox, container, now, now + grace * SECOND, why)


def _title(pod: Object) -> str:
    """A pod's name as a kubelet's messages give it."""
    return f"{pod.name}_{pod.namespace}({pod.uid})"


def _pull(sandbox: Sandbox, container: Container, image: str) -> None:
    """Pull an image, if the policy or its absence from the node calls for that. It takes no time."""
    policy = container.spec.get("imagePullPolicy")
    pulled = sandbox.deps.pulled.setdefault(sandbox.machine.uid, set())
    if policy == "Never" or (policy != "Always" and image in pulled):
        sandbox.note("Pulled", f'Container image "{image}" already present on machine', container)
        return
    pulled.add(image)
    sandbox.note("Pulling", f'Pulling image "{image}"', container)
    message = f'Successfully pulled image "{image}" in 0s (0s including waiting). Image size: 0 bytes.'
    sandbox.note("Pulled", message, container)


def _config_problem(sandbox: Sandbox, container: Container) -> str | None:
    """Why the container can't be created: its environment can't be filled in, or it may not run as its user."""
    if problem := volumes.environment_problem(container.spec, sandbox.read_source):
        return problem
    context = {**(sandbox.pod["spec"].get("securityContext") or {}), **(container.spec.get("securityContext") or {})}
    if not context.get("runAsNonRoot") or context.get("runAsUser") != 0:
        return None
    pod = _title(sandbox.pod)
    return f'container\'s runAsUser breaks non-root policy (pod: "{pod}", container: {container.name})'


def _leave_waiting(container: Container, reason: str, problem: str) -> bool:
    """True if that is news. Only a change to the pod or to what it reads can help, so no retry is planned."""
    is_news = container.waiting != (reason, problem)
    container.waiting = reason, problem
    return is_news


def _backs_off(sandbox: Sandbox, container: Container, now: Moment) -> bool:
    """Whether a restart must wait. The first does not."""
    if not container.crashes or container.run is None:
        return False
    delay = int(BACKOFF.delay(container.crashes))
    due = container.run.ends_at + delay * SECOND
    if due <= now:
        return False
    pod = _title(sandbox.pod)
    length = f"{delay // 60}m{delay % 60}s" if delay >= 60 else f"{delay}s"
    container.not_before = due
    container.waiting = "CrashLoopBackOff", f"back-off {length} restarting failed container={container.name} pod={pod}"
    sandbox.warn("BackOff", f"Back-off restarting failed container {container.name} in pod {pod}", container)
    return True


def _fail_to_pull(sandbox: Sandbox, container: Container, script: ImageScript, now: Moment) -> None:
    image = container.spec.get("image", "")
    cause = script.pull_error if isinstance(script.pull_error, str) else f'failed to pull image "{image}": not found'
    if container.spec.get("imagePullPolicy") == "Never":
        message = f'Container image "{image}" is not present with pull policy of Never'
        container.pull_failures += 1
        container.waiting = "ErrImageNeverPull", message
        sandbox.warn("ErrImageNeverPull", message, container)
        sandbox.warn("Failed", "Error: ErrImageNeverPull", container)
    elif container.waiting is not None and container.waiting[0] == "ErrImagePull":
        container.waiting = "ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {cause}'
        sandbox.note("BackOff", f'Back-off pulling image "{image}"', container)
        sandbox.warn("Failed", "Error: ImagePullBackOff", container)
    else:
        container.pull_failures += 1
        container.waiting = "ErrImagePull", cause
        container.not_before = now + SECOND
        sandbox.note("Pulling", f'Pulling image "{image}"', container)
        sandbox.warn("Failed", f'Failed to pull image "{image}": {cause}', container)
        sandbox.warn("Failed", "Error: ErrImagePull", container)
        return
    container.not_before = now + BACKOFF.delay(container.pull_failures) * SECOND


def _launch(sandbox: Sandbox, container: Container, now: Moment) -> None:
    """Create a container's process and start it."""
    is_restart = container.run is not None
    count = container.restart_count + 1 if is_restart else container.restart_count
    digest = sha256(f"{sandbox.pod.uid}/{container.name}/{count}".encode()).hexdigest()
    process = sandbox.deps.container_runtime.create(sandbox.config_of(container, now))
    run = Run(process, container.spec, f"containerd://{digest}", now, sandbox.arrived_at)
    sandbox.note("Created", f"Created container: {container.name}", container)
    try:
        sandbox.command(container, "restart" if is_restart else "start")
    except Failure as error:
        run.exit = Exit(now, 128, "StartError", str(error))
        process.kill(run.exit)
        sandbox.warn("Failed", f"Error: {error}", container)
        sandbox.wake()
    else:
        process.start()
        sandbox.note("Started", f"Started container {container.name}", container)
    if is_restart and not container.must_run:
        container.crashes += 1
    container.previous = container.run
    container.run = run
    container.restart_count = count
    container.waiting = None
    container.created_at = None
    container.must_run = False
    if sandbox.deps.deferred_effects and run.exit is None:
        _apply_deferred_effects(sandbox, container, run)
    if run.verdicts.failures:
        _act_on_probes(sandbox, container, run, now)


def _apply_deferred_effects(sandbox: Sandbox, container: Container, run: Run) -> None:
    deferred = sandbox.deps.deferred_effects
    effects = deferred.pop(sandbox.pod.uid, [])
    for name, effect in effects:
        if name == container.name:
            effect(run)
    if rest := [(name, effect) for name, effect in effects if name != container.name]:
        deferred[sandbox.pod.uid] = rest
