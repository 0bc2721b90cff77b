"""What is known of a run's targets only once it is over: what each request did, and what came after each event."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from harness.api.call import TEST_ACTOR
from harness.core.action import Action
from harness.sweeps.targets import WRITES, Target


class Noted(NamedTuple):
    """A target, with what must not outlive its run."""

    target: Target
    action: Action
    """The request, or the write that caused the event."""
    steps: int
    """How many writes the test had made by then."""
    uid: str | None = None
    """Of an event's object."""


def complete(noted: Sequence[Noted], steps: Sequence[Action], cached: Collection[tuple[object, object]]) -> None:
    """`steps` are the test's own writes. `cached` has each program and kind with a list from the server's cache."""
    events = [each for each in noted if each.target.is_event]
    watched = {(each.target.aim.program, each.target.aim.kind) for each in events}
    watchers = {program for program, _ in watched}
    told: set[tuple[str | None, int]] = set()  # One write can make several events.
    steps_seen: dict[str, int] = {}
    for target, action, count, _ in noted:
        program, kind = target.aim.program, target.aim.kind
        if target.is_event:
            target.brings_step = action.actor == TEST_ACTOR and (program, action.index) not in told
            told.add((program, action.index))
            continue
        target.wrote = target.aim.verb in WRITES and not action.failed
        target.is_listed_from_cache = (program, kind) in cached and (program, kind) not in watched
        if program is not None and program not in watchers:
            target.brings_step = count > steps_seen.get(program, count)
            steps_seen[program] = count
    _time_states(events, steps)


def _time_states(events: Sequence[Noted], steps: Sequence[Action]) -> None:
    """A state lasts until the test's next change if the test made it, or else until the object's last before that."""
    last_changes: dict[tuple[object, ...], datetime] = {}
    for target, action, count, uid in reversed(events):
        if action.program is not None:
            continue
        end = last_changes.setdefault((target.aim.program, uid, count), action.time)
        if action.actor == TEST_ACTOR:
            end = next((step.time for step in steps if step.time > action.time), end)
        target.state_lasts = (end - action.time).total_seconds()
