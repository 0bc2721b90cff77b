"""Which cluster a client's request goes to.

A request that names a cluster's own address goes to that cluster. Any other goes to the cluster that has captured the
process's clients, if one has, and only otherwise to the network.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import FrameType
from typing import Any, Protocol
from urllib.parse import urlsplit
from weakref import WeakValueDictionary, ref

from harness.core.errors import Unsupported
from harness.transport.rest.messages import Request, Response

DOMAIN = "kube-harness.invalid"
"""No resolver answers for it, so a program that we can't intercept gets nowhere."""

_ROOT = re.compile(r"/(apis?|version|openapi|healthz|livez|readyz)(/|\?|$)")


class Destination(Protocol):
    process: int
    is_closed: bool

    @property
    def is_on_own_thread(self) -> bool: ...

    def handle(self, request: Request) -> Response: ...


class ClusterClosed(ConnectionRefusedError):
    def __init__(self) -> None:
        super().__init__(
            "the kube-harness cluster that this client used is closed; stop a test's threads and tasks before it ends"
        )


captors: list[Destination] = []
"""The last one gets the requests."""
by_address: "WeakValueDictionary[str, Destination]" = WeakValueDictionary()

# A thread or task that outlives its test must not go on to whatever real cluster its client was configured for.
_is_confined = ContextVar("kube_harness_is_confined", default=False)
# Nor must it go on to the next test's cluster.
_first_captor: "ContextVar[ref[Destination]]" = ContextVar("kube_harness_first_captor")
_POOLS = ("concurrent.futures.thread", "multiprocessing.pool", "anyio._backends._asyncio")


def confine() -> None:
    _is_confined.set(True)


def is_engaged() -> bool:
    """Whether a client may not simply be left to itself, here and now."""
    return bool(captors) or _is_confined.get()


def destination_of(url: str) -> Destination | None:
    """`None` lets the request go to the network."""
    address = urlsplit(url).netloc
    is_made_up = address.partition(":")[0].endswith(DOMAIN)
    named = by_address.get(address)
    found = named or next(reversed(captors), None)
    if found is None and not is_made_up and not _is_confined.get():
        return None
    if found is None or found.is_closed or (named is None and address.endswith(f".{DOMAIN}")):
        raise ClusterClosed
    if found.process != os.getpid():
        if named is not None and not is_made_up:
            return None
        raise Unsupported(
            "a forked child has only a copy of the cluster, so its requests can't be served in process; add the "
            "`kubeconfig` fixture (or call cluster.serve()), and load that configuration for the child's client"
        )
    if not found.is_on_own_thread:
        confine()
        if named is None and _has_outlived_its_cluster(found):
            raise ClusterClosed
    return found


def _has_outlived_its_cluster(captor: Destination) -> bool:
    """The worker of a pool may have: it runs the jobs of one test after those of another."""
    first = _first_captor.get(None)
    if first is not None:
        if (earlier := first()) is not None and not earlier.is_closed:
            return False
        if not any(frame.f_globals.get("__name__") in _POOLS for frame in _callers()):
            return True
    _first_captor.set(ref(captor))
    return False


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def as_request(method: str, url: str, headers: Any, body: str | bytes | None = None) -> Request:
    parts = urlsplit(url)
    # A kubeconfig's server may have a path of its own, behind a gateway.
    root = _ROOT.search(parts.path)
    return Request.of(method, f"{parts.path[root.start() if root else 0 :]}?{parts.query}", headers, body)


def stop_calling_watch() -> None:
    """End the loop of the `Watch` that is reading, which would otherwise reconnect to a cluster that is gone."""
    for frame in _callers():
        if frame.f_globals.get("__name__") == "kubernetes.watch.watch" and "self" in frame.f_locals:
            frame.f_locals["self"].stop()
            return
