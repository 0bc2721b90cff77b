"""The listening socket, its throwaway certificate, and the thread that serves it."""

from __future__ import annotations

import asyncio
import logging
import secrets
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache

from aiohttp import web
from aiohttp.http import HttpProcessingError

from harness.api.access.authority import authority
from harness.transport.access import Access
from harness.transport.https.adapter import Adapter
from harness.transport.rest.messages import Request, Response

HOST = "127.0.0.1"
_SHUTDOWN_SECONDS = 0.25
_NO_CHECK_TIME = 0x200000
"""OpenSSL's X509_V_FLAG_NO_CHECK_TIME: a client certificate's dates are on the cluster's clock, not the machine's."""
_CLIENTS_MISTAKES = (HttpProcessingError, web.RequestPayloadError)

# aiohttp logs a traceback for a request that is not HTTP, though its sender has been told.
_LOGGER = logging.getLogger(__name__)
_LOGGER.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], _CLIENTS_MISTAKES)))


@cache
def _credentials() -> tuple[bytes, ssl.SSLContext]:
    """An authority's certificate for clients to trust, and the server's side. Both last as long as the process."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert(HOST, "localhost").configure_cert(context)
    authority().configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    context.verify_flags |= _NO_CHECK_TIME
    return authority().cert_pem.bytes(), context


def _bound_socket(port: int, earlier: Access | None) -> socket.socket:
    if port == 0 and earlier is not None:
        with suppress(OSError):
            return socket.create_server((HOST, earlier.port))
    return socket.create_server((HOST, port))


class Listener:
    """An HTTPS server on loopback, which runs on a thread of its own from the moment that it is made."""

    def __init__(self, handle: Callable[[Request], Awaitable[Response]], port: int, earlier: Access | None) -> None:
        """It takes over the token of an `earlier` listener, and by default its port, if that is free."""
        token = secrets.token_urlsafe(24) if earlier is None else earlier.token
        certificate, self._context = _credentials()
        self._adapter = Adapter(handle, token)
        # Bound here, so that the caller sees a port that is taken, and clients may connect at once.
        self._socket = _bound_socket(port, earlier)
        self.access = Access.write(HOST, self._socket.getsockname()[1], token, certificate)
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="kube-harness-https", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = web.Server(
            self._adapter.answer, handler_cancellation=True, logger=_LOGGER, access_log=None, max_line_size=1 << 20
        )
        runner = web.ServerRunner(server, shutdown_timeout=_SHUTDOWN_SECONDS)
        await runner.setup()
        await web.SockSite(runner, self._socket, ssl_context=self._context).start()
        await self._stopping.wait()
        self._adapter.end_streams()
        transports = [connection.transport for connection in server.connections]
        await runner.cleanup()
        # A polite TLS shutdown waits for the peer, which may never answer.
        for transport in filter(None, transports):
            transport.abort()
        await asyncio.sleep(0)
