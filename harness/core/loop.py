"""The event loop: work that is due now, and timers on the virtual clock.

Work runs in rounds. A round is whatever was ready when it began, so everything gets its turn, and a cluster that
can't rest shows as rounds without end.

Another thread can't take the cluster's lock from work in progress, so it asks that work to end (`interrupting`). The
work looks after each task and each write (`raise_pending`), which leaves every object whole.
"""

from __future__ import annotations

import heapq
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator, MutableSequence
from contextlib import contextmanager
from random import Random
from typing import Any

from harness.core.clock import MICROS, Clock
from harness.core.collector import gc_paused
from harness.core.errors import NotSettled
from harness.core.log import ActionLog
from harness.core.predicates import Predicate, is_true

Task = Callable[[], object]

# What one instant may cost before the cluster counts as restless: a base, and a share for each object of the workload.
BASE_ROUNDS, ROUNDS_PER_OBJECT = 1_000, 20
BASE_CHANGES, CHANGES_PER_OBJECT = 2_000, 60
# However large the cluster is, so many rounds in a row about so few objects are a fight.
FIGHT_ROUNDS, FIGHT_OBJECTS = 5_000, 20


class Interrupted(BaseException):
    """Ends one thread's work because another has closed the cluster. Code that catches `Exception` misses this."""

    def __init__(self) -> None:
        super().__init__("the cluster was closed by another thread")


class Timer:
    """A task that is due at a time in the clock's microseconds, unless it is cancelled first."""

    __slots__ = ("due", "task")

    def __init__(self, due: int, task: Task) -> None:
        self.due = due
        self.task: Task | None = task

    def cancel(self) -> None:
        self.task = None

    def __call__(self) -> None:
        task, self.task = self.task, None
        if task is not None:
            task()


