"""`Listener`: lets the cluster call a coroutine on a program's own event loop, in the middle of a request.

The request holds the cluster's lock, so the program gets turns there and then, as a `Visit`, while all else stands
still. The request may be the program's own. Its loop therefore hands its writes to other threads, and stays free.
"""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from harness.core.clock import MICROS
from harness.core.virtual_time.event_loops import hasten_timers
from harness.core.virtual_time.timekeeper import in_real_time
from harness.programs.threads import ProgramThread
from harness.programs.turns import Visit, current_visit

T = TypeVar("T")


class Listener:
    """Made on the running loop that is to be called."""

    def __init__(self, thread: ProgramThread) -> None:
        self._thread = thread
        self._process = thread.process
        self._turns = thread.turns
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()

    def call(self, function: Callable[[], Coroutine[Any, Any, T]], timeout: float) -> T:
        """For the lock's holder. Raises `TimeoutError`, or `ConnectionRefusedError` if the program ends."""
        visit, context = Visit(timeout), self._context.copy()
        context.run(current_visit.set, visit)
        tasks: list[asyncio.Task[T]] = []

        def is_over() -> bool:
            return self._process.is_killed or any(task.done() for task in tasks)

        with in_real_time(), self._turns.visiting(visit):
            self._loop.call_soon_threadsafe(lambda: tasks.append(self._loop.create_task(function())), context=context)
            self._turns.run_alone(self._process.seats, until=is_over)
            while not is_over():
                if not self._skip_sleep(visit):
                    self._loop.call_soon_threadsafe(lambda: tasks[0].cancel())
                    raise TimeoutError
                self._turns.run_alone(self._process.seats, until=is_over)
        if self._process.is_killed or tasks[0].cancelled():
            raise ConnectionRefusedError
        return tasks[0].result()

    def _skip_sleep(self, visit: Visit) -> bool:
        """The clock can't move inside a request, so the visit's own timers fire early."""
        now = self._thread.monotonic_micros / MICROS
        skipped = hasten_timers(self._loop, now, lambda context: context.get(current_visit) is visit, visit.patience)
        if skipped is None:
            return False
        visit.patience -= skipped
        self._loop.call_soon_threadsafe(int)
        return True
