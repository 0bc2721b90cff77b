"""`ClusterLock`: the one lock of a cluster."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import get_ident
from typing import Any

# Taken from the type now, so that waiting for a cluster is real even while other locks wait on its clock.
_acquire = type(threading.RLock()).acquire

_LOOK_SECONDS = 0.02
"""How long a thread waits before it looks for an opening."""


class _Opening:
    """While the holder waits for code that may call the cluster, this lock takes the place of the outer one."""

    def __init__(self, kept_out: Collection[threading.Thread]) -> None:
        self.lock: Any = threading.RLock()
        self._kept_out = kept_out
        self._is_open = True
        self._closed = threading.RLock()
        """Held for as long as this lasts, so that those outside have something to wait for."""
        _acquire(self._closed)

    def enter(self, timeout: float, *, has_waited: bool) -> bool:
        if self.lock._is_owned():
            return _acquire(self.lock)
        is_welcome = has_waited and threading.current_thread() not in self._kept_out
        if self._is_open and (is_welcome or self is _opened_by_caller.get()):
            is_taken = _acquire(self.lock, True, timeout)
            if is_taken and not self._is_open:
                self.lock.release()
                return False
            return is_taken
        if _acquire(self._closed, True, timeout):
            self._closed.release()
        return False

    @contextmanager
    def closing(self) -> Iterator[None]:
        """The block runs once the last guest has left."""
        self._is_open = False
        _acquire(self.lock)
        try:
            yield
        finally:
            self.lock.release()
            self._closed.release()


_opened_by_caller: ContextVar[_Opening | None] = ContextVar("opening", default=None)


class ClusterLock:
    """A re-entrant lock that its holder can lend to other threads, while it waits for them.

    Lent to one `borrower`, it is how a program makes requests in the middle of a `settle`, without letting any third
    thread in. `opened` to all, it is how a webhook does, whose threads are not known.
    """

    __slots__ = ("_lock", "_openings", "borrower", "waiting")

    def __init__(self) -> None:
        self._lock: Any = threading.RLock()
        self._openings: tuple[_Opening, ...] = ()
        self.borrower: int | None = None
        """The ident of the thread that passes as if it held the lock. Only the holder sets it."""
        self.waiting: set[int] = set()
        """The idents of the threads that are waiting for it. The lock itself is not fair to them."""

    def acquire(self, timeout: float = -1) -> bool:
        ident = get_ident()
        if self.borrower == ident or (not self._openings and _acquire(self._lock, False)):
            return True
        self.waiting.add(ident)
        try:
            return self._wait(timeout)
        finally:
            self.waiting.discard(ident)

    def release(self) -> None:
        if self.borrower != get_ident():
            (self._innermost_held() if self._openings else self._lock).release()

    @property
    def is_held_here(self) -> bool:
        return self.borrower == get_ident() or bool(self._innermost_held()._is_owned())

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self.release()

    @contextmanager
    def opened(self, kept_out: Collection[threading.Thread]) -> Iterator[None]:
        """For the holder: within the block it and other threads take the lock in turn, as if nobody held it.

        Code that runs in the caller's context gets in at once. Other threads may have nothing to do with the block, so
        they first give it a moment to end.
        """
        opening, borrower = _Opening(kept_out), self.borrower
        token = _opened_by_caller.set(opening)
        self.borrower = None
        self._openings += (opening,)
        try:
            yield
        finally:
            with opening.closing():
                self._openings = self._openings[:-1]
                self.borrower = borrower
            _opened_by_caller.reset(token)

    def _wait(self, timeout: float) -> bool:
        seen = None
        while True:
            pause = _LOOK_SECONDS if timeout < 0 else min(timeout, _LOOK_SECONDS)
            openings = self._openings
            if not openings:
                is_taken = _acquire(self._lock, True, pause)
            else:
                is_taken = openings[-1].enter(pause, has_waited=openings[-1] is seen)
                seen = openings[-1]
            if is_taken:
                return True
            if timeout >= 0 and (timeout := timeout - pause) <= 0:
                return False

    def _innermost_held(self) -> Any:
        return next((each.lock for each in reversed(self._openings) if each.lock._is_owned()), self._lock)
