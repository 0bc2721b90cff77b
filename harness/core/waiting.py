"""Waiting in wall time for a predicate, while the user's tasks run."""

import asyncio
from time import monotonic

from harness.core.predicates import Predicate, is_true
from harness.core.runtime import Runtime

_POLL_SECONDS = 0.002


async def wait_until(runtime: Runtime, predicate: Predicate, timeout: float, *, settles: bool) -> bool:
    """False if `timeout` seconds passed first."""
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
            await asyncio.sleep(_POLL_SECONDS)  # Real even in frozen time, as all the harness's own sleeps are.
    finally:
        runtime.awaited.remove(predicate)
