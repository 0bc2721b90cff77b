"""Waiting for a predicate, while the user's threads and tasks run."""

from __future__ import annotations

from time import monotonic, sleep

from harness.core.clock import MICROS
from harness.core.predicates import Predicate, is_true
from harness.core.runtime import Runtime

_POLL_SECONDS = 0.002


def run_until(runtime: Runtime, predicate: Predicate, timeout: float) -> bool:
    """False if `timeout` virtual seconds passed first.

    Jumping would leave other threads no time to act, so if there are any, and a pace, the clock keeps to that.
    """
    deadline = runtime.clock.micros + round(timeout * MICROS)
    while True:
        with runtime:
            left = max(deadline - runtime.clock.micros, 0) / MICROS
            if not (left and runtime.is_pacing and runtime.has_company):
                return runtime.loop.run_until(predicate, left)
            if runtime.loop.run_until(predicate, 0):
                return True
        sleep(_POLL_SECONDS)


def threads_hint(runtime: Runtime) -> str:
    """A line for the failure of a wait that other threads had no time to end."""
    if runtime.pace or not runtime.has_company:
        return ""
    return "\nother threads are running, and the clock jumped without waiting for them; see Cluster(pace=...)"


async def wait_until(runtime: Runtime, predicate: Predicate, timeout: float, *, settles: bool) -> bool:
    """False if `timeout` seconds passed first."""
    import asyncio  # Slow to import, and a plain test has no use for it.

    from harness.core.virtual_time.timekeeper import current_timekeeper

    deadline = monotonic() + timeout
    runtime.awaited.append(predicate)
    try:
        while True:
            with runtime:
                if settles:
                    runtime.loop.settle()
                if is_true(predicate):
                    return True
            if monotonic() >= deadline:
                return False
            keeper = current_timekeeper()
            await (asyncio.sleep(_POLL_SECONDS) if keeper is None else keeper.pause(_POLL_SECONDS))
    finally:
        runtime.awaited.remove(predicate)
