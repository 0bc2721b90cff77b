"""Takes the accidents of hashing out of the order in which a program does things.

Sets of tasks and of futures are ordered by memory address, and sets of names by `PYTHONHASHSEED`. kopf, for one, starts
its watches from a set. Neither may show in the action log.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, cast

from harness.core.loop import Loop
from harness.transport.rest.messages import Request

_MOST_HOLDS = 10


class OrderedTask(asyncio.Task[Any]):
    """A task that is hashed by its number within the program."""

    def __init__(self, serial: int, coro: Any, **options: Any) -> None:
        self._serial = serial
        super().__init__(coro, **options)

    def __hash__(self) -> int:
        return self._serial


class OrderedFuture(Future[Any]):
    """An executor's future that is hashed by its number within the program."""

    _serial: int

    @classmethod
    def convert(cls, future: Future[Any], serial: int) -> Future[Any]:
        if type(future) is Future:
            cast("OrderedFuture", future)._serial = serial
            future.__class__ = cls
        return future

    def __hash__(self) -> int:
        return self._serial


class Requests:
    """The requests that the tasks of one event loop have under way.

    On a real network those have no order. Here they wait until the loop has nothing else to do, and then go in the
    order of what they ask for. Under a seed other than 0 they go one at a time, in any order.
    """

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._holds = 0
        self._waiting: list[tuple[tuple[object, ...], asyncio.Future[None]]] = []

    async def await_turn(self, request: Request) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(((request.path, request.method, sorted(request.query.items()), request.body), turn))
        await turn

    def should_hold(self, has_busy_worker: Callable[[], bool]) -> bool:
        """Whether to let the program's other threads go first. A task may be waiting for one, to make its request."""
        if not self._waiting or self._holds >= _MOST_HOLDS or not has_busy_worker():
            return False
        self._holds += 1
        return self._loop.order is None or self._loop.order.random() < 0.8

    def release(self) -> None:
        self._holds = 0
        if not self._waiting:
            return
        waiting = sorted((entry for entry in self._waiting if not entry[1].done()), key=lambda entry: entry[0])
        going = len(waiting)
        if self._loop.order is not None:
            self._loop.shuffle(waiting)
            going = 1
        self._waiting = waiting[going:]
        for _, turn in waiting[:going]:
            turn.set_result(None)
