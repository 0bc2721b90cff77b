"""Response bodies that arrive over time, and the three ways to wait for them.

The thread that made the cluster waits by moving its clock. Other threads, and coroutines, wait as they would for
anything: on the clock in a program or in frozen time, and otherwise in wall time.
"""

from __future__ import annotations

import asyncio
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from harness.core.clock import MICROS, format_duration
from harness.core.errors import WaitTimeout
from harness.core.runtime import Runtime
from harness.core.virtual_time.timekeeper import current_timekeeper

PATIENCE_SECONDS = 86_400
"""How far a read with no timeout moves the clock before it gives up, since timers such as a CronJob's never run out."""
MOST_READS_AT_ONCE = 20_000
"""How much the test's thread may read while the clock stands, besides what was there at the start."""


class StreamIdle(Exception):
    """Nothing came within the client's own read timeout."""


class Stream(ABC):
    """Made and fed under the cluster's lock. Feeding never waits for the reader."""

    heartbeat_seconds = math.inf

    def __init__(self, runtime: Runtime, subject: str, timeout: float | None = None) -> None:
        self.runtime = runtime
        self.subject = subject
        self.is_finished = False
        """Nothing more will be added; what is there can still be read."""
        self.on_finish: list[Callable[[], object]] = []
        self._virtual_deadline = round(runtime.clock.elapsed + (timeout or math.inf), 6)
        self._wall_deadline = monotonic() + (timeout or math.inf)
        self._is_severed = False
        self._waker: Callable[[], object] | None = None
        self._read_at, self._reads = runtime.clock.elapsed, 0
        self._most_reads = MOST_READS_AT_ONCE

    @abstractmethod
    def take(self) -> bytes:
        """Remove and return some of what is ready, or nothing."""

    def heartbeat(self) -> None:  # noqa: B027
        """Called after each `heartbeat_seconds` of silence, and as the request's timeout ends the stream."""

    def wake(self) -> None:
        waker, self._waker = self._waker, None
        if waker is not None:
            waker()

    def abandon(self) -> None:
        """As `finish`, but safe without the lock and inside a write, since it leaves the tidying for later."""
        self.is_finished = True
        self.wake()

    def sever(self) -> None:
        """Break the connection. What has not been read is lost, and the reader gets `ConnectionResetError`."""
        self._is_severed = True
        self.finish()

    def finish(self) -> None:
        with self.runtime.lock:
            self.abandon()
            while self.on_finish:
                self.on_finish.pop()()

    def read(self, idle_timeout: float | None = None) -> bytes:
        """The next part of the body, or nothing at its end."""
        patience = math.inf if idle_timeout is None else idle_timeout
        with self.runtime.lock:
            loop = self.runtime.loop
            if loop.may_move_clock and not self.is_finished:
                self._end_if_overdue()
            if (loop.holds or loop.may_move_clock) and (chunk := self._poll()) is not None:
                return chunk
            keeper = current_timekeeper()
            if loop.holds and (keeper is None or keeper.is_inside_cluster):
                raise RuntimeError(f"a reaction, plugin or reconciler can't wait for {self.subject}")
            if loop.may_move_clock:
                start = self.runtime.clock.elapsed
                if (chunk := self._jump(patience)) is not None:
                    return chunk
                # The clock runs by itself, because the test waits for other threads or processes.
                now = self.runtime.clock.elapsed
                self._wall_deadline = monotonic() + (self._virtual_deadline - now) / self.runtime.pace
                patience = (start + patience - now) / self.runtime.pace
        while True:
            woken = threading.Event()
            if (chunk := self._poll(woken.set)) is not None:
                return chunk
            pause = self._next_pause(patience)
            with self._listening():
                if not woken.wait(pause):
                    patience -= pause or 0
                    self._after_silence(self._time_left() <= 0, patience <= 0)

    async def read_async(self, idle_timeout: float | None = None) -> bytes:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        patience = math.inf if idle_timeout is None else idle_timeout

        def wake() -> None:
            woken.set()

        def wake_from_any_thread() -> None:
            with suppress(RuntimeError):  # The reader's loop has closed.
                loop.call_soon_threadsafe(wake)

        while (chunk := self._poll(wake_from_any_thread)) is None:
            pause = self._next_pause(patience)
            try:
                with self._listening():
                    async with asyncio.timeout(pause):
                        await woken.wait()
            except TimeoutError:
                patience -= pause or 0
                self._after_silence(self._time_left() <= 0, patience <= 0)
            woken.clear()
        return chunk

    @contextmanager
    def _listening(self) -> Iterator[None]:
        """Tells a test that waits in frozen time that moving the clock may bring something about."""
        self.runtime.listeners.add(self)
        try:
            yield
        finally:
            self.runtime.listeners.discard(self)

    def _time_left(self) -> float:
        """Until the request's timeout, by the clock that the reader is on."""
        keeper = current_timekeeper()
        if keeper is not None and keeper.clock is self.runtime.clock:
            return self._virtual_deadline - keeper.micros / MICROS
        return self._wall_deadline - monotonic()

    def _end_if_overdue(self) -> None:
        """A reader who always finds something never waits, and so would never reach the timeout."""
        now = self.runtime.clock.elapsed
        self._reads = self._reads + 1 if now == self._read_at else 0
        self._read_at = now
        if now >= self._virtual_deadline:
            self._after_silence(is_over=True, is_idle=False)
        elif self._reads > self._most_reads:
            self.finish()
            raise WaitTimeout(
                f"{self.subject} would never end: {MOST_READS_AT_ONCE} events came while no time passed. Does its "
                "reader answer each event with a write that causes the next?"
            )

    def _poll(self, waker: Callable[[], object] | None = None) -> bytes | None:
        """What `read` would return at once. If it would have to wait, `waker` is called when there is news."""
        with self.runtime.lock:
            if self._is_severed:
                raise ConnectionResetError("Connection reset by peer")
            if waker is not None and self._time_left() <= 0:
                self._after_silence(is_over=True, is_idle=False)
            self._waker = waker
            chunk = self.take()
            return chunk if chunk or self.is_finished else None

    def _next_pause(self, patience: float) -> float | None:
        pause = min(self.heartbeat_seconds, self._time_left(), patience)
        return None if pause >= threading.TIMEOUT_MAX else max(pause, 0)

    def _after_silence(self, is_over: bool, is_idle: bool) -> None:
        with self.runtime.lock:
            if is_idle and not is_over:
                self.finish()
                raise StreamIdle
            if not self.is_finished:
                self.heartbeat()
            if is_over:
                self.finish()

    def _jump(self, patience: float) -> bytes | None:
        """Move the clock until there is something to read. `None` if only a cluster's own pace can bring it."""
        clock, loop, is_paced = self.runtime.clock, self.runtime.loop, self.runtime.pace > 0
        start = clock.elapsed
        limit = min(self._virtual_deadline, start + patience)
        length = PATIENCE_SECONDS if limit == math.inf else max(0, min(limit - start, self.heartbeat_seconds))
        chunk: bytes | None = None

        def has_news() -> bool:
            nonlocal chunk
            chunk = self._poll()
            is_stuck = loop.next_due is None or (is_paced and loop.next_due > limit * MICROS)
            return chunk is not None or (is_stuck and (is_paced or limit == math.inf))

        try:
            timed_out = not loop.run_until(has_news, length)
        except BaseException as error:
            self.runtime.keep(error)
            raise
        if chunk is not None or (is_paced and not timed_out):
            return chunk
        if limit == math.inf:
            self.finish()
            raise WaitTimeout(
                f"{self.subject} would wait for ever: nothing came in {format_duration(clock.elapsed - start)} of "
                f"virtual time{'' if timed_out else ', and no timer is left'}. Give it a timeout, or read it on "
                "another thread"
            )
        is_at_limit = length < self.heartbeat_seconds or start + length >= limit
        self._after_silence(is_at_limit and limit == self._virtual_deadline, is_at_limit)
        return self._poll()
