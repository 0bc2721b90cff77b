"""`Process`: one life of a program, from its start to its end or its kill."""

from __future__ import annotations

import asyncio
import concurrent.futures.thread
import copy
import inspect
import itertools
import logging
import queue
import signal
import socket
import threading
from asyncio import BaseEventLoop
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, cast
from weakref import WeakKeyDictionary, WeakSet

from harness.core.clock import MICROS
from harness.core.errors import Stopped, Stuck
from harness.core.runtime import program_threads
from harness.core.virtual_time.clocks import real_monotonic
from harness.core.virtual_time.event_loops import shift_timers, thread_of
from harness.core.virtual_time.stacks import stacks_of
from harness.core.virtual_time.timekeeper import Reason, in_real_time, this_thread
from harness.programs.alarm import Alarm
from harness.programs.connection import Link
from harness.programs.deadlocks import deadlocked
from harness.programs.private_state import PrivateState
from harness.programs.remains import silence
from harness.programs.threads import ProgramThread
from harness.programs.turns import Seat, Turns
from harness.transport.clients.capture import routed_by

_orphaned_loops: WeakSet[BaseEventLoop] = WeakSet()
"""Loops that ran for ever on a thread of a process that is over. A module may still hand them work."""


class Process:
    """It ends as a Python process does: when its function has returned, and its threads too, other than daemons."""

    def __init__(
        self,
        name: str,
        function: Callable[[], Any],
        *,
        seed: str,
        turns: Turns,
        link: Link,
        on_thread_failure: Callable[[threading.Thread, BaseException], None],
        on_end: Callable[[Process], None],
    ) -> None:
        """Either callback may raise, to fail the test."""
        self.name = name
        self.link = link
        self.runtime = turns.runtime
        self.state = PrivateState(seed)
        self.result: Any = None
        self.error: BaseException | None = None
        self.ending: BaseException | None = None
        """What ended its function, even if that is no error: a `SystemExit`, or the effect of SIGTERM."""
        self.is_killed = False
        self.is_stopping = False
        self.has_returned = False
        self.has_ended = False
        self.signal_handlers: dict[int, Callable[[], object]] = {}
        self.signals_handled = 0
        self.alarm = Alarm(self.runtime, self._ring)
        self.server_sockets: WeakSet[socket.socket] = WeakSet()
        """Those that it has bound or accepted. They close with it, so that its next life finds the port free."""
        self.lock_holders: WeakKeyDictionary[object, Seat] = WeakKeyDictionary()
        self.main_thread = threading.Thread(target=self._main, name=name, daemon=False)
        self.next_serial = itertools.count(1).__next__
        self._function = function
        self._turns = turns
        self._on_thread_failure = on_thread_failure
        self._on_end = on_end
        self.seats: list[Seat] = []
        self._threads: dict[Seat, ProgramThread] = {}
        self._errors: dict[Seat, BaseException] = {}
        self._executors: WeakKeyDictionary[ThreadPoolExecutor, ThreadPoolExecutor] = WeakKeyDictionary()
        self._main_task: asyncio.Task[Any] | None = None
        self._main_seat = self.add_thread(self.main_thread, self.main_thread.start)

    @property
    def threads(self) -> list[threading.Thread]:
        return [seat.thread for seat in self.seats]

    def send_signal(self, number: int) -> None:
        """SIGTERM, or one that it has a handler for."""
        if number == signal.SIGTERM:
            self.is_stopping = True
        if self._main_seat.holds == 0:  # It has not begun.
            self.kill()
        elif self._main_seat in self._threads:
            self._interrupt(self._main_seat, partial(self._handle_signal, number))
        else:
            self._stop_other_threads()

    def kill(self) -> None:
        if self.is_killed:
            return
        self.is_killed = True
        self.link.break_streams()
        self.alarm.set(0)
        for each in list(self.server_sockets):
            if (descriptor := each.detach()) != -1:  # Its own `close` would wait for the files that were made of it.
                socket.close(descriptor)
        for seat in self.seats:
            if seat is not self._turns.running:
                self._turns.line_up(seat)

    def exit(self, code: int) -> None:
        """End at once, as by `os._exit` or by a signal that it does not handle."""
        if not self.is_killed:
            self.ending = SystemExit(code)
            self.error = self.ending if code else self.error
        self.kill()

    def run_alone(self) -> None:
        """Let it do what it can at this instant, while the rest of the cluster stands still."""
        self._turns.run_alone(self.seats)

    def check_for_deadlock(self) -> None:
        if self.seats and not self.is_killed and (stuck := deadlocked(self.seats, self.lock_holders)):
            stacks = stacks_of(seat.thread for seat in stuck)
            self.kill()
            raise Stuck(
                f'the program "{self.name}" is deadlocked, or waits for a thread that is not its own '
                f"{self.runtime.log.circumstances}\n{stacks}"
            )

    def add_thread(self, thread: threading.Thread, start: Callable[[], None]) -> Seat:
        seat = Seat(thread, self)
        keeper = ProgramThread(seat, self, self._turns)
        is_daemon = thread.daemon
        thread.daemon = True  # For the interpreter, so that one which is left behind can't keep it from exiting.
        vars(thread)["run"] = partial(self._run_thread, keeper, thread.run)
        program_threads.add(thread)
        with in_real_time():
            start()
        cast("Any", thread)._daemonic = is_daemon
        self._seat(keeper)
        return seat

    def invite(self, loop: BaseEventLoop) -> None:
        """Take over a loop that a module keeps for a blocking face, if no program is running it."""
        if not loop.is_running():
            if loop in _orphaned_loops and not loop.is_closed():
                _orphaned_loops.remove(loop)
                loop.set_exception_handler(None)
                successor = threading.Thread(target=loop.run_forever, name=f"{self.name}-loop", daemon=True)
                self.add_thread(successor, successor.start)
            return
        thread = thread_of(loop)
        if thread is not None and thread not in program_threads and not self.runtime.is_own_thread(thread):
            program_threads.add(thread)
            keeper = ProgramThread(Seat(thread, self), self, self._turns)
            with in_real_time():
                loop.call_soon_threadsafe(_borrow_this_thread, keeper, loop)
            self._seat(keeper)

    def executor_for(self, executor: ThreadPoolExecutor) -> ThreadPoolExecutor:
        """A twin with workers of its own. A module's pool is shared by all, and outlives this process's threads."""
        if executor not in self._executors:
            twin = copy.copy(executor)
            fresh = {"_threads": set(), "_work_queue": queue.SimpleQueue(), "_shutdown_lock": threading.Lock()}
            vars(twin).update(fresh, _idle_semaphore=threading.Semaphore(0))
            self._executors[executor] = twin
        return self._executors[executor]

    @contextmanager
    def entered(self) -> Iterator[None]:
        with self.state:
            if not self.is_killed:
                yield
                return
            level = logging.root.manager.disable
            logging.disable()  # A killed process has no last words.
            try:
                yield
            finally:
                logging.disable(level)

    def after_turn(self, seat: Seat) -> None:
        error = self._errors.pop(seat, None)
        if seat.is_over:
            self._unseat(seat)
        if not self.is_killed and (seat.is_over or self._main_seat.is_over):
            if seat is self._main_seat and self.is_stopping and signal.SIGTERM not in self.signal_handlers:
                self._stop_other_threads()
            if self.error is not None or all(map(self._may_be_cut_off, self.seats)):
                self.kill()
        elif self.is_killed:
            error = None
        if self.is_killed and not self.seats and not self.has_ended:
            self.has_ended = True
            self._on_end(self)
        elif error is not None:
            self._on_thread_failure(seat.thread, error)

    def _seat(self, keeper: ProgramThread) -> None:
        self.seats.append(keeper.seat)
        self._threads[keeper.seat] = keeper
        self.runtime.listeners.add(keeper.seat)
        self._turns.line_up(keeper.seat)

    def _unseat(self, seat: Seat) -> None:
        keeper = self._threads.pop(seat)
        self.seats.remove(seat)
        self.runtime.listeners.discard(seat)
        self._turns.line_up(seat)  # This only clears what it waited for.
        if keeper.leave is not None:
            program_threads.discard(seat.thread)
        elif keeper.is_active:  # It is left behind. At exit, the interpreter would wait for a pool's worker.
            cast("Any", concurrent.futures.thread)._threads_queues.pop(seat.thread, None)
        else:
            with in_real_time():
                seat.thread.join()  # So that `is_alive` does not depend on the machine's timing.
            if keeper.loop is not None and self.is_stopping:
                silence(keeper.loop)
            if keeper.loop is not None and self.is_killed:
                _orphaned_loops.add(keeper.loop)

    def _may_be_cut_off(self, seat: Seat) -> bool:
        """Whether the process may end while this thread goes on: a daemon, or a pool's worker with nothing to do."""
        if seat is self._main_seat:
            return False
        if seat.thread.daemon or self._threads[seat].leave is not None:
            return True
        wait = seat.wait
        if wait is None or wait.reason is not Reason.CONDITION or wait.is_ready():
            return False
        jobs = cast("Any", concurrent.futures.thread)._threads_queues.get(seat.thread)
        return jobs is not None and jobs is wait.subject

    def _run_thread(self, keeper: ProgramThread, run: Callable[[], None]) -> None:
        seat = keeper.seat
        this_thread.keeper = keeper
        try:
            seat.await_turn()
            keeper.check_alive()
            with routed_by(self.link.route, self.runtime.keep):
                run()
            keeper.report_failed_tasks()
        except (Stopped, SystemExit):
            pass
        except BaseException as error:
            self._errors[seat] = error
        finally:
            vars(seat.thread).pop("run", None)
            keeper.is_active = False
            seat.is_over = True
            seat.end_turn()

    def _main(self) -> None:
        try:
            result = self._function()
            if inspect.isawaitable(result):
                result = asyncio.run(self._as_main_task(result))
        except BaseException as error:
            if not self.is_killed:
                self.ending = error
                self.error = None if self._is_normal_end(error) else error
        else:
            if not self.is_killed:
                self.result = result
        self.has_returned = not self.is_killed

    async def _as_main_task(self, awaitable: Awaitable[Any]) -> Any:
        self._main_task = asyncio.current_task()
        return await awaitable

    def _is_normal_end(self, error: BaseException) -> bool:
        if isinstance(error, BaseExceptionGroup):
            return all(map(self._is_normal_end, error.exceptions))
        if isinstance(error, SystemExit):
            return error.code in (None, 0)
        return self.is_stopping and isinstance(error, (Stopped, asyncio.CancelledError))

    def _ring(self) -> None:
        if signal.SIGALRM not in self.signal_handlers:
            self.exit(128 + signal.SIGALRM)
        elif self._main_seat in self._threads:
            self.send_signal(signal.SIGALRM)

    def _handle_signal(self, number: int) -> None:
        self.signals_handled += 1
        if number in self.signal_handlers:
            self.signal_handlers[number]()
        elif self._main_task is not None:
            self._main_task.cancel()
        else:
            raise Stopped

    def _stop_other_threads(self) -> None:
        for seat in self.seats:
            if not self._may_be_cut_off(seat):
                self._interrupt(seat, _raise_stopped)

    def _interrupt(self, seat: Seat, handler: Callable[[], object]) -> None:
        self._threads[seat].interruptions.append(handler)
        if seat is not self._turns.running:
            self._turns.line_up(seat)


def _raise_stopped() -> None:
    raise Stopped


def _borrow_this_thread(keeper: ProgramThread, loop: BaseEventLoop) -> None:
    """A callback of a loop that runs in real time. Its thread is the program's from here until `leave`."""
    keeper.seat.await_turn()
    earlier = this_thread.keeper

    def lead() -> float:
        before = earlier.monotonic_micros / MICROS if earlier is not None and earlier.is_active else real_monotonic()
        return keeper.monotonic_micros / MICROS - before

    def leave() -> None:
        shift_timers(loop, -lead())
        this_thread.keeper = earlier
        keeper.is_active = False
        keeper.seat.is_over = True
        keeper.seat.end_turn()

    shift_timers(loop, lead())
    keeper.leave = leave
    keeper.spared_tasks = asyncio.all_tasks(loop)
    this_thread.keeper = keeper
