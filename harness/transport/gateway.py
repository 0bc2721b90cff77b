"""`Gateway`: all the ways in which clients reach one cluster. Each part is built when it is first used."""

from __future__ import annotations

import itertools
import os
import threading
import types
from collections.abc import Generator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from harness.api import Api, User
from harness.api.users import account_of
from harness.api.webhooks.endpoints import Host
from harness.core.errors import ApiError
from harness.transport.access import Access
from harness.transport.clients import capture, routing
from harness.transport.guard import servers
from harness.transport.server import Server

if TYPE_CHECKING:
    from harness.transport.https.listener import Listener
    from harness.transport.network import Network
    from harness.transport.rest.exec import ExecSession
    from harness.transport.rest.handler import Handler
    from harness.transport.rest.messages import Request, Response

_numbers = itertools.count(1)


@types.coroutine
def _let_others_run() -> Generator[None, None, None]:
    """Give other tasks a turn. A real request would, and a polling loop relies on it."""
    yield


class Gateway:
    """One cluster's side of its clients: the REST handler, the capture of the process's clients, and HTTPS."""

    def __init__(self, api: Api, auto_settle: bool) -> None:
        self.process = os.getpid()
        self.is_closed = False
        self._api = api
        self._auto_settle = auto_settle
        self._thread = threading.current_thread()
        self._built_handler: Handler | None = None
        self._network: Network | None = None
        self._capture: capture.Capture | None = None
        self._server: Server | None = None
        self._served_access: Access | None = None
        self._last_served: Access | None = None
        self._exec_sessions: WeakSet[ExecSession] = WeakSet()
        api.runtime.on_close(self._close)

    @property
    def is_on_own_thread(self) -> bool:
        return threading.current_thread() is self._thread

    @property
    def network(self) -> Network:
        if self._network is None:
            from harness.transport.network import Network

            with self._api.runtime.lock:
                self._network = self._network or Network(self._api, self._handler, self._check_open)
        return self._network

    def handle(self, request: Request) -> Response:
        return self._noted(self.network.carry(request))

    async def handle_async(self, request: Request) -> Response:
        if request.peer is None:  # A program's tasks have taken turns already.
            await _let_others_run()
            self._check_open()
        return self._noted(await self.network.carry_async(request))

    def serve_webhook_urls(self, host: Host) -> None:
        self._api.serve_webhook_urls(host)

    def begin_outage(self, length: float) -> None:
        self.network.begin_outage(length)
        for session in list(self._exec_sessions):
            session.abandon()

    def capture_clients(self, *, unless_captured: bool = False) -> None:
        """Until the cluster closes, lead every client in the process here, whatever it was configured for."""
        captor = routing.captor()
        is_captured = captor is not None and captor.destination.process == self.process
        if self.is_closed or (unless_captured and is_captured):
            return
        if self._capture is None:
            self._capture = capture.Capture(self._api.runtime.keep, self, self._served_access)
        else:
            self._capture.take_precedence()

    def client(self, user: User | None = None) -> Any:
        from kubernetes import client

        capture.install_hooks()
        configuration = client.Configuration(host=f"https://{self._own_host}")
        api_client = client.ApiClient(configuration)
        if user is not None:
            credential = f"Bearer {self._token_for(user)}"
            api_client.set_default_header("authorization", credential)
            # Also for a client that is made from this one's configuration. The key depends on the client's version.
            configuration.api_key.update(authorization=credential, BearerToken=credential)
        api_client.kube_harness_gateway = self  # Routing holds it only weakly, and the client may be all that is left.
        return api_client

    def serve(self, port: int = 0) -> Server:
        if type(port) is not int or not 0 <= port <= 65535:
            raise ValueError(f"port is a number up to 65535, or 0 for any free one; got {port!r}")
        if self.is_closed:
            raise RuntimeError("the cluster is closed")
        if self._server is None:
            from harness.transport.https.listener import Listener

            listener = Listener(self._handle_remote, port, self._last_served)
            self._last_served = listener.access
            self._server = Server(listener.access, partial(self._stop_serving, listener))
            address = servers.Address(listener.access.host, listener.access.port)
            routing.by_address[address] = self
            servers.served.add(address)
            self._point_clients_at(listener.access)
        if port not in (0, self._server.port):
            raise ValueError(f"the cluster is already served at {self._server.url}; close that server first")
        return self._server

    def kubeconfig(self, user: User) -> Path:
        """A file that leads a user to the served cluster. An account's context has its namespace."""
        from harness.transport.https.listener import HOST

        server, account = self.serve(), account_of(user.name)
        certificate = server.certificate_authority.read_bytes()
        namespace = "default" if account is None else account[0]
        access = Access.write(HOST, server.port, self._token_for(user), certificate, namespace)
        return access.kubeconfig

    def interrupt_watches(self, kind: str | None, *, expire: bool) -> int:
        with self._api.runtime.lock:
            found = None if kind is None else self._api.kinds.named(kind)
            return self._handler.interrupt_watches(found, expire=expire)

    @property
    def _handler(self) -> Handler:
        if self._built_handler is None:
            from harness.transport.rest.handler import Handler

            with self._api.runtime.lock:
                self._built_handler = self._built_handler or Handler(self._api, self._auto_settle)
        return self._built_handler

    @cached_property
    def _own_host(self) -> str:
        host = f"cluster-{next(_numbers)}.{servers.DOMAIN}"
        routing.by_address[servers.Address(host, 443)] = self
        return host

    def _token_for(self, user: User) -> str:
        with self._api.runtime.lock:
            return self._handler.identities.gate.token_for(user)

    def _check_open(self) -> None:
        if self.is_closed:
            raise routing.ClusterClosed

    def _noted(self, response: Response) -> Response:
        if self.is_closed and response.stream is not None:
            response.stream.finish()
        if response.session is not None:
            self._exec_sessions.add(response.session)
        return response

    async def _handle_remote(self, request: Request) -> Response:
        """An exception can't cross the wire. The handler has kept those that fail the test."""
        from asyncio import CancelledError

        from harness.transport.rest.messages import Response

        try:
            return self._noted(await self.network.carry_async(request, is_remote=True))
        except (ConnectionError, CancelledError):
            raise
        except BaseException as error:
            return Response.of_error(ApiError(500, f"{type(error).__name__}: {error}"))

    def _stop_serving(self, listener: Listener) -> None:
        listener.stop()
        self._server = None
        address = servers.Address(listener.access.host, listener.access.port)
        routing.by_address.pop(address, None)
        servers.served.discard(address)
        self._point_clients_at(None)

    def _point_clients_at(self, served: Access | None) -> None:
        self._served_access = served
        self._api.runtime.is_served = served is not None
        if self._capture is not None:
            self._capture.point_at(served)

    def _close(self) -> None:
        self.is_closed = True
        if self._built_handler is not None:
            self._built_handler.end_streams()
        if self._network is not None:
            self._network.close()
        if self._server is not None:
            self._server.close()
        for session in list(self._exec_sessions):
            session.abandon()
        if self._capture is not None:
            self._capture.release()
            self._capture = None
