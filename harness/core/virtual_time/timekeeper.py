"""`Timekeeper`: what time it is on one thread, and how that thread waits."""

from __future__ import annotations

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Protocol

from harness.core.clock import MICROS, Clock

if TYPE_CHECKING:
    from asyncio import BaseEventLoop
    from concurrent.futures import Future, ThreadPoolExecutor

PATIENCE_SECONDS = 5.0
"""The wall time for which the clock waits for something that it can't see into: a thread, a socket, a long turn."""

# What waits for other processes and for sockets, and what times the test itself.
_REAL_TIME_PACKAGES = frozenset(
    {
        "_pytest",
        "execnet",
        "hypothesis",
        "multiprocessing",
        "pytest_timeout",
        "selectors",
        "socket",
        "socketserver",
        "ssl",
        "subprocess",
        "xdist",
    }
)
_REAL_TIME_MODULES = frozenset({"harness.core.pace", "harness.core.waiting", "harness.transport.rest.streams"})


class Reason(Enum):
    """Why a thread waits."""

    SLEEP = auto()
    LOCK = auto()
    CONDITION = auto()
    """Also an event, a semaphore, a barrier, a future or a queue."""
    JOIN = auto()
    EVENT_LOOP = auto()
    CONNECTION = auto()
    """A server waits for its next client."""


@dataclass(frozen=True, slots=True)
class Wait:
    """What a thread waits for. Any thread may call `is_ready`, which takes nothing and never blocks."""

    reason: Reason
    is_ready: Callable[[], bool] = lambda: False
    subject: object = None
    """The lock, the thread or the event loop."""
    expects_answer: Callable[[], bool] = lambda: False
    """Whether something real is on its way, which the clock must not overtake."""


class Waiter(Protocol):
    """Waits on behalf of the calling thread."""

    @property
    def micros(self) -> int:
        """The time by which this thread's timeouts are measured."""

    def wait(self, wait: Wait, timeout: float | None) -> bool:
        """False if the timeout came first. True promises nothing: the caller tries, and may have to wait again."""


class Timekeeper(ABC):
    """Puts one thread on a cluster's clock. Only `wait` is required; the other hooks default to what is usual."""

    is_active = True
    """Any thread may clear this, to give real time back."""
    keeps_perf_counter = False
    """Whether `time.perf_counter` follows the clock as well."""

    def __init__(self, clock: Clock, monotonic_origin: int) -> None:
        """The origin is what `time.monotonic` tells when the clock stands at its start, in microseconds."""
        self.clock = clock
        self._monotonic_origin = monotonic_origin
        self._epoch_origin = round(clock.start.timestamp() * MICROS)

    @property
    def micros(self) -> int:
        return self.clock.micros

    @property
    def monotonic_micros(self) -> int:
        return self._monotonic_origin + self.micros

    @property
    def epoch_micros(self) -> int:
        return self._epoch_origin + self.micros

    @property
    def is_inside_cluster(self) -> bool:
        """Whether the thread is running a reaction, a plugin or a reconciler, where the clock can't move."""
        return False

    @abstractmethod
    def wait(self, wait: Wait, timeout: float | None) -> bool:
        """See `Waiter`."""

    async def pause(self, seconds: float) -> None:
        """Let other tasks run, for the harness's own polling. Unless this is overridden, it is a sleep like any."""
        import asyncio

        await asyncio.sleep(seconds)

    def took_lock(self, lock: object) -> None:  # noqa: B027
        """Called after this thread has acquired a lock."""

    def before_pass(self, loop: BaseEventLoop, is_idle: bool) -> None:  # noqa: B027
        """Called before each pass of an event loop on this thread. It may add callbacks."""

    def invite(self, loop: BaseEventLoop) -> None:  # noqa: B027
        """Called as this thread hands a callback to an event loop that it does not run."""

    def start_thread(self, thread: threading.Thread, start: Callable[[], None]) -> None:
        """Called in place of `thread.start()`."""
        with in_real_time():
            start()

    def executor_for(self, executor: ThreadPoolExecutor) -> ThreadPoolExecutor:
        """The executor that does this thread's jobs in place of the given one."""
        return executor

    def submit(self, executor: ThreadPoolExecutor, submit: Callable[[], Future[Any]]) -> Future[Any]:
        """Called in place of `executor.submit(...)`."""
        return submit()


class _ThisThread(threading.local):
    keeper: Timekeeper | None = None
    is_in_real_time = False


this_thread = _ThisThread()

observers: list[Callable[[], Waiter | None]] = []
"""Asked about a thread with no timekeeper when it is about to wait, in case somebody must know of that."""


def current_timekeeper() -> Timekeeper | None:
    keeper = this_thread.keeper
    return keeper if keeper is not None and keeper.is_active else None


def timekeeper_of_caller() -> Timekeeper | None:
    """For a stand-in to call. Some packages keep real time on any thread."""
    keeper = this_thread.keeper
    if keeper is None or not keeper.is_active or is_real_time_caller(depth=3):
        return None
    return keeper


def is_real_time_caller(depth: int) -> bool:
    try:
        module = sys._getframe(depth).f_globals.get("__name__") or ""
    except ValueError:  # A thread that was started on the function itself.
        return False
    return module in _REAL_TIME_MODULES or module.partition(".")[0] in _REAL_TIME_PACKAGES


def current_waiter() -> Waiter | None:
    """`None` means that the thread simply blocks."""
    if this_thread.is_in_real_time:
        return None
    keeper = current_timekeeper()
    if keeper is not None:
        return None if keeper.is_inside_cluster else keeper
    for observe in tuple(observers):
        if (waiter := observe()) is not None:
            return waiter
    return None


def block(wait: Wait, timeout: float | None, attempt: Callable[[float | None], bool]) -> bool:
    """Wait in this thread's own way. `attempt` is the real operation: it takes a timeout, and says if it succeeded."""
    while (waiter := current_waiter()) is not None:
        began = waiter.micros
        is_worth_trying = waiter.wait(wait, timeout)
        if attempt(0):
            return True
        if timeout is not None:
            timeout -= (waiter.micros - began) / MICROS
        if not is_worth_trying or (timeout is not None and timeout <= 0):
            return False
    return attempt(timeout)


def micros_in(timeout: float) -> int:
    """Never zero for a timeout above zero, or code that sleeps out a tiny remainder would do so for ever."""
    return max(round(min(timeout, threading.TIMEOUT_MAX) * MICROS), 1) if timeout > 0 else 0


class in_real_time:  # noqa: N801
    """Within the block this thread has no timekeeper, and nobody observes its waits."""

    def __enter__(self) -> None:
        self._before = (this_thread.keeper, this_thread.is_in_real_time)
        this_thread.keeper = None
        this_thread.is_in_real_time = True

    def __exit__(self, *error: object) -> None:
        this_thread.keeper, this_thread.is_in_real_time = self._before
