"""`Steps`: what the engine does to the pool, each as an `offers.*` action that reactors may script.

Whichever way a step fails, no lease is left that would not end.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from harness.core.action import Action
from harness.core.errors import Failure, PluginError
from harness.core.runtime import Runtime
from harness.offers.pool import HostPool
from harness.offers.strategies import Room
from harness.offers.tasks import Offer, Placement, Task, assign_ports

ACTOR = "offers"

Launch = Callable[[Task, str, Sequence[int]], object]
"""Starts a task on a host with its ports, so that the pool learns of it. It may raise a `Failure`."""


@dataclass(slots=True)
class Acquired:
    """The outcome of one `offers.acquire`."""

    offers: list[Offer] = field(default_factory=list)
    tallies: Mapping[str, int] = field(default_factory=dict)
    has_failed: bool = False
    is_scripted: bool = False
    """A reactor answered, and may answer otherwise next time though no host has changed."""

    @property
    def why_none(self) -> str:
        if self.has_failed:
            return "failed to acquire host offers"
        tallies = json.dumps(self.tallies, sort_keys=True, separators=(",", ":"))
        return f"no offers from the cluster: {tallies}" if self.tallies else "no offers from the cluster"


class Steps:
    """Acquiring, releasing, placing and reserving, each offered to the reactors before it is done."""

    def __init__(
        self, runtime: Runtime, pool: HostPool, launch: Launch, on_placement: Callable[[Placement], object]
    ) -> None:
        self.pool = pool
        self._on_placement = on_placement
        self._reactors = runtime.reactors
        self._launch = launch

    def acquire(self, tasks: Sequence[Task], max_hosts: int) -> Acquired:
        acquired = Acquired()
        action = _action("offers.acquire", tasks[0])
        hints = [task.preferred_host for task in tasks if task.preferred_host]

        def ask_pool() -> list[Offer]:
            acquired.offers, acquired.tallies = self.pool.acquire(tasks[0].needs, max_hosts, hints)
            return acquired.offers

        try:
            acquired.offers = list(self._reactors.step(action, ask_pool, self._adopt))
        except Failure:
            for offer in acquired.offers:  # The call went through, and only its answer was lost.
                self.pool.release(offer)
            acquired = Acquired(has_failed=True)
        acquired.is_scripted = action.plugin is not None
        return acquired

    def release(self, offer: Offer, task: Task) -> None:
        """Give back an offer that was acquired for `task`. If that fails, its lease lapses in time."""
        if self.pool.is_live(offer):
            with suppress(Failure):
                self._reactors.step(_action("offers.release", task, offer.hostname), lambda: self.pool.release(offer))

    def place(self, offer: Offer, tasks: Sequence[Task]) -> dict[Task, str]:
        """Launch the tasks and end the lease. Returns those that were not launched, each with the reason."""
        launched: dict[Task, list[int]] = {}
        try:
            action = _action("offers.place", tasks[0], offer.hostname)
            self._reactors.step(action, lambda: self._launch_all(offer, tasks, launched))
        except Failure as failure:
            reason = f"failed to place task on {offer.hostname}: {failure}"
            return {task: reason for task in tasks if task not in launched}
        finally:
            self.pool.release(offer)
            if launched:
                self._on_placement(_placement(offer, launched))
        return {}

    def reserve(self, task: Task, hostname: str) -> bool:
        """Whether the host is now kept for the task."""

        def keep_host() -> None:
            self.pool.reservations[hostname] = task.id

        with suppress(Failure):
            self._reactors.step(_action("offers.reserve", task, hostname), keep_host)
        return self.pool.reservations.get(hostname) == task.id

    def _launch_all(self, offer: Offer, tasks: Sequence[Task], launched: dict[Task, list[int]]) -> Placement:
        # A scripted offer or a user's strategy may promise too much, and a reactor may have changed the host.
        if not self.pool.refresh(offer, tasks[0].needs):
            raise PluginError("the offer is no longer valid")
        ports = iter(assign_ports(offer, tasks))
        room = Room(offer)
        for task in tasks:
            if not task.needs.fit(room.resources, room.ports):
                raise PluginError("the host has too little left")
            room.take(task)
            own_ports = list(islice(ports, task.needs.ports))
            self._launch(task, offer.hostname, own_ports)
            launched[task] = own_ports
        return _placement(offer, launched)

    def _adopt(self, offers: object) -> list[Offer] | None:
        """Lease the hosts of the offers that a reactor gave, as far as they are free."""
        if not isinstance(offers, (list, tuple)) or not all(isinstance(offer, Offer) for offer in offers):
            return None
        for offer in offers:
            if offer.hostname not in self.pool.hosts:
                raise ValueError(f'a reactor at offers.acquire offered "{offer.hostname}", but there is no such host')
        return [self.pool.lease(offer) for offer in offers if not self.pool.is_taken(offer.hostname)]


def _placement(offer: Offer, launched: Mapping[Task, Sequence[int]]) -> Placement:
    ports = tuple(port for own_ports in launched.values() for port in own_ports)
    return Placement(offer.hostname, offer.agent_id, offer.id, tuple(task.id for task in launched), ports)


def _action(point: str, task: Task, hostname: str | None = None) -> Action:
    if task.pod is not None:
        return Action.about(point, ACTOR, task.pod, node=hostname)
    return Action(point, ACTOR, name=task.orchestration_id, object=task, node=hostname)
