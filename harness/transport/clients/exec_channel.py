"""An exec's messages as WebSocket frames, for a connection in memory."""

from __future__ import annotations

import asyncio

from wsproto import WSConnection
from wsproto.connection import ConnectionState, ConnectionType
from wsproto.events import AcceptConnection, BytesMessage, CloseConnection, Message, Ping
from wsproto.events import Request as Handshake

from harness.transport.rest.exec import PROTOCOLS, ExecSession
from harness.transport.rest.messages import Request
from harness.transport.rest.streams import StreamIdle

_NORMAL_CLOSURE = 1000


class ExecChannel:
    """Each read gives one frame, and nothing once the closing frame has been read."""

    def __init__(self, session: ExecSession) -> None:
        self.session = session
        self._socket = WSConnection(ConnectionType.SERVER)
        self._message = bytearray()
        self._replies = bytearray()

    @property
    def is_ready(self) -> bool:
        """Whether a read would not wait."""
        return bool(self._replies or self.session.outbox) or self.session.is_over

    @property
    def is_idle(self) -> bool:
        """Whether nothing but more input can bring anything to read."""
        return not self.is_ready and self.session.pause is None

    def accept(self, request: Request) -> bytes:
        headers = [(name.encode(), value.encode("latin-1")) for name, value in request.headers.items()]
        self._socket.initiate_upgrade_connection(headers, request.path)
        offered = [
            name for event in self._socket.events() if isinstance(event, Handshake) for name in event.subprotocols
        ]
        chosen = next((name for name in offered if name in PROTOCOLS), None)
        return self._socket.send(AcceptConnection(subprotocol=chosen))

    def write(self, data: bytes) -> None:
        if self._socket.state is ConnectionState.CLOSED:
            return
        self._socket.receive_data(data)
        for event in self._socket.events():
            if isinstance(event, Message):
                self._message += event.data.encode() if isinstance(event.data, str) else event.data
                if event.message_finished:
                    message, self._message = bytes(self._message), bytearray()
                    self.session.send(message)
            elif isinstance(event, Ping) and self._socket.state is ConnectionState.OPEN:
                self._replies += self._socket.send(event.response())
                if not self.session.has_run:  # Who keeps a command alive takes it to be running.
                    self.session.run(holds_exit=True)
                self.session.wake()
            elif isinstance(event, CloseConnection):
                self.session.end_input()

    def read(self, timeout: float | None) -> bytes:
        if not self.session.wait(timeout, until=lambda: self.is_ready):
            raise StreamIdle
        return self._next_frame()

    async def read_async(self, timeout: float | None) -> bytes:
        try:
            async with asyncio.timeout(timeout) as limit:
                await self.session.wait_async(until=lambda: self.is_ready)
        except TimeoutError:
            if limit.expired():
                raise StreamIdle from None
            raise
        return self._next_frame()

    def close(self) -> None:
        """The connection is gone, with or without a closing frame."""
        if self.session.has_input:
            self.session.end_input()
        self.session.abandon()

    def _next_frame(self) -> bytes:
        if self._replies:
            replies, self._replies = bytes(self._replies), bytearray()
            return replies
        if self._socket.state is ConnectionState.OPEN and self.session.outbox:
            return self._socket.send(BytesMessage(self.session.outbox.popleft()))
        if self._socket.state in (ConnectionState.OPEN, ConnectionState.REMOTE_CLOSING):
            return self._socket.send(CloseConnection(_NORMAL_CLOSURE))
        return b""
