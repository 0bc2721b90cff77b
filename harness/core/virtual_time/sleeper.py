"""`Sleeper`: moves the cluster's clock on behalf of code that sleeps."""

import asyncio
import heapq
import itertools
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

from harness.core.clock import MICROS, format_duration
from harness.core.errors import TimeBudgetExceeded
from harness.core.predicates import is_true
from harness.core.runtime import Runtime
from harness.core.waiting import run_until, threads_hint

T = TypeVar("T")

_MOST_YIELDS = 100
"""How often the clock waits for tasks that are still busy, so that a task which only ever yields can't stop time."""

_POLL_SECONDS = 0.001
_THREAD_PATIENCE = 2.0
"""Wall seconds for which the clock waits for a call in an executor, which may itself be waiting for the clock."""


class Sleeper:
    def __init__(self, runtime: Runtime, budget: float, describe_waiting: Callable[[], str]) -> None:
        self._runtime = runtime
        self._budget = budget
        self._budget_ends = runtime.clock.micros + round(budget * MICROS)
        self._describe_waiting = describe_waiting
        self._tasks: list[tuple[int, int, asyncio.Future[None]]] = []
        self._sequence = itertools.count()
        self._jobs: dict[asyncio.Future[Any], float] = {}
        self._driving: asyncio.AbstractEventLoop | None = None

    def sleep(self, length: float) -> None:
        self._advance_to(self._deadline(length), lambda length: run_until(self._runtime, lambda: False, length))

    async def sleep_in_task(self, length: float, result: T) -> T:
        loop = asyncio.get_running_loop()
        woken = loop.create_future()
        heapq.heappush(self._tasks, (self._deadline(length), next(self._sequence), woken))
        if self._driving is not loop:
            self._driving = loop
            loop.call_soon(self._drive, loop, 0)
        await woken
        return result

    def wait_for_job(self, job: "asyncio.Future[Any]") -> None:
        """A task that awaits a call on another thread is busy, not asleep."""
        self._jobs[job] = perf_counter() + _THREAD_PATIENCE
        job.add_done_callback(self._jobs.pop)

    def release_tasks(self) -> None:
        """Time is real again, so the tasks that still sleep do the rest of it in wall time."""
        for deadline, _, woken in self._tasks:
            if not woken.done() and not woken.get_loop().is_closed():
                woken.get_loop().call_later((deadline - self._runtime.clock.micros) / MICROS, _wake, woken)
        self._tasks.clear()

    def _deadline(self, length: float) -> int:
        # Never zero, or code that sleeps out a tiny remainder would do so for ever.
        return self._runtime.clock.micros + max(round(min(length, self._budget + 1) * MICROS), int(length > 0))

    def _drive(self, loop: asyncio.AbstractEventLoop, yields: int) -> None:
        """Once no task can run, jump to the next timer or deadline, since either may wake one."""
        while self._tasks and self._tasks[0][2].done():
            heapq.heappop(self._tasks)
        if not self._tasks:
            self._driving = None
            return
        if getattr(loop, "_ready", True) and yields < _MOST_YIELDS:
            loop.call_soon(self._drive, loop, yields + 1)
            return
        deadline, _, first = self._tasks[0]
        try:
            with self._runtime.lock:
                if self._is_somebody_awake():
                    loop.call_later(_POLL_SECONDS, self._drive, loop, 0)
                    return
                due = self._runtime.loop.next_due
                self._advance_to(deadline if due is None else min(due, deadline), self._runtime.loop.advance)
        except BaseException as error:
            first.set_exception(error)
        while self._tasks and self._tasks[0][0] <= self._runtime.clock.micros:
            _wake(heapq.heappop(self._tasks)[2])
        loop.call_soon(self._drive, loop, 0)

    def _is_somebody_awake(self) -> bool:
        """Whether a task that asyncio counts as waiting is about to go on."""
        if perf_counter() < max(self._jobs.values(), default=0):
            return True
        try:
            return any(map(is_true, self._runtime.awaited))
        except Exception:  # Its own task will meet the same, and raise it.
            return True

    def _advance_to(self, micros: int, advance: Callable[[float], object]) -> None:
        runtime = self._runtime
        try:
            advance(max(min(micros, self._budget_ends) - runtime.clock.micros, 0) / MICROS)
            if micros > self._budget_ends:
                with runtime.lock:
                    raise TimeBudgetExceeded(
                        f"the code slept past its budget of {format_duration(self._budget)} of virtual time "
                        f"{runtime.log.circumstances}\n{self._describe_waiting()}{threads_hint(runtime)}"
                    )
        except BaseException as error:
            runtime.keep(error)  # It comes out of a sleep in the user's code, which may swallow it.
            raise


def _wake(woken: "asyncio.Future[None]") -> None:
    if not woken.done():
        woken.set_result(None)
