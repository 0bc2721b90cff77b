"""`Engine`: offer-based placement by itself, on plain hosts and tasks and on a virtual clock of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from harness.core.chain import ReactionFunc
from harness.core.clock import Duration, seconds
from harness.core.errors import suggestion
from harness.core.log import Actions
from harness.core.query import Query
from harness.core.runtime import Runtime
from harness.core.script import CountedReactor, Script, outcome_reaction
from harness.offers.config import Config
from harness.offers.dispatcher import Dispatcher
from harness.offers.hosts import Host, Resident
from harness.offers.pool import HostPool
from harness.offers.tasks import Needs, Offer, Placement, Task, assign_ports


class Engine:
    """Places tasks on hosts. Nothing runs until `settle` or `advance`."""

    def __init__(self, hosts: Iterable[Host] = (), config: Config | None = None, *, seed: int = 0) -> None:
        self.placements: list[Placement] = []
        """Every placement so far, in order."""
        self._runtime = Runtime(seed, workload=self._count_tasks)
        self._pool = HostPool(self._runtime, config or Config())
        self._dispatcher = Dispatcher(
            self._runtime,
            self._pool,
            self._launch,
            on_failure=lambda task, _: None,
            on_placement=self.placements.append,
        )
        self._running: dict[str, str] = {}
        for host in hosts:
            if host.hostname in self._pool.hosts:
                raise ValueError(f'two hosts are named "{host.hostname}"')
            self.put_host(host)

    @property
    def now(self) -> float:
        """Seconds since the engine was made."""
        return self._runtime.clock.elapsed

    @property
    def actions(self) -> Actions:
        return Actions(self._runtime.log, self._runtime.log.entries)

    @property
    def leases(self) -> list[Offer]:
        """The offers that are out on lease."""
        return self._pool.leases

    @property
    def reservations(self) -> dict[str, str]:
        """The id of the task for which each reserved host is kept."""
        return dict(self._pool.reservations)

    def put_host(self, host: Host, running: Sequence[Task] = ()) -> None:
        """Add a host, or change the one of that name. The `running` tasks are on it, whether or not they fit."""
        self._check_new(running)
        self._pool.put_host(host)
        for task in running:
            self._launch(task, host.hostname, assign_ports(self._pool.free_on(host.hostname, task.needs), [task]))

    def remove_host(self, hostname: str) -> None:
        """Take a host away, with its tasks, its lease and its reservation."""
        if hostname not in self._pool.hosts:
            raise ValueError(f'no host "{hostname}"{suggestion(hostname, self._pool.hosts)}')
        for task_id in [task_id for task_id, name in self._running.items() if name == hostname]:
            self._pool.vacate(self._running.pop(task_id), task_id)
        self._pool.remove_host(hostname)

    def submit(self, *tasks: Task) -> None:
        """Queue tasks. Nothing runs until `settle` or `advance`."""
        self._check_new(tasks)
        for task in tasks:
            task.placement = None
            self._dispatcher.submit(task)

    def finish(self, task: Task) -> None:
        """End a task: a running one frees its resources and ports, and a waiting one is withdrawn."""
        if task.id in self._running:
            self._pool.vacate(self._running.pop(task.id), task.id)
        elif task.id in self._dispatcher.pending:
            self._dispatcher.withdraw(task.id)
            task.placement = None
        else:
            raise ValueError(f'the task "{task.id}" is neither waiting nor running')

    def acquire(self, needs: Needs, max_hosts: int, hints: Sequence[str] = ()) -> tuple[list[Offer], dict[str, int]]:
        """Lease hosts as another engine would, which is no action. Returns the offers and the tallies."""
        offers, tallies = self._pool.acquire(needs, max_hosts, hints)
        return offers, dict(tallies)

    def release(self, offer: Offer) -> None:
        """Give back an offer from `acquire`."""
        self._pool.release(offer)

    def settle(self) -> None:
        """Do all work that is due. The clock stays."""
        self._runtime.loop.settle()

    def advance(self, duration: Duration) -> None:
        self._runtime.loop.advance(seconds(duration))

    def react(
        self,
        point: str,
        reaction: ReactionFunc | None = None,
        *,
        skip: int = 0,
        times: int | None = None,
        returns: Any = None,
        raises: BaseException | type[BaseException] | None = None,
        **fields: Any,
    ) -> Script:
        """Script `offers.*` actions, as `Cluster.react` does. To see that it fired, assert on its `.actions`."""
        if sum(given is not None for given in (reaction, returns, raises)) > 1:
            raise TypeError("react takes only one of a reaction, returns= and raises=")
        reactor = CountedReactor(Query(point, fields, {}), reaction or outcome_reaction(returns, raises), skip, times)
        return self._runtime.reactors.add_script(reactor, must_fire=False)

    def _count_tasks(self) -> int:
        return len(self._dispatcher.pending) + len(self._running)

    def _launch(self, task: Task, hostname: str, ports: Sequence[int]) -> None:
        self._running[task.id] = hostname
        self._pool.occupy(hostname, Resident.of(task, ports))

    def _check_new(self, tasks: Sequence[Task]) -> None:
        seen = set()
        for task in tasks:
            if not isinstance(task, Task):
                raise TypeError(f"expected a Task, got {task!r}")
            if task.id in seen or task.id in self._running or task.id in self._dispatcher.pending:
                raise ValueError(f'there is a task "{task.id}" already')
            seen.add(task.id)
