"""A response in the shape of aiohttp's `ClientResponse`, which can't be built without a connection."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Self

import aiohttp
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from harness.transport.rest.messages import Response
from harness.transport.rest.streams import StreamIdle


class AsyncResponse:
    def __init__(self, response: Response, method: str, url: URL, timeout: Any) -> None:
        self.status = response.code
        self.reason = response.reason
        self.ok = response.code < 400
        self.method = method
        self.url = self.real_url = url
        self.headers = CIMultiDictProxy(CIMultiDict(response.headers))
        self.content_type = response.content_type.partition(";")[0]
        self.content = _Content(response, timeout)
        self.closed = False
        self._stream = response.stream
        self._body: bytes | None = None

    async def read(self) -> bytes:
        if self._body is None:
            self._body = await self.content.read()
        return self._body

    async def text(self, encoding: str | None = None, errors: str = "strict") -> str:
        return (await self.read()).decode(encoding or "utf-8", errors)

    async def json(self, *, loads: Callable[[str], Any] = json.loads, **options: Any) -> Any:
        return loads(await self.text())

    def as_error(self, kind: type[aiohttp.ClientResponseError], message: str) -> aiohttp.ClientResponseError:
        request = aiohttp.RequestInfo(self.url, self.method, CIMultiDictProxy(CIMultiDict()), self.url)
        return kind(request, (), status=self.status, message=message, headers=self.headers)

    def raise_for_status(self) -> None:
        if not self.ok:
            raise self.as_error(aiohttp.ClientResponseError, self.reason)

    def close(self) -> None:
        self.closed = True
        if self._stream is not None:
            self._stream.finish()

    def release(self) -> Awaitable[None]:
        """Awaiting the result is optional."""
        self.close()
        return _Done()

    async def wait_for_close(self) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self.close()


class _Done:
    def __await__(self) -> Any:
        return iter(())


class _Content:
    """The reading side of aiohttp's `StreamReader`. It pulls, so that an unread stream needs no task."""

    def __init__(self, response: Response, timeout: Any) -> None:
        self._buffer = bytearray(response.body)
        self._stream = response.stream
        total = getattr(timeout, "total", timeout)
        self._deadline = (
            asyncio.get_running_loop().time() + total if isinstance(total, (int, float)) and total else None
        )
        self._idle_timeout = getattr(timeout, "sock_read", None)

    def at_eof(self) -> bool:
        return self._stream is None and not self._buffer

    async def read(self, n: int = -1) -> bytes:
        while (n < 0 or not self._buffer) and await self._fill():
            pass
        return self._take(len(self._buffer) if n < 0 else n)

    async def readany(self) -> bytes:
        return await self.read(1 << 62)

    async def readline(self) -> bytes:
        while b"\n" not in self._buffer and await self._fill():
            pass
        return self._take(self._buffer.find(b"\n") + 1 or len(self._buffer))

    def __aiter__(self) -> AsyncIterator[bytes]:
        return _until_empty(self.readline)

    def iter_any(self) -> AsyncIterator[bytes]:
        return _until_empty(self.readany)

    def iter_chunked(self, n: int) -> AsyncIterator[bytes]:
        return _until_empty(lambda: self.read(n))

    async def iter_chunks(self) -> AsyncIterator[tuple[bytes, bool]]:
        async for chunk in self.iter_any():
            yield chunk, True

    def _take(self, size: int) -> bytes:
        chunk = bytes(self._buffer[:size])
        del self._buffer[:size]
        return chunk

    async def _fill(self) -> bool:
        if self._stream is None:
            return False
        try:
            async with asyncio.timeout_at(self._deadline):
                chunk = await self._stream.read_async(self._idle_timeout)
        except StreamIdle:
            raise aiohttp.ServerTimeoutError("Timeout on reading data from socket") from None
        self._buffer += chunk
        if not chunk:
            self._stream = None
        return bool(chunk)


async def _until_empty(read: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    while chunk := await read():
        yield chunk
