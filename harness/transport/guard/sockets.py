"""The layer under all libraries: where a guard holds, no socket connects or writes to a real server.

An audit hook sees each `connect`, whoever calls it. Python has no such event for sending, so the methods of its socket
classes are wrapped as well: for connections that were open before the guard, and for tunnels through a proxy.
"""

from __future__ import annotations

import re
import socket
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, NoReturn
from weakref import WeakKeyDictionary, WeakSet

from harness.transport.guard import scope
from harness.transport.guard.seams import intercept
from harness.transport.guard.servers import Address, Servers, address_of, is_loopback, real_servers, source_of

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_TO_PROXY = re.compile(rb"CONNECT (\S+) HTTP/1|[A-Z]+ (https?://[^/\s]+)\S* HTTP/1")

_cleared: WeakKeyDictionary[socket.socket, scope.Guard] = WeakKeyDictionary()
"""The guard under which each socket's peer was last found harmless."""
_bound: WeakSet[socket.socket] = WeakSet()
"""Those that were bound under a guard."""


class RealClusterRefused(ConnectionRefusedError):
    """Something was about to reach a real cluster."""


def forbidden() -> Servers:
    """The real servers, as the guards that hold here know them."""
    guards = scope.holding()
    found = real_servers(guard.settings for guard in guards)
    for guard in guards:
        found = {address: source for address, source in guard.loaded.items() if not is_own_mock(address)} | found
    return found


def is_own_mock(address: Address) -> bool:
    """Whether a test that has no cluster is listening there itself, as one with a mock API server does."""
    if not is_loopback(address.host) or any(
        guard.destination is not None or guard.is_over for guard in scope.holding()
    ):
        return False
    for each in list(_bound):
        with suppress(OSError):  # It has been closed.
            if each.getsockname()[1] == address.port:
                return True
    return False


def check(address: Address, *, resolves: bool = True) -> None:
    """Refuse this server if a guard holds and it is a real one."""
    if scope.current() is not None and (source := source_of(address, forbidden(), resolves=resolves)):
        refuse(f"a connection to {address}, a real cluster that {source} names")


def refuse(what: str) -> NoReturn:
    refusal = RealClusterRefused(f"kube-harness stopped {what}")
    guard = scope.current()
    if guard is not None and not guard.is_over:
        guard.report(refusal)
    else:
        warnings.warn(f"{refusal}, from a thread or task that has outlived its test", RuntimeWarning, stacklevel=2)
    raise refusal


@cache
def watch_connections() -> None:
    sys.addaudithook(_audit)
    for method in ("send", "sendall", "sendmsg", "sendfile"):
        if hasattr(socket.socket, method):
            intercept(socket.socket, method, _send)


def watch_ssl(ssl: ModuleType) -> None:
    for method in ("send", "write"):
        intercept(ssl.SSLSocket, method, _send)


def watch_uvloop(uvloop: ModuleType) -> None:
    """libuv connects without Python's sockets."""

    def create_connection(
        original: Callable[..., Any], loop: Any, factory: Any, host: Any = None, port: Any = None, **options: Any
    ) -> Any:
        _check_pair(host, port)
        return original(loop, factory, host, port, **options)

    intercept(uvloop.Loop, "create_connection", create_connection)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect":
        if arguments[0].family in _INTERNET:
            _check_pair(*arguments[1][:2])
    elif event == "socket.bind":
        bound = arguments[0]
        if isinstance(bound, socket.socket) and bound.family in _INTERNET and scope.current() is not None:
            _bound.add(bound)
    elif event == "socket.getaddrinfo":
        # Refused by name, it fails at once and alike everywhere. A local name may be looked up in order to listen.
        host, port = arguments[:2]
        if isinstance(host, (str, bytes)) and not is_loopback(Address.of(host, 0).host):
            _check_pair(host, port, resolves=False)


def _check_pair(host: Any, port: Any, *, resolves: bool = True) -> None:
    if host is not None and str(port).isdigit():
        check(Address.of(host, int(port)), resolves=resolves)


def _send(original: Callable[..., Any], sender: socket.socket, *args: Any, **kwargs: Any) -> Any:
    guard = scope.current()
    if guard is not None:
        if _cleared.get(sender) is not guard:
            _check_peer(sender)
            _cleared[sender] = guard
        if args and isinstance(args[0], (bytes, bytearray, memoryview)):
            _check_proxy_request(args[0])
    return original(sender, *args, **kwargs)


def _check_peer(sender: socket.socket) -> None:
    try:
        peer = sender.getpeername()
    except OSError:
        return  # It is not connected.
    if sender.family in _INTERNET:
        _check_pair(*peer[:2])


def _check_proxy_request(data: bytes | bytearray | memoryview) -> None:
    match = _TO_PROXY.match(data)
    if match and (address := address_of((match[1] or match[2]).decode(errors="replace"))):
        check(address)
