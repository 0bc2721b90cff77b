"""The faults of a sweep: what each can strike, and how it comes about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.api import direct, rest
from harness.api.kinds import Kind
from harness.core.action import Action
from harness.core.clock import MICROS
from harness.core.delays import delaying
from harness.core.errors import ApiError, LostResponse, ScriptedException
from harness.faults.crashes import Crash
from harness.sweeps.targets import Target
from harness.transport.rest.peers import CatchUp, Lag, Peer
from harness.wiring import Wiring


@dataclass(frozen=True, slots=True)
class Scene:
    """Where a fault strikes."""

    wiring: Wiring
    kind: Kind | None
    """`None` for an exec."""
    action: Action | None
    """The request, or `None` for an event."""
    peer: Peer | None
    """The program's end of the network, if it is a program's."""
    version: int
    """The last version before the change in question."""
    length: float


@dataclass(frozen=True, slots=True)
class Fault:
    """One way in which a request or a watch can go wrong."""

    name: str
    description: str
    """It may have a place for the length."""
    can_strike: Callable[[Target], bool]
    strike: Callable[[Scene], Any]
    """What it returns or raises is a reaction's result."""
    length: float = 0
    """In seconds."""
    is_for_programs: bool = False
    """Whether it strikes other code only when asked for by name."""


def _raising(make_error: Callable[[], BaseException]) -> Callable[[Scene], None]:
    def strike(scene: Scene) -> None:
        raise make_error()

    return strike


def _write_first(scene: Scene) -> None:
    """Only the version changes, so that what the test asserts about the object is as true as before."""
    api, action = scene.wiring.api, scene.action
    assert action is not None
    assert scene.kind is not None
    current = api.find(scene.kind, action.name or "", action.namespace or "")
    if current is not None:
        direct.touch(api.acting_as("another-writer"), current)


def _kill(scene: Scene) -> None:
    if scene.peer is not None:
        scene.wiring.look_up("programs.crash")(scene.peer)
        return
    scene.wiring.supervisor.is_dead = True
    raise ScriptedException(Crash(), takes_effect=True)


def _take_down(scene: Scene) -> None:
    scene.wiring.look_up("programs.take_down")(scene.peer, scene.length)


def _hold_back(scene: Scene) -> Any:
    assert scene.action is not None
    return delaying(scene.length)(scene.action)


def _disconnect(scene: Scene) -> None:
    """Code that is no program may keep wall time, so it is cut off for one request, and not for a time."""
    peer, reason = scene.peer, object()
    log = scene.wiring.runtime.log
    expire = partial(rest.Rest(scene.wiring.api).expire_history, None)
    if peer is None:
        scene.wiring.gateway.network.break_connections()
        expire()
    else:

        def reconnect() -> None:
            expire()
            peer.cuts.discard(reason)
            log.note(peer.program, "reconnect", "by the sweep")

        log.note(peer.program, "disconnect", "by the sweep")
        peer.cut(reason)
        scene.wiring.runtime.loop.call_later(scene.length, reconnect)
    if scene.action is not None:
        raise ScriptedException(ConnectionRefusedError("Connection refused: a fault sweep has cut the connection"))


def _fall_behind(scene: Scene) -> Any:
    """Only one kind lags, so that news of the others makes the program look at its cache meanwhile."""
    peer, runtime, micros = scene.peer, scene.wiring.runtime, round(scene.length * MICROS)
    assert peer is not None
    is_list = scene.action is not None and scene.action.point == "api.list"
    lag: Lag | CatchUp = Lag(micros, scene.version, scene.kind)
    if is_list:
        lag = CatchUp(peer.first_version, scene.version, runtime.clock.micros, micros)
    peer.add_lag(lag)
    runtime.loop.call_later(scene.length, partial(peer.remove_lag, lag))
    # A list has chosen its version by now, so it is made again.
    return delaying(0)(scene.action) if is_list and scene.action is not None else None


def _watch_ending_with(*events: Any) -> Callable[[Scene], list[Any]]:
    return lambda scene: list(events)


def _is_request(target: Target) -> bool:
    return not target.is_event


def _is_watch(target: Target) -> bool:
    return target.aim.verb == "watch"


def _can_crash(target: Target) -> bool:
    return target.wrote and (target.is_supervised or target.aim.program is not None)


def _can_be_slow(target: Target) -> bool:
    return target.is_on_clock and target.aim.verb != "exec"


def _can_be_stale(target: Target) -> bool:
    return target.is_event or target.fills_new_cache or (target.wrote and target.is_listed_from_cache)


_EXPIRED = {"type": "ERROR", "object": ApiError(410, "too old resource version").to_status()}

FAULTS = {
    fault.name: fault
    for fault in (
        Fault("error", "500, with nothing stored", _is_request, _raising(lambda: ApiError(500))),
        Fault("throttle", "429 with Retry-After", _is_request, _raising(lambda: ApiError(429, retry_after=1))),
        Fault("conflict", "somebody else wrote first", lambda target: target.is_conditional, _write_first),
        Fault("lost-response", "stored, but answered with 504", lambda target: target.wrote, _raising(LostResponse)),
        Fault("watch-end", "the watch ends", _is_watch, _watch_ending_with()),
        Fault("watch-expired", "the watch expires with 410", _is_watch, _watch_ending_with(_EXPIRED)),
        Fault("crash", "killed after the write", _can_crash, _kill),
        Fault(
            "down", "killed, and down for {}", lambda target: target.brings_step, _take_down, 30, is_for_programs=True
        ),
        # Longer than the usual timeouts and leases, and shorter than the minute after which a server gives up.
        Fault("slow", "held back for {}", _can_be_slow, _hold_back, 45, is_for_programs=True),
        Fault(
            "disconnect", "cut off for {}, and watches expire", lambda _: True, _disconnect, 30, is_for_programs=True
        ),
        # Longer than the minute at which many programs look at everything again.
        Fault("stale", "its view lags for {}", _can_be_stale, _fall_behind, 90, is_for_programs=True),
    )
}
