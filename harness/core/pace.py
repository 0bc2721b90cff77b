"""`Pacer`: lets the virtual clock run by itself, for code that waits on other threads or in other processes.

It works in short turns, and gives up the cluster's lock between them. Virtual time that a turn did not get to is made
up in the next ones, but only so much of it: otherwise a machine that is too slow would fall ever further behind.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from time import monotonic

from harness.core.clock import MICROS
from harness.core.lock import ClusterLock
from harness.core.loop import Loop

# All in wall time.
PAUSE_SECONDS = 0.01
TURN_SECONDS = 0.02
LONGEST_LAG_SECONDS = 1.0


class Pacer:
    """A thread that moves the clock at `pace` times wall time. Errors go to `keep`, as nobody is there to see them."""

    def __init__(self, loop: Loop, lock: ClusterLock, pace: float, keep: Callable[[BaseException], None]) -> None:
        self._loop = loop
        self._lock = lock
        self._pace = pace
        self._keep = keep
        self._lag = 0.0
        """The virtual seconds by which the clock is behind."""
        self._has_warned = False
        self._stopped = threading.Event()
        self.thread = threading.Thread(target=self._run, name="kube-harness-pace", daemon=True)
        loop.share_clock_with(self.thread)

    def start(self) -> None:
        self.thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self.thread.is_alive():
            self.thread.join()

    def _run(self) -> None:
        last = monotonic()
        while not self._stopped.wait(PAUSE_SECONDS):
            earlier = set(self._lock.waiting)
            while not earlier.isdisjoint(self._lock.waiting) and not self._stopped.wait(PAUSE_SECONDS):
                earlier &= self._lock.waiting  # On a loaded machine, they may not have been run yet.
            with self._lock:
                now = monotonic()
                self._lag += (now - last) * self._pace
                last = now
                try:
                    self._take_turn()
                except BaseException as error:
                    self._keep(error)
                    self._lag = 0
                    last = monotonic()

    def _take_turn(self) -> None:
        clock = self._loop.clock
        began = clock.micros
        end_of_turn = monotonic() + TURN_SECONDS
        self._loop.run_until(lambda: clock.micros > began and monotonic() >= end_of_turn, self._lag)
        self._lag = max(self._lag - (clock.micros - began) / MICROS, 0)
        if self._lag > LONGEST_LAG_SECONDS * self._pace:
            self._slip()

    def _slip(self) -> None:
        self._lag = LONGEST_LAG_SECONDS * self._pace
        if not self._has_warned:
            self._has_warned = True
            message = f"this machine can't keep pace={self._pace:g}, so the cluster's clock runs slower than that"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
