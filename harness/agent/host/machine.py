"""`Machine`: one node's systemd, files and evaluator, which its Kubernetes pods and its soil pods share."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from harness.agent.host import pod_allocation
from harness.agent.host.dependencies import ACTOR, Dependencies
from harness.agent.soil.allocation import Allocation
from harness.agent.soil.files import FakeFiles, NodeError
from harness.agent.soil.instructions import BlobInstruction, Instruction, UnitInstruction
from harness.agent.soil.journal import Journal
from harness.agent.soil.manifest import Manifest
from harness.agent.soil.plan import Evaluation
from harness.agent.soil.provisioner import Provisioner
from harness.agent.soil.systemd import FakeSystemd, Job
from harness.core.action import Action
from harness.core.workqueue import Backoff
from harness.model.frozen import FrozenDict, FrozenList, dig
from harness.model.objects import Object

RETRY_BACKOFF = Backoff(1, 300)
_POINTS = {
    "write-unit": "agent.write_unit",
    "delete-unit": "agent.delete_unit",
    "enable-unit": "agent.enable_unit",
    "disable-unit": "agent.disable_unit",
    "write-blob": "agent.write_blob",
    "delete-blob": "agent.delete_blob",
}


class Tenant(Protocol):
    """A Kubernetes pod that has units and files on a machine, and is told how they fare."""

    pod: Object
    key: tuple[str, str, str]
    name: str
    allocation: Allocation | None

    def wake(self) -> None: ...

    def warn(self, reason: str, message: str) -> None: ...


class Machine:
    """It runs each instruction of the evaluator as an `agent.*` action, and retries those that fail."""

    def __init__(self, deps: Dependencies, node: Object, fallback_address: str) -> None:
        self.deps = deps
        self.name = node.name
        self.uid = node.uid
        self.node = node
        listed = dig(node, ("status", "addresses")) or ()
        self.address: str = next((it["address"] for it in listed if it["type"] == "InternalIP"), fallback_address)
        self.addresses = FrozenList([FrozenDict(ip=self.address)])
        self.is_down = False
        self.files = FakeFiles()
        self.systemd = FakeSystemd()
        self.journal = Journal()
        self.manifests: dict[str, list[Manifest]] = {}  # Soil's, by namespace.
        self.is_draining = False
        self._tenants: dict[str, Tenant] = {}  # By allocation. One outlasts its pod until its files are gone.
        self._attempts: dict[str, int] = {}
        self._submitting = ""
        self._soil_namespaces: dict[str, str] = {}
        self._start_provisioner()

    def submit(self, tenant: Tenant, allocation: Allocation | None) -> None:
        """Have the evaluator put a pod's units and files in place or, with `None`, remove them."""
        self._tenants[tenant.name] = tenant
        self._submitting = tenant.name
        try:
            self.provisioner.evaluator.submit(tenant.name, allocation)
        finally:
            self._submitting = ""

    def install(self, allocation: Allocation, tenant: Tenant | None = None) -> None:
        """Put in place, with no action, what is taken to have been there all along."""
        for instruction in Evaluation(None, allocation).plan:
            with suppress(NodeError):
                instruction.execute(self.systemd, self.files)
        self.provisioner.evaluator.state.adopt(allocation)
        if tenant is not None:
            self._tenants[tenant.name] = tenant

    def problem_of(self, name: str) -> str:
        """Why a pod's units and files are not all in place."""
        if self.journal.entries and (failure := self.journal.describe(name)):
            return failure
        state = self.provisioner.evaluator.state
        blocker = state.blocked.get(name) if name in state.pending else None
        return "" if blocker is None else f"{blocker.path} belongs to the pod {blocker.holder}"

    def execute(self, name: str, instruction: Instruction) -> Job | None:
        """Carry out an instruction as an action, which a reactor may fail."""
        point = _POINTS.get(instruction.action, "agent.command")
        command = instruction.action if point == "agent.command" else None
        tenant = self._tenants.get(name)
        if tenant is None:
            action = Action(point, ACTOR, None, self._soil_namespace(name), name)
        else:
            _, namespace, pod_name = tenant.key
            action = Action(point, ACTOR, "Pod", namespace, pod_name, tenant.pod)
            if isinstance(instruction, UnitInstruction):
                action.container = pod_allocation.container_of(instruction.unit_file.name)
        action.node = self.name
        action.path = instruction.path
        action.command = command
        return self.deps.api.reactors.step(action, partial(instruction.execute, self.systemd, self.files))

    def sync_soil(self) -> None:
        """Tell the provisioner of the node's soil pods and labels."""
        if self.manifests:
            self.provisioner.configure(self.manifests, self.node.labels, self.is_draining)

    def inherit_soil(self, original: Machine) -> None:
        """Take over the soil pods of a machine in another cluster. They count from the next `restart`."""
        for allocation in original.provisioner.evaluator.state.finished.values():
            if allocation.namespace != pod_allocation.NAMESPACE:
                self.install(allocation)
        self.manifests = dict(original.manifests)
        self.is_draining = original.is_draining

    def restart(self) -> None:
        """Forget all allocations, and recover them from the files."""
        self.provisioner.close()
        self._start_provisioner()

    def boot(self) -> None:
        """Lose all processes and runtime units. A `restart` must follow."""
        self.provisioner.close()
        self.systemd.boot(self.files)
        self.journal.note_reboot(self.provisioner.evaluator.state.finished.values(), self.systemd.paths)

    def retry_later(self, name: str) -> None:
        """Run an allocation's outstanding instructions again, after a backoff."""
        self._attempts[name] = self._attempts.get(name, 0) + 1
        self.deps.retry_queue.add_after((self.name, name), RETRY_BACKOFF.delay(self._attempts[name]))

    def _start_provisioner(self) -> None:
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
        tenant = self._tenants.get(name)
        if payload is not None and payload["state"] == "failed":
            self._report_failure(name, tenant, payload["failure"])
            self.retry_later(name)
        else:
            self._attempts.pop(name, None)
        if payload is None and (tenant is None or tenant.allocation is None or name == self._submitting):
            self._tenants.pop(name, None)
            self._soil_namespaces.pop(name, None)
        elif tenant is not None and name != self._submitting:
            tenant.wake()

    def _report_failure(self, name: str, tenant: Tenant | None, failure: str) -> None:
        if tenant is None:
            self.deps.reporter.event(self.node, "Warning", "FailedProvision", f"Soil pod {name}: {failure}")
        elif self.journal.committed[name] is None:
            tenant.warn("FailedKillPod", f"error killing pod: {failure}")
        elif all(isinstance(entry.instruction, BlobInstruction) for entry in self.journal.entries_of(name)):
            tenant.warn("FailedMount", f"MountVolume.SetUp failed: {failure}")
        else:
            tenant.warn("FailedCreatePodSandBox", f"Failed to create pod sandbox: {failure}")
