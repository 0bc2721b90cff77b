"""`NodeAgent`: the kubelet of one node. It admits pods, keeps a worker for each, and reports on the node."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from harness.agent.host.machine import Machine
from harness.agent.nodes import status
from harness.agent.nodes.registration import next_boot_id
from harness.agent.pods import admission, adoption, preemption, resizing, volumes
from harness.agent.pods.sandbox import Sandbox
from harness.agent.pods.state import PodFailure, PodState
from harness.agent.pods.worker import PodWorker
from harness.model import pods
from harness.model.frozen import EMPTY, replace
from harness.model.nodes import is_cordoned
from harness.model.objects import Key, Object, is_terminating, key_of
from harness.model.resizing import is_resizing


class NodeAgent:
    """A machine, and the workers of the pods on it. A loaded pod gets its worker only when something happens to it."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.name = machine.name
        self.workers: dict[Key, PodWorker] = {}
        self._deps = machine.deps
        self._deferred: dict[Key, None] = {}  # The pods whose resize waits for room.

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
            if pod["spec"] is not worker.sandbox.pod["spec"] or worker.state.pending_resize:
                self._resize(worker, pod)
            worker.sync(pod, now)
        if self._deferred and (worker is None or worker.state.final_phase):
            self._deferred.pop(key, None)
            self.retry_resizes()

    def retry_resizes(self) -> None:
        """There may be room now for those that were deferred."""
        for key in self._deferred:
            self._deps.pod_queue.add((self.name, *key))

    def report_volumes_in_use(self) -> None:
        """List in the node's status the attachable volumes of its pods, which may not be detached."""
        api = self._deps.api
        in_use = {
            csi.unique_name
            for pod in self.admitted_pods()
            for volume in volumes.used_volumes(pod["spec"])
            if (csi := volumes.csi_volume(pod, volume, partial(api.find, namespace=pod.namespace), api.find))
        }
        reported = self.machine.node.get("status") or EMPTY
        if in_use != set(reported.get("volumesInUse") or ()):
            api.set_status(self.machine.node, replace(reported, volumesInUse=sorted(in_use) or None))

    def report_cordon(self) -> None:
        reason = "NodeNotSchedulable" if is_cordoned(self.machine.node) else "NodeSchedulable"
        status.announce(self._deps.reporter, self.machine.node, reason)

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
        """The pods that take up room: those that have started or were accepted, with their allocated resources."""
        admitted = []
        for pod in self._deps.pods_on(self.name):
            worker = self.workers.get(key_of(pod))
            takes_room = adoption.has_started(pod) if worker is None else not worker.state.final_phase
            if takes_room and not pods.is_finished(pod):
                is_pending = worker is not None and worker.state.pending_resize
                admitted.append(resizing.as_allocated(worker.state, pod) if worker and is_pending else pod)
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
        if self._deps.attaches_volumes:
            self.report_volumes_in_use()

    def report_unready_pods(self) -> None:
        """Write their statuses again: while the node was not ready, its pods were marked unready by others."""
        for pod in self._deps.pods_on(self.name):
            if not pods.is_finished(pod) and not pods.is_ready(pod) and (worker := self.worker_of(pod)):
                worker.state.keeps_status = False
                worker.sandbox.wake()

    def sync_soil(self) -> None:
        self.machine.sync_soil()

    def restart(self) -> None:
        """Be a kubelet that has just been started."""
        status.announce_start(self._deps.reporter, self.machine.node)
        self.recover()

    def recover(self) -> None:
        """Start afresh from what is on the machine."""
        self.machine.restart()
        for worker in self.workers.values():
            worker.sandbox.is_stale = True
            worker.sandbox.wake()
        for name in self.machine.journal.committed:
            self.machine.retry_later(name)

    def reboot(self) -> None:
        boot_id = next_boot_id(self.machine.node)
        self._deps.api.patch(self.machine.node, {"status": {"nodeInfo": {"bootID": boot_id}}}, "status")
        message = f"Node {self.name} has been rebooted, boot id: {boot_id}"
        self._deps.reporter.event(self.machine.node, "Warning", "Rebooted", message)
        self.machine.boot()
        for worker in self.workers.values():
            worker.lose_processes(self._deps.now)
        self.restart()

    def _admit(self, pod: Object) -> PodWorker:
        """Make the worker of a new pod, which rejects it if it does not fit."""
        worker = PodWorker(Sandbox(self.machine, pod, self._deps.now), PodState(pod["spec"]))
        if not is_terminating(pod):
            if failure := self._make_room_for(pod):
                worker.reject(failure)
            elif "imagePullSecrets" in pod["spec"]:
                self._check_pull_secrets(worker.sandbox)
        self.workers[key_of(pod)] = worker
        return worker

    def _make_room_for(self, pod: Object) -> PodFailure | None:
        """Why the pod can't be admitted. Only for a critical one are others preempted."""
        node = self.machine.node
        failure = admission.wrong_system(pod, node)
        if failure is not None or not admission.needs_check(pod):
            return failure
        neighbours = self.admitted_pods()
        failure = admission.refusal(pod, node, neighbours)
        if failure is None or not admission.is_critical(pod):
            return failure
        missing = admission.missing_resources(pod, node, neighbours)
        if not missing:
            return failure
        victims = preemption.victims(pod, neighbours, missing)
        if victims is None:
            return preemption.failure(missing)
        for worker in filter(None, map(self.worker_of, victims)):
            if worker.state.failure is None:
                worker.preempt()
        return None

    def _check_pull_secrets(self, sandbox: Sandbox) -> None:
        names = [secret["name"] for secret in sandbox.pod["spec"]["imagePullSecrets"] or () if secret.get("name")]
        if missing := [name for name in names if self._deps.api.find("Secret", name, sandbox.pod.namespace) is None]:
            problem = f"Unable to retrieve some image pull secrets ({', '.join(missing)})"
            sandbox.warn("FailedToRetrieveImagePullSecret", f"{problem}; attempting to pull the image may not succeed.")

    def _resize(self, worker: PodWorker, pod: Object) -> None:
        """Allocate what the pod now asks for, or note why not."""
        state = worker.state
        key = key_of(pod)
        self._deferred.pop(key, None)
        was_pending = state.pending_resize is not None or is_resizing(pod)
        state.pending_resize = None
        is_wanted = not state.final_phase and not is_terminating(pod) and resizing.is_wanted(state, pod)
        if is_wanted or was_pending:
            state.keeps_status = False
        if not is_wanted:
            return
        self.adopt_all()  # So that the end of any neighbour is noticed.
        neighbours = [other for other in self.admitted_pods() if key_of(other) != key]
        state.pending_resize = resizing.obstacle(pod, self.machine.node, neighbours)
        if state.pending_resize is None:
            resizing.allocate(state, pod)
            self.retry_resizes()
        elif state.pending_resize.reason == "Deferred":
            self._deferred[key] = None
