"""A queue of keys to reconcile, with retries on the virtual clock."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from harness.core.clock import MICROS
from harness.core.errors import Failure
from harness.core.loop import Loop, Timer

K = TypeVar("K", bound=Hashable)


class Backoff(NamedTuple):
    """A delay in seconds that doubles with each failure."""

    initial: float
    longest: float

    def delay(self, failures: int) -> float:
        return min(self.initial * 2.0 ** min(failures - 1, 64), self.longest)


CONTROLLER_BACKOFF = Backoff(0.005, 1000)


class WorkQueue(Generic[K]):
    """Calls `process(key)` once for any number of `add(key)`. If that raises a `Failure`, it is retried later."""

    def __init__(self, loop: Loop, process: Callable[[K], object], backoff: Backoff = CONTROLLER_BACKOFF) -> None:
        self._loop = loop
        self._process = process
        self._backoff = backoff
        self._waiting: dict[K, None] = {}
        self._timers: dict[K, Timer] = {}
        self._failures: dict[K, int] = {}
        self._has_turn = False

    def add(self, key: K) -> None:
        self._waiting[key] = None
        if not self._has_turn:
            self._has_turn = True
            self._loop.call_soon(self._take_turn)

    def add_after(self, key: K, delay: float) -> None:
        """Add the key later. A key has one timer, and the earlier time wins."""
        if delay <= 0:
            self.add(key)
            return
        timer = self._timers.get(key)
        if timer is not None:
            if timer.due <= self._loop.clock.micros + round(delay * MICROS):
                return
            timer.cancel()
        self._timers[key] = self._loop.call_later(delay, lambda: self._wake(key))

    def cancel_timer(self, key: K) -> None:
        if (timer := self._timers.pop(key, None)) is not None:
            timer.cancel()

    def failures(self, key: K) -> int:
        """How often in a row the key has failed."""
        return self._failures.get(key, 0)

    def _wake(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    def _take_turn(self) -> None:
        batch = deque(self._waiting)
        self._loop.shuffle(batch)
        try:
            while batch:
                self._attempt(batch.popleft())
                self._loop.raise_pending()
        finally:
            self._has_turn = bool(self._waiting)
            if self._has_turn:
                self._loop.call_soon(self._take_turn)

    def _attempt(self, key: K) -> None:
        del self._waiting[key]
        try:
            self._process(key)
        except Failure:
            # The attempt's own writes may have added the key again, which would skip the backoff.
            self._waiting.pop(key, None)
            self._failures[key] = self.failures(key) + 1
            self.add_after(key, self._backoff.delay(self._failures[key]))
        except BaseException:
            self._waiting[key] = None  # A test that catches the error finds the work still to be done.
            raise
        else:
            self._failures.pop(key, None)
