"""Stand-ins for what a program would otherwise do to, or draw from, the whole test process.

Programs take themselves for the main thread of a process: they handle SIGTERM, and may even kill themselves, as kopf
does when it can't stop in ten minutes. On the cluster's clock that comes at once, and would kill pytest.
"""

from __future__ import annotations

import asyncio
import logging
import math
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType
from typing import Any, NoReturn, cast

from harness.core.virtual_time.patching import Patches, SharedPatches, copy_of_builtin
from harness.core.virtual_time.timekeeper import Reason, Wait
from harness.programs import servers
from harness.programs.process import Process
from harness.programs.threads import ProgramThread, current_thread

_URANDOM = os.urandom
_real_urandom = copy_of_builtin(os.urandom)
_real_kill = copy_of_builtin(os.kill)
_FORMATTER = logging.Formatter("%(levelname)s %(name)s: %(message)s")


def _install(patches: Patches) -> None:
    def in_programs(owner: Any, name: str, stand_in: Callable[..., Any]) -> None:
        """The stand-in is given the calling thread first. Other threads get the real thing."""
        original = getattr(owner, name, None)
        real = copy_of_builtin(original) if isinstance(original, BuiltinFunctionType) else original

        def call(*args: Any, **kwargs: Any) -> Any:
            thread = current_thread()
            return real(*args, **kwargs) if thread is None else stand_in(thread, *args, **kwargs)  # type: ignore[misc]

        if isinstance(original, BuiltinFunctionType):
            patches.builtin(original, call)  # So that `from signal import alarm` gets it too.
        elif original is not None:
            patches.attribute(owner, name, call)

    in_programs(threading, "main_thread", lambda thread: _process_of(thread).main_thread)
    in_programs(sys.modules["_signal"], "signal", _set_handler)
    in_programs(signal, "alarm", lambda thread, seconds: math.ceil(_process_of(thread).alarm.set(seconds)[0]))
    in_programs(signal, "setitimer", _set_timer)
    in_programs(signal, "set_wakeup_fd", lambda thread, *args, **kwargs: -1)
    in_programs(signal, "pause", _pause)
    in_programs(signal, "raise_signal", _send_signal)
    in_programs(signal, "pthread_kill", lambda thread, ident, number: _send_signal(thread, number))
    in_programs(os, "kill", _kill)
    in_programs(os, "_exit", _exit)
    in_programs(asyncio.SelectorEventLoop, "add_signal_handler", _add_loop_handler)
    in_programs(asyncio.SelectorEventLoop, "remove_signal_handler", _remove_loop_handler)
    patches.builtin(_URANDOM, _urandom)
    patches.attribute(logging.Logger, "callHandlers", _noting(logging.Logger.callHandlers))


PROCESS_STAND_INS = SharedPatches(_install, servers.install)


def _process_of(thread: ProgramThread) -> Process:
    return cast("Process", thread.process)


def _set_handler(thread: ProgramThread, number: int, handler: Any) -> Any:
    handlers = _process_of(thread).signal_handlers
    before = handlers.pop(number, None)
    if callable(handler):
        handlers[number] = partial(handler, signal.Signals(number), None)
    elif handler == signal.SIG_IGN:
        handlers[number] = int
    return before.func if isinstance(before, partial) else signal.SIG_DFL


def _set_timer(thread: ProgramThread, which: int, seconds: float, interval: float = 0) -> tuple[float, float]:
    if which != signal.ITIMER_REAL:  # The others count CPU time, and computing takes none.
        return (0.0, 0.0)
    return _process_of(thread).alarm.set(seconds, interval)


def _add_loop_handler(thread: ProgramThread, loop: Any, number: int, callback: Any, *args: Any) -> None:
    _process_of(thread).signal_handlers[number] = lambda: loop.is_closed() or loop.call_soon(callback, *args)


def _remove_loop_handler(thread: ProgramThread, loop: Any, number: int) -> bool:
    return _process_of(thread).signal_handlers.pop(number, None) is not None


def _pause(thread: ProgramThread) -> None:
    process = _process_of(thread)
    before = process.signals_handled
    thread.wait(Wait(Reason.CONDITION, lambda: process.signals_handled > before), None)


def _kill(thread: ProgramThread, pid: int, number: int) -> None:
    if pid == os.getpid():
        _send_signal(thread, number)
    else:
        _real_kill(pid, number)


def _send_signal(thread: ProgramThread, number: int) -> None:
    process = _process_of(thread)
    if number == signal.SIGTERM or number in process.signal_handlers:
        process.send_signal(number)
    elif number:
        _exit(thread, 128 + number)


def _exit(thread: ProgramThread, code: int) -> NoReturn:
    _process_of(thread).exit(code)
    thread.check_alive()
    raise AssertionError("a killed thread does not go on")


def _urandom(count: int, /) -> bytes:
    """`uuid4` and `secrets` draw from this. TLS does not."""
    thread = current_thread()
    if thread is None:
        return _real_urandom(count)
    return _process_of(thread).state.random_bytes(count, sys._getframe(1).f_globals.get("__name__") or "")


def _noting(real: Callable[[logging.Logger, logging.LogRecord], None]) -> Callable[..., None]:
    def call_handlers(logger: logging.Logger, record: logging.LogRecord) -> None:
        thread = current_thread()
        if thread is not None and thread.process.is_killed:  # Some loggers pay no heed to `logging.disable`.
            return
        real(logger, record)
        if thread is not None:
            try:
                line = _FORMATTER.format(record)
            except Exception:  # Its handlers have reported the malformed call.
                line = str(record.msg)
            _process_of(thread).runtime.log.note(thread.process.name, "log", line)

    return call_handlers
