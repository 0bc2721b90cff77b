"""`Peer`: one program as the network sees it. It may be cut off, and its view of the cluster may lag.

A real server answers watches, and lists at `resourceVersion=0`, from a cache. A lag is that cache running behind.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from harness.api import Api
from harness.api.kinds import Kind
from harness.model.frozen import Json
from harness.transport.rest.streams import Stream


class Versions:
    """Which version the store had at which time, in the clock's microseconds. It knows nothing before it was made."""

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


class Peer:
    """Its callers hold the cluster's lock."""

    def __init__(self, api: Api, versions: Versions) -> None:
        self.kinds = api.kinds
        self.first_version = api.version
        """What was there before the program is never hidden from it."""
        self.cuts: set[object] = set()
        """The reasons for which it is disconnected."""
        self.on_event: Callable[[Kind, Json], object] | None = None
        """Hears of each change as one of its watches is about to get it, inside the write."""
        self.on_lag_change: list[Callable[[], object]] = []
        self._clock = api.clock
        self._versions = versions
        self._own_lags: list[Lag] = []
        """Those that the test asked for. The last that applies counts."""
        self._added_lags: list[Lag] = []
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

    def set_lag(self, micros: int, kind: Kind | None) -> None:
        earlier = [] if kind is None else self._own_lags
        self._own_lags = [*earlier, Lag(micros, self.first_version, kind)]
        self._announce_lags()

    def add_lag(self, lag: Lag) -> None:
        """One more, beside the test's own. The longest counts."""
        self._added_lags.append(lag)

    def remove_lag(self, lag: Lag) -> None:
        self._added_lags.remove(lag)
        self._announce_lags()

    def seen_at(self, kind: Kind, version: int) -> int:
        """When the change of this version reaches the program, in the clock's microseconds."""
        lags = (lag.micros for lag in self._lags_of(kind) if version > lag.since)
        longest = max(lags, default=0)
        return self._versions.time_of(version) + longest if longest else 0

    def version_in_view(self, kind: Kind) -> int | None:
        """The version up to which it sees this kind now. `None` if it does not lag."""
        now = self._clock.micros
        return min((max(lag.since, self._versions.at(now - lag.micros)) for lag in self._lags_of(kind)), default=None)

    def _lags_of(self, kind: Kind) -> list[Lag]:
        own = [lag for lag in self._own_lags if lag.applies_to(kind)][-1:]
        return [lag for lag in (*own, *self._added_lags) if lag.micros and lag.applies_to(kind)]

    def _announce_lags(self) -> None:
        for listener in tuple(self.on_lag_change):
            listener()
