"""Carries a guard into what is started under it: threads, the jobs of pools, exit handlers and child processes.

Tasks and callbacks need nothing, since asyncio copies the context. A job has the origin of whoever submitted it, and
not that of its worker, which serves one test after another.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, Self

from harness.transport.guard import scope, sockets
from harness.transport.guard.seams import intercept, required
from harness.transport.guard.servers import Servers, Settings, lasting_settings, served

_POOL_METHODS = ("apply_async", "map", "map_async", "starmap", "starmap_async", "imap", "imap_unordered")
_ENV_POSITION = 10
"""Of `env` among the arguments of `Popen`."""


@cache
def follow_threads() -> None:
    intercept(threading.Thread, "start", _start_thread)
    intercept(_thread, "start_new_thread", _start_bare_thread)
    intercept(atexit, "register", _register_exit_handler)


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


def follow_processes(module: ModuleType) -> None:
    def start(original: Callable[..., None], process: Any) -> None:
        if scope.current() is not None and required(process, "_target") is not None:
            process._target = _ProcessJob.of(process._target)  # noqa: SLF001
        original(process)

    intercept(module.BaseProcess, "start", start)


def follow_subprocesses(subprocess: ModuleType, variables: Callable[[], dict[str, str]]) -> None:
    """A child gets `variables` if it would find the user's kubeconfig: after its test, or by an `env` of its own."""

    def init(original: Callable[..., None], process: object, *args: Any, **options: Any) -> None:
        guard = scope.current()
        if guard is not None and len(args) <= _ENV_POSITION:
            given = os.environ if options.get("env") is None else options["env"]
            if guard.is_over or _leads_to_users_cluster(given, guard):
                options["env"] = {**given, **variables()}
        original(process, *args, **options)

    intercept(subprocess.Popen, "__init__", init)


def _leads_to_users_cluster(given: Mapping[Any, Any], guard: scope.Guard) -> bool:
    """A copy of the environment that was taken before the test, at import for instance, still has the user's."""
    variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    childs = Settings.of_environment(variables)
    if any(childs.leads_to(users) for users in (guard.settings, *lasting_settings)):
        return True
    if variables.get("KUBECONFIG"):
        return False
    return "HOME" not in variables or any(variables["HOME"] == each.home for each in lasting_settings)


def _register_exit_handler(
    original: Callable[..., Any], function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Callable[..., Any]:
    guard = scope.current()
    original(function if guard is None else _ThreadJob(function, guard), *args, **kwargs)
    return function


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
        job = _ProcessJob.of(job)
    return original(pool, job, *args, **kwargs)


@dataclass(frozen=True, slots=True, eq=False)
class _ThreadJob:
    """A function with its origin. It equals that function, which is how `atexit.unregister` finds it."""

    function: Callable[..., Any]
    origin: scope.Guard | None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with scope.originating_from(self.origin):
            return self.function(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        return other is self or self.function == other

    def __hash__(self) -> int:
        return hash(self.function)


@dataclass(frozen=True, slots=True)
class _ProcessJob:
    """Its worker may be older than the guard, or a new interpreter, so the job brings the real servers along."""

    function: Callable[..., Any]
    servers: Servers

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        return cls(
            function, {address: source for address, source in sockets.forbidden().items() if address not in served}
        )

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
