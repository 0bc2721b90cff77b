"""Opening and closing guards, and with them the hooks in the libraries and the redirected configuration."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module

from harness.core.import_hooks import Hook, ImportHooks
from harness.transport.access import Access
from harness.transport.clients import environment, kubeconfigs, kubernetes_clients, routing
from harness.transport.guard import inheritance, scope, servers, sockets

Report = Callable[[BaseException], object]

_lock = threading.RLock()
_served: dict[scope.Guard, Access | None] = {}
"""For each open guard that has a cluster, the way to it over HTTPS."""


class Capture:
    """An open guard. While it is the latest that has a destination, every client in the process talks to that."""

    def __init__(
        self, report: Report, destination: routing.Destination | None = None, served: Access | None = None
    ) -> None:
        install_hooks()
        self.guard = scope.Guard(report, destination, loaded=environment.default_servers())
        self._thread = threading.current_thread()
        self._earlier_origin = scope.origin()
        # A test stays the origin of what it starts, also while one of its clusters is open.
        is_origin = destination is None or self._earlier_origin is None or self._earlier_origin.is_over
        self._token = scope.ORIGIN.set(self.guard) if is_origin else None
        routing.claimed.set(None)
        with _lock:
            if not servers.lasting_settings:
                servers.lasting_settings.add(self.guard.settings)
            scope.open_guards.append(self.guard)
            self.point_at(served)

    def take_precedence(self) -> None:
        with _lock:
            scope.open_guards[:] = [*(each for each in scope.open_guards if each is not self.guard), self.guard]
            _redirect()

    def point_at(self, served: Access | None) -> None:
        with _lock:
            _served[self.guard] = served
            _redirect()

    def release(self) -> None:
        with _lock:
            had_cluster = self.guard.destination is not None
            if not had_cluster and (captor := routing.captor()) is not None:
                self.guard.destination = captor.destination  # The test's threads may go on with a longer-lived one.
            self.guard.is_over = True
            scope.open_guards.remove(self.guard)
            del _served[self.guard]
            if routing.captor() is None:
                environment.restore_defaults()
            _redirect()
        kubernetes_clients.forget_discovery(self.guard)
        self._stop_being_origin()

    def _stop_being_origin(self) -> None:
        """The code that opened the guard goes on without it. Guards need not close in order, or where they opened."""
        if self._token is None:
            return
        latest = scope.origin()
        try:
            scope.ORIGIN.reset(self._token)
        except ValueError:  # This is not the context that opened it.
            self.guard.released = self._thread
            return
        if latest is not None and latest is not self.guard and not latest.is_over:
            self.guard.released = self._thread
            scope.ORIGIN.set(latest)
        else:
            # Even `None` is set, so that it holds on an older test's thread that is handed this context.
            earlier = self._earlier_origin
            scope.ORIGIN.set(None if earlier is None or earlier.released is not None else earlier)


@contextmanager
def routed_by(route: routing.Route, report: Report) -> Iterator[None]:
    """Within the block, and for ever in the threads, tasks and jobs that it starts, `route` chooses destinations.

    Every request for Kubernetes is then served in process, and clients keep their pauses between retries, so time
    should be virtual here. `report` is given each refusal of a real server. The process's configuration is not
    redirected: `Gateway.capture_clients` does that.
    """
    install_hooks()
    with scope.originating_from(scope.Guard(report, route=route)):
        yield


def _redirect() -> None:
    if not scope.open_guards:
        environment.restore()
    elif (captor := routing.captor()) is not None:
        environment.redirect(_served[captor])
    else:
        environment.redirect(None)


def install_hooks() -> None:
    """Raises `Unsupported` if a library that is loaded has changed so that it can't be guarded."""
    with _lock:
        sockets.watch_connections()
        inheritance.follow_threads()
        _HOOKS.install()


def _adapter(name: str) -> Hook:
    """An adapter imports its library, so it is itself imported only after that."""
    return lambda library: import_module(f"{__package__}.{name}").install(library)


def _hooks() -> dict[str, Hook]:
    hooks: dict[str, Hook] = {
        "ssl": sockets.watch_ssl,
        "uvloop": sockets.watch_uvloop,
        "concurrent.futures.thread": inheritance.follow_thread_executor,
        "concurrent.futures.process": inheritance.follow_process_executor,
        "multiprocessing.pool": inheritance.follow_pools,
        "multiprocessing.process": inheritance.follow_processes,
        "subprocess": partial(inheritance.follow_subprocesses, variables=environment.variables),
        "aiohttp": _adapter("for_aiohttp"),
        "httpcore": _adapter("for_httpcore"),
        "httpcore2": _adapter("for_httpcore"),
        "urllib3": _adapter("for_urllib3"),
        "websocket._core": _adapter("for_websocket"),
        "kubernetes.client.rest": kubernetes_clients.claim_blocking_requests,
        "kubernetes.stream.ws_client": _adapter("for_official_exec"),
        "lightkube.core.generic_client": kubernetes_clients.claim_lightkube_requests,
    }
    for package in environment.PACKAGES:
        hooks[f"{package}.client.api_client"] = kubernetes_clients.claim_direct_use
        hooks[f"{package}.config"] = environment.redirect_fresh_import
        hooks[f"{package}.config.kube_config"] = kubeconfigs.install
        hooks[f"{package}.dynamic.discovery"] = kubernetes_clients.isolate_discovery
        if package != "kubernetes":
            hooks[f"{package}.client.rest"] = kubernetes_clients.claim_async_requests
            hooks[f"{package}.stream.ws_client"] = kubernetes_clients.claim_async_exec
    return hooks


_HOOKS = ImportHooks(_hooks())
