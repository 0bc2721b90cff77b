"""`Dispatcher`: the life of a task, from the queue through a group or the reserver to its launch or its failure."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from harness.core.clock import MICROS
from harness.core.errors import PluginError
from harness.core.loop import Timer
from harness.core.runtime import Runtime
from harness.core.workqueue import Backoff
from harness.offers.pool import HostPool
from harness.offers.reserver import FAILURES_BEFORE_RESERVING, Reserver
from harness.offers.rounds import Group
from harness.offers.steps import Launch, Steps
from harness.offers.tasks import Placement, Task

STEP_BACKOFF = Backoff(1, 60)
"""After a step that failed. No host need change for the next try to work."""

OnFailure = Callable[[Task, bool], object]
"""Gets the task, and whether it ran out of time. Otherwise a step failed."""


class Dispatcher:
    """Only `_cycle` takes steps. All else just notes what is to be done, so a watch handler may call it."""

    def __init__(
        self,
        runtime: Runtime,
        pool: HostPool,
        launch: Launch,
        on_failure: OnFailure,
        *,
        on_placement: Callable[[Placement], object] = lambda placement: None,
        before_cycle: Callable[[], object] = lambda: None,
    ) -> None:
        self.pending: dict[str, Task] = {}
        """Every task that is not launched yet, by its id."""
        self._steps = Steps(runtime, pool, self._launch_and_forget, on_placement)
        self._before_cycle = before_cycle
        self._pool = pool
        self._loop = runtime.loop
        self._clock = runtime.clock
        self._launch = launch
        self._on_failure = on_failure
        self._queue: dict[Task, None] = {}
        self._unschedulable: dict[Task, None] = {}
        self._backing_off: dict[Task, Timer] = {}
        self._failed_steps: dict[Task, int] = {}
        self._groups: list[Group] = []
        self._reserver = Reserver(self._steps, runtime.random("offers/reserver"), self.not_launched)
        self._timer: Timer | None = None
        pool.watch(self.hosts_changed)
        runtime.reactors.on_change(self.hosts_changed)

    def submit(self, task: Task) -> None:
        self.pending[task.id] = task
        self._enqueue(task)

    def withdraw(self, task_id: str) -> None:
        if (task := self.pending.pop(task_id, None)) is not None:
            self._failed_steps.pop(task, None)
            self._take_out(task)

    def hosts_changed(self) -> None:
        if self.pending:
            self._queue |= self._unschedulable
            self._unschedulable.clear()
            for group in self._groups:
                group.nudge()
            self._wake_at(self._clock.micros)

    def timed_out(self, task: Task, reason: str) -> None:
        if not self._fail(task, reason, has_timed_out=True):
            return
        task.failures += 1
        if self._pool.config.host_reservation:  # Its failures lead somewhere, so it must go on failing.
            task.ready_for_host_reservation = task.failures >= FAILURES_BEFORE_RESERVING
            self._enqueue(task)
        else:
            self._unschedulable[task] = None

    def not_launched(self, task: Task, reason: str) -> None:
        if self._fail(task, reason, has_timed_out=False):
            self._failed_steps[task] = failures = self._failed_steps.get(task, 0) + 1
            self._backing_off[task] = self._loop.call_later(STEP_BACKOFF.delay(failures), lambda: self._enqueue(task))

    def _fail(self, task: Task, reason: str, *, has_timed_out: bool) -> bool:
        """False if the task was withdrawn meanwhile."""
        if self.pending.get(task.id) is not task:
            return False
        self._take_out(task)
        task.placement = None
        task.placement_failure = reason
        self._on_failure(task, has_timed_out)
        return True

    def _launch_and_forget(self, task: Task, hostname: str, ports: Sequence[int]) -> None:
        if self.pending.get(task.id) is not task:
            raise PluginError(f"{task.orchestration_id} was withdrawn")
        self._launch(task, hostname, ports)
        task.placement_failure = ""
        self.withdraw(task.id)

    def _enqueue(self, task: Task) -> None:
        self._backing_off.pop(task, None)
        self._queue[task] = None
        self._wake_at(self._clock.micros)

    def _take_out(self, task: Task) -> None:
        self._queue.pop(task, None)
        self._unschedulable.pop(task, None)
        if (timer := self._backing_off.pop(task, None)) is not None:
            timer.cancel()
        if task in self._reserver.tasks:
            self._reserver.remove(task)
        for group in self._groups:
            if task in group.tasks:
                group.remove(task)
        self._wake_at(self._clock.micros)

    def _wake_at(self, micros: int) -> None:
        if self._timer is not None:
            if self._timer.due <= micros:
                return
            self._timer.cancel()
        if micros > self._clock.micros:
            self._timer = self._loop.call_later((micros - self._clock.micros) / MICROS, self._cycle)
        else:
            self._timer = Timer(micros, self._cycle)
            self._loop.call_soon(self._timer)

    def _cycle(self) -> None:
        self._timer = None
        try:
            self._before_cycle()
            self._dequeue()
            self._reserver.run()
            for group in sorted(self._groups, key=lambda group: not group.needs.revocable):
                if group.due <= self._clock.micros and group.run():
                    self._nudge_others(group)
        except BaseException:
            self._wake_at(self._clock.micros)  # A test that catches the error finds the work still to be done.
            raise
        self._groups = [group for group in self._groups if group.tasks or group.offers]
        if self._groups:
            self._wake_at(min(group.due for group in self._groups))

    def _nudge_others(self, busy: Group) -> None:
        for group in self._groups:
            if group is not busy:
                group.nudge()

    def _dequeue(self) -> None:
        config = self._pool.config
        room = config.task_dequeue_limit - sum(len(group.tasks) for group in self._groups)
        while self._queue and room > 0:
            task = next(iter(self._queue))
            del self._queue[task]
            config.start(task, self._clock.elapsed)
            if task.ready_for_host_reservation and config.host_reservation:
                self._reserver.add(task)
            else:
                self._group_for(task).add(task)
                room -= 1

    def _group_for(self, task: Task) -> Group:
        """A starved group fails as one, so a newcomer would put off the failure of all that wait in it."""
        strategy = self._pool.config.profile_of(task).strategy
        for group in self._groups:
            if not group.is_starved and group.needs == task.needs and group.strategy == strategy:
                return group
        self._groups.append(Group(task, strategy, self._steps, self._clock, self))
        return self._groups[-1]
