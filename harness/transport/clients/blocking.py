"""The official client's REST calls: a urllib3 pool that hands requests to a cluster."""

from collections.abc import Generator
from io import BytesIO
from types import ModuleType, SimpleNamespace
from typing import Any

from urllib3 import HTTPResponse, PoolManager, Retry, Timeout
from urllib3.exceptions import MaxRetryError, ProtocolError, ReadTimeoutError

from harness.transport.clients import routing
from harness.transport.clients.seam import wrap_attribute
from harness.transport.rest.messages import Response
from harness.transport.rest.streams import Stream, StreamIdle


def intercept(rest: ModuleType) -> None:
    wrap_attribute(rest.RESTClientObject, "pool_manager", lambda _, pool: RoutedPool(pool))


class RoutedPool(PoolManager):
    """Stands in front of the client's own pool, and shares its settings."""

    def __init__(self, pool: Any) -> None:
        self._own_pool = pool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own_pool, name)

    def urlopen(self, method: str, url: str, redirect: bool = True, **options: Any) -> Any:  # type: ignore[override]
        try:
            destination = routing.destination_of(url)
        except routing.ClusterClosed as error:
            raise ProtocolError("Connection aborted.", error) from None
        if destination is None:
            return self._own_pool.urlopen(method, url, redirect=redirect, **options)
        request = routing.as_request(method, url, options.get("headers"), options.get("body"))
        # urllib3 retries below this seam, so do as it would, but without the waits.
        retries = Retry.from_int(options.get("retries"), default=self.connection_pool_kw.get("retries"))
        while True:
            response = _as_http(destination.handle(request), destination, url, options)
            if not retries.is_retry(method, response.status, "Retry-After" in response.headers):
                return response
            try:
                retries = retries.increment(method, url, response=response)
            except MaxRetryError:
                if retries.raise_on_status:
                    raise
                return response


def _as_http(response: Response, destination: routing.Destination, url: str, options: dict[str, Any]) -> HTTPResponse:
    head: dict[str, Any] = {
        "headers": response.headers,
        "status": response.code,
        "reason": response.reason,
        "version": 11,
        "request_url": url,
        "preload_content": options.get("preload_content", True),
    }
    if response.stream is None:
        return HTTPResponse(BytesIO(response.body), **head)
    timeout = options.get("timeout")
    if isinstance(timeout, Timeout):
        timeout = timeout.total if timeout.total is not None else timeout.read_timeout
    return _StreamedResponse(response.stream, destination, timeout if isinstance(timeout, (int, float)) else None, head)


class _StreamedResponse(HTTPResponse):
    def __init__(
        self, source: Stream, destination: routing.Destination, timeout: float | None, head: dict[str, Any]
    ) -> None:
        self._source = source
        self._destination = destination
        self._timeout = timeout
        self._unread = b""
        self._is_closed = False
        super().__init__(BytesIO(), **head)

    @property
    def connection(self) -> Any:
        """`Watch.stop()` wakes a blocked reader by shutting this down."""
        return SimpleNamespace(sock=SimpleNamespace(shutdown=lambda how: self.shutdown()), close=self.shutdown)

    @property
    def closed(self) -> bool:
        return self._is_closed

    def isclosed(self) -> bool:
        return self._is_closed

    def shutdown(self) -> None:
        self._source.finish()

    def close(self) -> None:
        self._is_closed = True
        # The collector closes an abandoned response too, at any moment and on any thread.
        self._source.abandon()

    def stream(self, amt: int | None = 2**16, decode_content: bool | None = None) -> Generator[bytes, None, None]:
        while chunk := self.read1(amt):
            yield chunk

    read_chunked = stream

    def read(self, amt: int | None = None, decode_content: bool | None = None, cache_content: bool = False) -> bytes:
        limit = None if amt is None or amt < 0 else amt
        data = bytearray()
        while len(data) != limit and (chunk := self.read1(None if limit is None else limit - len(data))):
            data += chunk
        if cache_content and data:
            self._body = bytes(data)
        return bytes(data)

    def read1(self, amt: int | None = None, decode_content: bool | None = None) -> bytes:
        if not self._unread and not self._is_closed:
            try:
                self._unread = self._source.read(self._timeout)
            except StreamIdle:
                raise ReadTimeoutError(None, self.geturl(), "Read timed out.") from None  # type: ignore[arg-type]
            self._is_closed = not self._unread
            if self._is_closed and self._destination.is_closed:
                routing.stop_calling_watch()
        size = len(self._unread) if amt is None or amt < 0 else amt
        chunk, self._unread = self._unread[:size], self._unread[size:]
        return chunk
