"""`PodCache`: one object's pods in groups, kept current one change at a time.

Counting ten thousand pods again whenever one of them changes would make a rollout quadratic.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat
from typing import Any

from harness.core.clock import MICROS, Clock
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY
from harness.model.objects import Object


class PodCache:
    """The pods of one object, in named groups such as `ready`. Its controller decides on the groups."""

    def __init__(self, clock: Clock, basis: object, names: Iterable[str]) -> None:
        self.basis = basis
        """Whatever the grouping depends on, besides the pod. When that changes, a new cache is built."""
        self.changed = dict.fromkeys(names)
        """The names of the pods to look at again."""
        self.pods: dict[str, Object] = {}
        self.groups: dict[Hashable, dict[str, Object]] = {}
        self._clock = clock
        self._groups_of: dict[str, Sequence[Hashable]] = {}
        self._sorted: dict[Hashable, list[Any]] = {}
        self._rendered: dict[Hashable, dict[str, Any]] = {}
        self._reviews: list[tuple[int, str]] = []
        """A heap of the times at which ready pods become available, with their names."""

    def __getitem__(self, group: Hashable) -> Mapping[str, Object]:
        """A group's pods by name. Copy it before writing while you iterate."""
        return self.groups.get(group, EMPTY)

    def count(self, group: Hashable) -> int:
        return len(self.groups.get(group, EMPTY))

    def counts(self, groups: Iterable[Hashable]) -> Iterator[int]:
        """The size of each group. It is called for every node at each step of a rollout, hence `map`."""
        return map(len, map(self.groups.get, groups, repeat(EMPTY)))

    def ranked(self, groups: Iterable[Hashable], rank: Callable[[Object], Any]) -> list[list[Any]]:
        """The sorted ranks of each group's pods, kept until the group changes. A group has one way of ranking."""
        known = self._sorted
        return [known.get(group) or self._sort(group, rank) for group in groups]

    def rendered(self, group: Hashable, render: Callable[[Object], Any]) -> Iterable[Any]:
        """What a group's pods turn into, each kept until the pod changes. A group has one way of rendering."""
        done = self._rendered.setdefault(group, {})
        members = self.groups.get(group, {})
        fresh = list(islice(reversed(members), len(members) - len(done)))  # A pod that changes goes to the end.
        done.update({name: render(members[name]) for name in reversed(fresh)})
        return done.values()

    def refresh(self, examine: Callable[[str], tuple[Object, Sequence[Hashable]] | None]) -> None:
        """Regroup what has changed. `examine` gives the pod of a name and its groups, or `None` if it is no member."""
        while self._reviews and self._reviews[0][0] <= self._clock.micros:
            self.changed[heapq.heappop(self._reviews)[1]] = None
        for name in list(self.changed):
            found = examine(name)
            self._remove(name)
            if found is not None:
                self._add(name, *found)
            del self.changed[name]
        self.changed = dict(self.changed)  # An emptied dict keeps its size, and is as slow to walk as a full one.

    def is_available(self, ready_pod: Object, min_ready_seconds: int) -> bool:
        """Whether the pod has been ready for long enough. If not, it is looked at again when it has."""
        if not min_ready_seconds:
            return True
        since = (condition_of(ready_pod, "Ready") or EMPTY).get("lastTransitionTime")
        if not since:
            return False
        age = self._clock.since(since)
        # A time yet to come is from a dump that is younger than this cluster's clock.
        if age >= min_ready_seconds or age < 0:
            return True
        heapq.heappush(self._reviews, (self._clock.micros + round((min_ready_seconds - age) * MICROS), ready_pod.name))
        return False

    @property
    def next_review(self) -> float | None:
        """Seconds until a pod may become available."""
        return max(self._reviews[0][0] - self._clock.micros, 0) / MICROS if self._reviews else None

    def _sort(self, group: Hashable, rank: Callable[[Object], Any]) -> list[Any]:
        self._sorted[group] = sorted(map(rank, self[group].values()))
        return self._sorted[group]

    def _remove(self, name: str) -> None:
        self.pods.pop(name, None)
        for group in self._groups_of.pop(name, ()):
            members = self.groups[group]
            del members[name]
            if group in self._rendered:
                self._rendered[group].pop(name, None)
            self._sorted.pop(group, None)
            if not members:
                del self.groups[group]

    def _add(self, name: str, pod: Object, groups: Sequence[Hashable]) -> None:
        self.pods[name] = pod
        self._groups_of[name] = groups
        for group in groups:
            self.groups.setdefault(group, {})[name] = pod
            self._sorted.pop(group, None)
