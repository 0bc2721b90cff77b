"""Swapping the process's time functions for the length of a `with` block.

freezegun provides `datetime`. It also replaces the functions of `time`, but for every thread, so those are replaced
once more, wherever they were imported.
"""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, cast
from unittest.mock import patch

import freezegun
from freezegun import api as freezegun_api

from harness.core.clock import Clock
from harness.core.runtime import Runtime
from harness.core.virtual_time.functions import REAL, STAND_INS, VIRTUAL, Frozen, run_in_executor, this_thread
from harness.core.virtual_time.sleeper import Sleeper

# freezegun reads every attribute of every other module, which makes these load all that they have.
_LEFT_ALONE = ["_pytest", "harness.", "kubernetes.", "kubernetes_asyncio.", "numpy", "pydantic", "pytest_timeout"]


@contextmanager
def freeze_time(runtime: Runtime, budget: float, describe_waiting: Callable[[], str]) -> Iterator[None]:
    if this_thread.frozen is not None and this_thread.frozen.clock is runtime.clock:
        yield
        return
    if this_thread.frozen is not None:
        raise RuntimeError("time is frozen to another cluster's clock already")
    if not runtime.loop.may_move_clock:
        raise RuntimeError("freeze_time works only on the thread that made the cluster, and not inside a reaction")
    sleeper = Sleeper(runtime, budget, describe_waiting)
    with ExitStack() as undo:
        undo.enter_context(_datetime_following(runtime.clock))
        undo.enter_context(_functions_replaced())
        undo.enter_context(patch.object(freezegun_api.FakeDatetime, "isoformat", _isoformat))
        undo.enter_context(patch.object(asyncio.BaseEventLoop, "run_in_executor", run_in_executor))
        this_thread.frozen = Frozen(runtime.clock, sleeper, REAL["monotonic_ns"]() - runtime.clock.micros * 1000)
        undo.callback(setattr, this_thread, "frozen", None)
        undo.callback(sleeper.release_tasks)
        yield


@contextmanager
def _datetime_following(clock: Clock) -> Iterator[None]:
    _prepare_pydantic()
    with freezegun.freeze_time(clock.now, ignore=_LEFT_ALONE, real_asyncio=True) as frozen:
        clock.followers.append(frozen.move_to)
        try:
            yield
        finally:
            clock.followers.remove(frozen.move_to)


def _isoformat(time: Any, sep: str = "T", timespec: str = "auto") -> str:
    """The clock is mostly on a whole second, which clients send with no fraction. A Lease refuses that."""
    caller = sys._getframe(1).f_globals.get("__name__", "")
    if timespec == "auto" and caller.startswith(("kubernetes.", "kubernetes_asyncio.")):
        timespec = "microseconds"
    return freezegun_api.real_datetime.isoformat(time, sep, timespec)


@cache
def _prepare_pydantic() -> None:
    """Models that are first loaded in frozen time, as the official client's may be, have the fakes as field types."""
    try:
        from pydantic import TypeAdapter
    except ImportError:
        return
    # Making these also has pydantic note the real classes, before they are replaced.
    for real, fake in (
        (freezegun_api.real_datetime, freezegun_api.FakeDatetime),
        (freezegun_api.real_date, freezegun_api.FakeDate),
    ):
        schema = TypeAdapter(real).core_schema
        cast("Any", fake).__get_pydantic_core_schema__ = classmethod(lambda *_, schema=schema: dict(schema))


@contextmanager
def _functions_replaced() -> Iterator[None]:
    swaps: dict[int, object] = {id(real): virtual for real, virtual in STAND_INS}
    swaps |= {id(getattr(freezegun_api, f"fake_{name}")): virtual for name, virtual in VIRTUAL.items()}
    # What measures speed stays real.
    swaps[id(freezegun_api.fake_perf_counter)] = freezegun_api.real_perf_counter
    swaps[id(freezegun_api.fake_perf_counter_ns)] = freezegun_api.real_perf_counter_ns
    replaced: list[tuple[dict[str, Any], str, Any]] = []
    for module_name, module in list(sys.modules.items()):
        if not module_name.startswith(("freezegun", __package__)):
            members = getattr(module, "__dict__", {})
            replaced += [(members, name, value) for name, value in list(members.items()) if id(value) in swaps]
    for members, name, value in replaced:
        members[name] = swaps[id(value)]
    try:
        yield
    finally:
        for members, name, value in replaced:
            members[name] = value
