"""aiohttp, and so kopf and the asynchronous official clients: its own protocol, over a transport in memory."""

from __future__ import annotations

import asyncio
import errno
from collections.abc import Callable
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection as PooledConnection

from harness.core.errors import WaitTimeout
from harness.transport.clients import routing
from harness.transport.clients.connection import Connection
from harness.transport.guard.seams import intercept, required
from harness.transport.guard.servers import Address
from harness.transport.rest.messages import Request

_READ_SIZE = 1 << 18
_connectors: WeakKeyDictionary[aiohttp.BaseConnector, asyncio.AbstractEventLoop] = WeakKeyDictionary()


def abandon_sessions(loop: asyncio.AbstractEventLoop) -> None:
    """Count a killed program's sessions as closed, so that the collector does not warn of them."""
    for connector, its_loop in list(_connectors.items()):
        if its_loop is loop:
            connector._closed = True


def install(library: ModuleType) -> None:
    intercept(aiohttp.BaseConnector, "connect", _connect)


async def _connect(original: Callable[..., Any], connector: Any, req: Any, *args: Any, **kwargs: Any) -> Any:
    address = Address.of(req.url.raw_host or "", req.url.port or 0)
    try:
        destination = routing.destination_of(address, req.url.raw_path, req.headers.get("User-Agent", ""))
    except ConnectionRefusedError as refusal:
        raise _connector_error(req, refusal) from refusal
    if destination is None:
        return await original(connector, req, *args, **kwargs)
    loop = _connectors[connector] = asyncio.get_running_loop()
    if connector.closed:
        raise aiohttp.ClientConnectionError("Connector is closed.")
    req.proxy = None
    protocol = _Protocol(loop, Connection(destination), req)
    required(connector, "_acquired").add(protocol)  # So that closing the session closes it.
    return PooledConnection(connector, req.connection_key, protocol, loop)


def _connector_error(request: Any, refusal: ConnectionRefusedError) -> aiohttp.ClientConnectorError:
    cause = ConnectionRefusedError(errno.ECONNREFUSED, refusal.strerror or str(refusal))
    return aiohttp.ClientConnectorError(request.connection_key, cause)


class _Protocol(ResponseHandler):
    """Has the request answered in the task that waits for the response, where an exception belongs."""

    def __init__(self, loop: asyncio.AbstractEventLoop, connection: Connection, request: Any) -> None:
        super().__init__(loop)
        self._request = request
        self._memory = _Transport(loop, connection, self)
        self.connection_made(self._memory)
        self._expects_continue = request.headers.get("Expect", "").lower() == "100-continue"
        self.force_close()

    async def read(self) -> Any:
        if self._expects_continue:
            self._expects_continue = False
            self.data_received(b"HTTP/1.1 100 Continue\r\n\r\n")
            return await super().read()
        try:
            await self._memory.answer()
        except ConnectionRefusedError as refusal:
            raise _connector_error(self._request, refusal) from refusal
        except TimeoutError as error:
            if isinstance(error, WaitTimeout):
                raise
            raise aiohttp.SocketTimeoutError("Timeout on reading data from socket") from error
        return await super().read()

    def set_exception(self, *args: Any, **kwargs: Any) -> None:
        super().set_exception(*args, **kwargs)
        self._memory.stop_awaiting_request()

    def request_without_body(self) -> Request | None:
        """Once aiohttp has written the head, such a request is whole, and need not be parsed back from its bytes."""
        request = self._request
        if "Content-Length" in request.headers or "Transfer-Encoding" in request.headers:
            return None
        headers = [(name, value.strip(" \t").encode().decode("latin-1")) for name, value in request.headers.items()]
        return Request.of(request.method, routing.api_target(request.url.raw_path_qs), headers)

    def fail_body(self, error: BaseException) -> None:
        if (payload := required(self, "_payload")) is not None:
            payload.set_exception(error)


class _Transport(asyncio.Transport):
    """A task feeds the protocol for as long as a stream or a WebSocket is open. A whole response needs none."""

    def __init__(self, loop: asyncio.AbstractEventLoop, connection: Connection, protocol: _Protocol) -> None:
        super().__init__()
        self._loop = loop
        self._connection = connection
        self._protocol = protocol
        self._is_closing = False
        self._is_written = asyncio.Event()
        self._is_reading = asyncio.Event()
        self._is_reading.set()
        self._feeder: asyncio.Task[None] | None = None

    async def answer(self) -> None:
        await self._is_written.wait()
        if self._is_closing or self._connection.request is None or self._connection.is_answered:
            return
        await self._connection.answer_async(self._protocol.read_timeout)
        if self._is_closing:
            self._connection.close()
            return
        self._protocol.data_received(self._connection.take())
        if self._connection.is_waiting and not self._is_closing:
            self._feeder = self._loop.create_task(self._feed(), name="kube-harness connection")

    def stop_awaiting_request(self) -> None:
        self._is_written.set()

    async def _feed(self) -> None:
        lost: Exception | None = None
        try:
            while data := await self._connection.read_async(_READ_SIZE):
                await self._is_reading.wait()
                self._protocol.data_received(data)
                if self._is_closing:
                    break
        except ConnectionError as error:
            lost = error
        except (asyncio.CancelledError, GeneratorExit, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            self._protocol.fail_body(error)
        finally:
            self._feeder = None
            self._lose(lost)

    def write(self, data: Any) -> None:
        if not self._is_closing:
            if self._connection.request is None and (whole := self._protocol.request_without_body()):
                self._connection.request = whole
            else:
                self._connection.write(bytes(data))
            if self._connection.request is not None:
                self._is_written.set()

    def pause_reading(self) -> None:
        self._is_reading.clear()

    def resume_reading(self) -> None:
        self._is_reading.set()

    def get_write_buffer_size(self) -> int:
        return 0

    def is_closing(self) -> bool:
        return self._is_closing

    def close(self) -> None:
        self._lose(None)

    abort = close

    def _lose(self, error: Exception | None) -> None:
        if self._is_closing:
            return
        self._is_closing = True
        if not self._loop.is_closed():
            self._is_written.set()
            if self._feeder is not None:
                self._feeder.cancel()
            self._loop.call_soon(self._protocol.connection_lost, error)
        self._connection.close()
