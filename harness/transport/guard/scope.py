"""When and where a guard holds.

While a guard is open, it holds in the whole process. Code also has an *origin*: the guard under which its thread, task
or job was started. That one holds for ever, because a timer which fires after its test has ended still has the client,
and the kubeconfig, of the test that started it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from harness.transport.guard.servers import Servers, Settings


@dataclass(eq=False, slots=True)
class Guard:
    """A span, such as a test or a cluster's life, in which nothing may reach a real cluster."""

    report: Callable[[BaseException], object]
    """Is given each refusal, so that it fails a test even if the code swallows it."""
    destination: Any = None
    """The cluster that gets the requests, if there is one. Only routing looks at it."""
    is_over: bool = False
    route: Callable[[Any], Any] | None = None
    """Chooses the cluster for code of this origin, whichever cluster has the process's clients."""
    settings: Settings = field(default_factory=Settings.of_environment)
    """Where the user's kubeconfigs were as it began."""
    loaded: Servers = field(default_factory=dict)
    """The servers of other kubeconfigs, which were loaded under it."""
    released: threading.Thread | None = None
    """The thread that opened it, if it was closed from elsewhere and so could not be taken out of that context."""


open_guards: list[Guard] = []
"""The latest is last."""

ORIGIN: ContextVar[Guard | None] = ContextVar("kube_harness_origin")
_THREAD_ORIGIN = "_kube_harness_origin"
"""An attribute of threads, which may run code in a new and empty context.

A table with weak keys would keep every cluster for good, since a guard leads back to the threads of its programs.
"""


def origin() -> Guard | None:
    """The guard under which the running code was started."""
    try:
        guard = ORIGIN.get()
    except LookupError:
        return vars(threading.current_thread()).get(_THREAD_ORIGIN)
    if guard is not None and guard.released is not None and guard.released is threading.current_thread():
        return None
    return guard


def current() -> Guard | None:
    """The guard that answers for the running code. With none, that code is left alone."""
    return origin() or next(reversed(open_guards), None)


def holding() -> list[Guard]:
    """All the guards that hold for the running code."""
    own = origin()
    return [*open_guards] if own is None else [*open_guards, own]


def adopt(thread: threading.Thread, guard: Guard) -> None:
    vars(thread).setdefault(_THREAD_ORIGIN, guard)


@contextmanager
def originating_from(guard: Guard | None) -> Iterator[None]:
    token = ORIGIN.set(guard)
    try:
        yield
    finally:
        ORIGIN.reset(token)
