"""`Pacer`: lets the virtual clock run by itself, for code that waits on other threads or in other processes."""

import threading
from collections.abc import Callable
from time import monotonic

from harness.core.loop import Loop

TICK_SECONDS = 0.01


class Pacer:
    def __init__(self, loop: Loop, lock: "threading.RLock", pace: float, keep: Callable[[BaseException], None]) -> None:
        self._loop = loop
        self._lock = lock
        self._pace = pace
        self._keep = keep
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
        while not self._stopped.wait(TICK_SECONDS):
            with self._lock:
                previous, last = last, monotonic()
                try:
                    self._loop.advance((last - previous) * self._pace)
                except BaseException as error:  # Nobody is on this thread to see it.
                    self._keep(error)
                    last = monotonic()
