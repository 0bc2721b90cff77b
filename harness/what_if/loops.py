"""Telling an eviction loop from a rebalance that is merely slow.

A move gains nothing if a strategy later picks the replacement too. A move by a `balance` strategy, whose whole purpose
is placement, also gains nothing if the workload ends up where it has been before. A workload loops once a strategy's
latest cycles have brought it only such moves.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from harness.descheduler import Report
from harness.descheduler.actions import BALANCE
from harness.dumps.workloads import Workload
from harness.model.objects import Object
from harness.model.pods import node_name
from harness.what_if.tracking import Trip

K = TypeVar("K")

FRUITLESS_CYCLES = 3
"""A replacement that lands badly once or twice is bad luck."""


def picked(report: Report) -> Iterator[Object]:
    """The pods that a cycle evicted, or would have but for a limit or a budget."""
    yield from (eviction.object for eviction in report.evictions)
    yield from (refusal.object for refusal in report.refusals if refusal.is_deferred)


def fruitless_streaks(
    trips: Sequence[Trip], newcomers: Mapping[str, Object], reports: Sequence[Report]
) -> Iterator[list[Trip]]:
    """For each workload and strategy that loop, their trips since the last gain.

    `reports` has one more cycle than the trips, which shows what becomes of the last replacements.
    """
    needed = min(FRUITLESS_CYCLES, len(reports) - 1)
    if needed < 2:
        return
    picked_uids = {pod.uid for report in reports for pod in picked(report)}
    fruitless = {
        id(trip)
        for own in _grouped(trips, lambda trip: trip.workload).values()
        for trip in _fruitless(own, newcomers, picked_uids)
    }
    # A Pending replacement is neither gain nor proof of none: in a full cluster, the next eviction makes its room.
    decided = [trip for trip in trips if trip.replacement is None or node_name(newcomers[trip.replacement])]
    for by_strategy in _grouped(decided, lambda trip: trip.eviction.strategy).values():
        # Under a limit, the workloads of a strategy that gains nothing may take turns, and so each be evicted seldom.
        is_stalled = len(_streak(by_strategy, fruitless)) >= needed
        for own in _grouped(by_strategy, lambda trip: trip.workload).values():
            if len(streak := _streak(own, fruitless)) >= (1 if is_stalled else needed):
                yield [trip for cycle in streak for trip in cycle]


def _fruitless(trips: Sequence[Trip], newcomers: Mapping[str, Object], picked_uids: set[str]) -> Iterator[Trip]:
    """Of one workload's trips."""
    flow = Counter[str]()
    placements: set[frozenset[tuple[str, int]]] = {frozenset()}
    for cycle in _grouped(trips, lambda trip: trip.cycle).values():
        ends = [node_name(newcomers[trip.replacement]) if trip.replacement else "" for trip in cycle]
        flow.update(ends)
        flow.subtract(trip.eviction.node for trip in cycle)
        placement = frozenset((node, change) for node, change in flow.items() if change)
        for trip, end in zip(cycle, ends, strict=True):
            is_back = end == trip.eviction.node or placement in placements
            if trip.replacement in picked_uids or (is_back and trip.eviction.point == BALANCE):
                yield trip
        placements.add(placement)


def _streak(trips: Iterable[Trip], fruitless: set[int]) -> list[list[Trip]]:
    """The trips of each cycle after the last one with a gain."""
    streak: list[list[Trip]] = []
    for cycle in _grouped(trips, lambda trip: trip.cycle).values():
        streak = [*streak, cycle] if all(id(trip) in fruitless for trip in cycle) else []
    return streak


def _grouped(trips: Iterable[Trip], key: Callable[[Trip], K]) -> dict[K, list[Trip]]:
    groups: dict[K, list[Trip]] = {}
    for trip in trips:
        groups.setdefault(key(trip), []).append(trip)
    return groups


def latest_candidates(reports: Iterable[Report], workload_of: Callable[[Object], Workload]) -> dict[Workload, Object]:
    """A pod of each workload that these cycles picked: the first of the latest cycle."""
    return {workload_of(pod): pod for report in reports for pod in reversed(list(picked(report)))}
