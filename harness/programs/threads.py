"""`ProgramThread`: how a thread of a program tells the time and waits. All of it runs on that thread."""

from __future__ import annotations

import asyncio
import threading
import traceback
from asyncio import BaseEventLoop
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, cast
from weakref import WeakKeyDictionary

from harness.core.clock import MICROS
from harness.core.virtual_time.timekeeper import Reason, Timekeeper, Wait, current_timekeeper, micros_in
from harness.programs.ordering import OrderedFuture, OrderedTask, Requests
from harness.programs.private_state import PrivateState
from harness.programs.remains import close_unstarted, end_tasks, has_code_left, held_coroutines, silence
from harness.programs.turns import Killed, Owner, Seat, Turns

_MONOTONIC_ORIGIN = 2**25 * MICROS
"""About 388 days: longer than most machines have been up, and always the same, so that floats round alike."""
_MOST_BUSY_PASSES = 100
"""How many passes in a row an event loop may make before its requests are answered and others have a turn."""
_MOST_KILLS = 1_000
"""How often a killed thread is told so. One that swallows it even then is left blocked."""


class Home(Owner, Protocol):
    """What a thread needs of its process."""

    lock_holders: WeakKeyDictionary[object, Seat]
    seats: list[Seat]
    state: PrivateState

    def add_thread(self, thread: threading.Thread, start: Callable[[], None]) -> Seat: ...

    def invite(self, loop: BaseEventLoop) -> None: ...

    def executor_for(self, executor: ThreadPoolExecutor) -> ThreadPoolExecutor: ...

    def next_serial(self) -> int: ...


