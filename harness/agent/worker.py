"""`PodWorker`: takes one pod from its arrival on a node to its removal.

`sync` makes one pass: it catches up with the containers, does what is due, and reports. It shows each exit before
the restart that follows, as watchers of a real pod would see it.
"""

from harness.agent import admission, pod_allocation, supervisor, volumes
from harness.agent.container import Container, Role, containers_of
from harness.agent.moments import NEVER, SECOND, Moment
from harness.agent.node_agent import NodeAgent
from harness.agent.pod_status import pod_status
from harness.agent.process import KILLED
from harness.agent.soil.allocation import Allocation, Blob, UnitFile
from harness.agent.soil.instructions import DEPLOY_COMMAND, DESTROY_COMMAND, CommandInstruction
from harness.model import pods
from harness.model.objects import Object, is_terminating, key_of

_DEADLINE_EXCEEDED = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"


class PodWorker:
    def __init__(self, node: NodeAgent, pod: Object, now: Moment) -> None:
        self.node = node
        self.pod = pod
        self.key = (node.name, *key_of(pod))
        self.name = f"{pod.namespace}/{pod.name}"
        self.restart_policy: str = pod["spec"].get("restartPolicy", "Always")
        self.containers = containers_of(pod["spec"])
        self.started_at = now
        self.address = ""
        self.initialized_count = 0  # How many of the init containers and sidecars are out of the way.
        self.was_initialized = self.containers[0].role is Role.MAIN
        self.verdict: admission.Verdict | None = None  # Why the node itself has failed the pod.
        self.final_phase = ""
        self.kill_at = NEVER  # When the grace period ends, once the pod is ending.
        self.keeps_status = False  # An adopted pod does, until something happens to it.
        self.allocation: Allocation | None = None
        self.is_stale = True  # Whether the allocation must be worked out again.
        self.mounts: dict[str, list[Blob]] = {}
        self.obstacle = ""  # Why no container can start.

    @property
    def grace_period(self) -> int:
        return self.pod["spec"].get("terminationGracePeriodSeconds", 30)  # type: ignore[no-any-return]

    @property
    def main_containers(self) -> list[Container]:
        return [container for container in self.containers if container.role is Role.MAIN]

    def admit(self) -> None:
        """Refuse a pod that does not fit."""
        if is_terminating(self.pod):
            return
        self.verdict = admission.wrong_system(self.pod, self.node.object)
        if self.verdict is None and admission.needs_check(self.pod):
            self.verdict = admission.refusal(self.pod, self.node.object, self.node.admitted_pods())
        if self.verdict is not None:
            self.containers, self.final_phase = [], "Failed"
            self.warn(self.verdict[0], self.verdict[1].removeprefix("Pod was rejected: "))

    def sync(self, pod: Object, now: Moment) -> None:
        self._notice(pod)
        if not self.final_phase:
            self._act(now)
        if self.final_phase:
            self._release()
        self.node.cluster.wake_at(self.key, self.next_change(now))
        if not self.node.is_down:  # A reaction may just have failed it.
            self._report(now)

    def evict(self, message: str, now: Moment) -> None:
        """The node runs short, so the pod gets no grace period."""
        self.verdict, self.kill_at, self.keeps_status = ("Evicted", message), now, False
        self.warn(*self.verdict)
        self.wake()

    def discard(self, now: Moment) -> None:
        """The pod's object is gone, so nothing waits for its containers."""
        for container in reversed(self.containers):
            container.not_before = 0
            supervisor.stop(self, container, now, now)
            if process := container.running:
                process.end(now, KILLED)
                supervisor.observe(self, container, now)
        self._release()

    def lose_processes(self, now: Moment) -> None:
        """The node has rebooted."""
        self.allocation, self.is_stale, self.initialized_count = None, True, 0
        for container in self.containers if not self.final_phase else ():
            if process := container.running:
                process.end(now, 255, "Unknown")
                process.has_exited = True
            container.must_run |= container.role is Role.INIT and container.exit_code == 0
            container.kept_status, container.waiting, container.not_before, container.crashes = None, None, 0, 0
            self.keeps_status = False

    def next_change(self, now: Moment) -> Moment:
        if self.final_phase:
            return NEVER
        deadline = self._deadline() if self.kill_at == NEVER else self.kill_at if self.kill_at > now else NEVER
        return min(deadline, *[container.next_change(now) for container in self.containers])

    def wake(self) -> None:
        self.node.cluster.wake(self.key)

    def note(self, reason: str, message: str, container: Container | None = None) -> None:
        path = container.field_path if container else ""
        self.node.cluster.reporter.event(self.pod, "Normal", reason, message, field_path=path)

    def warn(self, reason: str, message: str, container: Container | None = None) -> None:
        path = container.field_path if container else ""
        self.node.cluster.reporter.event(self.pod, "Warning", reason, message, field_path=path)

    def unit_of(self, container: Container) -> UnitFile:
        if self.allocation is None:
            return pod_allocation.container_unit(self.pod, container.name)
        return self.allocation.units[self.containers.index(container)]

    def command(self, container: Container, command: str) -> None:
        phase = DESTROY_COMMAND if command == "stop" else DEPLOY_COMMAND
        instruction = CommandInstruction(phase, self.unit_of(container), command)
        self.node.execute(self.name, instruction)
        if self.node.journal.debts:
            self.node.journal.forgive(instruction)

    def read_source(self, kind: str, name: str) -> Object | None:
        return self.node.cluster.sources.read(self.key, kind, name)

    def build_allocation(self) -> Allocation:
        """A volume whose source has gone keeps its files. One that never had any is the pod's obstacle."""
        self.is_stale, self.obstacle = False, ""
        for volume in self.pod["spec"].get("volumes") or ():
            try:
                self.mounts[volume["name"]] = volumes.volume_blobs(self.pod, volume, self.node.object, self.read_source)
            except volumes.MountError as error:
                if volume["name"] not in self.mounts and not self.obstacle:
                    self.obstacle = f'MountVolume.SetUp failed for volume "{volume["name"]}" : {error}'
        blobs = [blob for mount in self.mounts.values() for blob in mount]
        return pod_allocation.allocate(self.pod, [container.spec for container in self.containers], blobs)

    def _act(self, now: Moment) -> None:
        exited = [container for container in self.containers if supervisor.observe(self, container, now)]
        if self._is_ending(now):
            self._wind_down(now)
        elif exited:
            self.wake()
        elif self._set_up():
            self._bring_up(now)

    def _notice(self, pod: Object) -> None:
        old, self.pod = self.pod, pod
        if self.mounts and (pod.labels != old.labels or pod.annotations != old.annotations):
            self.is_stale = True
        if pod["spec"] is old["spec"]:
            return
        specs = {it["name"]: it for it in (*(pod["spec"].get("initContainers") or ()), *pod["spec"]["containers"])}
        for container in self.containers:
            spec = specs.get(container.name, container.spec)
            before, container.spec = container.spec, spec
            if spec.get("image") != before.get("image"):
                self.is_stale, self.keeps_status = True, False
                container.replace()

    def _deadline(self) -> Moment:
        allowed: int | None = self.pod["spec"].get("activeDeadlineSeconds")
        return NEVER if allowed is None else self.started_at + allowed * SECOND

    def _is_ending(self, now: Moment) -> bool:
        is_over = self._is_work_over() or pods.is_finished(self.pod)
        if self.kill_at == NEVER and not is_over and self._deadline() <= now:
            self.verdict, self.keeps_status = _DEADLINE_EXCEEDED, False
            self.warn(*_DEADLINE_EXCEEDED)
        if self.kill_at == NEVER and (is_over or self.verdict):
            self.kill_at = now + self.grace_period * SECOND
        if is_terminating(self.pod):
            self.kill_at = min(self.kill_at, now + self.pod["metadata"].get("deletionGracePeriodSeconds", 0) * SECOND)
        return self.kill_at != NEVER

    def _is_work_over(self) -> bool:
        """Whether an init container has failed for good, or all main containers have exited for good."""
        is_over = True
        for container in self.containers:
            is_done = container.exit_code is not None and not container.wants_to_start(self.restart_policy)
            if container.role is Role.INIT and is_done and container.exit_code:
                return True
            is_over = is_over and (is_done or container.role is not Role.MAIN)
        return is_over

    def _set_up(self) -> bool:
        """Have the evaluator put the pod's units and files in place. True if containers may start."""
        if self.is_stale:
            known = self.obstacle
            allocation = self.build_allocation()
            if not self.obstacle:
                self.allocation = allocation
                self.node.submit(self, allocation)
            elif self.obstacle != known:
                self.warn("FailedMount", self.obstacle)
        problem = "" if self.obstacle else self.node.problem_of(self.name)
        if not self.obstacle and not problem and not self.address:
            self.address = self.node.take_address(self)
        for container in self.containers:
            if container.process is None and (not container.waiting or container.waiting[0] == "ContainerCreating"):
                container.waiting = ("ContainerCreating", problem) if problem else None
        return not self.obstacle and not problem and bool(self.address)

    def _bring_up(self, now: Moment) -> None:
        for index, container in enumerate(self.containers):
            if container.must_run and container.running:
                why = f"Container {container.name} definition changed, will be restarted"
                supervisor.stop(self, container, now, now + self.grace_period * SECOND, why)
            elif container.wants_to_start(self.restart_policy):
                supervisor.start(self, container, now)
            if container.role is not Role.MAIN and index >= self.initialized_count:
                if not _is_out_of_the_way(container, now):
                    return
                self.initialized_count = index + 1
                self.was_initialized |= self.containers[index + 1].role is Role.MAIN

    def _wind_down(self, now: Moment) -> None:
        """Stop the main containers together, and then the sidecars from last to first."""
        sidecars = [[container] for container in reversed(self.containers) if container.role is Role.SIDECAR]
        is_waiting = False
        for group in ([container for container in self.containers if container.role is not Role.SIDECAR], *sidecars):
            for container in group:
                if not is_waiting or self.kill_at <= now:
                    supervisor.stop(self, container, now, self.kill_at)
                    supervisor.observe(self, container, now)
                if not container.running and container.process is not None:
                    container.waiting, container.must_run = None, False
            is_waiting = is_waiting or any(container.running for container in group)
        if not is_waiting:
            has_succeeded = all(it.exit_code == 0 for it in self.main_containers)
            self.final_phase = "Succeeded" if has_succeeded and self.verdict is None else "Failed"
            self.final_phase = pods.phase(self.pod) if pods.is_finished(self.pod) else self.final_phase
            self.keeps_status = False

    def _release(self) -> None:
        if self.allocation is not None:
            self.node.submit(self, None)
        self.allocation, self.mounts = None, {}
        self.node.cluster.sources.forget(self.key)
        self.node.cluster.addresses.release(self.address, self.pod.uid)

    def _report(self, now: Moment) -> None:
        api = self.node.cluster.api
        # A reaction to one of this pass's commands may have changed or removed the pod.
        current = self.node.cluster.pods.get(self.key[1:])
        if current is None or current.uid != self.pod.uid:
            return
        self.keeps_status = self.keeps_status and all(it.kept_status is not None for it in self.containers)
        if not self.keeps_status and (self.final_phase or not pods.is_finished(current)):
            current = api.set_status(current, pod_status(self, current, now))
        if self.final_phase and current["metadata"].get("deletionGracePeriodSeconds"):
            api.delete(current, grace_period=0)


def _is_out_of_the_way(container: Container, now: Moment) -> bool:
    if container.role is Role.INIT:
        return container.exit_code == 0 and not container.must_run
    return container.process is not None and container.process.has_started(now)
