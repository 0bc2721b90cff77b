"""Strategies: which of a round's offers each task gets."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.offers.constraints import And, Constraint, Labelled
from harness.offers.tasks import Needs, Offer, PluginTask


class Strategy(Protocol):
    """Chooses among the offers of a round for each task."""

    def max_hosts(self, tasks: Sequence[PluginTask], offer_dequeue_limit: int) -> int:
        """How many offers to acquire for a round."""

    def place(self, tasks: Sequence[PluginTask], offers: Sequence[Offer]) -> list[Offer | None]:
        """An offer or `None` for each task. It changes neither."""


class Room:
    """What is left of an offer while tasks are put on it."""

    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self.resources = offer.resources
        self.ports = offer.num_ports
        self.tasks: list[Labelled] = list(offer.tasks)
        self.is_untouched = True

    def admits(self, task: PluginTask) -> bool:
        return task.needs.fit(self.resources, self.ports) and task.needs.allow(self.offer.labels, self.tasks)

    def take(self, task: PluginTask) -> Offer:
        self.resources = self.resources.without(task.needs.resources.by_name())
        self.ports -= task.needs.ports
        self.tasks.append(task)
        self.is_untouched = False
        return self.offer


@dataclass(frozen=True, slots=True)
class BatchStrategy:
    """Fills one host after another, or gives each spreading task a host of its own."""

    def max_hosts(self, tasks: Sequence[PluginTask], offer_dequeue_limit: int) -> int:
        return len(tasks)

    def place(self, tasks: Sequence[PluginTask], offers: Sequence[Offer]) -> list[Offer | None]:
        rooms = deque(map(Room, offers))
        by_name = {room.offer.hostname: room for room in rooms}
        preferred = [self._try(task, by_name.get(task.preferred_host)) for task in tasks]
        return [offer or self._next_fit(task, rooms) for task, offer in zip(tasks, preferred, strict=True)]

    def _next_fit(self, task: PluginTask, rooms: deque[Room]) -> Offer | None:
        while rooms:
            if offer := self._try(task, rooms[0]):
                return offer
            rooms.popleft()
        return None

    @staticmethod
    def _try(task: PluginTask, room: Room | None) -> Offer | None:
        if room is not None and (room.is_untouched or not task.spread) and room.admits(task):
            return room.take(task)
        return None


@dataclass(frozen=True, slots=True)
class MimirStrategy:
    """Gives each task its preferred host, or else the one with the most free disk, memory, cpu and gpu."""

    def max_hosts(self, tasks: Sequence[PluginTask], offer_dequeue_limit: int) -> int:
        return min(len(tasks), offer_dequeue_limit)

    def place(self, tasks: Sequence[PluginTask], offers: Sequence[Offer]) -> list[Offer | None]:
        rooms = [Room(offer) for offer in offers]
        return [self._best_fit(task, rooms) for task in tasks]

    @staticmethod
    def _best_fit(task: PluginTask, rooms: Sequence[Room]) -> Offer | None:
        def rank(room: Room) -> tuple[int, ...]:
            free = room.resources
            return room.offer.hostname == task.preferred_host, free.disk, free.memory, free.cpu, free.gpu

        best = max((room for room in rooms if room.admits(task)), key=rank, default=None)
        return None if best is None else best.take(task)


def describe_misfit(needs: Needs, rooms: Sequence[Room]) -> str:
    """A line for each requirement, with how many of the rooms meet it."""
    return "\n".join(
        f"{requirement} passed {sum(verdicts)} times and failed {len(verdicts) - sum(verdicts)} times"
        for requirement, verdicts in _verdicts(needs, rooms)
    )


def _verdicts(needs: Needs, rooms: Sequence[Room]) -> Iterator[tuple[str, list[bool]]]:
    for name, amount in needs.resources.by_name().items():
        if amount:
            yield f"{name} >= {amount}", [room.resources.by_name().get(name, 0) >= amount for room in rooms]
    if needs.ports:
        yield f"ports >= {needs.ports}", [room.ports >= needs.ports for room in rooms]
    for part in _conjuncts(needs.constraint):
        yield str(part), [part.allows(room.offer.labels, room.tasks) for room in rooms]
    if needs.spread:
        yield "a host of its own", [room.is_untouched for room in rooms]


def _conjuncts(constraint: Constraint | None) -> Iterator[Constraint]:
    if isinstance(constraint, And):
        for part in constraint.parts:
            yield from _conjuncts(part)
    elif constraint is not None:
        yield constraint
