"""`NodeAgent`: the kubelet of one node. It admits pods, keeps a worker for each, and reports on the node."""

from collections.abc import Mapping

from harness.agent.host.machine import Machine
from harness.agent.nodes import status
from harness.agent.pods import admission, adoption
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodState
from harness.agent.pods.worker import PodWorker
from harness.model import pods
from harness.model.objects import Key, Object, is_terminating, key_of


class NodeAgent:
    """A machine, and the workers of the pods on it. A loaded pod gets its worker only when something happens to it."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.name = machine.name
        self.workers: dict[Key, PodWorker] = {}
        self._deps = machine.deps

    def sync_pod(self, key: Key, pod: Object | None) -> None:
        """Bring the node in line with the pod that is bound to it under this name, or with there being none."""
        now = self._deps.now
        worker = self.workers.get(key)
        if worker is not None and (pod is None or pod.uid != worker.sandbox.pod.uid):
            worker.discard(now)
            del self.workers[key]
            self._deps.pod_queue.cancel_timer(worker.sandbox.key)
            worker = None
        if pod is not None:
            worker = worker or self.worker_of(pod) or self._admit(pod)
            worker.sync(pod, now)

    def worker_of(self, pod: Object) -> PodWorker | None:
        """The pod's worker, adopting the pod if it has started without one."""
        key = key_of(pod)
        worker = self.workers.get(key)
        if worker is None and adoption.has_started(pod):
            worker = self.workers[key] = adoption.adopt(self.machine, pod, self._deps.now)
        return worker if worker is not None and worker.sandbox.pod.uid == pod.uid else None

    def adopt_all(self) -> None:
        for pod in self._deps.pods_on(self.name):
            self.worker_of(pod)

    def admitted_pods(self) -> list[Object]:
        """The pods that take up room: those that have started, or that this agent has accepted."""
        admitted = []
        for pod in self._deps.pods_on(self.name):
            worker = self.workers.get(key_of(pod))
            takes_room = adoption.has_started(pod) if worker is None else not worker.state.final_phase
            if takes_room and not pods.is_finished(pod):
                admitted.append(pod)
        return admitted

    def set_down(self, is_down: bool) -> None:
        """Cut the node off, or connect it again. Its containers run on either way."""
        self.machine.is_down = is_down
        for worker in self.workers.values():
            for container in worker.state.containers:
                if run := container.running:
                    run.process.set_connected(not is_down)

    def post_conditions(self, wanted: Mapping[str, bool]) -> None:
        status.post_conditions(self._deps.api, self._deps.reporter, self.machine.node, wanted)

    def catch_up(self) -> None:
        """After a silence, look at everything that may have changed in the meantime."""
        for key in [*self.workers, *map(key_of, self._deps.pods_on(self.name))]:
            self._deps.pod_queue.add((self.name, *key))
        for name in self.machine.journal.committed:
            self._deps.retry_queue.add((self.name, name))
        self.post_conditions(status.HEALTHY)

    def report_unready_pods(self) -> None:
        """Write their statuses again: while the node was not ready, its pods were marked unready by others."""
        for pod in self._deps.pods_on(self.name):
            if not pods.is_finished(pod) and not pods.is_ready(pod) and (worker := self.worker_of(pod)):
                worker.state.keeps_status = False
                worker.sandbox.wake()

    def sync_soil(self) -> None:
        self.machine.sync_soil()

    def restart(self) -> None:
        """Start afresh from what is on the machine."""
        self.machine.restart()
        for worker in self.workers.values():
            worker.sandbox.is_stale = True
            worker.sandbox.wake()
        for name in self.machine.journal.committed:
            self.machine.retry_later(name)

    def reboot(self) -> None:
        self._deps.reporter.event(self.machine.node, "Warning", "Rebooted", f"Node {self.name} has been rebooted")
        self.machine.boot()
        for worker in self.workers.values():
            worker.lose_processes(self._deps.now)
        self.restart()

    def _admit(self, pod: Object) -> PodWorker:
        """Make the worker of a new pod, which rejects it if it does not fit."""
        worker = PodWorker(Sandbox(self.machine, pod), PodState(pod["spec"], self._deps.now))
        if not is_terminating(pod):
            failure = admission.wrong_system(pod, self.machine.node)
            if failure is None and admission.needs_check(pod):
                failure = admission.refusal(pod, self.machine.node, self.admitted_pods())
            if failure is not None:
                worker.reject(failure)
        self.workers[key_of(pod)] = worker
        return worker
