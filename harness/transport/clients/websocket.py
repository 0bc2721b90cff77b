"""The official client's `stream`, which bypasses its pool and opens a WebSocket of its own."""

import math
import os
from collections.abc import Callable
from functools import cache, wraps
from types import ModuleType, SimpleNamespace
from typing import Any

from harness.core.errors import WaitTimeout
from harness.transport.clients import routing
from harness.transport.rest.exec import PROTOCOLS, ExecSession

_BINARY, _CLOSE = 0x2, 0x8

# Callers often read once or twice before they write. Only one who has asked to wait this long has no input to give.
_INPUT_GRACE_SECONDS = 5.0
_SHORTEST_READ_SECONDS = 0.05


def intercept(ws_client: ModuleType) -> None:
    connect: Callable[..., Any] = ws_client.create_websocket
    update: Callable[..., None] = ws_client.WSClient.update

    @wraps(connect)
    def routed_connect(configuration: Any, url: str, headers: dict[str, str] | None = None) -> Any:
        destination = routing.destination_of(url)
        return connect(configuration, url, headers) if destination is None else _open(destination, url, headers)

    @wraps(update)
    def routed_update(self: Any, timeout: float | None = 0) -> None:
        if isinstance(self.sock, _Socket) and self.is_open():
            timeout = self.sock.prepare_read(math.inf if timeout is None else timeout)
        update(self, timeout)

    vars(ws_client)["create_websocket"] = routed_connect
    ws_client.WSClient.update = routed_update


def _open(destination: routing.Destination, url: str, headers: dict[str, str] | None) -> "_Socket":
    from websocket import WebSocketException

    response = destination.handle(routing.as_request("GET", url, {**(headers or {}), "Upgrade": "websocket"}))
    if response.session is None:
        raise WebSocketException(
            f"Handshake status {response.code} {response.reason} -+-+- {dict(response.headers)} -+-+- {response.body!r}"
        )
    return _Socket(response.session)


@cache
def _descriptors() -> tuple[int, int]:
    """One descriptor that is never readable and one that always is, for the client to poll."""
    (empty, _), (full, writer) = os.pipe(), os.pipe()
    os.write(writer, b".")
    return empty, full


class _Socket:
    """As much of websocket-client's `WebSocket` as the official client uses."""

    subprotocol = PROTOCOLS[0]

    def __init__(self, session: ExecSession) -> None:
        self.connected = True
        self._session = session
        self._waited = 0.0

    @property
    def sock(self) -> int:
        return _descriptors()[self._has_frame]

    @property
    def _has_frame(self) -> bool:
        return bool(self._session.outbox) or self._session.is_over

    def prepare_read(self, timeout: float) -> float:
        """Run the command if its input has paused, and return how long the client need really wait."""
        session = self._session
        self._waited += max(timeout, _SHORTEST_READ_SECONDS)
        if session.has_input or (not session.has_run and self._waited >= _INPUT_GRACE_SECONDS):
            session.run()
        elif not self._has_frame and session.has_run:
            if timeout == math.inf:
                raise WaitTimeout("this read would wait for ever: the command has not exited, and waits for input")
            return max(timeout, 0)
        return 0

    def send(self, payload: str | bytes, opcode: int = _BINARY) -> None:
        self._session.send(payload)

    def recv_data_frame(self, control_frame: bool = False) -> tuple[int, SimpleNamespace]:
        if self._session.outbox:
            return _BINARY, SimpleNamespace(data=self._session.outbox.popleft())
        self.connected = False
        return _CLOSE, SimpleNamespace(data=b"")

    def close(self, **options: Any) -> None:
        self.connected = False
        self._session.end_input()