class Loop:
    """Runs every component. The caller holds the cluster's lock."""

    def __init__(self, clock: Clock, log: ActionLog, workload: Callable[[], int] = lambda: 0) -> None:
        self.clock = clock
        self.order: Random | None = None
        """Shuffles work that is due together. Without it, that keeps its order of arrival."""
        self.changes = 0
        """Writes so far. The store counts them here, since they measure work better than tasks do."""
        self.workload = workload
        """How many objects the cluster has, or is asked to make. Only called when an instant runs long."""
        self.holds = 0
        """Above zero inside a task or a reaction, where the loop must not be entered."""
        self.was_cut_short = False
        """Whether the last `settle` ended with an exception, and so left work undone."""
        self._clock_threads = [threading.current_thread()]
        self._log = log
        self._ready: deque[Task] = deque()
        self._timers: list[tuple[int, int, Timer]] = []
        self._sequence = itertools.count()
        self._purge_at = 1024
        self._idle_tasks: list[Task] = []
        self._pending_error: BaseException | None = None
        self._is_interrupted = False
        self.renew_allowance()
        self._closing_thread: threading.Thread | None = None

    def call_soon(self, task: Task) -> None:
        self._ready.append(task)

    def call_later(self, delay: float, task: Task) -> Timer:
        """Any delay above zero waits for the clock to move."""
        micros = max(round(delay * MICROS), 1) if delay > 0 else 0
        timer = Timer(self.clock.micros + micros, task)
        if len(self._timers) >= self._purge_at:
            self._timers = sorted(entry for entry in self._timers if entry[2].task is not None)
            self._purge_at = 1024 + 2 * len(self._timers)
        heapq.heappush(self._timers, (timer.due, next(self._sequence), timer))
        return timer

    def on_idle(self, task: Task) -> None:
        """Call `task` whenever the loop runs dry. It may add work, and must cost next to nothing if it doesn't."""
        self._idle_tasks.append(task)

    def fail_soon(self, error: BaseException) -> None:
        """Have an error raised as soon as the write that is under way is whole."""
        self._pending_error = self._pending_error or error

    def raise_pending(self) -> None:
        """Called wherever work may safely end."""
        if self._is_interrupted:
            raise Interrupted
        if self._pending_error is not None:
            error, self._pending_error = self._pending_error, None
            raise error

    def raise_if_interrupted(self) -> None:
        if self._is_interrupted:
            raise Interrupted

    def renew_allowance(self) -> None:
        """Count the work of this `settle` afresh, since something that has a bound of its own has asked for more."""
        self._rounds = 0
        self._first_change = self.changes
        self._measured_workload: int | None = None

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Within the block, work in progress raises `Interrupted` as soon as it safely can. It needs no lock."""
        self._is_interrupted = True
        try:
            yield
        finally:
            self._is_interrupted = False

    def close_to_other_threads(self) -> None:
        """From now on, any other thread that finds work to do gets `Interrupted` instead."""
        self._closing_thread = threading.current_thread()

    def shuffle(self, work: MutableSequence[Any]) -> None:
        if self.order is not None:
            self.order.shuffle(work)

    @property
    def has_work(self) -> bool:
        return bool(self._ready)

    def has_nothing_but(self, task: Task) -> bool:
        """Whether no other task is due, and no error is waiting to be raised."""
        if len(self._ready) != 1 or self._pending_error is not None or self._is_interrupted:
            return False
        due = self.next_due
        return self._ready[0] == task and (due is None or due > self.clock.micros)

    @property
    def next_due(self) -> int | None:
        """When the next timer fires, in the clock's microseconds."""
        while self._timers and self._timers[0][2].task is None:
            heapq.heappop(self._timers)
        return self._timers[0][0] if self._timers else None

    @property
    def may_move_clock(self) -> bool:
        """Whether the caller is on the thread that made the cluster, and outside any task or reaction."""
        return not self.holds and threading.current_thread() in self._clock_threads

    @property
    def clock_threads(self) -> list[threading.Thread]:
        """The one that made the cluster, and the pace's."""
        return self._clock_threads

    def share_clock_with(self, thread: threading.Thread) -> None:
        self._clock_threads.append(thread)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep requests from settling the cluster, as they do not inside a task."""
        self.holds += 1
        try:
            yield
        finally:
            self.holds -= 1

    def settle(self) -> None:
        """Do all work that is due. The clock stays."""
        self._refuse_reentry()
        with self.held(), gc_paused():
            self.renew_allowance()
            self.was_cut_short = True
            while self._gather():
                if self._closing_thread is not None and self._closing_thread is not threading.current_thread():
                    raise Interrupted
                self._run_round()
                self._rounds += 1
                changes = self.changes - self._first_change
                if self._rounds > BASE_ROUNDS or changes > BASE_CHANGES:
                    if self._measured_workload is None:  # Once: a runaway must not raise its own allowance.
                        self._measured_workload = self.workload()
                    self._check_allowance(self._rounds, changes, self._measured_workload)
            self.was_cut_short = False

    def advance(self, length: float) -> None:
        self.run_until(lambda: False, length)

    def run_until(self, predicate: Predicate, timeout: float) -> bool:
        """Jump from timer to timer until the predicate holds at rest. False if `timeout` seconds passed first."""
        self._refuse_reentry()
        if not self.may_move_clock:
            raise RuntimeError(
                "only the thread that made the cluster can move its clock; for code on other threads, use "
                "Cluster(pace=...)"
            )
        deadline = self.clock.micros + round(timeout * MICROS)
        self.settle()
        while not is_true(predicate):
            self.raise_if_interrupted()
            if self.clock.micros >= deadline:
                return False
            due = self.next_due
            self.clock.move_to(deadline if due is None else max(min(due, deadline), self.clock.micros))
            self.settle()
        return True

    def _refuse_reentry(self) -> None:
        if self.holds:
            raise RuntimeError("a program, a reaction, plugin or reconciler can't settle the cluster or move its clock")

    def _gather(self) -> bool:
        while self._timers and self._timers[0][0] <= self.clock.micros:
            self._ready.append(heapq.heappop(self._timers)[2])
        if not self._ready:
            for task in self._idle_tasks:
                task()
        self.shuffle(self._ready)
        return bool(self._ready)

    def _run_round(self) -> None:
        for _ in range(len(self._ready)):
            self._ready.popleft()()
            self.raise_pending()

    def _check_allowance(self, rounds: int, changes: int, workload: int) -> None:
        if (
            rounds > BASE_ROUNDS + ROUNDS_PER_OBJECT * workload
            or changes > BASE_CHANGES + CHANGES_PER_OBJECT * workload
            or (rounds % FIGHT_ROUNDS == 0 and self._is_fighting())
        ):
            raise NotSettled(
                f"the cluster did not come to rest: {rounds} rounds of work and {changes} writes without the clock "
                f"moving {self._log.describe_repeats()}"
            )

    def _is_fighting(self) -> bool:
        recent = [action for action in self._log.entries.kept[-FIGHT_ROUNDS:] if action.time == self.clock.now]
        subjects = {(action.kind, action.namespace, action.name) for action in recent}
        return len(recent) == FIGHT_ROUNDS and len(subjects) <= FIGHT_OBJECTS
