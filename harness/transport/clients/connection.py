"""The server's end of a connection in memory: one HTTP/1.1 request, and then its response or a WebSocket.

It has no thread, socket or timer. The request is answered when the client first reads, on the client's own stack, so
that a scripted exception reaches the caller. A connection is never used again, and so each request is routed anew.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from harness.core.errors import WaitTimeout
from harness.transport.clients import routing
from harness.transport.rest.messages import Request, Response
from harness.transport.rest.streams import Stream

if TYPE_CHECKING:
    import h11

    from harness.transport.clients.exec_channel import ExecChannel

_LAST_CHUNK = b"0\r\n\r\n"
_LONGEST_HEAD = 1 << 20


class Connection:
    """Reads raise `StreamIdle` at the client's timeout, and what `Destination.handle` and `Stream.read` raise."""

    def __init__(self, destination: routing.Destination) -> None:
        self.destination = destination
        self.request: Request | None = None
        """Set once all of it has been written, or by an adapter that has it already."""
        self.channel: ExecChannel | None = None
        self._head: h11.Request | None = None
        self._body = bytearray()
        self._response: Response | None = None
        self._stream: Stream | None = None
        self._unread = memoryview(b"")

    @property
    def is_answered(self) -> bool:
        return self._response is not None

    @property
    def is_waiting(self) -> bool:
        """Whether more will follow what can be read now."""
        return self._stream is not None or self.channel is not None

    def write(self, data: bytes) -> None:
        if self.channel is not None:
            self.channel.write(data)
        elif self.request is None and data:
            self._parse(data)

    def answer(self, timeout: float | None) -> Response:
        """Have the cluster handle the request, if it has not yet. `timeout` is how long the client would wait."""
        if self._response is None:
            request = self._complete_request(timeout)
            return self._begin(request, self.destination.handle(request))
        return self._response

    async def answer_async(self, timeout: float | None) -> None:
        if self._response is None:
            request = self._complete_request(timeout)
            self._begin(request, await self.destination.handle_async(request))

    def read(self, size: int, timeout: float | None = None) -> bytes:
        """Up to `size` bytes, or nothing at the end."""
        self.answer(timeout)
        if not self._unread:
            if self._stream is not None:
                self._add_chunk(self._stream.read(timeout))
            elif self.channel is not None:
                if timeout is None and self.channel.is_idle and self.destination.is_on_own_thread:
                    raise WaitTimeout("this read would wait for ever: the command has not exited, and waits for input")
                self._unread = memoryview(self.channel.read(timeout))
        return self.take(size)

    async def read_async(self, size: int, timeout: float | None = None) -> bytes:
        await self.answer_async(timeout)
        if not self._unread:
            if self._stream is not None:
                self._add_chunk(await self._stream.read_async(timeout))
            elif self.channel is not None:
                self._unread = memoryview(await self.channel.read_async(timeout))
        return self.take(size)

    def take(self, size: int | None = None) -> bytes:
        """What can be read without waiting."""
        data = bytes(self._unread[:size])
        self._unread = self._unread[len(data) :]
        return data

    def shut_down(self) -> None:
        """End the response in good order, which wakes whoever waits for it."""
        if (stream := self._stream) is not None:
            stream.finish()
        if self.channel is not None:
            self.channel.close()

    def close(self) -> None:
        """Safe at any moment and on any thread, since the collector closes an abandoned response too."""
        if (stream := self._stream) is not None:
            stream.abandon()
        if self.channel is not None:
            self.channel.close()

    @cached_property
    def _parser(self) -> h11.Connection:
        import h11

        return h11.Connection(h11.SERVER, _LONGEST_HEAD)

    def _parse(self, data: bytes) -> None:
        import h11

        self._parser.receive_data(data)
        while self.request is None and (event := self._parser.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Request):
                self._head = event
            elif isinstance(event, h11.Data):
                self._body += event.data
            elif self._head is not None:
                headers = [(name.decode(), value.decode("latin-1")) for name, value in self._head.headers]
                target = routing.api_target(self._head.target.decode())
                self.request = Request.of(self._head.method.decode(), target, headers, bytes(self._body))

    def _complete_request(self, timeout: float | None) -> Request:
        if self.request is None:
            raise ConnectionResetError("the request is incomplete")
        if self.destination.is_closed:
            raise routing.ClusterClosed
        return self.request if timeout is None else replace(self.request, timeout=timeout)

    def _begin(self, request: Request, response: Response) -> Response:
        self._response = response
        self._stream = response.stream
        self._unread = memoryview(self._first_bytes(request, response))
        return response

    def _first_bytes(self, request: Request, response: Response) -> bytes:
        if response.session is not None:
            from harness.transport.clients.exec_channel import ExecChannel

            self.channel = ExecChannel(response.session)
            return self.channel.accept(request)
        lines = [f"HTTP/1.1 {response.code} {response.reason}"]
        lines += [f"{name}: {value}" for name, value in headers_of(response)]
        head = "\r\n".join([*lines, "", ""]).encode()
        return head if request.method == "HEAD" or response.stream is not None else head + response.body

    def _add_chunk(self, chunk: bytes) -> None:
        if chunk:
            self._unread = memoryview(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        else:
            self._stream = None
            self._unread = memoryview(_LAST_CHUNK)


def headers_of(response: Response) -> list[tuple[str, str]]:
    if response.stream is not None:
        return [*response.headers, ("Transfer-Encoding", "chunked")]
    return [*response.headers, ("Content-Length", str(len(response.body)))]