class ProgramThread(Timekeeper):
    """Waits by ending its turn."""

    keeps_perf_counter = True

    def __init__(self, seat: Seat, process: Home, turns: Turns) -> None:
        super().__init__(turns.runtime.clock, _MONOTONIC_ORIGIN)
        self.seat = seat
        self.process = process
        self.requests = Requests(turns.runtime.loop)
        self.interruptions: list[Callable[[], object]] = []
        """Called where it next waits, as the handlers of signals are."""
        self.loop: BaseEventLoop | None = None
        """The event loop that it ran last."""
        self.spared_tasks: set[asyncio.Task[Any]] = set()
        self.leave: Callable[[], None] | None = None
        """For a thread that was only borrowed, how it goes back to its own life in place of being killed."""
        self.turns = turns
        self._busy_passes = 0
        self._kills = 0
        self._is_submitting = False
        self._failed_tasks: list[asyncio.Task[Any]] = []
        self._unawaited: list[Any] = []

    @property
    def is_inside_cluster(self) -> bool:
        return self.turns.running is self.seat and self.turns.runtime.loop.holds > self.seat.holds

    def check_alive(self) -> None:
        if not self.process.is_killed:
            return
        if not self._kills and (loop := asyncio._get_running_loop()) is not None:
            self._unawaited = held_coroutines(loop)  # The rest of this pass may cancel their tasks.
        self._kills += 1
        if self._kills > _MOST_KILLS:
            self.seat.is_over = True
            self.seat.end_turn()
            self.seat.await_turn()
        raise Killed

    def let_others_run(self) -> None:
        self.check_alive()
        if not self.turns.prolong(self.seat):
            self.turns.line_up(self.seat)
            self._end_turn()
            self.check_alive()
        if asyncio._get_running_loop() is None:  # An event loop takes them between its callbacks.
            self._handle_interruptions()

    def wait(self, wait: Wait, timeout: float | None) -> bool:
        if wait.reason is Reason.SLEEP and timeout and self.turns.skips_sleep(timeout):
            return False
        deadline = None if timeout is None else self.clock.micros + micros_in(timeout)
        while True:
            if self.process.is_killed and wait.reason is Reason.EVENT_LOOP and wait.subject is self.loop:
                return True  # Its next pass ends its tasks.
            self.check_alive()
            self._handle_interruptions()
            if wait.is_ready():
                return True
            if timeout == 0:
                self.let_others_run()
            if deadline is not None and self.clock.micros >= deadline:
                return False
            self.seat.wait = wait
            self.turns.park(self.seat, wait, None if deadline is None else (deadline - self.clock.micros) / MICROS)
            self._end_turn()
            self.seat.wait = None

    def took_lock(self, lock: object) -> None:
        self.process.lock_holders[lock] = self.seat

    def before_pass(self, loop: BaseEventLoop, is_idle: bool) -> None:
        if loop is not self.loop:
            self.loop = loop
            if loop.get_task_factory() is None:
                loop.set_task_factory(_make_task)
        if is_idle and self._failed_tasks:
            self.report_failed_tasks()
        self._busy_passes = 0 if is_idle else self._busy_passes + 1
        is_overdue = self._busy_passes > _MOST_BUSY_PASSES
        if is_overdue:
            self._busy_passes = 0
        if self.process.is_killed:
            self._unwind(loop, is_idle or is_overdue)
        elif is_overdue:
            self.requests.release()
            self._pass_turn(loop)
        elif not is_idle:
            if self._has_busy_sibling():  # As with real threads. kopf gives a daemon a few passes in which to exit.
                self._pass_turn(loop)
        elif self.requests.should_hold(self._has_busy_sibling):
            self._pass_turn(loop)
        else:
            self.requests.release()

    def task_ended(self, task: asyncio.Task[Any]) -> None:
        if self.is_active and not self.process.is_killed and _unseen_error(task) is not None:
            self._failed_tasks.append(task)

    def report_failed_tasks(self) -> None:
        """Those that nobody has awaited. asyncio tells of one only when it is collected, which may be never."""
        runtime, name = self.turns.runtime, self.process.name
        tasks, self._failed_tasks = self._failed_tasks, []
        for task in tasks:
            if (error := _unseen_error(task)) is None or self.process.is_killed:
                continue
            text = "".join(traceback.format_exception(error)).rstrip()
            runtime.log.note(name, "log", f"a task that nothing awaits has failed: {text}")
            if isinstance(error, AssertionError):
                task.exception()  # Or asyncio would tell of it again.
                error.add_note(f'raised by a task of the program "{name}" {runtime.log.circumstances}')
                runtime.keep(error)

    def invite(self, loop: BaseEventLoop) -> None:
        if not self.process.is_killed and not self.is_inside_cluster:
            self.process.invite(loop)

    def start_thread(self, thread: threading.Thread, start: Callable[[], None]) -> None:
        self.check_alive()
        seat = self.process.add_thread(thread, start)
        # As in CPython, the new thread gets going first. Some libraries spin until it has.
        # Not so in an executor, which starts its workers under a lock that the whole interpreter shares.
        if not self._is_submitting:
            self.wait(Wait(Reason.CONDITION, lambda: seat.holds > 0), None)

    def executor_for(self, executor: ThreadPoolExecutor) -> ThreadPoolExecutor:
        return self.process.executor_for(executor)

    def submit(self, executor: ThreadPoolExecutor, submit: Callable[[], Future[Any]]) -> Future[Any]:
        self.check_alive()
        self._is_submitting = True
        try:
            return OrderedFuture.convert(submit(), self.process.next_serial())
        finally:
            self._is_submitting = False

    def _has_busy_sibling(self) -> bool:
        return any(seat.can_go_on for seat in self.process.seats if seat is not self.seat)

    def _pass_turn(self, loop: BaseEventLoop) -> None:
        """Let others run between two passes of the event loop."""
        self.turns.line_up(self.seat)
        self._end_turn()
        loop.call_soon(int)
        if self.process.is_killed:
            self._unwind(loop, is_at_rest=False)
        else:
            self._handle_interruptions()

    def _handle_interruptions(self) -> None:
        while self.interruptions:
            self.interruptions.pop(0)()

    def _end_turn(self) -> None:
        self.seat.end_turn()
        self.seat.await_turn()

    def _unwind(self, loop: BaseEventLoop, is_at_rest: bool) -> None:
        tasks = [task for task in asyncio.all_tasks(loop) - self.spared_tasks if has_code_left(task)]
        unawaited, self._unawaited = [*self._unawaited, *held_coroutines(loop)], []
        end_tasks(tasks)
        close_unstarted(unawaited)
        if self.leave is not None:
            self.leave()
            loop.call_soon(int)
            return
        silence(loop)
        # Later passes are `asyncio.run` tidying up, which it may do until it would have to wait.
        if tasks or is_at_rest:
            self.check_alive()


def current_thread() -> ProgramThread | None:
    """The calling thread's timekeeper, if it is running a program's own code."""
    keeper = current_timekeeper()
    return keeper if isinstance(keeper, ProgramThread) and not keeper.is_inside_cluster else None


def _make_task(loop: asyncio.AbstractEventLoop, coro: Any, **options: Any) -> asyncio.Task[Any]:
    thread = current_thread()
    if thread is None:
        return asyncio.Task(coro, loop=loop, **options)
    task = OrderedTask(thread.process.next_serial(), coro, loop=loop, **options)
    task.add_done_callback(thread.task_ended)
    return task


def _unseen_error(task: asyncio.Task[Any]) -> BaseException | None:
    """The exception that ended it, if nobody has asked for that. This does not count as asking."""
    private = cast("Any", task)
    return cast("BaseException", private._exception) if private._log_traceback else None
