"""`PodWorker`: takes one pod from its arrival on a node to its removal.

`sync` makes one pass: it catches up with the containers, does what is due, and reports. It shows each exit before
the restart that follows, as watchers of a real pod would see it.
"""

from __future__ import annotations

import math

from harness.agent.moments import NEVER, SECOND, Moment
from harness.agent.pods import resizing, stopping, supervisor
from harness.agent.pods.container import Container, Role, containers_of
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodFailure, PodState
from harness.agent.pods.status import pod_status
from harness.agent.runtime.interface import KILLED, Exit
from harness.model import pods
from harness.model.frozen import FrozenDict
from harness.model.objects import Object, is_terminating

_DEADLINE_EXCEEDED = PodFailure("DeadlineExceeded", "Pod was active on the node longer than the specified deadline")
_MOUNT_TIMEOUT_SECONDS = 123
"""A kubelet that waits for a pod's volumes looks at nothing else for this long, not even at its deadline."""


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
        self.state.is_rejected = True
        self.state.final_phase = "Failed"
        self.state.failure = PodFailure(failure.reason, f"Pod was rejected: {failure.message}")
        self.sandbox.warn(failure.reason, failure.message)

    def preempt(self) -> None:
        """The node needs the room for a critical pod."""
        self._fail(PodFailure("Preempting", "Preempted in order to admit critical pod"))
        self.sandbox.wake()

    def evict(self, message: str, now: Moment) -> None:
        """The node runs short, so the pod gets only the shortest grace period."""
        self._fail(PodFailure("Evicted", message))
        self.state.kill_at = now
        self.sandbox.wake()

    def discard(self, now: Moment) -> None:
        """The pod's object is gone, so nothing waits for its containers."""
        for container in reversed(self.state.containers):
            container.not_before = 0
            stopping.stop(self.sandbox, container, now, now)
            if run := container.running:
                if run.ends_at > now:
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
            if self.sandbox.address and self.state.kill_at == NEVER and self.sandbox.restart_policy != "Never":
                self.sandbox.note("SandboxChanged", "Pod sandbox changed, it will be killed and re-created.")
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
        was_ending = self.state.kill_at != NEVER
        if self._is_ending(now):
            if not was_ending and sum(container.running is not None for container in containers) > 1:
                self._report(now)  # The last word until all have stopped.
            self._stop_containers(now)
        elif exited:
            self.sandbox.wake()
        elif self.sandbox.set_up(containers):
            self._start_containers(now)
            if self.state.is_resizing:
                resizing.finish(self.state, self.sandbox)

    def _notice(self, pod: Object) -> None:
        """Take in the pod's newest version."""
        sandbox = self.sandbox
        old = sandbox.pod
        sandbox.pod = pod
        if sandbox.mounts and (pod.labels != old.labels or pod.annotations != old.annotations):
            sandbox.is_stale = True
        if pod["spec"] is old["spec"]:
            return
        known = {container.name: container for container in self.state.containers}
        for wanted in containers_of(pod["spec"]):
            container = known.get(wanted.name)
            image = wanted.spec.get("image")
            if container is None and wanted.role is Role.EPHEMERAL:
                wanted.index = len(self.state.containers)
                self.state.containers.append(wanted)
                sandbox.is_stale = True
            elif container is not None and image != container.spec.get("image"):
                container.spec = FrozenDict(container.spec, image=image)
                container.replace()
                sandbox.is_stale = True

    def _fail(self, failure: PodFailure) -> None:
        self.state.failure = failure
        self.state.keeps_status = False
        report = self.sandbox.note if failure is _DEADLINE_EXCEEDED else self.sandbox.warn
        report(failure.reason, failure.message)

    def _deadline(self) -> Moment:
        allowed: int | None = self.sandbox.pod["spec"].get("activeDeadlineSeconds")
        if allowed is None:
            return NEVER
        if self.sandbox.awaits_volumes:
            allowed = math.ceil(allowed / _MOUNT_TIMEOUT_SECONDS) * _MOUNT_TIMEOUT_SECONDS
        return self.sandbox.arrived_at + allowed * SECOND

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
        """Start them in order. Only ephemeral ones pass an init container or a sidecar that is not through yet."""
        state = self.state
        sandbox = self.sandbox
        is_held_up = False
        for container in state.containers:
            if is_held_up and container.role is not Role.EPHEMERAL:
                continue
            if container.must_run and container.running:
                stopping.stop(sandbox, container, now, now + sandbox.grace_period * SECOND, container.restart_reason)
            elif container.wants_to_start(sandbox.restart_policy):
                supervisor.start(sandbox, container, now)
            if container.is_init and container.index >= state.initialized_count:
                is_held_up = not _lets_next_start(container, now)
                if not is_held_up:
                    state.initialized_count = container.index + 1
                    state.was_initialized |= state.containers[container.index + 1].role is Role.MAIN

    def _stop_containers(self, now: Moment) -> None:
        """Stop the main containers together, and then the sidecars from last to first."""
        state = self.state
        others = [container for container in state.containers if container.role is not Role.SIDECAR]
        sidecars = [[container] for container in reversed(state.containers) if container.role is Role.SIDECAR]
        # A deleted pod's container is not restarted, so it shows its last exit and not its backoff.
        ends_backoffs = is_terminating(self.sandbox.pod)
        is_waiting = False
        for group in (others, *sidecars):
            for container in group:
                if not is_waiting or state.kill_at <= now:
                    stopping.stop(self.sandbox, container, now, state.kill_at)
                    supervisor.observe(self.sandbox, container, now)
                else:
                    stopping.begin(self.sandbox, container, now)
                if not container.running and container.run is not None:
                    container.must_run = False
                    if ends_backoffs:
                        container.waiting = None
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
        if self._has_status_to_report(current):
            current = deps.api.set_status(current, pod_status(state, self.sandbox, current, now))
            # A rejected pod gets the rest of its status only when it is deleted.
            state.is_reported = bool(state.final_phase) and (not state.is_rejected or is_terminating(current))
        if state.final_phase and current["metadata"].get("deletionGracePeriodSeconds"):
            deps.api.delete(current, grace_period=0)

    def _has_status_to_report(self, current: Object) -> bool:
        state = self.state
        if state.keeps_status or state.is_reported:
            return False
        if state.final_phase:
            return True
        # A kubelet that is stopping a pod reports no exit until the last.
        if state.kill_at != NEVER and any(_was_stopped(container) for container in state.containers):
            return False
        return not pods.is_finished(current)


def _was_stopped(container: Container) -> bool:
    return container.run is not None and container.run.exit is not None and container.run.is_stopping


def _lets_next_start(container: Container, now: Moment) -> bool:
    """Whether an init container has succeeded, or a sidecar has started."""
    if container.role is Role.INIT:
        return container.exit_code == 0 and not container.must_run
    return container.run is not None and container.run.has_started(now) and container.run.ends_at > now
