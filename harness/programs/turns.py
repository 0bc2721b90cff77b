"""`Turns`: lets one thread of one program run at a time, as a task of the cluster's loop."""

from __future__ import annotations

import ctypes
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from harness.core.clock import format_duration
from harness.core.collector import gc_paused
from harness.core.errors import Stuck
from harness.core.loop import Timer
from harness.core.runtime import Runtime
from harness.core.virtual_time.blocking import acquire_for_real
from harness.core.virtual_time.clocks import real_sleep
from harness.core.virtual_time.event_loops import was_let_down
from harness.core.virtual_time.stacks import stacks_of
from harness.core.virtual_time.timekeeper import PATIENCE_SECONDS, Wait, in_real_time
from harness.programs.watchdog import Watchdog

# What one instant may cost before a program counts as spinning: a base, and a share for each object of the workload.
BASE_TURNS, TURNS_PER_OBJECT = 10_000, 50
_MEASURE_AT = 100
"""The turn at which the workload is measured: early, so that a runaway can't raise its own allowance."""
_LOOK_SECONDS = 0.05
_UNWIND_SECONDS = 1.0


class Killed(BaseException):
    """Unwinds the threads of a program that is over. They get it wherever they wait or make a request."""


class Owner(Protocol):
    """The process that a thread belongs to, as far as its turns go."""

    name: str
    is_killed: bool

    def entered(self) -> AbstractContextManager[object]:
        """Put in place what a real process would have for itself."""

    def after_turn(self, seat: Seat) -> None: ...

    def kill(self) -> None: ...


@dataclass(eq=False, slots=True)
class Visit:
    """A call from the cluster into a program, in the middle of a request."""

    patience: float
    """The seconds that the call may still sleep."""


current_visit: ContextVar[Visit | None] = ContextVar("visit", default=None)
"""The visit on whose behalf a task or a thread of a program is working."""


class Seat:
    """One thread's place in the turns. It is running, in line for a turn, parked on a wait, or over."""

    def __init__(self, thread: threading.Thread, owner: Owner) -> None:
        self.thread = thread
        self.owner = owner
        self.wait: Wait | None = None
        self.timer: Timer | None = None
        self.is_in_line = False
        self.is_over = False
        self.holds = 0
        """The loop's holds as its turn began. There are more inside a reaction."""
        self.state = ExitStack()
        """Keeps its process's private state in place, during a turn."""
        self._go = _closed_gate()
        self._done = _closed_gate()

    @property
    def can_go_on(self) -> bool:
        return self.is_in_line or (self.wait is not None and self.wait.is_ready())

    def await_turn(self) -> None:
        acquire_for_real(self._go)

    def end_turn(self) -> None:
        if self._done.locked():  # It is not, if this thread was given up on and has come back late.
            self._done.release()

    def begin_turn(self) -> None:
        self._go.release()

    def await_end(self, timeout: float) -> bool:
        return acquire_for_real(self._done, True, timeout)


def _closed_gate() -> threading.Lock:
    gate = threading.Lock()
    acquire_for_real(gate)
    return gate


