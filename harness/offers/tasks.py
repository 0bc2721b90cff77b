"""Tasks, and the offers on which they are placed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Protocol

from harness.model.objects import Object
from harness.offers.constraints import HOSTNAME, Constraint, Labelled
from harness.offers.ports import NotEnoughPorts, PortRange, free_ranges
from harness.offers.resources import Resources, check_count


class TaskType(StrEnum):
    """What sort of work a task is, which chooses its profile."""

    BATCH = "batch"
    DAEMON = "daemon"
    STATELESS = "stateless"
    STATEFUL = "stateful"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Needs:
    """What a task asks of a host. Tasks with equal needs are placed together."""

    resources: Resources = field(default_factory=Resources)
    _: KW_ONLY
    ports: int = 0
    revocable: bool = False
    fd_limit: int = 0
    constraint: Constraint | None = None
    spread: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.resources, Resources):
            raise TypeError(f"resources must be Resources, such as Resources(cpu=1000), got {self.resources!r}")
        check_count("ports", self.ports)
        check_count("fd_limit", self.fd_limit)

    def fit(self, resources: Resources, ports: int) -> bool:
        return self.ports <= ports and resources.covers(self.resources)

    def allow(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        return self.constraint is None or self.constraint.allows(labels, tasks)


@dataclass(eq=False)
class Offer:
    """A whole host's free resources, on lease."""

    hostname: str
    resources: Resources = field(default_factory=Resources)
    _: KW_ONLY
    ports: Sequence[PortRange] = ()
    labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    tasks: Sequence[Labelled] = field(default=(), repr=False)
    """Those that are on the host already."""
    id: str = ""
    agent_id: str = ""

    def __post_init__(self) -> None:
        self.ports = free_ranges(self.ports)
        self.labels = {**self.labels, HOSTNAME: self.hostname}
        self.id = self.id or f"offer-{self.hostname}"
        self.agent_id = self.agent_id or f"agent-{self.hostname}"

    @property
    def num_ports(self) -> int:
        return sum(map(len, self.ports))

    def available_port_ranges(self) -> list[PortRange]:
        """Fresh ranges in ascending order: taking ports from them does not change the offer."""
        return free_ranges(self.ports)


class PluginTask(Protocol):
    """A task, as a strategy sees it."""

    @property
    def id(self) -> str: ...

    @property
    def needs(self) -> Needs: ...

    @property
    def labels(self) -> Mapping[str, str]: ...

    @property
    def spread(self) -> bool: ...

    @property
    def preferred_host(self) -> str: ...

    def fits(self, resources: Resources, ports: int) -> tuple[Resources, int] | None: ...


@dataclass(eq=False)
class Task:
    """Something to place. The engine sets `max_rounds` and the deadlines, in its seconds, when it dequeues the task."""

    id: str
    needs: Needs = field(default_factory=Needs, repr=False)
    _: KW_ONLY
    type: TaskType = TaskType.BATCH
    labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    preferred_host: str = ""
    orchestration_id: str = field(default="", repr=False)
    """The pod's name. It defaults to the id."""
    pod: Object | None = field(default=None, repr=False)
    max_rounds: int | None = field(default=1, repr=False)
    deadline: float = field(default=math.inf, repr=False)
    preferred_host_deadline: float = field(default=math.inf, repr=False)
    rounds: int = field(default=0, init=False)
    failures: int = field(default=0, init=False, repr=False)
    """How often it has run out of time."""
    ready_for_host_reservation: bool = field(default=False, repr=False)
    placement: Offer | None = field(default=None, init=False)
    placement_failure: str = field(default="", init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.needs, Needs):
            raise TypeError(f"needs must be Needs, such as Needs(Resources(cpu=1000)), got {self.needs!r}")
        check_max_rounds(self.max_rounds)
        self.type = TaskType(self.type)
        self.orchestration_id = self.orchestration_id or self.id

    @property
    def spread(self) -> bool:
        return self.needs.spread

    @property
    def revocable(self) -> bool:
        return self.needs.revocable

    @property
    def effective_deadline(self) -> float:
        return self.preferred_host_deadline if self.preferred_host else self.deadline

    def is_past_deadline(self, now: float) -> bool:
        return now > self.effective_deadline

    def inc_rounds(self) -> None:
        self.rounds += 1

    @property
    def is_past_max_rounds(self) -> bool:
        return self.max_rounds is not None and self.rounds >= self.max_rounds

    def fits(self, resources: Resources, ports: int) -> tuple[Resources, int] | None:
        """What would be left of the resources and of the number of ports, or `None` if the task does not fit."""
        if not self.needs.fit(resources, ports):
            return None
        return resources.without(self.needs.resources.by_name()), ports - self.needs.ports


@dataclass(frozen=True, slots=True)
class Placement:
    """The tasks that became final on one offer. `ports` has those of each task in turn."""

    hostname: str
    agent_id: str
    offer_id: str
    task_ids: tuple[str, ...]
    ports: tuple[int, ...]


def check_max_rounds(max_rounds: int | None) -> None:
    if max_rounds is not None and (type(max_rounds) is not int or max_rounds < 1):
        raise ValueError(f"max_rounds must be a whole number from 1, or None for no limit; got {max_rounds!r}")


def to_plugin_tasks(tasks: Iterable[Task]) -> list[PluginTask]:
    return list(tasks)


def assign_ports(offer: Offer, tasks: Iterable[PluginTask]) -> list[int]:
    """The offer's lowest ports, as many as the tasks need, in their order. The offer stays as it is."""
    wanted = sum(task.needs.ports for task in tasks)
    ports = list[int]()
    for port_range in free_ranges(offer.available_port_ranges()):
        ports += port_range.take_ports(wanted - len(ports))
    if len(ports) < wanted:
        raise NotEnoughPorts(f"the tasks need {wanted} ports, but {offer.hostname} offers {len(ports)}")
    return ports
