"""`ClusterLock`: the one lock of a cluster."""

import threading
from threading import get_ident

# Taken from the type now, so that waiting for a cluster is real even while other locks wait on its clock.
_acquire = type(threading.RLock()).acquire


class ClusterLock:
    """A re-entrant lock that its holder can lend to one other thread, while it waits for that thread.

    That is how a program makes requests in the middle of a `settle`, without letting any third thread in.
    """

    __slots__ = ("_lock", "borrower", "waiting")

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.borrower: int | None = None
        """The ident of the thread that passes as if it held the lock. Only the holder sets it."""
        self.waiting: set[int] = set()
        """The idents of the threads that are waiting for it. The lock itself is not fair to them."""

    def acquire(self, timeout: float = -1) -> bool:
        ident = get_ident()
        if self.borrower == ident or _acquire(self._lock, False):
            return True
        self.waiting.add(ident)
        try:
            return _acquire(self._lock, True, timeout)
        finally:
            self.waiting.discard(ident)

    def release(self) -> None:
        if self.borrower != get_ident():
            self._lock.release()

    @property
    def is_held_here(self) -> bool:
        return self.borrower == get_ident() or bool(self._lock._is_owned())  # type: ignore[attr-defined]

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self.release()
