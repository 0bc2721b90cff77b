"""urllib3, and so requests, pykube and the official client: a pool whose connections are in memory.

The pool is urllib3's own, with its retries and its errors. A whole response skips the text of HTTP, which would cost
more than the cluster's answer does; a stream is read by http.client.
"""

from __future__ import annotations

import http.client
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BytesIO
from types import FrameType, ModuleType
from typing import Any

from urllib3 import HTTPConnectionPool, HTTPHeaderDict, HTTPResponse, Retry, Timeout
from urllib3.exceptions import NewConnectionError, ProtocolError
from urllib3.util import parse_url
from urllib3.util.request import body_to_chunks

from harness.transport.clients import routing
from harness.transport.clients.connection import Connection, headers_of
from harness.transport.clients.memory_socket import MemorySocket, Verdict
from harness.transport.guard import servers
from harness.transport.guard.seams import intercept, required
from harness.transport.guard.servers import Address
from harness.transport.rest.messages import Request

_destination: ContextVar[routing.Destination | None] = ContextVar("kube_harness_urllib3_destination", default=None)


def install(urllib3: ModuleType) -> None:
    for name in ("_get_conn", "_put_conn", "_get_timeout"):
        required(HTTPConnectionPool, name)
    required(HTTPResponse, "_error_catcher")
    intercept(HTTPConnectionPool, "urlopen", _urlopen)
    intercept(Retry, "sleep", _sleep)


def _urlopen(original: Callable[..., Any], pool: Any, method: str, url: str, *args: Any, **options: Any) -> Any:
    if isinstance(pool, _Pool):
        return original(pool, method, url, *args, **options)
    address, target = Address.of(pool.host, pool.port or _default_port(pool.scheme)), url
    if not url.startswith("/") and (parts := parse_url(url)).host:  # The pool is a proxy's.
        address, target = Address.of(parts.host, parts.port or _default_port(parts.scheme)), parts.request_uri
    try:
        destination = routing.destination_of(address, target, (options.get("headers") or {}).get("User-Agent") or "")
    except ConnectionRefusedError as refusal:
        raise ProtocolError("Connection aborted.", refusal) from None
    shows_certificate = getattr(pool, "cert_file", None) and address in servers.served  # That takes real TLS.
    if destination is None or (shows_certificate and not routing.waits_are_virtual()):
        return original(pool, method, url, *args, **options)
    token = _destination.set(destination)
    try:
        return original(_pool_beside(pool, address), method, target, *args, **options)
    finally:
        _destination.reset(token)


def _default_port(scheme: str | None) -> int:
    return 443 if scheme == "https" else 80


def _sleep(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    if _destination.get() is None or routing.waits_are_virtual():
        original(*args, **kwargs)


def _pool_beside(pool: Any, address: Address) -> _Pool:
    twins: dict[Address, _Pool] = vars(pool).setdefault("_kube_harness_pools", {})
    if address not in twins:
        twins[address] = _Pool(*address, timeout=pool.timeout, headers=pool.headers, retries=pool.retries)
        twins[address].scheme = pool.scheme
    return twins[address]


class _Pool(HTTPConnectionPool):
    def _get_conn(self, timeout: float | None = None) -> Any:
        destination = _destination.get()
        assert destination is not None
        return _HTTPConnection(self, Connection(destination))

    def _put_conn(self, conn: Any) -> None:
        pass

    def _get_timeout(self, timeout: Any) -> Timeout:
        """urllib3 would take the wall time of connecting off a total, and then no run would replay exactly."""
        given = super()._get_timeout(timeout)
        if not isinstance(given.total, (int, float)):
            return given
        read = given._read if isinstance(given._read, (int, float)) else given.total
        return Timeout(read=min(read, given.total))


class _HTTPConnection:
    """What a pool asks of a connection (urllib3's `BaseHTTPConnection`), for one request."""

    proxy = None
    is_closed = False
    _http_vsn_str = "HTTP/1.1"  # Older releases of urllib3 2 log it.

    def __init__(self, pool: _Pool, connection: Connection) -> None:
        self.host = pool.host
        self.port = pool.port
        self.timeout: float | None = None
        self.sock = MemorySocket(connection)
        self._options: dict[str, Any] = {}

    def request(self, method: str, url: str, body: Any, headers: Any, *, chunked: bool, **options: Any) -> None:
        if not isinstance(body, (str, bytes, type(None))):
            chunks = body_to_chunks(body, method, blocksize=1 << 16).chunks or ()
            body = b"".join(chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
        headers = {"Host": f"{self.host}:{self.port}", **headers}
        self.sock.connection.request = Request.of(method, routing.api_target(url), headers, body)
        self._options = {**options, "request_method": method, "request_url": url}

    def getresponse(self) -> HTTPResponse:
        try:
            response = self.sock.connection.answer(self.timeout)
        except ConnectionRefusedError as error:
            raise NewConnectionError(self, f"Failed to establish a new connection: {error}") from error  # type: ignore[arg-type]
        head: dict[str, Any] = {"status": response.code, "reason": response.reason, "version": 11, **self._options}
        head["headers"] = HTTPHeaderDict(headers_of(response))
        if response.stream is None:
            return HTTPResponse(BytesIO(b"" if head["request_method"] == "HEAD" else response.body), **head)
        self.sock.settimeout(self.timeout)
        wire = http.client.HTTPResponse(self.sock, method=head["request_method"])  # type: ignore[arg-type]
        wire.begin()
        return _StreamedResponse(self.sock, wire, head)

    def close(self) -> None:
        self.sock.close()


class _StreamedResponse(HTTPResponse):
    def __init__(self, source: MemorySocket, wire: http.client.HTTPResponse, head: dict[str, Any]) -> None:
        self._source = source
        super().__init__(wire, original_response=wire, **head)

    def shutdown(self) -> None:
        self._source.connection.shut_down()

    @contextmanager
    def _error_catcher(self) -> Iterator[None]:
        try:
            with super()._error_catcher():
                yield
        except Verdict as verdict:
            raise verdict.error from None
        if self._source.connection.destination.is_closed:
            _stop_calling_watch()


def _stop_calling_watch() -> None:
    """End the loop of the official `Watch` that is reading, which would otherwise reconnect to a closed cluster."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__") == "kubernetes.watch.watch" and "self" in frame.f_locals:
            frame.f_locals["self"].stop()
            return
        frame = frame.f_back
