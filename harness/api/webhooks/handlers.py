"""Runs a user's function as a webhook's server would."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import json
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from harness.api.webhooks.failures import ServerError
from harness.core.runtime import OWN_THREADS, Runtime
from harness.core.virtual_time.clocks import real_monotonic
from harness.core.virtual_time.event_loops import time_to_sleepers
from harness.core.virtual_time.timekeeper import in_real_time

_LOOK_SECONDS = 0.001
_MOST_NESTED = 16
_depth = contextvars.ContextVar("depth", default=0)
_LOGGER = logging.getLogger("harness.webhooks")


def call_handler(runtime: Runtime, name: str, handler: Callable[[Any], Any], body: bytes, timeout: float) -> bytes:
    with as_server_error(name), _nested(name), runtime.lock.opened(runtime.loop.clock_threads):
        answer = handler(json.loads(body))
        if inspect.isawaitable(answer):
            answer = _finish(answer, timeout)
    if not isinstance(answer, dict):
        raise TypeError(f'the handler of the webhook "{name}" must return a review, as a dict; got {answer!r}')
    try:
        return json.dumps(answer).encode()
    except TypeError as error:
        raise TypeError(f'the handler of the webhook "{name}" returned what is not JSON: {error}') from None


@contextmanager
def as_server_error(name: str) -> Iterator[None]:
    """An exception is the server's 500. It is logged, as a failure policy may ignore it. An `assert` is the test's."""
    try:
        yield
    except (AssertionError, RecursionError, TimeoutError, ConnectionRefusedError):
        raise
    except Exception as error:
        _LOGGER.warning('the handler of the webhook "%s" failed', name, exc_info=error)
        raise ServerError(f"{type(error).__name__}: {error}") from error


@contextmanager
def _nested(name: str) -> Iterator[None]:
    if _depth.get() >= _MOST_NESTED:
        raise RecursionError(f'the handler of the webhook "{name}" keeps making requests that call a webhook again')
    token = _depth.set(_depth.get() + 1)
    try:
        yield
    finally:
        _depth.reset(token)


def _finish(answer: Awaitable[Any], timeout: float) -> Any:
    """On a loop and a thread of its own, since the caller may be in the middle of running another loop."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            with in_real_time(), asyncio.Runner(loop_factory=_HastyLoop) as runner:
                result = runner.run(_within(answer, timeout))
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    context = contextvars.copy_context()
    with in_real_time():
        threading.Thread(target=context.run, args=[run], name=f"{OWN_THREADS}webhook", daemon=True).start()
        return outcome.result()


class _HastyLoop(asyncio.SelectorEventLoop):
    """Its time is wall time, plus the sleeps that were skipped."""

    skipped = 0.0

    def time(self) -> float:
        return real_monotonic() + self.skipped


async def _within(answer: Awaitable[Any], timeout: float) -> Any:
    """The cluster's clock can't move inside a request, so a sleep takes no time and only counts against the timeout."""
    loop = asyncio.get_running_loop()
    assert isinstance(loop, _HastyLoop)
    task, deadline = asyncio.ensure_future(answer), loop.time() + timeout
    while True:
        await asyncio.wait([task], timeout=_LOOK_SECONDS)
        if task.done():
            return task.result()
        loop.skipped += time_to_sleepers(loop)
        if loop.time() >= deadline:
            raise TimeoutError
