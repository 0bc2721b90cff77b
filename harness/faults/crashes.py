"""Running a user's reconciler as a supervisor would: when it is killed, it is started again."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Crash(BaseException):
    """The process was killed. Like a real kill, it gets past `except Exception`."""


class Supervisor:
    """Runs a function, and runs it again whenever a fault kills it."""

    def __init__(self) -> None:
        self.is_running = False
        self.is_dead = False
        """From the crash to the restart, when `finally` blocks run that a killed process would never reach."""

    def run(self, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        if self.is_running:
            return function(*args, **kwargs)
        if inspect.iscoroutinefunction(function):
            return cast("T", self._run_in_task(lambda: function(*args, **kwargs)))
        while True:
            with self._life() as survived:
                result = function(*args, **kwargs)
            if survived():
                return result

    async def _run_in_task(self, function: Callable[[], Awaitable[T]]) -> T:
        while True:
            with self._life() as survived:
                result = await function()
            if survived():
                return result

    @contextmanager
    def _life(self) -> Iterator[Callable[[], bool]]:
        """Whatever a dead process goes on to raise or return counts for nothing."""
        died = False
        self.is_running = True
        try:
            yield lambda: not died
        except (Crash, BaseExceptionGroup, Exception):
            if not self.is_dead:
                raise
        finally:
            died = self.is_dead
            self.is_dead = False
            self.is_running = False
