"""`Reserver`: keeps a host for a task that keeps failing, until enough is free there."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from harness.offers.steps import Steps
from harness.offers.tasks import Task

FAILURES_BEFORE_RESERVING = 3 * 3
"""Three cycles of three attempts."""
SAMPLE_SIZE = 10


class Reserver:
    """Keeps a host for each task that has failed too often, until the task fits there."""

    def __init__(self, steps: Steps, random: Random, try_later: Callable[[Task, str], object]) -> None:
        self.tasks: dict[Task, str] = {}
        """Each with the host that it reserved, or the empty name."""
        self._steps = steps
        self._pool = steps.pool
        self._random = random
        self._try_later = try_later

    def add(self, task: Task) -> None:
        self.tasks[task] = ""

    def remove(self, task: Task) -> None:
        self._give_up_host(task)
        del self.tasks[task]

    def run(self) -> None:
        for task in list(self.tasks):
            if task in self.tasks and not self._has_host(task):
                self._reserve(task)
            if task in self.tasks and self._has_host(task):
                self._complete(task)

    def _has_host(self, task: Task) -> bool:
        hostname = self.tasks[task]
        return self._pool.reservations.get(hostname) == task.id and self._pool.hosts[hostname].could_hold(task.needs)

    def _give_up_host(self, task: Task) -> None:
        if self._pool.reservations.get(self.tasks[task]) == task.id:
            self._pool.unreserve(self.tasks[task])

    def _reserve(self, task: Task) -> None:
        """With no suitable host, the task waits for the hosts to change."""
        self._give_up_host(task)
        pool = self._pool
        suitable = [name for name in pool.names if pool.hosts[name].could_hold(task.needs) and not pool.is_taken(name)]
        if not suitable:
            return
        latest_first = sorted(self._random.sample(suitable, min(len(suitable), SAMPLE_SIZE)), reverse=True)
        hostname = min(latest_first, key=lambda name: len(pool.free_on(name, task.needs).tasks))
        if not self._steps.reserve(task, hostname):
            self._try_later(task, f"failed to reserve {hostname}")
        elif task in self.tasks:
            self.tasks[task] = hostname
        else:  # A reactor withdrew it.
            pool.unreserve(hostname)

    def _complete(self, task: Task) -> None:
        hostname = self.tasks[task]
        free = self._pool.free_on(hostname, task.needs)
        if task.needs.fit(free.resources, free.num_ports) and task.needs.allow(free.labels, free.tasks):
            task.placement = self._pool.lease_host(hostname, task.needs)
            if reason := self._steps.place(task.placement, [task]).get(task):
                self._try_later(task, reason)
