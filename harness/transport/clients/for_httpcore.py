"""httpcore and httpcore2, and so httpx, kr8s and lightkube: their own HTTP/1.1 connection, over a stream in memory.

The two libraries have the same shape and different classes, so everything here is given the one that it serves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import ModuleType
from typing import Any

from harness.core.errors import WaitTimeout
from harness.transport.clients import routing
from harness.transport.clients.connection import Connection
from harness.transport.guard.seams import intercept, required
from harness.transport.guard.servers import Address
from harness.transport.rest.streams import StreamIdle


def install(httpcore: ModuleType) -> None:
    intercept(required(httpcore, "ConnectionPool"), "handle_request", partial(_handle, httpcore))
    intercept(required(httpcore, "AsyncConnectionPool"), "handle_async_request", partial(_handle_async, httpcore))


def _handle(httpcore: ModuleType, original: Callable[..., Any], pool: Any, request: Any) -> Any:
    destination = _destination_of(httpcore, request)
    if destination is None:
        return original(pool, request)
    stream = _BlockingStream(httpcore, Connection(destination), required(pool, "_retries"))
    return httpcore.HTTP11Connection(request.url.origin, stream).handle_request(request)


async def _handle_async(httpcore: ModuleType, original: Callable[..., Any], pool: Any, request: Any) -> Any:
    destination = _destination_of(httpcore, request)
    if destination is None:
        return await original(pool, request)
    stream = _AsyncStream(httpcore, Connection(destination), required(pool, "_retries"))
    return await httpcore.AsyncHTTP11Connection(request.url.origin, stream).handle_async_request(request)


def _destination_of(httpcore: ModuleType, request: Any) -> routing.Destination | None:
    url = request.url
    if url.scheme not in (b"http", b"https", b"ws", b"wss"):
        return None
    agent = next((value for name, value in request.headers if name.lower() == b"user-agent"), b"")
    try:
        return routing.destination_of(
            Address.of(url.host, url.origin.port), url.target.decode("latin-1"), agent.decode("latin-1")
        )
    except ConnectionRefusedError as refusal:
        raise httpcore.ConnectError(str(refusal)) from refusal


class _Stream:
    """What the blocking and the asynchronous `NetworkStream` share."""

    def __init__(self, httpcore: ModuleType, connection: Connection, retries: int) -> None:
        self._httpcore = httpcore
        self._connection = connection
        self._retries = retries
        """The transport's, which are for failures to connect. Those show only at the first read."""

    def get_extra_info(self, info: str) -> None:
        return None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except WaitTimeout:
            raise
        except (StreamIdle, TimeoutError):
            raise self._httpcore.ReadTimeout("timed out") from None
        except ConnectionRefusedError as error:
            raise self._httpcore.ConnectError(str(error)) from error
        except ConnectionError as error:
            raise self._httpcore.ReadError(str(error)) from error


class _BlockingStream(_Stream):
    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self._reading():
            for _ in range(self._retries):
                with suppress(ConnectionRefusedError):
                    self._connection.answer(timeout)
                    break
            return self._connection.read(max_bytes, timeout)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._connection.write(buffer)

    def close(self) -> None:
        self._connection.close()


class _AsyncStream(_Stream):
    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self._reading():
            for _ in range(self._retries):
                with suppress(ConnectionRefusedError):
                    await self._connection.answer_async(timeout)
                    break
            return await self._connection.read_async(max_bytes, timeout)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._connection.write(buffer)

    async def aclose(self) -> None:
        self._connection.close()
