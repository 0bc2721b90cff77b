"""`Watchdog`: tells a long turn from one that will never end."""

from __future__ import annotations

import threading
import time

from harness.core.clock import format_duration
from harness.core.virtual_time import timekeeper
from harness.core.virtual_time.clocks import real_monotonic
from harness.core.virtual_time.stacks import frames_of, module_of

_DEBUGGERS = ("bdb", "pdb", "pydevd", "_pydevd", "debugpy")
_IMPORT_FACTOR = 12
"""How much longer a turn may compute while it imports. Large libraries take seconds when nothing is cached."""
_IDLE_SHARE = 0.02


class Watchdog:
    """It goes by CPU time, so that a loaded machine makes no program look stuck."""

    def __init__(self, thread: threading.Thread) -> None:
        self._thread = thread
        self._spent = 0.0
        self._cpu = self._cpu_at_progress = self._cpu_time()
        self._progressed = real_monotonic()

    def complaint(self) -> str | None:
        """Asked again and again during one turn."""
        patience = timekeeper.PATIENCE_SECONDS
        modules = [module_of(frame) for frame in frames_of(self._thread)]
        cpu, now = self._cpu_time(), real_monotonic()
        is_importing = any(module.startswith("importlib") for module in modules)
        self._spent += max(cpu - self._cpu, 0) / (_IMPORT_FACTOR if is_importing else 1)
        self._cpu = cpu
        if any(module.startswith(_DEBUGGERS) for module in modules):
            self._spent = 0
            self._progressed = now
        if cpu - self._cpu_at_progress > patience * _IDLE_SHARE:
            self._cpu_at_progress = cpu
            self._progressed = now
        if self._spent > patience:
            return f"spins: it has computed for {format_duration(patience)} without waiting or making a request"
        if now - self._progressed > patience:
            return (
                f"has been blocked for {format_duration(patience)} of wall time on something that the cluster can't "
                "see, such as a real socket, a subprocess or a file"
            )
        return None

    def _cpu_time(self) -> float:
        """All but the watching thread's. Of the programs' threads, only the one that has the turn is running."""
        return time.process_time() - time.thread_time()
