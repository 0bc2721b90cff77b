"""`Sandbox`: one pod's place on its node, and all that its containers can reach."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from harness.agent.host import pod_allocation
from harness.agent.host.machine import Machine
from harness.agent.moments import Moment
from harness.agent.pods import volumes
from harness.agent.pods.container import Container, Role
from harness.agent.runtime.interface import ContainerConfig
from harness.agent.soil.allocation import Allocation, Blob, UnitFile
from harness.agent.soil.files import NodeError
from harness.agent.soil.instructions import DEPLOY_COMMAND, DESTROY_COMMAND, CommandInstruction
from harness.model.attachments import is_attached
from harness.model.frozen import Json, dig
from harness.model.objects import Object, controller_of, key_of

_ADDRESS_RETRY_SECONDS = 15


class Sandbox:
    """The pod's units, mounted volumes and address, and the way to report an Event about it or to wake its worker."""

    def __init__(self, machine: Machine, pod: Object, arrived_at: Moment) -> None:
        self.machine = machine
        self.deps = machine.deps
        self.pod = pod
        self.arrived_at = arrived_at
        namespace, name = key_of(pod)
        self.key = (machine.name, namespace, name)
        self.name = f"{namespace}/{name}"
        self.address = ""
        self.allocation: Allocation | None = None
        self.is_stale = True  # Whether the allocation must be worked out again.
        self.mounts: dict[str, list[Blob]] = {}
        self.mount_error = ""
        self.awaits_attachment = False

    @property
    def awaits_volumes(self) -> bool:
        return bool(self.mount_error) or self.awaits_attachment

    @property
    def restart_policy(self) -> str:
        policy: str = self.pod["spec"].get("restartPolicy", "Always")
        return policy

    @property
    def grace_period(self) -> int:
        seconds: int = self.pod["spec"].get("terminationGracePeriodSeconds", 30)
        return seconds

    def wake(self) -> None:
        self.deps.pod_queue.add(self.key)

    def note(self, reason: str, message: str, container: Container | None = None) -> None:
        """Report a `Normal` Event."""
        path = container.field_path if container else ""
        self.deps.reporter.event(self.pod, "Normal", reason, message, field_path=path)

    def warn(self, reason: str, message: str, container: Container | None = None) -> None:
        """Report a `Warning` Event."""
        path = container.field_path if container else ""
        self.deps.reporter.event(self.pod, "Warning", reason, message, field_path=path)

    def read_source(self, kind: str, name: str) -> Object | None:
        """Find an object in the pod's namespace, and be woken when it changes."""
        return self.deps.sources.read(self.key, kind, name)

    def read_cluster_source(self, kind: str, name: str) -> Object | None:
        """As `read_source`, for a kind that has no namespace."""
        return self.deps.sources.read(self.key, kind, name, namespace="")

    def config_of(self, container: Container, started_at: Moment) -> ContainerConfig:
        """What the container runtime is told about a run."""
        if container.role is Role.MAIN:
            runs_to_completion = is_of_job(self.pod) and not self.deps.keeps_running(self.pod)
            is_server = self.restart_policy == "Always"
        else:
            runs_to_completion = container.role is Role.INIT
            is_server = container.role is Role.SIDECAR
        return ContainerConfig(
            self.pod,
            container.spec,
            started_at,
            runs_to_completion,
            is_server,
            self.machine.files,
            self.read_source,
            self.wake,
            self.address,
            self.machine.address,
        )

    def unit_of(self, container: Container) -> UnitFile:
        if self.allocation is None or container.index >= len(self.allocation.units):
            return pod_allocation.container_unit(self.pod, container.name)
        return self.allocation.units[container.index]

    def command(self, container: Container, command: str) -> None:
        """Give a container's unit a systemd command. Raises the `Failure` of a reactor that fails it."""
        phase = DESTROY_COMMAND if command == "stop" else DEPLOY_COMMAND
        instruction = CommandInstruction(phase, self.unit_of(container), command)
        self.machine.execute(self.name, instruction)
        if self.machine.journal.entries:
            self.machine.journal.discard(instruction)

    def set_up(self, containers: Sequence[Container]) -> bool:
        """Put the pod's units and files in place, and take an address. True if containers may start."""
        if self.is_stale:
            known_error = self.mount_error
            allocation = self.build_allocation(containers)
            if not self.awaits_volumes:
                self.allocation = allocation
                self.machine.submit(self, allocation)
            elif self.mount_error and self.mount_error != known_error:
                self.warn("FailedMount", self.mount_error)
        problem = "" if self.awaits_volumes else self.machine.problem_of(self.name)
        is_in_place = not self.awaits_volumes and not problem
        if is_in_place and not self.address:
            self.address = self._take_address()
        for container in containers:
            if container.run is None and (not container.waiting or container.waiting[0] == "ContainerCreating"):
                container.waiting = ("ContainerCreating", problem) if problem else None
        return is_in_place and bool(self.address)

    def tear_down(self) -> None:
        """Remove the pod's units and files, and give its address back."""
        if self.allocation is not None:
            self.machine.submit(self, None)
        self.allocation = None
        self.mounts = {}
        self.deps.sources.forget(self.key)
        self.deps.addresses.release(self.address, self.pod.uid)

    def install(self, allocation: Allocation, containers: Sequence[Container]) -> None:
        """Put in place, with no action, the units and files of a pod that is running already."""
        self.machine.install(allocation, self)
        self.allocation = allocation
        for container in containers:
            if container.running:
                with suppress(NodeError):
                    self.machine.systemd.run("start", self.unit_of(container).name)

    def build_allocation(self, containers: Sequence[Container]) -> Allocation:
        """A volume whose source has gone keeps its files. One that never had any is the `mount_error`."""
        self.is_stale = False
        self.mount_error = ""
        self.awaits_attachment = False
        for volume in volumes.used_volumes(self.pod["spec"]):
            name = volume["name"]
            if name not in self.mounts and not self._is_attached(volume):
                self.awaits_attachment = True
                continue
            try:
                self.mounts[name] = volumes.volume_blobs(self.pod, volume, self.machine.node, self.read_source)
            except volumes.MountError as error:
                if name not in self.mounts and not self.mount_error:
                    self.mount_error = f'MountVolume.SetUp failed for volume "{name}" : {error}'
        blobs = [blob for mount in self.mounts.values() for blob in mount]
        return pod_allocation.allocate(self.pod, [container.spec for container in containers], blobs)

    def _is_attached(self, volume: Json) -> bool:
        """Whether the volume is attached to this node, or need not be."""
        if not self.deps.attaches_volumes:
            return True
        csi = volumes.csi_volume(self.pod, volume, self.read_source, self.read_cluster_source)
        if csi is None:
            return True
        return is_attached(self.read_cluster_source("VolumeAttachment", csi.attachment_name(self.machine.name)))

    def _take_address(self) -> str:
        """Empty if the node's range is used up."""
        if self.pod["spec"].get("hostNetwork"):
            return self.machine.address
        cidr = dig(self.machine.node, ("spec", "podCIDR")) or ""
        address = self.deps.addresses.take(cidr, self.pod.uid)
        if address is None:
            self.warn("FailedCreatePodSandBox", f"Failed to create pod sandbox: no IP addresses available in {cidr}")
            self.deps.api.loop.call_later(_ADDRESS_RETRY_SECONDS, self.wake)
        return address or ""


def is_of_job(pod: Object) -> bool:
    owner = controller_of(pod)
    return owner is not None and owner["kind"] == "Job"
