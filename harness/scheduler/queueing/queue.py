"""`SchedulingQueue`: the pods that wait for a node, and which is next.

A pod *arrives*, passes `pre_enqueue`, and is *active* until it is popped. If it is refused, it is *unschedulable* until
an event that may help. If it met an error, it *backs off* on a timer. Either way it then arrives again.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

from harness.core.clock import MICROS
from harness.core.loop import Loop, Timer
from harness.core.workqueue import Backoff
from harness.model.objects import Key, Object
from harness.scheduler.framework import PodInfo
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.queueing.unschedulable import UnschedulablePods

SWEEP_SECONDS = 300
"""How long the real scheduler leaves a pod unschedulable when no event wakes it."""


class QueuedPod:
    """One pod, from its creation until it is bound or gone."""

    __slots__ = ("failures", "is_stale", "key", "not_before", "place", "pod", "timer")

    def __init__(self, key: Key, pod: Object, place: int) -> None:
        self.key = key
        self.pod = pod
        self.place = place
        """Among pods of equal rank. Each failure sends it to the back."""
        self.failures = 0
        self.not_before = 0
        """When its backoff ends, in the clock's microseconds."""
        self.timer: Timer | None = None
        self.is_stale = False
        """The pod was edited since it was popped."""


class SchedulingQueue:
    """Every pod that this scheduler has yet to bind."""

    def __init__(self, loop: Loop, backoff: Backoff, on_arrival: Callable[[], object]) -> None:
        self.entries: dict[Key, QueuedPod] = {}
        self.arrivals: dict[Key, QueuedPod] = {}
        self.unschedulable = UnschedulablePods()
        self.missed: list[tuple[ClusterEvent, Object | None]] | None = None
        """During an attempt, the changes since it began, which the pod must not sleep through."""
        self._loop = loop
        self._backoff = backoff
        self._on_arrival = on_arrival
        self._active: list[tuple[bool, Any, int, QueuedPod, PodInfo]] = []
        self._sequence = itertools.count()

    def __len__(self) -> int:
        """How many pods can be tried now, at most."""
        return len(self.arrivals) + len(self._active)

    def add(self, key: Key, pod: Object) -> None:
        self.entries[key] = entry = QueuedPod(key, pod, next(self._sequence))
        self.arrive(entry)

    def remove(self, key: Key) -> None:
        entry = self.entries.pop(key)
        self.arrivals.pop(key, None)
        if entry.timer is not None:
            entry.timer.cancel()
        if key in self.unschedulable.refusers:
            self.unschedulable.remove(key)

    def holds(self, entry: QueuedPod) -> bool:
        return self.entries.get(entry.key) is entry

    def arrive(self, entry: QueuedPod) -> None:
        if self.holds(entry):
            if entry.timer is not None:
                entry.timer.cancel()
                entry.timer = None
            self.arrivals[entry.key] = entry
            self._on_arrival()

    def push(self, entry: QueuedPod, pod: PodInfo, rank: Any) -> None:
        """A refused pod whose backoff has not ended goes behind all others: an idle scheduler takes it early."""
        is_early = entry.not_before > self._loop.clock.micros
        heapq.heappush(self._active, (is_early, rank, entry.place, entry, pod))

    def pop(self) -> tuple[QueuedPod, PodInfo] | None:
        while self._active:
            _, _, _, entry, pod = heapq.heappop(self._active)
            if self.holds(entry):
                entry.is_stale = False
                return entry, pod if pod.object is entry.pod else PodInfo(entry.pod)
        return None

    def count_failure(self, entry: QueuedPod) -> float:
        entry.failures += 1
        entry.place = next(self._sequence)
        delay = self._backoff.delay(entry.failures)
        entry.not_before = self._loop.clock.micros + round(delay * MICROS)
        return delay

    def back_off(self, entry: QueuedPod) -> None:
        if self.holds(entry):
            entry.timer = self._loop.call_later(self.count_failure(entry), partial(self.arrive, entry))

    def add_unschedulable(self, entry: QueuedPod, refusers: Collection[str], hints: Collection[QueueingHint]) -> None:
        if not self.holds(entry):
            return
        self.unschedulable.add(entry.key, refusers, hints)
        if entry.is_stale or any(entry.key in self.unschedulable.helped_by(*change) for change in self.missed or ()):
            self.wake([entry.key])

    def wake(self, keys: Iterable[Key]) -> None:
        for key in keys:
            if key in self.unschedulable.refusers:
                self.unschedulable.remove(key)
                self.arrive(self.entries[key])

    def announce_at_sweep(self, changes: Iterable[tuple[ClusterEvent, Object | None]]) -> None:
        """Wake whom these may help when the real scheduler's sweep would, unless something else does before."""
        for change in changes:
            for key in self.unschedulable.helped_by(*change):
                entry = self.entries[key]
                if entry.timer is None:
                    entry.timer = self._loop.call_later(SWEEP_SECONDS, partial(self.wake, [entry.key]))

    def announce(self, changes: Iterable[tuple[ClusterEvent, Object | None]], *, is_own: bool = False) -> None:
        """Wake whom these may help. `is_own` says that they are changes of the pod that is being tried."""
        for change in changes:
            if self.missed is not None and not is_own:
                self.missed.append(change)
            if keys := self.unschedulable.helped_by(*change):
                self.wake(keys)
