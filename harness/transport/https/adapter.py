"""Carries aiohttp's requests to the handler, and its answers back."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from aiohttp import WSMsgType, web
from aiohttp.http import HttpProcessingError

from harness.core.errors import ApiError
from harness.transport.rest.bodies import MAX_BYTES
from harness.transport.rest.exec import PROTOCOLS, ExecSession
from harness.transport.rest.messages import Request, Response
from harness.transport.rest.streams import Stream


class Adapter:
    """The request handler of aiohttp's server: it checks the token, and then asks the cluster."""

    def __init__(self, handle: Callable[[Request], Awaitable[Response]], token: str) -> None:
        self._handle = handle
        self._token = token.encode()
        self._streams: list[Stream] = []

    def end_streams(self) -> None:
        for stream in self._streams:
            stream.finish()

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        try:
            response = await self._respond(incoming)
        except ConnectionError:
            _hang_up(incoming)
            return web.Response(status=503)
        if response.stream is not None:
            return await self._send_stream(incoming, response, response.stream)
        if response.session is not None:
            return await _converse(incoming, response.session)
        return web.Response(status=response.code, body=response.body, headers=response.headers)

    async def _respond(self, incoming: web.BaseRequest) -> Response:
        try:
            body = await _read_body(incoming)
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError) as error:
            return Response.of_error(ApiError(400, f"the body could not be read: {' '.join(str(error).split())}"))
        request = Request.of(incoming.method, incoming.raw_path, incoming.headers, body)
        has_own_token = secrets.compare_digest(request.token.encode(errors="replace"), self._token)
        tls = incoming.get_extra_info("ssl_object")
        certificate = None if tls is None else tls.getpeercert(binary_form=True)
        return await self._handle(replace(request, needs_proof=not has_own_token, certificate=certificate))

    async def _send_stream(self, incoming: web.BaseRequest, response: Response, stream: Stream) -> web.StreamResponse:
        outgoing = web.StreamResponse(status=response.code, headers=response.headers)
        self._streams.append(stream)
        try:
            await outgoing.prepare(incoming)
            while chunk := await stream.read_async():
                await outgoing.write(chunk)
        except ConnectionError:
            _hang_up(incoming)
        finally:
            self._streams.remove(stream)
            stream.finish()
        return outgoing


def _hang_up(incoming: web.BaseRequest) -> None:
    """Break the connection, so that the client sees no orderly end. What is written after this goes nowhere."""
    if incoming.transport is not None:
        incoming.transport.abort()


async def _read_body(incoming: web.BaseRequest) -> bytes:
    """The body, or enough of it for the handler to see that it is too large."""
    if incoming.headers.get("Expect", "").lower() == "100-continue" and incoming.transport is not None:
        incoming.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    while len(body) <= MAX_BYTES and (chunk := await incoming.content.readany()):
        body += chunk
    return bytes(body)


async def _converse(incoming: web.BaseRequest, session: ExecSession) -> web.StreamResponse:
    socket = web.WebSocketResponse(protocols=PROTOCOLS, timeout=1)
    await socket.prepare(incoming)
    session.raises = False

    async def listen() -> None:
        try:
            async for message in socket:
                if message.type in (WSMsgType.BINARY, WSMsgType.TEXT):
                    session.send(message.data)
        finally:
            session.end_input()

    listening = asyncio.create_task(listen())
    try:
        with suppress(ConnectionError):
            while (message := await session.receive()) is not None:
                await socket.send_bytes(message)
            await socket.close()
    finally:
        listening.cancel()
    return socket
