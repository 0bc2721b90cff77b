"""Clears away the tasks of a killed program.

Left to the collector, their `finally` blocks would run at any time and on any thread, and its warnings would turn up
in some later test. Cancelled, they would go on to shut down in good order, which a killed process never does.
"""

from __future__ import annotations

import asyncio
import gc
import inspect
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from types import CoroutineType
from typing import Any, cast

from harness.programs.turns import Killed

_MOST_THROWS = 50
"""Each `await` in a `finally` takes one more."""


def has_code_left(task: asyncio.Task[Any]) -> bool:
    code = task.get_coro()
    if hasattr(code, "cr_frame"):
        return code.cr_frame is not None
    return not task.cancelling()  # Such as the task by which asyncio closes a generator that was dropped.


def end_tasks(tasks: Sequence[asyncio.Task[Any]]) -> None:
    """Run none of their code but `finally` blocks, and those only as far as they get without waiting."""
    if not tasks:
        return
    earlier = {id(each) for each in _unstarted_young_coroutines()}
    with warnings.catch_warnings(action="ignore"):
        for task in sorted(tasks, key=hash):
            with suppress(BaseException):
                for _ in range(_MOST_THROWS):
                    cast("Any", task.get_coro()).throw(Killed())
            task.add_done_callback(_retrieve_exception)
            task.cancel()
    close_unstarted([each for each in _unstarted_young_coroutines() if id(each) not in earlier])


def held_coroutines(loop: asyncio.AbstractEventLoop) -> list[Any]:
    """Those that a loop's tasks have in their variables, to await them later."""
    held: list[Any] = []
    for task in asyncio.all_tasks(loop):
        code: object = task.get_coro()
        while type(code) is CoroutineType:
            held += filter(_is_unstarted, gc.get_referents(code))
            code = code.cr_await
    return held


def close_unstarted(coroutines: Sequence[Any]) -> None:
    for coroutine in filter(_is_unstarted, coroutines):
        coroutine.close()


def silence(loop: asyncio.AbstractEventLoop) -> None:
    """Nobody is to be told of what the loop leaves open."""
    loop.set_exception_handler(lambda loop, context: None)
    if (adapter := sys.modules.get("harness.transport.clients.for_aiohttp")) is not None:
        adapter.abandon_sessions(loop)


def _unstarted_young_coroutines() -> list[Any]:
    return [each for each in gc.get_objects(generation=0) if type(each) is CoroutineType and _is_unstarted(each)]


def _is_unstarted(value: object) -> bool:
    return type(value) is CoroutineType and inspect.getcoroutinestate(value) == inspect.CORO_CREATED


def _retrieve_exception(task: asyncio.Task[Any]) -> None:
    if not task.cancelled():
        task.exception()
