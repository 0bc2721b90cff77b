"""Carries a guard into what is started under it: threads, the jobs of pools, and child processes.

Tasks and callbacks need nothing, since asyncio copies the context. A job has the origin of whoever submitted it, and
not that of its worker, which serves one test after another.
"""

import _thread
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

from harness.transport.guard import scope, sockets
from harness.transport.guard.seams import intercept
from harness.transport.guard.servers import Servers, served

_POOL_METHODS = ("apply_async", "map", "map_async", "starmap", "starmap_async", "imap", "imap_unordered")
_ENV_POSITION = 10
"""Of `env` among the arguments of `Popen`."""


@cache
def follow_threads() -> None:
    intercept(threading.Thread, "start", _start_thread)
    intercept(_thread, "start_new_thread", _start_bare_thread)


def follow_thread_executor(module: ModuleType) -> None:
    intercept(module.ThreadPoolExecutor, "submit", _submit_to_thread)


def follow_process_executor(module: ModuleType) -> None:
    intercept(module.ProcessPoolExecutor, "submit", _submit_to_process)


def follow_pools(module: ModuleType) -> None:
    def submit(original: Callable[..., Any], pool: Any, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        forward = _submit_to_thread if isinstance(pool, module.ThreadPool) else _submit_to_process
        return forward(original, pool, func, *args, **kwargs)

    for method in _POOL_METHODS:
        intercept(module.Pool, method, submit)


def follow_subprocesses(subprocess: ModuleType, variables: Callable[[], dict[str, str]]) -> None:
    """The environment is the user's again after a test, but its threads' children still get `variables`."""

    def init(original: Callable[..., None], process: object, *args: Any, **options: Any) -> None:
        guard = scope.origin()
        if guard is not None and guard.is_over and len(args) <= _ENV_POSITION:
            given = options.get("env")
            options["env"] = {**(os.environ if given is None else given), **variables()}
        original(process, *args, **options)

    intercept(subprocess.Popen, "__init__", init)


def _start_thread(original: Callable[..., None], thread: threading.Thread) -> None:
    if (guard := scope.current()) is not None:
        scope.adopt(thread, guard)
    original(thread)


def _start_bare_thread(original: Callable[..., int], function: Callable[..., Any], *arguments: Any) -> int:
    return original(_ThreadJob(function, scope.current()), *arguments)


def _submit_to_thread(
    original: Callable[..., Any], pool: Any, job: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    return original(pool, _ThreadJob(job, scope.current()), *args, **kwargs)


def _submit_to_process(
    original: Callable[..., Any], pool: Any, job: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    if scope.current() is not None:
        job = _ProcessJob(
            job, {address: name for address, name in sockets.forbidden().items() if address not in served}
        )
    return original(pool, job, *args, **kwargs)


@dataclass(frozen=True, slots=True)
class _ThreadJob:
    function: Callable[..., Any]
    origin: scope.Guard | None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with scope.originating_from(self.origin):
            return self.function(*args, **kwargs)


@dataclass(frozen=True, slots=True)
class _ProcessJob:
    """Its worker may be older than the guard, or a new interpreter, so the job brings the real servers along."""

    function: Callable[..., Any]
    servers: Servers

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        sockets.watch_connections()
        if "ssl" in sys.modules:
            sockets.watch_ssl(sys.modules["ssl"])
        follow_threads()
        refusals: list[BaseException] = []
        with scope.originating_from(scope.Guard(refusals.append, loaded=self.servers)):
            result = self.function(*args, **kwargs)
        if refusals:
            raise refusals[0]
        return result
