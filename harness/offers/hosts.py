"""Hosts, and the account of what runs on each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

from harness.offers.constraints import HOSTNAME, Labelled
from harness.offers.ports import PortRange, free_ranges
from harness.offers.resources import Resources, check_count
from harness.offers.tasks import Needs, Offer, Task

EXCLUSIVE = "peloton/exclusive"
"""A host with this label takes only tasks whose constraint names it."""


@dataclass(frozen=True, slots=True)
class Host:
    """A machine, with all that it has when nothing runs on it."""

    hostname: str
    resources: Resources = field(default_factory=Resources)
    _: KW_ONLY
    ports: Sequence[PortRange] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    revocable_cpu: int = 0
    """Cpu that is allocated but idle, which only revocable tasks draw on."""
    agent_id: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.resources, Resources):
            raise TypeError(f"resources must be Resources, such as Resources(cpu=8000), got {self.resources!r}")
        check_count("revocable_cpu", self.revocable_cpu)
        object.__setattr__(self, "ports", tuple(free_ranges(self.ports)))
        object.__setattr__(self, "labels", {**self.labels, HOSTNAME: self.hostname})

    def welcomes(self, needs: Needs, tasks: Sequence[Labelled] | None) -> bool:
        """Whether the constraint holds. With `None` for tasks, only the labels are judged."""
        if EXCLUSIVE in self.labels and not (needs.constraint and needs.constraint.names_host_label(EXCLUSIVE)):
            return False
        return needs.allow(self.labels, tasks)

    def could_hold(self, needs: Needs) -> bool:
        """Whether the task would be placed here if the host were empty."""
        total = replace(self.resources, cpu=self.revocable_cpu) if needs.revocable else self.resources
        return needs.fit(total, sum(map(len, self.ports))) and self.welcomes(needs, None)


@dataclass(frozen=True, slots=True)
class Resident:
    """A task on a host, and what it takes there."""

    id: str
    labels: Mapping[str, str]
    resources: Resources
    revocable_cpu: int = 0
    ports: Collection[int] = ()

    @classmethod
    def of(cls, task: Task, ports: Collection[int]) -> Self:
        resources = task.needs.resources
        if task.revocable:
            return cls(task.id, task.labels, replace(resources, cpu=0), resources.cpu, ports)
        return cls(task.id, task.labels, resources, 0, ports)


class Ledger:
    """The residents of one host. It outlives the host, as pods outlive their node."""

    def __init__(self) -> None:
        self.residents: dict[str, Resident] = {}
        self._used = Counter[str]()
        self._used_revocable_cpu = 0
        self._free: dict[bool, tuple[Host, Offer]] = {}

    def put(self, resident: Resident) -> bool:
        """Whether that changed anything."""
        if self.residents.get(resident.id) == resident:
            return False
        self.remove(resident.id)
        self.residents[resident.id] = resident
        self._used.update(resident.resources.by_name())
        self._used_revocable_cpu += resident.revocable_cpu
        self._free.clear()
        return True

    def remove(self, task_id: str) -> bool:
        """Whether the task was there."""
        resident = self.residents.pop(task_id, None)
        if resident is not None:
            self._used.subtract(resident.resources.by_name())
            self._used_revocable_cpu -= resident.revocable_cpu
            self._free.clear()
        return resident is not None

    def free_on(self, host: Host, revocable: bool) -> Offer:
        """What the host could offer now. The result is shared: copy it to lease it."""
        cached = self._free.get(revocable)
        if cached is None or cached[0] is not host:
            cached = self._free[revocable] = host, self._work_out_offer(host, revocable)
        return cached[1]

    def _work_out_offer(self, host: Host, revocable: bool) -> Offer:
        resources = host.resources.without(self._used)
        if revocable:
            resources = replace(resources, cpu=max(host.revocable_cpu - self._used_revocable_cpu, 0))
        residents = tuple(self.residents.values())
        ports = free_ranges(host.ports, [port for resident in residents for port in resident.ports])
        return Offer(host.hostname, resources, ports=ports, labels=host.labels, tasks=residents, agent_id=host.agent_id)
