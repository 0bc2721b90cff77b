"""Which cluster a client's request goes to.

A request that names a cluster's own address goes to that cluster. Where a guard holds, any other that is meant for
Kubernetes goes to the cluster that has the clients, or is refused. The rest go to the network.

A request is meant for Kubernetes if a Kubernetes client makes it, or if it asks a real server for an API path.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary

from harness.core.errors import Unsupported
from harness.transport.guard import scope, servers, sockets
from harness.transport.guard.servers import DOMAIN, Address

if TYPE_CHECKING:
    from harness.transport.rest.messages import Request, Response

_ROOT = re.compile(r"/(apis?|version|openapi|healthz|livez|readyz)(/|$)")
_USER_AGENTS = ("kopf/", "kr8s/", "pykube-ng/")


class Destination(Protocol):
    """A cluster, as its clients in this process see it."""

    process: int
    is_closed: bool

    @property
    def is_on_own_thread(self) -> bool: ...

    def handle(self, request: Request) -> Response:
        """Called on the requester's thread and in its context.

        To the client, a `ConnectionRefusedError` is a failure to connect, and any other `ConnectionError` a connection
        that broke. A `TimeoutError` is its read timeout. Other exceptions reach the caller as they are.
        """

    async def handle_async(self, request: Request) -> Response:
        """As `handle`, awaited in the requester's own task."""


Route = Callable[[Destination | None], Destination]
"""Is given the cluster that a request names by its address, if it does, and returns where the request goes."""


class ClusterClosed(ConnectionRefusedError):
    """A request for a cluster that has closed."""

    def __init__(self) -> None:
        super().__init__(
            "the kube-harness cluster that this client used is closed; stop a test's threads and tasks before it ends"
        )


class NoCluster(ConnectionRefusedError):
    """A request for Kubernetes under a guard, while no cluster has the clients."""

    def __init__(self, address: Address) -> None:
        super().__init__(f"kube-harness stopped {_without_cluster(address)}")


def _without_cluster(address: Address) -> str:
    return (
        f"a request to {address}, since the test's cluster is closed or not yet made; a test or fixture that talks to "
        "Kubernetes must itself take the `cluster` fixture"
    )


by_address: WeakValueDictionary[Address, Destination] = WeakValueDictionary()

claimed: ContextVar[Address | None] = ContextVar("kube_harness_claimed", default=None)
"""The server that a Kubernetes client is about to call, if its requests don't show that they are a client's."""


def destination_of(address: Address, path: str, user_agent: str = "") -> Destination | None:
    """`None` lets the request go to the network. A refusal is a `ConnectionRefusedError`."""
    guard = scope.current()
    is_claimed = claimed.get() == address
    named = by_address.get(address)
    if named is not None:
        if guard is not None and guard.route is not None:
            return _usable(guard.route(named))
        # HTTPS is what the test of a served cluster asked for, and a forked child's only way to it.
        is_in_process = address.is_made_up or (is_claimed and named.process == os.getpid())
        return _usable(named) if is_in_process else None
    if address.is_made_up and (guard is None or address.host != DOMAIN):
        raise ClusterClosed
    if guard is None:
        return None
    if address.is_made_up or is_claimed or user_agent.startswith(_USER_AGENTS):
        if guard.route is None and sockets.is_own_mock(address) and _source_of(address) is None:
            return None
        return _usable(_destination_under(guard, address))
    if _source_of(address) is None:
        return None
    if _ROOT.search(path.partition("?")[0]):
        return _usable(_destination_under(guard, address))
    sockets.check(address)  # The library may have a connection already, or go through a proxy.
    return None


def captor() -> scope.Guard | None:
    """The guard of the cluster that has the process's clients."""
    return next((guard for guard in reversed(scope.open_guards) if guard.destination is not None), None)


def waits_are_virtual() -> bool:
    """Whether a client's pause between retries should be kept, since it costs no wall time."""
    guard = scope.origin()
    return guard is not None and guard.route is not None


def api_target(target: str) -> str:
    """A path and query, less what a kubeconfig's server has in front of them if it is behind a gateway."""
    root = _ROOT.search(target.partition("?")[0])
    return target[root.start() :] if root else target


def _destination_under(guard: scope.Guard, address: Address) -> Destination:
    if guard.route is not None:
        route: Route = guard.route
        return route(None)
    # What has outlived its test must not go on to the next test's cluster.
    keeper = guard if guard.is_over else captor()
    if keeper is None:
        if _source_of(address) is not None:
            sockets.refuse(_without_cluster(address))
        raise NoCluster(address)
    destination: Destination | None = keeper.destination
    if destination is None:
        raise ClusterClosed
    if not destination.is_on_own_thread:
        scope.ORIGIN.set(keeper)  # From now on, this thread or job belongs to that cluster.
    return destination


def _source_of(address: Address) -> str | None:
    return servers.source_of(address, sockets.forbidden(), resolves=False)


def _usable(destination: Destination) -> Destination:
    if destination.is_closed:
        raise ClusterClosed
    if destination.process != os.getpid():
        raise Unsupported(
            "a forked child has only a copy of the cluster, so its requests can't be served in process; add the "
            "`kubeconfig` fixture (or call cluster.serve()), and load that configuration for the child's client"
        )
    return destination
