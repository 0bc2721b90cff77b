"""`kubernetes.aio` and `kubernetes_asyncio`: an aiohttp session that hands requests to a cluster."""

import asyncio
import types
from collections.abc import Coroutine, Generator
from types import ModuleType
from typing import Any, Self

import aiohttp
from yarl import URL

from harness.transport.clients import routing
from harness.transport.clients.async_response import AsyncResponse
from harness.transport.clients.seam import wrap_attribute
from harness.transport.rest.exec import PROTOCOLS, ExecSession


def intercept(rest: ModuleType) -> None:
    wrap_attribute(rest.RESTClientObject, "pool_manager", RoutedSession)
    wrap_attribute(rest.RESTClientObject, "retry_client", _routed_retry_client)


def _routed_retry_client(rest_client: Any, retry_client: Any) -> Any:
    """A retrying client keeps the session that it was built with, which may be from before the test."""
    if retry_client is not None and not isinstance(retry_client._client, RoutedSession):
        retry_client._client = RoutedSession(rest_client, retry_client._client)
    return retry_client


@types.coroutine
def _let_others_run() -> Generator[None, None, None]:
    """A real request would, and a polling loop relies on it."""
    yield


class RoutedSession:
    """Stands in front of the client's own session, even one that it has yet to make: exec uses a new one unseen."""

    def __init__(self, rest_client: Any, session: Any) -> None:
        self._rest_client = rest_client
        self._session = session

    @property
    def _own_session(self) -> Any:
        if self._session is None:
            self._session = self._rest_client.pool_manager = self._rest_client._create_pool_manager()
        return self._session

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own_session, name)

    def request(self, method: str, url: str | URL, **options: Any) -> "_Opening":
        return _Opening(self._request(method, url, options))

    def ws_connect(self, url: str | URL, **options: Any) -> "_Opening":
        return _Opening(self._ws_connect(url, options))

    async def _request(self, method: str, url: str | URL, options: dict[str, Any]) -> Any:
        if (destination := await _destination_of(url)) is None:
            return await self._own_session.request(method, url, **options)
        target = URL(url).update_query(options["params"]) if options.get("params") else url
        request = routing.as_request(method, str(target), options.get("headers"), options.get("data"))
        response = destination.handle(request)
        if response.stream is not None:
            routing.confine()
        return AsyncResponse(response, method, URL(target), options.get("timeout"))

    async def _ws_connect(self, url: str | URL, options: dict[str, Any]) -> Any:
        if (destination := await _destination_of(url)) is None:
            return await self._own_session.ws_connect(url, **options)
        headers = {**(options.get("headers") or {}), "Upgrade": "websocket"}
        response = destination.handle(routing.as_request("GET", str(url), headers))
        if response.session is None:
            refusal = AsyncResponse(response, "GET", URL(url), None)
            raise refusal.as_error(aiohttp.WSServerHandshakeError, f"Invalid response status: {response.body.decode()}")
        return _WebSocket(response.session)


async def _destination_of(url: str | URL) -> routing.Destination | None:
    try:
        destination = routing.destination_of(str(url))
        await _let_others_run()
        if destination is not None and destination.is_closed:
            raise routing.ClusterClosed
    except routing.ClusterClosed as error:
        raise aiohttp.ClientConnectionError(str(error)) from None
    return destination


class _Opening:
    """Can be awaited or entered, as what aiohttp's methods return."""

    def __init__(self, opening: Coroutine[Any, Any, Any]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, Any]:
        return self._opening.__await__()

    async def __aenter__(self) -> Any:
        self._opened = await self._opening
        return await self._opened.__aenter__()

    async def __aexit__(self, *error: object) -> None:
        await self._opened.__aexit__(*error)


class _WebSocket:
    """As much of aiohttp's `ClientWebSocketResponse` as an exec needs."""

    protocol = PROTOCOLS[-1]

    def __init__(self, session: ExecSession) -> None:
        self.closed = False
        self._session = session

    async def send_bytes(self, data: str | bytes, compress: int | None = None) -> None:
        self._session.send(data)

    send_str = send_bytes

    async def receive(self, timeout: float | None = None) -> aiohttp.WSMessage:
        async with asyncio.timeout(timeout):
            data = None if self.closed else await self._session.receive()
        if data is None:
            self.closed = True
            return aiohttp.WSMessage(aiohttp.WSMsgType.CLOSED, None, None)
        return aiohttp.WSMessage(aiohttp.WSMsgType.BINARY, data, "")

    async def receive_bytes(self, *, timeout: float | None = None) -> bytes:
        message = await self.receive(timeout)
        if not isinstance(message.data, bytes):
            raise TypeError("the WebSocket is closed")
        return message.data

    async def close(self, **options: Any) -> bool:
        was_open, self.closed = not self.closed, True
        self._session.end_input()
        return was_open

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> aiohttp.WSMessage:
        message = await self.receive()
        if self.closed:
            raise StopAsyncIteration
        return message

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
