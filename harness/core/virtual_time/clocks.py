"""Stand-ins for the functions that tell the time, and for `time.sleep`.

time-machine provides the calendar (`datetime.now`, `time.gmtime` and their like), with the real classes, and is told
the time from here. The counters, which it leaves alone or can't tell apart from the calendar, are replaced directly.
"""

from __future__ import annotations

import datetime
import importlib.util
import time
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, ModuleSpec
from types import BuiltinFunctionType
from typing import Any

import time_machine

from harness.core.clock import MICROS
from harness.core.virtual_time import whole_seconds
from harness.core.virtual_time.patching import Patches, copy_of_builtin
from harness.core.virtual_time.timekeeper import (
    Reason,
    Timekeeper,
    Wait,
    block,
    current_timekeeper,
    is_real_time_caller,
    timekeeper_of_caller,
)

calendars: list[Timekeeper] = []
"""The last one tells the date to threads that have no timekeeper, since they compare it with objects' times."""

_NAMES = (
    "time",
    "time_ns",
    "monotonic",
    "monotonic_ns",
    "perf_counter",
    "perf_counter_ns",
    "sleep",
    "ctime",
    "asctime",
)
# freezegun or a mock may have replaced some just now. That is an error only if it is still so at `install`.
_FUNCTIONS = {name: function for name in _NAMES if isinstance(function := getattr(time, name), BuiltinFunctionType)}
_UNTOUCHED = importlib.util.module_from_spec(ModuleSpec("time", BuiltinImporter))  # type: ignore[arg-type]
_REAL = {name: copy_of_builtin(getattr(_UNTOUCHED, name)) for name in _NAMES}
_REAL["time"] = time_machine.escape_hatch.time.time
_REAL["time_ns"] = time_machine.escape_hatch.time.time_ns
real_monotonic: Callable[[], float] = _REAL["monotonic"]
real_sleep: Callable[[float], None] = _REAL["sleep"]

_SLEEP = Wait(Reason.SLEEP)
_real_isoformat = datetime.datetime.isoformat


def install(patches: Patches) -> None:
    # In this order, so that time-machine never finds a function that is changed in place.
    traveller = patches.enter_context(time_machine.travel(0, tick=False))
    vars(traveller)["time_ns"] = _calendar_ns
    stand_ins: dict[str, Callable[..., Any]] = {
        "time": _reading("time", lambda keeper: keeper.epoch_micros / MICROS),
        "time_ns": _reading("time_ns", lambda keeper: keeper.epoch_micros * 1000),
        "monotonic": _reading("monotonic", lambda keeper: keeper.monotonic_micros / MICROS),
        "monotonic_ns": _reading("monotonic_ns", lambda keeper: keeper.monotonic_micros * 1000),
        "perf_counter": _measuring("perf_counter", lambda keeper: keeper.monotonic_micros / MICROS),
        "perf_counter_ns": _measuring("perf_counter_ns", lambda keeper: keeper.monotonic_micros * 1000),
        "sleep": _sleep,
        "ctime": _ctime,
        "asctime": _asctime,
    }
    for name, stand_in in stand_ins.items():
        patches.builtin(_FUNCTIONS.get(name) or getattr(time, name), stand_in)
    patches.method(datetime.datetime, "isoformat", _isoformat)
    patches.callback(whole_seconds.forget)


def _calendar_ns() -> int:
    keeper = current_timekeeper() or next(reversed(calendars), None)
    if keeper is None or is_real_time_caller(depth=2):
        return int(_REAL["time_ns"]())
    return keeper.epoch_micros * 1000


def _reading(name: str, read: Callable[[Timekeeper], float]) -> Callable[[], float]:
    real = _REAL[name]

    def tell() -> float:
        keeper = timekeeper_of_caller()
        return real() if keeper is None else read(keeper)

    return tell


def _measuring(name: str, read: Callable[[Timekeeper], float]) -> Callable[[], float]:
    real = _REAL[name]

    def tell() -> float:
        keeper = timekeeper_of_caller()
        return read(keeper) if keeper is not None and keeper.keeps_perf_counter else real()

    return tell


def _ctime(seconds: float | None = None, /) -> Any:
    keeper = timekeeper_of_caller()
    if seconds is None and keeper is not None:
        seconds = keeper.epoch_micros / MICROS
    return _REAL["ctime"](seconds)


def _asctime(*moment: Any) -> Any:
    keeper = timekeeper_of_caller()
    if not moment and keeper is not None:
        moment = (time.localtime(keeper.epoch_micros / MICROS),)
    return _REAL["asctime"](*moment)


def _sleep(length: float, /) -> None:
    if is_real_time_caller(depth=2) or not length >= 0:
        real_sleep(length)
        return
    keeper = current_timekeeper()
    if keeper is not None and keeper.is_inside_cluster:
        raise RuntimeError("a reaction, plugin or reconciler can't settle the cluster or move its clock, nor sleep")
    block(_SLEEP, length, _sleep_for_real)


def _sleep_for_real(length: float | None) -> bool:
    if length:
        real_sleep(length)
    return False


def _isoformat(moment: datetime.datetime, sep: str = "T", timespec: str = "auto") -> str:
    text = _real_isoformat(moment, sep, timespec)
    if timespec == "auto" and not moment.microsecond and (calendars or current_timekeeper()):
        whole_seconds.note(text)
    return text
