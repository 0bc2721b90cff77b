"""`Peer`: one program as the network sees it. It may be cut off, and its view of the cluster may lag.

A real server answers watches, and lists at `resourceVersion=0`, from a cache. A lag is that cache running behind.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from harness.api import Api
from harness.api.kinds import Kind
from harness.model.frozen import Json
from harness.transport.rest.streams import Stream

_MOST_REFUSALS = 50
_MOST_INSTANTS = 100_000


class Versions:
    """Which version the store had at which time, in the clock's microseconds. It knows only the latest instants."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._now = api.clock.micros
        self._times: list[int] = []
        self._versions: list[int] = []
        api.clock.followers.append(self._end_instant)

    def at(self, micros: int) -> int:
        """The version at the end of an earlier instant, or 0."""
        index = bisect_right(self._times, micros)
        return self._versions[index - 1] if index else 0

    def time_of(self, version: int) -> int:
        index = bisect_left(self._versions, version)
        return self._times[index] if index < len(self._times) else self._now

    def _end_instant(self, now: datetime) -> None:
        if not self._versions or self._versions[-1] != self._api.version:
            self._times.append(self._now)
            self._versions.append(self._api.version)
            if len(self._times) > 2 * _MOST_INSTANTS:
                del self._times[:_MOST_INSTANTS], self._versions[:_MOST_INSTANTS]
        self._now = self._api.clock.micros


@dataclass(frozen=True, slots=True, eq=False)
class Lag:
    """Each change after the version `since` is seen this many microseconds late."""

    micros: int
    since: int
    kind: Kind | None = None
    """`None` for all."""

    def applies_to(self, kind: Kind) -> bool:
        return self.kind is None or self.kind.resource == kind.resource

    def seen_at(self, version: int, versions: Versions) -> int:
        return versions.time_of(version) + self.micros if version > self.since else 0

    def version_at(self, micros: int, versions: Versions) -> int:
        return max(self.since, versions.at(micros - self.micros))


@dataclass(frozen=True, slots=True, eq=False)
class CatchUp:
    """A cache that is far behind, and goes through the versions from `since` to `until` one by one, at an even pace."""

    since: int
    until: int
    begins: int
    micros: int

    def applies_to(self, kind: Kind) -> bool:
        return True

    def seen_at(self, version: int, versions: Versions) -> int:
        behind = max(self.until - self.since, 1)
        return self.begins + self.micros * min(version - self.since, behind) // behind

    def version_at(self, micros: int, versions: Versions) -> int:
        return self.since + (self.until - self.since) * (micros - self.begins) // self.micros


Observer = Callable[["Peer", Kind, Json], object]
"""Hears of each change as a program's watch is about to get it, inside the write."""


class Peer:
    """Its callers hold the cluster's lock."""

    def __init__(self, api: Api, versions: Versions, observers: list[Observer]) -> None:
        self.program = ""
        self.kinds = api.kinds
        self.first_version = api.version
        """What was there before the program is never hidden from it."""
        self.cuts: set[object] = set()
        """The reasons for which it is disconnected."""
        self.refusals = 0
        """How many of its requests in a row were refused at one instant."""
        self.observers = observers
        self._refused_at = -1
        self.on_lag_change: list[Callable[[], object]] = []
        self._clock = api.clock
        self._versions = versions
        self._own_lags: list[Lag] = []
        """Those that the test asked for. The last that applies counts."""
        self._added_lags: list[Lag | CatchUp] = []
        self._streams: list[Stream] = []

    def track(self, stream: Stream) -> None:
        self._streams = [*(each for each in self._streams if not each.is_finished), stream]

    def break_streams(self) -> None:
        streams, self._streams = self._streams, []
        for stream in streams:
            stream.sever()

    def cut(self, reason: object) -> None:
        self.cuts.add(reason)
        self.break_streams()

    def count_refusal(self) -> bool:
        """Whether it retries with no pause. That holds until one of its requests gets through."""
        if self.refusals <= _MOST_REFUSALS:
            self.refusals = self.refusals + 1 if self._refused_at == self._clock.micros else 1
            self._refused_at = self._clock.micros
        return self.refusals > _MOST_REFUSALS

    def set_lag(self, micros: int, kind: Kind | None) -> None:
        earlier = [] if kind is None else self._own_lags
        self._own_lags = [*earlier, Lag(micros, self.first_version, kind)]
        self._announce_lags()

    def add_lag(self, lag: Lag | CatchUp) -> None:
        """One more, beside the test's own. The longest counts."""
        self._added_lags.append(lag)

    def remove_lag(self, lag: Lag | CatchUp) -> None:
        self._added_lags.remove(lag)
        self._announce_lags()

    def seen_at(self, kind: Kind, version: int) -> int:
        """When the change of this version reaches the program, in the clock's microseconds."""
        return max((lag.seen_at(version, self._versions) for lag in self._lags_of(kind)), default=0)

    def version_in_view(self, kind: Kind) -> int | None:
        """The version up to which it sees this kind now. `None` if it does not lag."""
        now = self._clock.micros
        return min((lag.version_at(now, self._versions) for lag in self._lags_of(kind)), default=None)

    def _lags_of(self, kind: Kind) -> list[Lag | CatchUp]:
        own = [lag for lag in self._own_lags if lag.applies_to(kind)][-1:]
        lags: list[Lag | CatchUp] = [*own, *self._added_lags]
        return [lag for lag in lags if lag.micros and lag.applies_to(kind)]

    def _announce_lags(self) -> None:
        for listener in tuple(self.on_lag_change):
            listener()
