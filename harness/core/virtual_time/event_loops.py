"""Puts asyncio's own event loops on the clock of the thread that runs them.

`loop.time()` is `time.monotonic()`, so timers are virtual already. What is left is to wait for the next one through
the thread's timekeeper, and not in the selector. Loops are not replaced, so `asyncio.run`, pytest-asyncio and anyio
work as they are. Everything that touches asyncio's private state is in this module.
"""

from __future__ import annotations

import asyncio
import heapq
import threading
from asyncio import BaseEventLoop
from collections.abc import Callable
from contextvars import Context
from functools import wraps
from typing import Any, cast
from weakref import WeakKeyDictionary

from harness.core.clock import MICROS
from harness.core.runtime import OWN_THREADS
from harness.core.virtual_time.patching import Patches
from harness.core.virtual_time.sockets import Answers
from harness.core.virtual_time.timekeeper import Reason, Timekeeper, Wait, current_timekeeper

_TICK = 1 / MICROS
_END_OF_SLEEP = "_set_result_unless_cancelled"

hosts: list[Callable[[BaseEventLoop], Timekeeper | None]] = []
"""Asked when an event loop runs on a thread with no timekeeper. One may give that thread a timekeeper."""

_answers: WeakKeyDictionary[BaseEventLoop, Answers] = WeakKeyDictionary()


def install(patches: Patches) -> None:
    patches.attribute(BaseEventLoop, "_run_once", _running_once(vars(BaseEventLoop)["_run_once"]))
    patches.attribute(BaseEventLoop, "call_later", _calling_later(BaseEventLoop.call_later))
    patches.attribute(BaseEventLoop, "call_soon_threadsafe", _calling_across(BaseEventLoop.call_soon_threadsafe))
    patches.callback(_answers.clear)


def shift_timers(loop: BaseEventLoop, seconds: float) -> None:
    """Keep what is left of each timer, when the loop's thread changes from one clock to another."""
    for timer in list(cast("Any", loop)._scheduled):
        timer._when += seconds


def hasten_timers(
    loop: asyncio.AbstractEventLoop, now: float, is_chosen: Callable[[Context], bool], most: float
) -> float | None:
    """Bring forward the timers set in the chosen contexts until the first is due, and say by how many seconds.

    `None`, and no change, if there is none within `most` seconds. The loop must not be running meanwhile.
    """
    scheduled = cast("Any", loop)._scheduled
    timers = [timer for timer in scheduled if not timer.cancelled() and is_chosen(timer._context)]
    seconds: float = min((timer.when() - now for timer in timers), default=most)
    if seconds >= most:
        return None
    for timer in timers:
        timer._when -= seconds
    heapq.heapify(scheduled)
    return seconds


def thread_of(loop: BaseEventLoop) -> threading.Thread | None:
    """The thread that is running the loop, unless that is one of the harness's own."""
    ident = cast("Any", loop)._thread_id
    thread = next((thread for thread in threading.enumerate() if thread.ident == ident), None)
    return None if thread is None or thread.name.startswith(OWN_THREADS) else thread


def fail_main_task(loop: BaseEventLoop, error: BaseException) -> bool:
    """Raise an error where the task that the loop is being run for is waiting. False if there is no such task."""
    for task in cast("set[Any]", asyncio.all_tasks(loop)):
        if any(getattr(callback, "__name__", "") == "_run_until_complete_cb" for callback, _ in task._callbacks or ()):
            awaited = task
            while isinstance(awaited, asyncio.Task):
                awaited = cast("Any", awaited)._fut_waiter
            if awaited is not None and not awaited.done():
                awaited.set_exception(error)
                return True
    return False


def time_to_sleepers(loop: BaseEventLoop) -> float:
    """Seconds until the first `asyncio.sleep` ends, or 0 if no task sleeps. Timeouts do not count."""
    timers = [timer for timer in cast("Any", loop)._scheduled if not timer.cancelled()]
    ends = [timer.when() for timer in timers if getattr(timer._callback, "__name__", "") == _END_OF_SLEEP]
    return max(min(ends) - loop.time(), 0) if ends else 0


def was_let_down(loop: object) -> bool:
    """Whether the loop has given up on a real socket's answer since the last time of asking."""
    answers = _answers.get(loop) if isinstance(loop, BaseEventLoop) else None
    if answers is None or not answers.was_let_down:
        return False
    answers.was_let_down = False
    return True


def _running_once(real: Callable[[Any], None]) -> Callable[[Any], None]:
    @wraps(real)
    def run_once(loop: Any) -> None:
        keeper = current_timekeeper() or next(filter(None, (host(loop) for host in tuple(hosts))), None)
        if keeper is None or keeper.is_inside_cluster:
            real(loop)
            return
        # Finer than the clock, so that no timer fires early; coarser than a float's error, so that none is missed.
        loop._clock_resolution = _TICK / 2
        keeper.before_pass(loop, _idle_time(loop) != 0)
        if (timeout := _idle_time(loop)) != 0:
            keeper.wait(_wait_of(loop), timeout)
        if not loop._ready:
            loop.call_soon(int)  # With something to run, the real selector does not block.
        real(loop)

    return run_once


def _idle_time(loop: Any) -> float | None:
    """How long the loop has nothing to do. `None` is for ever."""
    if loop._ready or loop._stopping:
        return 0
    if not loop._scheduled:
        return None
    first = loop._scheduled[0]
    if first.cancelled():
        return 0  # A pass removes it.
    left: float = first.when() - loop.time()
    return left if left >= _TICK / 2 else 0


def _wait_of(loop: Any) -> Wait:
    if not isinstance(loop, asyncio.selector_events.BaseSelectorEventLoop):
        return Wait(Reason.EVENT_LOOP, lambda: bool(loop._ready), loop)
    private = cast("Any", loop)
    if loop not in _answers:
        _answers[loop] = Answers(private._selector, private._ssock.fileno())
    answers = _answers[loop]
    return Wait(Reason.EVENT_LOOP, lambda: bool(private._ready) or answers.has_news(), loop, answers.is_expecting)


def _calling_later(real: Callable[..., asyncio.TimerHandle]) -> Callable[..., asyncio.TimerHandle]:
    @wraps(real)
    def call_later(loop: BaseEventLoop, delay: float, *args: Any, **kwargs: Any) -> asyncio.TimerHandle:
        if delay is not None and 0 < delay < _TICK:
            delay = _TICK  # Or a task that sleeps out a tiny remainder would do so for ever.
        return real(loop, delay, *args, **kwargs)

    return call_later


def _calling_across(real: Callable[..., asyncio.Handle]) -> Callable[..., asyncio.Handle]:
    @wraps(real)
    def call_soon_threadsafe(loop: Any, *args: Any, **kwargs: Any) -> asyncio.Handle:
        keeper = current_timekeeper()
        if keeper is not None and loop._thread_id != threading.get_ident() and _is_users_call(args):
            keeper.invite(loop)
        return real(loop, *args, **kwargs)

    return call_soon_threadsafe


def _is_users_call(args: tuple[Any, ...]) -> bool:
    """The cluster also wakes loops, on whichever thread made the write that they are watching for."""
    return bool(args) and not (getattr(args[0], "__module__", None) or "").startswith("harness.")