class Turns:
    """Decides which thread runs next. Its caller holds the cluster's lock, or has the turn.

    Nothing tells it when a wait is over. It asks the parked threads' waits after each round in which a program ran,
    and whenever the loop runs dry, so it does not matter who set an event, or how.
    """

    def __init__(self, runtime: Runtime, on_rest: Callable[[], object]) -> None:
        self.runtime = runtime
        self.running: Seat | None = None
        self.visit: Visit | None = None
        self._loop = runtime.loop
        self._visitors: list[Seat] = []
        """Threads whose turn is not over, since their request has led to a visit."""
        self._on_rest = on_rest
        self._parked: dict[Seat, Wait] = {}
        self._will_look = False
        self._has_run = False
        self._instant = -1
        self._turns: Counter[Owner] = Counter()
        self._allowance = BASE_TURNS
        runtime.loop.on_idle(self._when_idle)

    def line_up(self, seat: Seat) -> None:
        """Give the thread a turn soon, whatever it waits for."""
        if seat in self._visitors:
            return
        self._parked.pop(seat, None)
        if seat.timer is not None:
            seat.timer.cancel()
            seat.timer = None
        if not seat.is_in_line and not seat.is_over:
            seat.is_in_line = True
            self._loop.call_soon(lambda: self._take_turn(seat))

    def prolong(self, seat: Seat) -> bool:
        """Let the running thread have its next turn at once, if nothing would come between.

        That saves waking two threads. Turns from `_MEASURE_AT` on are real, so a program that spins is still caught.
        """
        if self._loop.order is not None or self.visit is not None or self._turns[seat.owner] + 1 >= _MEASURE_AT:
            return False
        if not self._loop.has_nothing_but(self._look) or self.runtime.has_kept:
            return False
        if any(wait.is_ready() for wait in self._parked.values()):
            return False
        self._turns[seat.owner] += 1
        return True

    def park(self, seat: Seat, wait: Wait, timeout: float | None) -> None:
        self._parked[seat] = wait
        if timeout is not None:
            seat.timer = self._loop.call_later(timeout, lambda: self.line_up(seat))

    def run_alone(self, seats: list[Seat], until: Callable[[], bool] = lambda: False) -> None:
        """Give turns to these threads, and to nothing else, until none can go on. The list may change meanwhile."""
        with self._loop.held(), gc_paused():
            while not until():
                self._wake(seats)
                in_line = [seat for seat in seats if seat.is_in_line]
                if not in_line:
                    return
                for seat in in_line:
                    if seat.is_in_line:
                        self._run(seat)

    @contextmanager
    def visiting(self, visit: Visit) -> Iterator[None]:
        """Within the block, `run_alone` may be used in the middle of another thread's turn."""
        visitor, earlier = self.running, self.visit
        self.visit = visit
        if visitor is not None:
            self._visitors.append(visitor)
            visitor.state.close()
        try:
            yield
        finally:
            self.visit = earlier
            if visitor is not None:
                self._visitors.pop()
                visitor.state.enter_context(visitor.owner.entered())

    def must_wait(self, visit: Visit | None) -> bool:
        """A request that is no part of the present visit must not land inside the request that led to it."""
        return self.visit is not None and visit is not self.visit

    def skips_sleep(self, seconds: float) -> bool:
        """Whether the calling thread works for the present visit, and that can afford the sleep."""
        if self.visit is None or current_visit.get() is not self.visit or seconds >= self.visit.patience:
            return False
        self.visit.patience -= seconds
        return True

    def _take_turn(self, seat: Seat) -> None:
        if not seat.is_in_line:
            return
        order = self._loop.order
        if order is not None and order.random() < 0.5:
            # In rounds, none would ever get two steps ahead of another. Passing at random makes every order possible.
            self._loop.call_soon(lambda: self._take_turn(seat))
            return
        self._loop.renew_allowance()
        if not self._will_look:
            self._will_look = True
            self._loop.call_soon(self._look)
        self._run(seat)

    def _run(self, seat: Seat) -> None:
        runtime, owner = self.runtime, seat.owner
        self._count_turn(seat)
        self._has_run = True
        was_alive = not owner.is_killed
        seat.is_in_line = False
        seat.holds = self._loop.holds
        earlier = (self.running, runtime.lock.borrower, runtime.log.program)
        self.running = seat
        runtime.lock.borrower = seat.thread.ident
        runtime.log.program = owner.name
        try:
            with seat.state:
                seat.state.enter_context(owner.entered())
                self._hand_over(seat)
        finally:
            self._loop.holds = seat.holds
            self.running, runtime.lock.borrower, runtime.log.program = earlier
            try:
                owner.after_turn(seat)
            except Exception:
                if was_alive:
                    runtime.raise_kept()  # What ended the program is often this very error, which is due only once.
                raise
        if was_alive:
            runtime.raise_kept()  # The program may have swallowed a broken invariant, or a mistake in a reaction.

    def _hand_over(self, seat: Seat) -> None:
        seat.begin_turn()
        try:
            if not seat.await_end(_LOOK_SECONDS):
                self._watch(seat)
        except BaseException:  # Also Ctrl-C, and pytest-timeout's signal.
            self._break_off(seat)
            raise

    def _watch(self, seat: Seat) -> None:
        watchdog = Watchdog(seat.thread)
        while not seat.await_end(_LOOK_SECONDS):
            self._loop.raise_if_interrupted()
            if (complaint := watchdog.complaint()) is not None:
                raise self._stuck(seat, complaint)

    def _break_off(self, seat: Seat) -> None:
        """End a turn by force. A thread that is blocked outside Python can't be ended, and is left behind."""
        seat.owner.kill()
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(seat.thread.ident or 0), ctypes.py_object(Killed))
        if not seat.await_end(_UNWIND_SECONDS):
            seat.is_over = True
            seat.is_in_line = False

    def _count_turn(self, seat: Seat) -> None:
        if self._instant != self.runtime.clock.micros:
            self._instant = self.runtime.clock.micros
            self._turns.clear()
        self._turns[seat.owner] += 1
        turns = self._turns[seat.owner]
        if turns == _MEASURE_AT:
            self._allowance = BASE_TURNS + TURNS_PER_OBJECT * self._loop.workload()
        if turns > self._allowance and not seat.owner.is_killed:
            error = self._stuck(seat, f"keeps working while no time passes: it has gone on {turns - 1} times")
            if self.runtime.log.entries:
                error.add_note(self.runtime.log.describe_repeats().partition(". ")[2])
            seat.owner.kill()
            raise error

    def _stuck(self, seat: Seat, complaint: str) -> Stuck:
        circumstances = self.runtime.log.circumstances
        return Stuck(f'the program "{seat.owner.name}" {complaint} {circumstances}\n{stacks_of([seat.thread])}')

    def _look(self) -> None:
        self._will_look = False
        self._wake(list(self._parked))

    def _wake(self, seats: list[Seat]) -> bool:
        ready = [seat for seat in seats if (wait := self._parked.get(seat)) is not None and wait.is_ready()]
        for seat in ready:
            self.line_up(seat)
        return bool(ready)

    def _when_idle(self) -> None:
        while not self._wake(list(self._parked)):
            if not any(wait.expects_answer() for wait in self._parked.values()):
                self._come_to_rest()
                return
            self._loop.raise_if_interrupted()
            with in_real_time():
                real_sleep(0.0005)

    def _come_to_rest(self) -> None:
        if not self._has_run:
            return
        self._has_run = False
        self._turns.clear()  # What the test does next, at the same time of the clock, is new work.
        for seat, wait in self._parked.items():
            if was_let_down(wait.subject):
                self.runtime.warn_once(
                    f"socket of {seat.owner.name}",
                    f'the program "{seat.owner.name}" got no answer from a real socket in '
                    f"{format_duration(PATIENCE_SECONDS)} of wall time, so the clock went on",
                )
        self._on_rest()
