"""Stand-ins for the functions of `time` and `asyncio`.

They tell virtual time only on a thread that froze it, and only to the user's code. Otherwise they are the real ones,
so a module that kept a reference to one is none the worse for it.
"""

import asyncio
import inspect
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.core.clock import MICROS, Clock
from harness.core.virtual_time.sleeper import Sleeper

# What waits for other threads, processes and sockets, and what times the test itself.
REAL_TIME_PACKAGES = frozenset(
    "_pytest aiohttp asyncio concurrent execnet harness hypothesis multiprocessing pluggy pytest_timeout queue "  # noqa: SIM905
    "selectors socket socketserver ssl subprocess threading urllib3 xdist".split()
)
REAL = dict(vars(time))
_real_asyncio_sleep = asyncio.sleep
_real_run_in_executor = asyncio.BaseEventLoop.run_in_executor


@dataclass(frozen=True, slots=True)
class Frozen:
    clock: Clock
    sleeper: Sleeper
    monotonic_origin: int
    """Nanoseconds, such that the monotonic clock goes on from where the real one stood."""

    def time_ns(self) -> int:
        return round(self.clock.now.timestamp() * MICROS) * 1000

    def monotonic_ns(self) -> int:
        return self.monotonic_origin + self.clock.micros * 1000


class _ThreadState(threading.local):
    frozen: Frozen | None = None


this_thread = _ThreadState()


def _frozen_for_caller() -> Frozen | None:
    frozen = this_thread.frozen
    if frozen is None or sys._getframe(2).f_globals.get("__name__", "").partition(".")[0] in REAL_TIME_PACKAGES:
        return None
    return frozen


def _reading(name: str, read: Callable[[Frozen], float]) -> Callable[[], float]:
    def tell() -> float:
        frozen = _frozen_for_caller()
        return REAL[name]() if frozen is None else read(frozen)

    return tell


def _defaulting_to_now(name: str, position: int, convert: Callable[[float], Any] = float) -> Callable[..., Any]:
    """For a function whose last argument, at `position`, is a time that may be left out."""

    def call(*args: Any) -> Any:
        frozen = _frozen_for_caller()
        if frozen is not None and args[position:] in ((), (None,)):
            args = (*args[:position], convert(frozen.time_ns() / 1e9))
        return REAL[name](*args)

    return call


def _sleep(length: float) -> None:
    frozen = _frozen_for_caller()
    if frozen is None or not length >= 0:
        REAL["sleep"](length)
    else:
        frozen.sleeper.sleep(length)


def _asyncio_sleep(delay: float, result: Any = None) -> Any:
    # Not a coroutine function itself: once a task runs it, the caller on the stack is asyncio.
    frozen = _frozen_for_caller()
    if frozen is None or not delay > 0:
        return _real_asyncio_sleep(delay, result)
    return frozen.sleeper.sleep_in_task(delay, result)


# So that `mock.patch("asyncio.sleep")` and retry libraries still take it for a coroutine function.
if sys.version_info >= (3, 12):
    inspect.markcoroutinefunction(_asyncio_sleep)
else:
    vars(_asyncio_sleep)["_is_coroutine"] = vars(asyncio.coroutines)["_is_coroutine"]


def run_in_executor(loop: asyncio.BaseEventLoop, executor: Any, func: Any, *args: Any) -> "asyncio.Future[Any]":
    job: asyncio.Future[Any] = _real_run_in_executor(loop, executor, func, *args)
    if this_thread.frozen is not None:
        this_thread.frozen.sleeper.wait_for_job(job)
    return job


VIRTUAL: dict[str, Callable[..., Any]] = {
    "time": _reading("time", lambda frozen: frozen.time_ns() / 1e9),
    "time_ns": _reading("time_ns", Frozen.time_ns),
    "monotonic": _reading("monotonic", lambda frozen: frozen.monotonic_ns() / 1e9),
    "monotonic_ns": _reading("monotonic_ns", Frozen.monotonic_ns),
    "gmtime": _defaulting_to_now("gmtime", 0),
    "localtime": _defaulting_to_now("localtime", 0),
    "strftime": _defaulting_to_now("strftime", 1, REAL["localtime"]),
}
"""In place of freezegun's fakes, by name."""
STAND_INS = (
    (REAL["sleep"], _sleep),
    (_real_asyncio_sleep, _asyncio_sleep),
    (REAL["ctime"], _defaulting_to_now("ctime", 0)),
    (REAL["asctime"], _defaulting_to_now("asctime", 0, REAL["localtime"])),
)
"""In place of the real functions that freezegun leaves alone."""
