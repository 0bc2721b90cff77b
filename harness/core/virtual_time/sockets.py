"""Real sockets among code that is on the cluster's clock: telling whether an answer is on its way.

A database or a mock server answers in wall time. If the clock jumped meanwhile, every timeout would fire first. But
an idle connection must not hold the clock either, so what counts is who spoke last.
"""

from __future__ import annotations

import selectors
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from harness.core.virtual_time import timekeeper
from harness.core.virtual_time.clocks import real_monotonic
from harness.core.virtual_time.patching import Patches
from harness.core.virtual_time.timekeeper import Reason, Wait, block, current_waiter

_REST_OF_ANSWER_SECONDS = 0.05
"""How long the next part of an answer is waited for. A body often follows its headers by TCP's 40 ms."""

_last_sent: dict[int, float] = {}
"""The wall time, by file descriptor."""
_accepted: WeakKeyDictionary[socket.socket, None] = WeakKeyDictionary()


def install(patches: Patches) -> None:
    for name in ("send", "sendall", "sendmsg", "sendto"):
        if hasattr(socket.socket, name):
            patches.attribute(socket.socket, name, _sending(getattr(socket.socket, name)))
    patches.attribute(socket.socket, "accept", _accepting(socket.socket.accept))
    patches.callback(_last_sent.clear)
    server_selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
    patches.attribute(server_selector, "select", _selecting(server_selector.select))


class Answers:
    """What one event loop expects from its real sockets and pipes."""

    def __init__(self, selector: selectors.BaseSelector, own_descriptor: int) -> None:
        self._selector = selector
        self._own_descriptor = own_descriptor
        self._expected_since: dict[int, float] = {}
        self._last_heard: dict[int, float] = {}
        self.was_let_down = False
        """Set when an answer did not come within the clock's patience."""

    def has_news(self) -> bool:
        descriptors = self._selector.get_map()
        if descriptors is None or len(descriptors) <= 1:
            return False
        ready = [key.fd for key, _ in self._selector.select(0) if key.fd != self._own_descriptor]
        self._last_heard.update(dict.fromkeys(ready, real_monotonic()))
        return bool(ready)

    def is_expecting(self) -> bool:
        descriptors = self._selector.get_map()
        if descriptors is None or len(descriptors) <= 1:
            self._expected_since.clear()
            self._last_heard.clear()
            return False
        now = real_monotonic()
        return any(self._expects(key, now) for key in list(descriptors.values()) if key.fd != self._own_descriptor)

    def _expects(self, key: selectors.SelectorKey, now: float) -> bool:
        if _is_serving(key.fd):
            return False
        heard = self._last_heard.get(key.fd, 0)
        asked = _last_sent.get(key.fd, 0)
        if not heard or key.events & selectors.EVENT_WRITE:  # It is connecting, or the other side speaks first.
            asked = max(asked, self._expected_since.setdefault(key.fd, now))
        else:
            self._expected_since.pop(key.fd, None)
        if heard > asked:
            return now < heard + _REST_OF_ANSWER_SECONDS
        if now < asked + timekeeper.PATIENCE_SECONDS:
            return True
        self.was_let_down = True
        return False


def _is_serving(descriptor: int) -> bool:
    """Whether it is a server's side, which waits for questions and not for answers."""
    if any(each.fileno() == descriptor for each in _accepted):
        return True
    with suppress(OSError):
        probe = socket.socket(fileno=descriptor)
        try:
            return bool(probe.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))
        finally:
            probe.detach()
    return False


def _sending(real: Callable[..., Any]) -> Callable[..., Any]:
    def send(sender: socket.socket, /, *args: Any) -> Any:
        _last_sent[sender.fileno()] = real_monotonic()
        return real(sender, *args)

    return send


def _accepting(real: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(real)
    def accept(listener: socket.socket) -> Any:
        connection, address = real(listener)
        _accepted[connection] = None
        return connection, address

    return accept


def _selecting(real: Callable[..., Any]) -> Callable[..., Any]:
    """Some threads of the standard library idle in a selector, and would otherwise seem blocked for good.

    Operators serve their health and metrics with `socketserver`. The official client's `async_req` uses a `ThreadPool`.
    """

    @wraps(real)
    def select(selector: selectors.BaseSelector, timeout: float | None = None) -> Any:
        caller = sys._getframe(1)
        if current_waiter() is None:
            return real(selector, timeout)
        if caller.f_code.co_qualname == "BaseServer.serve_forever":
            # Its timeout is only there to notice a shutdown, and twice a second would make a virtual week slow.
            state = vars(caller.f_locals["self"])
            wait = Wait(Reason.CONNECTION, lambda: bool(state["_BaseServer__shutdown_request"] or real(selector, 0)))
        elif caller.f_back is not None and caller.f_back.f_code.co_qualname == "Pool._wait_for_updates":
            wait = Wait(Reason.CONDITION, lambda: bool(real(selector, 0)))
        else:
            return real(selector, timeout)
        block(wait, None, lambda left: left is None or wait.is_ready())
        return real(selector, 0)

    return select
