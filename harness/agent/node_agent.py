"""`NodeAgent`: one node's systemd, files and evaluator, which its Kubernetes pods and its soil pods share."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from harness.agent import node_status, pod_allocation
from harness.agent.soil.allocation import Allocation
from harness.agent.soil.files import FakeFiles, NodeError
from harness.agent.soil.instructions import (
    BlobInstruction,
    Instruction,
    UnitInstruction,
)
from harness.agent.soil.journal import Journal
from harness.agent.soil.manifest import Manifest
from harness.agent.soil.plan import Evaluation
from harness.agent.soil.provisioner import Provisioner
from harness.agent.soil.systemd import FakeSystemd, Job
from harness.core.action import Action
from harness.core.workqueue import Backoff
from harness.model import pods
from harness.model.frozen import EMPTY, FrozenDict, FrozenList
from harness.model.objects import Key, Object, key_of

if TYPE_CHECKING:
    from harness.agent.agents import Agents
    from harness.agent.worker import PodWorker

ACTOR = "agent"
RETRY_BACKOFF = Backoff(1, 300)
_POINTS = {
    action: f"agent.{action.replace('-', '_')}"
    for action in ("write-unit", "delete-unit", "enable-unit", "disable-unit", "write-blob", "delete-blob")
}


class NodeAgent:
    def __init__(self, cluster: "Agents", node: Object, fallback_address: str) -> None:
        self.cluster = cluster
        self.name = node.name
        self.object = node
        listed = (node.get("status") or EMPTY).get("addresses") or ()
        self.address: str = next((it["address"] for it in listed if it["type"] == "InternalIP"), fallback_address)
        self.addresses = FrozenList([FrozenDict(ip=self.address)])
        self.is_down = False
        self.files = FakeFiles()
        self.systemd = FakeSystemd()
        self.journal = Journal()
        self.workers: dict[Key, PodWorker] = {}
        self.manifests: dict[str, list[Manifest]] = {}  # Soil's, by namespace.
        self.is_draining = False
        self._subjects: dict[str, PodWorker] = {}  # By allocation. One outlasts its pod until its files are gone.
        self._attempts: dict[str, int] = {}
        self._submitting = ""
        self._soil_namespaces: dict[str, str] = {}
        self._start()

    def submit(self, worker: "PodWorker", allocation: Allocation | None) -> None:
        self._subjects[worker.name] = worker
        self._submitting = worker.name
        try:
            self.provisioner.evaluator.submit(worker.name, allocation)
        finally:
            self._submitting = ""

    def install(self, allocation: Allocation, worker: "PodWorker | None" = None) -> None:
        """Put in place, with no action, what is taken to have been there all along."""
        for instruction in Evaluation(None, allocation).plan:
            with suppress(NodeError):
                instruction.execute(self.systemd, self.files)
        self.provisioner.evaluator.state.adopt(allocation)
        if worker is not None:
            self._subjects[worker.name], worker.allocation = worker, allocation
            for container in worker.containers:
                if container.running:
                    with suppress(NodeError):
                        self.systemd.run("start", worker.unit_of(container).name)

    def problem_of(self, name: str) -> str:
        """Why a pod's units and files are not all in place."""
        if self.journal.debts and (failure := self.journal.describe(name)):
            return failure
        state = self.provisioner.evaluator.state
        blocker = state.blocked.get(name) if name in state.pending else None
        return "" if blocker is None else f"{blocker.path} belongs to the pod {blocker.holder}"

    def execute(self, name: str, instruction: Instruction) -> Job | None:
        """Carry out an instruction as an action, which a reactor may fail."""
        point = _POINTS.get(instruction.action)
        details: dict[str, Any] = {"node": self.name, "path": instruction.path}
        if point is None:
            point, details["command"] = "agent.command", instruction.action
        worker = self._subjects.get(name)
        if worker is None:
            action = Action(point, ACTOR, None, self._soil_namespace(name), name, **details)
        else:
            if isinstance(instruction, UnitInstruction):
                details["container"] = pod_allocation.container_of(instruction.unit_file.name)
            action = Action(point, ACTOR, "Pod", worker.key[1], worker.key[2], worker.pod, **details)
        return self.cluster.api.reactors.step(action, partial(instruction.execute, self.systemd, self.files))

    def admitted_pods(self) -> list[Object]:
        """The pods that take up room: those that have started, or that this agent has accepted."""
        candidates = [pod for pod in self.cluster.pods_on(self.name) if not pods.is_finished(pod)]
        workers = [self.workers.get((pod.namespace, pod.name)) for pod in candidates]
        return [
            pod
            for pod, worker in zip(candidates, workers, strict=True)
            if (not worker.final_phase if worker else pods.phase(pod) != "Pending")
        ]

    def take_address(self, worker: "PodWorker") -> str:
        """Empty if the node's range is used up."""
        if worker.pod["spec"].get("hostNetwork"):
            return self.address
        cidr = (self.object.get("spec") or EMPTY).get("podCIDR", "")
        address = self.cluster.addresses.take(cidr, worker.pod.uid)
        if address is None:
            worker.warn("FailedCreatePodSandBox", f"Failed to create pod sandbox: no IP addresses available in {cidr}")
            self.cluster.api.loop.call_later(15, worker.wake)
        return address or ""

    def post_conditions(self, wanted: Mapping[str, bool]) -> None:
        node_status.post_conditions(self.cluster.api, self.cluster.reporter, self.object, wanted)

    def come_back(self) -> None:
        self.is_down = False
        self.cluster.ask(self.name, NodeAgent._catch_up)

    def _catch_up(self) -> None:
        """After a silence, look at everything that may have changed in the meantime."""
        for key in [*self.workers, *map(key_of, self.cluster.pods_on(self.name))]:
            self.cluster.wake((self.name, *key))
        for name in self.journal.committed:
            self.cluster.retry_later(self.name, name, 0)
        self.post_conditions(node_status.HEALTHY)

    def reassert_pods(self) -> None:
        """While the node was not ready, its pods were marked unready behind the agent's back."""
        for pod in self.cluster.pods_on(self.name):
            if not pods.is_finished(pod) and not pods.is_ready(pod) and (worker := self.cluster.worker_of(pod)):
                worker.keeps_status = False
                worker.wake()

    def sync_soil(self) -> None:
        if self.manifests:
            self.provisioner.configure(self.manifests, self.object.labels, self.is_draining)

    def inherit_soil(self, original: "NodeAgent") -> None:
        for allocation in original.provisioner.evaluator.state.finished.values():
            if allocation.namespace != pod_allocation.NAMESPACE:
                self.install(allocation)
        self.manifests, self.is_draining = dict(original.manifests), original.is_draining
        self.cluster.ask(self.name, NodeAgent.restart)

    def restart(self) -> None:
        """Forget all allocations, and recover them from the files."""
        self.provisioner.close()
        self._start()
        for worker in self.workers.values():
            worker.is_stale = True
            worker.wake()
        for name in self.journal.committed:
            self._retry_later(name)

    def reboot(self) -> None:
        self.cluster.reporter.event(self.object, "Warning", "Rebooted", f"Node {self.name} has been rebooted")
        self.provisioner.close()
        self.systemd.boot(self.files)
        self.journal.note_reboot(self.provisioner.evaluator.state.finished.values(), self.systemd.paths)
        for worker in self.workers.values():
            worker.lose_processes(self.cluster.now)
        self.restart()

    def _start(self) -> None:
        self.provisioner = Provisioner(
            self.systemd, self.files, status_consumer=self._on_status, journal=self.journal, executor=self.execute
        )
        self.sync_soil()
        self.provisioner.open()

    def _soil_namespace(self, name: str) -> str | None:
        state = self.provisioner.evaluator.state
        allocation = state.running.get(name) or state.finished.get(name)
        if allocation is not None:
            self._soil_namespaces[name] = allocation.namespace
        return self._soil_namespaces.get(name)

    def _on_status(self, name: str, payload: Mapping[str, Any] | None) -> None:
        if not name or (payload is not None and payload["state"] not in ("done", "failed")):
            return
        worker = self._subjects.get(name)
        if payload is not None and payload["state"] == "failed":
            self._report_failure(name, worker, payload["failure"])
            self._retry_later(name)
        else:
            self._attempts.pop(name, None)
        if payload is None and (worker is None or worker.allocation is None or worker.name == self._submitting):
            self._subjects.pop(name, None)
            self._soil_namespaces.pop(name, None)
        elif worker is not None and name != self._submitting:
            worker.wake()

    def _report_failure(self, name: str, worker: "PodWorker | None", failure: str) -> None:
        if worker is None:
            self.cluster.reporter.event(self.object, "Warning", "FailedProvision", f"Soil pod {name}: {failure}")
        elif self.journal.committed[name] is None:
            worker.warn("FailedKillPod", f"error killing pod: {failure}")
        elif all(isinstance(debt.instruction, BlobInstruction) for debt in self.journal.owed_by(name)):
            worker.warn("FailedMount", f"MountVolume.SetUp failed: {failure}")
        else:
            worker.warn("FailedCreatePodSandBox", f"Failed to create pod sandbox: {failure}")

    def _retry_later(self, name: str) -> None:
        self._attempts[name] = attempts = self._attempts.get(name, 0) + 1
        self.cluster.retry_later(self.name, name, RETRY_BACKOFF.delay(attempts))
