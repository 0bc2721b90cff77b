"""Stand-ins for what makes a thread wait for another.

Events, conditions, semaphores, barriers, timers, queues and futures are all built on the acquiring of a lock, so that,
`SimpleQueue.get` and `Thread.join` are the only waits to replace.
"""

from __future__ import annotations

import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, wraps
from typing import Any

from harness.core.runtime import OWN_THREADS
from harness.core.virtual_time.patching import Patches
from harness.core.virtual_time.timekeeper import (
    Reason,
    Wait,
    block,
    current_timekeeper,
    in_real_time,
    this_thread,
)

_Lock: Any = type(threading.Lock())
_RLock: Any = type(threading.RLock())
acquire_for_real: Callable[..., bool] = _Lock.acquire
_acquire_rlock: Callable[..., bool] = _RLock.acquire
_restore_rlock = _RLock._acquire_restore
_get_for_real = queue.SimpleQueue.get
_CONDITION_WAIT = threading.Condition.wait.__code__


def install(patches: Patches) -> None:
    for lock_type, acquire in (
        (_Lock, _acquiring(acquire_for_real, _is_lock_free)),
        (_RLock, _acquiring(_acquire_rlock, _is_rlock_free)),
    ):
        patches.method(lock_type, "acquire", acquire)
        patches.method(lock_type, "__enter__", acquire)
    patches.method(_RLock, "_acquire_restore", _restore)
    patches.method(queue.SimpleQueue, "get", _get)
    patches.attribute(threading.Thread, "start", _starting(threading.Thread.start))
    patches.attribute(threading.Thread, "join", _joining(threading.Thread.join))
    patches.attribute(ThreadPoolExecutor, "submit", _submitting(ThreadPoolExecutor.submit))
    patches.attribute(ThreadPoolExecutor, "shutdown", _shutting_down(ThreadPoolExecutor.shutdown))


def _acquiring(real: Callable[..., bool], is_free: Callable[[Any], bool]) -> Callable[..., bool]:
    def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> bool:
        if not blocking or (timeout <= 0 and timeout != -1):
            return real(lock, blocking, timeout)
        if not real(lock, False):
            is_signal = sys._getframe(1).f_code is _CONDITION_WAIT
            wait = Wait(Reason.CONDITION if is_signal else Reason.LOCK, partial(is_free, lock), lock)
            limit = None if timeout == -1 else timeout
            if not block(wait, limit, lambda left: real(lock, True, -1 if left is None else left)):
                return False
        if (keeper := this_thread.keeper) is not None:
            keeper.took_lock(lock)
        return True

    return acquire


def _is_lock_free(lock: Any) -> bool:
    return not lock.locked()


def _is_rlock_free(lock: Any) -> bool:
    if lock._is_owned() or not _acquire_rlock(lock, False):
        return False
    lock.release()
    return True


def _restore(lock: Any, state: Any) -> None:
    """How a condition takes its lock back after a wait."""
    lock.acquire()
    lock.release()
    _restore_rlock(lock, state)


def _get(items: queue.SimpleQueue[Any], /, block: bool = True, timeout: float | None = None) -> Any:
    if not block or (timeout is not None and timeout <= 0):
        return _get_for_real(items, block, timeout)
    return _wait_for_item(items, timeout)


def _wait_for_item(items: queue.SimpleQueue[Any], timeout: float | None) -> Any:
    taken = []

    def attempt(left: float | None) -> bool:
        try:
            taken.append(_get_for_real(items, True, left))
        except queue.Empty:
            return False
        return True

    if attempt(0) or block(Wait(Reason.CONDITION, lambda: not items.empty(), items), timeout, attempt):
        return taken[0]
    raise queue.Empty


def _starting(real: Callable[[threading.Thread], None]) -> Callable[[threading.Thread], None]:
    @wraps(real)
    def start(thread: threading.Thread) -> None:
        keeper = current_timekeeper()
        if keeper is None or keeper.is_inside_cluster or thread.name.startswith(OWN_THREADS):
            with in_real_time():
                real(thread)
        else:
            keeper.start_thread(thread, partial(real, thread))

    return start


def _joining(real: Callable[..., None]) -> Callable[..., None]:
    @wraps(real)
    def join(thread: threading.Thread, timeout: float | None = None) -> None:
        def attempt(left: float | None) -> bool:
            with in_real_time():
                real(thread, left)
            return not thread.is_alive()

        if thread.name.startswith(OWN_THREADS):
            attempt(timeout)
        elif not attempt(0):
            limit = None if timeout is None else max(timeout, 0)
            block(Wait(Reason.JOIN, lambda: not thread.is_alive(), thread), limit, attempt)

    return join


def _submitting(real: Callable[..., Future[Any]]) -> Callable[..., Future[Any]]:
    @wraps(real)
    def submit(executor: ThreadPoolExecutor, /, *args: Any, **kwargs: Any) -> Future[Any]:
        keeper = current_timekeeper()
        if keeper is None or keeper.is_inside_cluster or executor._shutdown:
            return real(executor, *args, **kwargs)
        executor = keeper.executor_for(executor)
        return keeper.submit(executor, partial(real, executor, *args, **kwargs))

    return submit


def _shutting_down(real: Callable[..., None]) -> Callable[..., None]:
    @wraps(real)
    def shutdown(executor: ThreadPoolExecutor, /, *args: Any, **kwargs: Any) -> None:
        keeper = current_timekeeper()
        if keeper is not None and (own := keeper.executor_for(executor)) is not executor:
            real(own, *args, **kwargs)
        real(executor, *args, **kwargs)

    return shutdown
