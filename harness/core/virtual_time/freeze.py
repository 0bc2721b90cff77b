"""`freeze_time`: the test's own thread on the cluster's clock. Whenever it waits, it runs the cluster."""

from __future__ import annotations

import asyncio
import math
import time
from asyncio import BaseEventLoop
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from weakref import WeakSet

from harness.core.clock import MICROS, format_duration
from harness.core.errors import Stuck, TimeBudgetExceeded
from harness.core.predicates import is_true
from harness.core.runtime import Runtime
from harness.core.virtual_time import clocks, event_loops, timekeeper
from harness.core.virtual_time.clocks import real_monotonic, real_sleep
from harness.core.virtual_time.company import SHORTEST_PAUSE, Company
from harness.core.virtual_time.stacks import stacks_of
from harness.core.virtual_time.stand_ins import STAND_INS
from harness.core.virtual_time.timekeeper import (
    Reason,
    Timekeeper,
    Wait,
    current_timekeeper,
    micros_in,
    observers,
    this_thread,
)
from harness.core.waiting import run_until, threads_hint

_MOST_BUSY_PASSES = 100
"""After so many passes in a row of an event loop its sleepers wake, so a task that only yields can't stop time."""
_LOCK_SECONDS = 0.05
"""The wall time for which a lock is waited for before the clock moves. Its holder may be a thread unknown to us."""


@contextmanager
def freeze_time(runtime: Runtime, budget: float, describe_waiting: Callable[[], str]) -> Iterator[None]:
    keeper = current_timekeeper()
    if keeper is not None and keeper.clock is not runtime.clock:
        raise RuntimeError("time is frozen to another cluster's clock already")
    if isinstance(keeper, FrozenThread):
        with keeper.spending(budget):
            yield
    elif keeper is not None:  # A program, which is on the clock anyway.
        yield
    elif not runtime.loop.may_move_clock:
        raise RuntimeError("freeze_time works only on the thread that made the cluster, and not inside a reaction")
    else:
        frozen = FrozenThread(runtime, describe_waiting)
        with STAND_INS.installed(), frozen.in_charge(), frozen.spending(budget):
            yield


