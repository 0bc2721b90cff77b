"""`Subject`: an object or a program, with its story."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from harness.core.action import Action
from harness.model.objects import Object
from harness.report.states import State


class Change(NamedTuple):
    """One write that the store made."""

    place: int
    cause: Action | None
    old: Object | None
    new: Object | None


@dataclass(slots=True)
class Series:
    """The repeats of one Event."""

    first: int
    last: int
    count: int = 0


@dataclass(slots=True, eq=False)
class Subject:
    """What the page can tell a story of. `History` says what a place is."""

    name: str
    latest: Object | None = None
    """`None` for a program."""
    states: list[tuple[int, State]] = field(default_factory=list)
    end: int | None = None
    """The place at which it was removed."""
    changes: list[Change] = field(default_factory=list)
    events: dict[tuple[str, str, str, str], Series] = field(default_factory=dict)
    """By source, type, reason and message."""
    obstacle: str = ""
    was_inherited: bool = False
    """It was there before the first change that is known."""

    def enter(self, place: int, state: State) -> None:
        if not self.states or self.states[-1][1] != state:
            self.states.append((place, state))

    def add_event(self, place: int, source: str, type_: str, reason: str, message: str) -> None:
        series = self.events.setdefault((source, type_, reason, message), Series(place, place))
        series.last = place
        series.count += 1
