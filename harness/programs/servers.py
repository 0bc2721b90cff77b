"""Servers that programs run on real sockets, such as a health endpoint, and the programs that call them.

Only one thread runs at a time. If one blocked on such a socket it would keep its turn, and the other end could never
answer. So it ends its turn until the socket has something to read. Sockets that lead anywhere else simply block.
"""

from __future__ import annotations

import selectors
import socket
from collections.abc import Callable
from typing import Any, cast
from weakref import WeakSet

from harness.core.virtual_time.patching import Patches
from harness.core.virtual_time.timekeeper import Reason, Wait
from harness.programs.process import Process
from harness.programs.threads import ProgramThread, current_thread

_INTERNET = (socket.AF_INET, socket.AF_INET6)

_bound: WeakSet[socket.socket] = WeakSet()
_connections: WeakSet[socket.socket] = WeakSet()
"""Both ends of the connections to programs' servers."""


def install(patches: Patches) -> None:
    for name, stand_in in (
        ("bind", _binding),
        ("accept", _accepting),
        ("connect", _connecting),
        ("recv", _receiving),
        ("recv_into", _receiving),
    ):
        patches.attribute(socket.socket, name, stand_in(getattr(socket.socket, name)))


def _binding(real: Callable[..., Any]) -> Callable[..., Any]:
    def bind(listener: socket.socket, address: Any, /) -> None:
        real(listener, address)
        if (thread := current_thread()) is not None:
            cast("Process", thread.process).server_sockets.add(listener)
            _bound.add(listener)

    return bind


def _accepting(real: Callable[..., Any]) -> Callable[..., Any]:
    def accept(listener: socket.socket) -> Any:
        thread = current_thread()
        if thread is None:
            return real(listener)
        _await_input(thread, listener)
        connection, address = real(listener)
        cast("Process", thread.process).server_sockets.add(connection)
        _add_connection(connection)
        return connection, address

    return accept


def _connecting(real: Callable[..., Any]) -> Callable[..., Any]:
    def connect(client: socket.socket, address: Any, /) -> None:
        real(client, address)
        if current_thread() is not None and _leads_to_a_program(client):
            _add_connection(client)

    return connect


def _receiving(real: Callable[..., Any]) -> Callable[..., Any]:
    def receive(connection: socket.socket, /, *args: Any, **kwargs: Any) -> Any:
        if connection in _connections and (thread := current_thread()) is not None:
            _await_input(thread, connection)
        return real(connection, *args, **kwargs)

    return receive


def _leads_to_a_program(client: socket.socket) -> bool:
    if client.family not in _INTERNET:
        return False
    ports = {each.getsockname()[1] for each in list(_bound) if each.family in _INTERNET and each.fileno() != -1}
    if not ports:
        return False
    host, port = client.getpeername()[:2]
    return port in ports and host == client.getsockname()[0]


def _add_connection(connection: socket.socket) -> None:
    _connections.add(connection)
    if connection.family in _INTERNET and connection.type == socket.SOCK_STREAM:
        # What is sent then arrives at once, so the clock can't overtake it.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _await_input(thread: ProgramThread, source: socket.socket) -> None:
    timeout = source.gettimeout()
    if timeout == 0 or source.fileno() == -1:
        return
    with selectors.DefaultSelector() as selector:
        selector.register(source, selectors.EVENT_READ)
        wait = Wait(Reason.CONNECTION, lambda: source.fileno() == -1 or bool(selector.select(0)))
        if not thread.wait(wait, timeout):
            raise TimeoutError("timed out")