class FrozenThread(Timekeeper):
    """Moves the clock whenever its thread waits, but never past what another thread or a real socket is about to do."""

    def __init__(self, runtime: Runtime, describe_waiting: Callable[[], str]) -> None:
        # It goes on from the real one, and from a whole second, to which aiohttp rounds its timeouts.
        origin = math.ceil(real_monotonic()) * MICROS - runtime.clock.micros
        super().__init__(runtime.clock, origin)
        self._runtime = runtime
        self._describe_waiting = describe_waiting
        self._company = Company(runtime, origin)
        self._budgets: list[tuple[int, float]] = []
        """When each ends, in the clock's microseconds, and its length."""
        self._loops: WeakSet[BaseEventLoop] = WeakSet()
        self._busy_passes = 0
        self._pauses: dict[asyncio.Future[None], float] = {}

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        with suppress(RuntimeError):  # No loop is running.
            if isinstance(running := asyncio.get_running_loop(), BaseEventLoop):
                self._take_loop(running, self.monotonic_micros / MICROS - real_monotonic())
        with ExitStack() as undo:
            registrations: list[tuple[list[Any], object]] = [
                (clocks.calendars, self),
                (observers, self._company.observe),
                (event_loops.hosts, self._company.admit),
            ]
            for registry, entry in registrations:
                registry.append(entry)
                undo.callback(registry.remove, entry)
            undo.callback(self._give_time_back)
            this_thread.keeper = self
            yield

    @contextmanager
    def spending(self, length: float) -> Iterator[None]:
        """Within the block, the clock may be moved by this much. The tightest of nested budgets counts."""
        budget = (self.clock.micros + round(length * MICROS), length)
        self._budgets.append(budget)
        try:
            yield
        finally:
            self._budgets.remove(budget)

    @property
    def is_inside_cluster(self) -> bool:
        return self._runtime.is_working_here

    def wait(self, wait: Wait, timeout: float | None) -> bool:
        try:
            is_early = self._wait(wait, timeout)
            if wait.reason is Reason.SLEEP and wait.subject is None:
                self._runtime.extend_wait(None)
            return is_early
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._runtime.keep(error)  # It comes out of a wait in the user's code, which may swallow it.
            if isinstance(wait.subject, BaseEventLoop) and event_loops.fail_main_task(wait.subject, error):
                return True
            raise

    async def pause(self, seconds: float) -> None:
        pause = asyncio.get_running_loop().create_future()
        self._pauses[pause] = real_monotonic() + seconds
        try:
            await pause
        finally:
            self._pauses.pop(pause, None)

    def before_pass(self, loop: BaseEventLoop, is_idle: bool) -> None:
        if loop not in self._loops:
            self._take_loop(loop, 0)
        self._end_pauses()
        self._busy_passes = 0 if is_idle else self._busy_passes + 1
        if self._busy_passes > _MOST_BUSY_PASSES and (timeout := event_loops.time_to_sleepers(loop)):
            self._busy_passes = 0
            self.wait(Wait(Reason.SLEEP, subject=loop), timeout)

    def invite(self, loop: BaseEventLoop) -> None:
        self._company.invite(loop)

    def submit(self, executor: ThreadPoolExecutor, submit: Callable[[], Future[Any]]) -> Future[Any]:
        job = submit()
        if not all(map(self._runtime.is_other_thread, list(executor._threads))):
            self._company.expect_job(job)
        return job

    def _take_loop(self, loop: BaseEventLoop, shift: float) -> None:
        self._loops.add(loop)
        event_loops.shift_timers(loop, shift)

    def _give_time_back(self) -> None:
        """Tasks that still sleep do the rest of it in wall time."""
        self.is_active = False
        this_thread.keeper = None
        self._company.dismiss()
        for loop in self._loops:
            event_loops.shift_timers(loop, real_monotonic() - self.monotonic_micros / MICROS)
        self._end_pauses(math.inf)

    def _end_pauses(self, now: float | None = None) -> None:
        for pause, ends in list(self._pauses.items()):
            if ends <= (now or real_monotonic()) and not pause.done() and not pause.get_loop().is_closed():
                pause.set_result(None)

    def _wait(self, wait: Wait, timeout: float | None) -> bool:
        deadline = math.inf if timeout is None else self.clock.micros + micros_in(timeout)
        silence = _Silence()
        is_first = True
        while not wait.is_ready():
            if self.clock.micros >= deadline and not is_first:
                if timeout and wait.reason in (Reason.CONDITION, Reason.JOIN):
                    self._warn_of_sleepers(timeout)
                return False
            is_first = False
            # While something real is under way, a timeout takes as long as it really would.
            is_timed_out = timeout is not None and silence.length >= timeout
            if self._is_somebody_awake(wait) or (not is_timed_out and self._is_work_outside(wait, silence)):
                real_sleep(SHORTEST_PAUSE)
            elif not self._run_cluster(wait, deadline):
                if silence.is_hopeless():
                    raise self._stuck()
                real_sleep(SHORTEST_PAUSE * 5)
            self._end_pauses()
        return True

    def _is_somebody_awake(self, wait: Wait) -> bool:
        """Whether somebody who is on the clock has something to do at this time."""
        if self._company.guests and self._company.is_busy(only_guests=True):
            return True
        if not self._pauses or wait.reason is not Reason.EVENT_LOOP:
            return False
        try:
            with self._runtime.lock:
                return any(map(is_true, self._runtime.awaited))
        except Exception:  # Its own task will meet the same, and raise it.
            return True

    def _is_work_outside(self, wait: Wait, silence: _Silence) -> bool:
        """Whether something in wall time may yet end the wait. Nothing ends a sleep."""
        if wait.reason is Reason.SLEEP:
            return False
        if wait.reason is Reason.LOCK and silence.length < _LOCK_SECONDS:
            return True
        return wait.expects_answer() or self._company.is_busy(only_guests=False)

    def _run_cluster(self, wait: Wait, deadline: float) -> bool:
        """Move the clock until somebody has something to do. False if no time to come could end the wait."""
        runtime = self._runtime
        target = min(deadline, self._company.next_deadline())
        if target == math.inf:
            if self._pauses or not runtime.listeners:
                return False
            with runtime:
                runtime.loop.settle()
                target = runtime.loop.next_due or math.inf
            if wait.is_ready() or target == math.inf:
                return wait.is_ready()
        self._warn_of_overtaken(wait)
        budget_ends, budget = min(self._budgets)
        was_busy = wait.reason is Reason.SLEEP or self._company.is_busy(only_guests=False)

        def is_woken() -> bool:
            if wait.is_ready() or self._is_somebody_awake(wait):
                return True
            return not was_busy and self._company.is_busy(only_guests=False)

        length = max(min(target, budget_ends) - self.clock.micros, 0) / MICROS
        if wait.reason is Reason.SLEEP and wait.subject is None:
            is_early = run_until(runtime, is_woken, length)
        else:
            with runtime:
                is_early = runtime.loop.run_until(is_woken, length)
        if not is_early and target > budget_ends:
            with runtime.lock:
                raise TimeBudgetExceeded(
                    f"the code slept past its budget of {format_duration(budget)} of virtual time "
                    f"{runtime.log.circumstances}\n{self._describe_waiting()}{threads_hint(runtime)}"
                )
        return True

    def _warn_of_overtaken(self, wait: Wait) -> None:
        patience = format_duration(timekeeper.PATIENCE_SECONDS)
        if event_loops.was_let_down(wait.subject):
            self._runtime.warn_once("socket", f"a real socket gave no answer in {patience}, so the clock went on")
        while self._company.overdue:
            name, _ = self._company.overdue.popitem()
            self._runtime.warn_once(
                f"thread {name}",
                f'the thread "{name}" keeps wall time and was still busy after {patience}, so the clock went on '
                "without it; start its code with cluster.start to put it on the clock",
            )

    def _warn_of_sleepers(self, timeout: float) -> None:
        """In real time they would have woken before the timeout, and might have ended the wait."""
        for name in self._company.sleepers_due_within(timeout):
            self._runtime.warn_once(
                f"thread {name}",
                f'a wait of {format_duration(timeout)} timed out in frozen time while the thread "{name}" was still '
                "asleep in wall time; start its code with cluster.start to put it on the clock",
            )

    def _stuck(self) -> Stuck:
        waited = format_duration(2 * timekeeper.PATIENCE_SECONDS)
        text = (
            f"in frozen time, the test has waited for {waited} of wall time, with no "
            f"timeout, for something that the cluster's clock can't bring about {self._runtime.log.circumstances}"
        )
        lines = [text]
        if threads := self._company.threads():
            names = ", ".join(sorted(thread.name for thread in threads))
            lines += [f"Plain threads keep wall time, unless cluster.start runs them: {names}", stacks_of(threads)]
        lines += [describe() for describe in self._runtime.hints]
        return Stuck("\n".join(filter(None, lines)))


class _Silence:
    """Measures one wait in wall time."""

    def __init__(self) -> None:
        self._began = self._quiet_since = real_monotonic()
        self._others_work: float | None = None

    @property
    def length(self) -> float:
        return real_monotonic() - self._began

    def is_hopeless(self) -> bool:
        """Whether it has been long, and no other thread is computing."""
        work = time.process_time() - time.thread_time()
        if self._others_work is None or work - self._others_work > 1:
            self._others_work = work
            self._quiet_since = real_monotonic()
        return real_monotonic() - self._quiet_since > 2 * timekeeper.PATIENCE_SECONDS
