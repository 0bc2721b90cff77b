"""`PodWorker`: takes one pod from its arrival on a node to its removal.

`sync` makes one pass: it catches up with the containers, does what is due, and reports. It shows each exit before
the restart that follows, as watchers of a real pod would see it.
"""

from harness.agent.moments import NEVER, SECOND, Moment
from harness.agent.pods import supervisor
from harness.agent.pods.container import Container, Role
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodFailure, PodState
from harness.agent.pods.status import pod_status
from harness.agent.runtime.interface import KILLED, Exit
from harness.model import pods
from harness.model.objects import Object, is_terminating

_DEADLINE_EXCEEDED = PodFailure("DeadlineExceeded", "Pod was active on the node longer than the specified deadline")


class PodWorker:
    """Decides which of a pod's containers start and stop, and when the pod is over."""

    def __init__(self, sandbox: Sandbox, state: PodState) -> None:
        self.sandbox = sandbox
        self.state = state

    def sync(self, pod: Object, now: Moment) -> None:
        sandbox = self.sandbox
        self._notice(pod)
        if not self.state.final_phase:
            self._act(now)
        if self.state.final_phase:
            sandbox.tear_down()
        sandbox.deps.wake_at(sandbox.key, self.next_change(now))
        if not sandbox.machine.is_down:  # A reaction may just have failed it.
            self._report(now)

    def reject(self, failure: PodFailure) -> None:
        """The node does not admit the pod."""
        self.state.containers = []
        self.state.final_phase = "Failed"
        self.state.failure = PodFailure(failure.reason, f"Pod was rejected: {failure.message}")
        self.sandbox.warn(failure.reason, failure.message)

    def evict(self, message: str, now: Moment) -> None:
        """The node runs short, so the pod gets no grace period."""
        self._fail(PodFailure("Evicted", message))
        self.state.kill_at = now
        self.sandbox.wake()

    def discard(self, now: Moment) -> None:
        """The pod's object is gone, so nothing waits for its containers."""
        for container in reversed(self.state.containers):
            container.not_before = 0
            supervisor.stop(self.sandbox, container, now, now)
            if run := container.running:
                run.process.kill(Exit(now, KILLED))
                supervisor.observe(self.sandbox, container, now)
        self.sandbox.tear_down()

    def abandon(self, now: Moment) -> None:
        """The node itself is gone, and its processes with it. Nobody is left to report that."""
        for container in self.state.containers:
            if run := container.running:
                run.process.kill(Exit(now, KILLED))
        self.sandbox.deps.sources.forget(self.sandbox.key)
        self.sandbox.wake()

    def lose_processes(self, now: Moment) -> None:
        """The node has rebooted."""
        self.sandbox.allocation = None
        self.sandbox.is_stale = True
        self.state.initialized_count = 0
        if not self.state.final_phase:
            self.state.keeps_status = False
            for container in self.state.containers:
                container.lose_process(now)

    def next_change(self, now: Moment) -> Moment:
        """When something is next due, if nothing else happens."""
        state = self.state
        if state.final_phase:
            return NEVER
        soonest = NEVER
        if state.kill_at == NEVER:
            soonest = self._deadline()
        elif state.kill_at > now:
            soonest = state.kill_at
        for container in state.containers:
            soonest = min(soonest, container.next_change(now))
        return soonest

    def _act(self, now: Moment) -> None:
        containers = self.state.containers
        exited = [container for container in containers if supervisor.observe(self.sandbox, container, now)]
        if self._is_ending(now):
            self._stop_containers(now)
        elif exited:
            self.sandbox.wake()
        elif self.sandbox.set_up(containers):
            self._start_containers(now)

    def _notice(self, pod: Object) -> None:
        """Take in the pod's newest version."""
        sandbox = self.sandbox
        old = sandbox.pod
        sandbox.pod = pod
        if sandbox.mounts and (pod.labels != old.labels or pod.annotations != old.annotations):
            sandbox.is_stale = True
        if pod["spec"] is old["spec"]:
            return
        specs = {it["name"]: it for it in (*(pod["spec"].get("initContainers") or ()), *pod["spec"]["containers"])}
        for container in self.state.containers:
            before = container.spec
            container.spec = specs.get(container.name, before)
            if container.spec.get("image") != before.get("image"):
                sandbox.is_stale = True
                self.state.keeps_status = False
                container.replace()

    def _fail(self, failure: PodFailure) -> None:
        self.state.failure = failure
        self.state.keeps_status = False
        self.sandbox.warn(failure.reason, failure.message)

    def _deadline(self) -> Moment:
        allowed: int | None = self.sandbox.pod["spec"].get("activeDeadlineSeconds")
        return NEVER if allowed is None else self.state.started_at + allowed * SECOND

    def _is_ending(self, now: Moment) -> bool:
        """Whether the pod is to be stopped. This begins, or shortens, its grace period."""
        state = self.state
        pod = self.sandbox.pod
        if state.kill_at == NEVER:
            is_over = self._is_work_over() or pods.is_finished(pod)
            if not is_over and self._deadline() <= now:
                self._fail(_DEADLINE_EXCEEDED)
            if is_over or state.failure:
                state.kill_at = now + self.sandbox.grace_period * SECOND
        if is_terminating(pod):
            state.kill_at = min(state.kill_at, now + pod["metadata"].get("deletionGracePeriodSeconds", 0) * SECOND)
        return state.kill_at != NEVER

    def _is_work_over(self) -> bool:
        """Whether an init container has failed for good, or all main containers have exited for good."""
        is_over = True
        for container in self.state.containers:
            is_done = container.exit_code is not None and not container.wants_to_start(self.sandbox.restart_policy)
            if container.role is Role.INIT and is_done and container.exit_code:
                return True
            if container.role is Role.MAIN and not is_done:
                is_over = False
        return is_over

    def _start_containers(self, now: Moment) -> None:
        """Start them in order, as far as the first init container or sidecar that the rest must wait for."""
        state = self.state
        sandbox = self.sandbox
        for container in state.containers:
            if container.must_run and container.running:
                why = f"Container {container.name} definition changed, will be restarted"
                supervisor.stop(sandbox, container, now, now + sandbox.grace_period * SECOND, why)
            elif container.wants_to_start(sandbox.restart_policy):
                supervisor.start(sandbox, container, now)
            if container.role is not Role.MAIN and container.index >= state.initialized_count:
                if not _lets_next_start(container, now):
                    return
                state.initialized_count = container.index + 1
                if state.containers[container.index + 1].role is Role.MAIN:
                    state.was_initialized = True

    def _stop_containers(self, now: Moment) -> None:
        """Stop the main containers together, and then the sidecars from last to first."""
        state = self.state
        others = [container for container in state.containers if container.role is not Role.SIDECAR]
        sidecars = [[container] for container in reversed(state.containers) if container.role is Role.SIDECAR]
        is_waiting = False
        for group in (others, *sidecars):
            for container in group:
                if not is_waiting or state.kill_at <= now:
                    supervisor.stop(self.sandbox, container, now, state.kill_at)
                    supervisor.observe(self.sandbox, container, now)
                if not container.running and container.run is not None:
                    container.waiting = None
                    container.must_run = False
            is_waiting = is_waiting or any(container.running for container in group)
        if not is_waiting:
            state.final_phase = self._final_phase()
            state.keeps_status = False

    def _final_phase(self) -> str:
        if pods.is_finished(self.sandbox.pod):
            return pods.phase(self.sandbox.pod)
        has_succeeded = all(container.exit_code == 0 for container in self.state.main_containers)
        return "Succeeded" if has_succeeded and self.state.failure is None else "Failed"

    def _report(self, now: Moment) -> None:
        """Write the pod's status, and remove a deleted pod whose containers are gone."""
        state = self.state
        deps = self.sandbox.deps
        # A reaction to one of this pass's commands may have changed or removed the pod.
        current = deps.pods.get(self.sandbox.key[1:])
        if current is None or current.uid != self.sandbox.pod.uid:
            return
        if state.keeps_status:
            state.keeps_status = all(container.kept_status is not None for container in state.containers)
        if not state.keeps_status and (state.final_phase or not pods.is_finished(current)):
            current = deps.api.set_status(current, pod_status(state, self.sandbox, current, now))
        if state.final_phase and current["metadata"].get("deletionGracePeriodSeconds"):
            deps.api.delete(current, grace_period=0)


def _lets_next_start(container: Container, now: Moment) -> bool:
    """Whether an init container has succeeded, or a sidecar has started."""
    if container.role is Role.INIT:
        return container.exit_code == 0 and not container.must_run
    return container.run is not None and container.run.has_started(now)
