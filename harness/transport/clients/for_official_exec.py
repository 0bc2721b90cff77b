"""The official client's `stream`, which polls its socket's descriptor and so can't wait for a socket in memory.

No time passes here either: the timeouts of its reads are added up to tell when its input has paused.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

from harness.core.errors import WaitTimeout
from harness.transport.clients import routing
from harness.transport.clients.kubernetes_clients import claim_for, with_host
from harness.transport.clients.memory_socket import MemorySocket
from harness.transport.guard.seams import intercept, required
from harness.transport.rest.exec import OUTCOME, ExecSession

# Callers often read once or twice before they write. Only one who has asked to wait this long has no input to give.
_INPUT_GRACE_SECONDS = 5.0
_SHORTEST_READ_SECONDS = 0.05


def install(ws_client: ModuleType) -> None:
    intercept(ws_client, "create_websocket", _create_websocket)
    intercept(required(ws_client, "WSClient"), "update", _update)


def _create_websocket(original: Callable[..., Any], configuration: Any, url: str, *args: Any, **kwargs: Any) -> Any:
    url = with_host(url, "wss")
    token = routing.claimed.set(claim_for(url))
    try:
        return original(configuration, url, *args, **kwargs)
    finally:
        routing.claimed.reset(token)


def _update(original: Callable[..., None], client: Any, timeout: float | None = 0) -> None:
    source = getattr(client.sock, "sock", None)
    channel = source.connection.channel if isinstance(source, MemorySocket) else None
    if source is None or channel is None or not client.is_open():
        return original(client, timeout)
    session = channel.session
    limit = math.inf if timeout is None else max(timeout, 0)
    if not channel.is_ready:
        _run_if_paused(client, session, limit)
    if channel.is_idle:
        if limit == math.inf and source.connection.destination.is_on_own_thread:
            raise WaitTimeout("this read would wait for ever: the command has not exited, and waits for input")
        session.wait(None if limit == math.inf else limit, until=lambda: channel.is_ready)
    # The client reads all that is at hand, and gives up on a line once it is closed. So the end comes by itself.
    has_output = _has_output(session)
    while channel.is_ready and client.is_open() and client.sock.connected:
        source.is_readable = True
        original(client, 0)
        if has_output and not _has_output(session):
            break
    return original(client, 0)


def _run_if_paused(client: Any, session: ExecSession, timeout: float) -> None:
    """A command that has exited stays for a while, as its input may be written in parts with reads between them."""
    if session.has_input:
        client.kube_harness_waited = 0.0
        session.run(holds_exit=True)
        return
    client.kube_harness_waited = getattr(client, "kube_harness_waited", 0.0) + max(timeout, _SHORTEST_READ_SECONDS)
    if client.kube_harness_waited >= _INPUT_GRACE_SECONDS and session.pause is not None:
        session.end_pause()


def _has_output(session: ExecSession) -> bool:
    return bool(session.outbox) and session.outbox[0][0] != OUTCOME
