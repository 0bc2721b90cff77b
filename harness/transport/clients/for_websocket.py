"""websocket-client, which the official client's `stream` uses: its own `WebSocket`, over a socket in memory."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from harness.transport.clients import routing
from harness.transport.clients.connection import Connection
from harness.transport.clients.memory_socket import MemorySocket, Verdict
from harness.transport.guard.seams import intercept
from harness.transport.guard.servers import address_of


def install(websocket: ModuleType) -> None:
    intercept(websocket.WebSocket, "connect", _connect)
    intercept(websocket.WebSocket, "recv_frame", _recv_frame)


def _connect(original: Callable[..., None], client: Any, url: str, **options: Any) -> None:
    address = address_of(url)
    if address is not None and (destination := routing.destination_of(address, urlsplit(url).path)) is not None:
        timeout = options.get("timeout", client.gettimeout())
        options["socket"] = MemorySocket(Connection(destination), timeout)
    original(client, url, **options)


def _recv_frame(original: Callable[..., Any], client: Any) -> Any:
    try:
        return original(client)
    except Verdict as verdict:
        raise verdict.error from None
