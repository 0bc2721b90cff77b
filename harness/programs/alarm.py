"""`Alarm`: a program's own timer for SIGALRM. The real one belongs to the test process, and to pytest-timeout."""

from __future__ import annotations

from collections.abc import Callable

from harness.core.loop import Timer
from harness.core.runtime import Runtime


class Alarm:
    """What `signal.alarm` and `signal.setitimer` set, on the cluster's clock."""

    def __init__(self, runtime: Runtime, ring: Callable[[], None]) -> None:
        self._runtime = runtime
        self._ring = ring
        self._timer: Timer | None = None
        self._due = 0.0
        self._interval = 0.0

    def set(self, seconds: float, interval: float = 0) -> tuple[float, float]:
        """Zero seconds clear it. Gives what was left of the earlier setting, and that one's interval."""
        now = self._runtime.clock.elapsed
        earlier = (0.0, 0.0)
        if self._timer is not None:
            self._timer.cancel()
            earlier = (self._due - now, self._interval)
        self._timer = self._runtime.loop.call_later(seconds, self._go_off) if seconds else None
        self._due = now + seconds
        self._interval = interval
        return earlier

    def _go_off(self) -> None:
        self._timer = None
        self.set(self._interval, self._interval)
        self._ring()
