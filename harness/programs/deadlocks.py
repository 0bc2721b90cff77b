"""Finds threads that wait for each other.

Most waits prove nothing: the test may yet set that event, or fill that queue. Only two shapes are certain enough to
fail a test for.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from harness.core.virtual_time.stacks import frames_of, module_of
from harness.core.virtual_time.timekeeper import Reason
from harness.programs.turns import Seat

_WAITS_FOR_A_JOB = ("Future.result", "Future.exception", "ApplyResult.get")


def deadlocked(seats: Sequence[Seat], lock_holders: Mapping[object, Seat]) -> list[Seat]:
    """The threads to show, or none. All of `seats` are parked."""
    for seat in seats:
        if circle := _circle_from(seat, seats, lock_holders):
            return circle
    # With no timer and no connection, nothing will happen in the program any more.
    is_inert = all(seat.timer is None and not _is_listening(seat) for seat in seats)
    if is_inert and any(_needs_own_program(seat, lock_holders) for seat in seats):
        return list(seats)
    return []


def _circle_from(first: Seat, seats: Sequence[Seat], lock_holders: Mapping[object, Seat]) -> list[Seat]:
    """Threads of which each waits for the next, with no timeout. A thread alone may be using its lock as a signal."""
    path = [first]
    while (following := _awaited(path[-1], seats, lock_holders)) is not None and following not in path:
        path.append(following)
    return path if following is first and len(path) > 1 else []


def _awaited(seat: Seat, seats: Sequence[Seat], lock_holders: Mapping[object, Seat]) -> Seat | None:
    if seat.wait is None or seat.timer is not None:
        return None
    if seat.wait.reason is Reason.LOCK:
        return lock_holders.get(seat.wait.subject)
    if seat.wait.reason is Reason.JOIN:
        return next((other for other in seats if other.thread is seat.wait.subject), None)
    return None


def _is_listening(seat: Seat) -> bool:
    if seat.wait is None or seat.wait.reason in (Reason.EVENT_LOOP, Reason.CONNECTION):
        return True
    return any(module_of(frame).startswith("harness.transport.rest") for frame in frames_of(seat.thread))


def _needs_own_program(seat: Seat, lock_holders: Mapping[object, Seat]) -> bool:
    """Whether it waits for a lock that the program holds, or for the result of a pool's job."""
    if seat.wait is not None and seat.wait.reason is Reason.LOCK:
        return seat.wait.subject in lock_holders
    return any(frame.f_code.co_qualname in _WAITS_FOR_A_JOB for frame in frames_of(seat.thread))
