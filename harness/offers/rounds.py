"""`Group`: tasks with equal needs, and their rounds.

A waiting group would look again every second. It sleeps through the looks that would only repeat its last round, and
wakes on that same beat when a host changes or a deadline passes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from harness.core.clock import MICROS, Clock
from harness.offers.steps import Acquired, Steps
from harness.offers.strategies import Room, Strategy, describe_misfit
from harness.offers.tasks import Offer, Task, to_plugin_tasks

BEAT = MICROS
"""The wait between two looks."""


class Outcomes(Protocol):
    """Told how a task's turn ended, unless it was launched."""

    def timed_out(self, task: Task, reason: str) -> None: ...

    def not_launched(self, task: Task, reason: str) -> None: ...


class Group:
    """Tasks with the same needs and strategy, which are placed together, round by round."""

    def __init__(self, first: Task, strategy: Strategy, steps: Steps, clock: Clock, outcomes: Outcomes) -> None:
        self.needs = first.needs
        self.strategy = strategy
        self.tasks: list[Task] = []
        self.offers: list[Offer] = []
        self.due = clock.micros
        """When its next round runs."""
        self.is_starved = False
        self._first = first
        self._steps = steps
        self._clock = clock
        self._outcomes = outcomes
        self._last_round = clock.micros
        self._has_news = False

    def add(self, task: Task) -> None:
        self._count_slept_rounds()
        self.tasks.append(task)
        self.due = self._clock.micros

    def remove(self, task: Task) -> None:
        self.tasks.remove(task)
        if self.tasks:
            self.nudge()
        else:
            self.due = self._clock.micros

    def nudge(self) -> None:
        """Something has changed: run at the next look."""
        self._has_news = True
        self.due = min(self.due, self._look_after(self._clock.micros - 1))

    def run(self) -> bool:
        """Run rounds until the group has to wait. Returns whether it now holds other offers than before."""
        self._count_slept_rounds()
        self._last_round = self._clock.micros
        held = list(self.offers)
        while self.tasks:
            before = self._standing()
            self._has_news = False
            acquired = self._round()
            if self.tasks and not all(_is_counting_rounds(task) for task in self.tasks):
                may_differ = self._has_news or acquired.is_scripted or (self.needs.spread and bool(acquired.offers))
                self._wait(is_restless=may_differ or self._standing() != before)
                break
        self._release_unused()
        return self.offers != held

    def _round(self) -> Acquired:
        pool = self._steps.pool
        now = self._clock.elapsed
        for offer in [offer for offer in self.offers if not pool.refresh(offer, self.needs)]:
            self._give_back(offer)
        self._first = self.tasks[0]
        max_hosts = self.strategy.max_hosts(to_plugin_tasks(self.tasks), pool.config.offer_dequeue_limit)
        acquired = self._steps.acquire(list(self.tasks), max_hosts)
        self.offers = [*acquired.offers, *self.offers]
        self.is_starved = not self.offers
        for task in self.tasks:
            task.placement = None
        if self.offers and self.tasks:
            self._choose_hosts()
            self._conclude(now)
        elif all(task.is_past_deadline(now) for task in self.tasks):
            self._time_out(list(self.tasks), acquired.why_none)
        self._release_unused()
        return acquired

    def _choose_hosts(self) -> None:
        choices = self.strategy.place(to_plugin_tasks(self.tasks), list(self.offers))
        if len(choices) != len(self.tasks) or any(offer and offer not in self.offers for offer in choices):
            raise TypeError(
                f"{type(self.strategy).__name__}.place must return one of its offers, or None, for each of its "
                f"{len(self.tasks)} task(s); got {choices!r}"
            )
        for task, offer in zip(self.tasks, choices, strict=True):
            task.placement = offer
            if offer is not None:
                task.inc_rounds()

    def _conclude(self, now: float) -> None:
        late = [task for task in self.tasks if task.placement is None and task.is_past_deadline(now)]
        misfit = describe_misfit(self.needs, self._rooms()) if late else ""
        for offer in list(self.offers):
            on_offer = [task for task in self.tasks if task.placement is offer]
            if any(_is_final(task, offer, now) for task in on_offer):
                self._place(offer, on_offer, now)
        self._time_out(late, f"failed to place task after timeout\n{misfit}".rstrip())

    def _place(self, offer: Offer, tasks: Sequence[Task], now: float) -> None:
        """The lease is about to end, so each task on it takes it or leaves it."""
        for task in tasks:
            if task.preferred_host and not _is_final(task, offer, now):
                task.placement = None
        for task, reason in self._steps.place(offer, [task for task in tasks if task.placement]).items():
            self._outcomes.not_launched(task, reason)
        self.offers.remove(offer)

    def _time_out(self, tasks: Sequence[Task], reason: str) -> None:
        for task in tasks:
            self._outcomes.timed_out(task, reason)

    def _rooms(self) -> list[Room]:
        rooms = {offer: Room(offer) for offer in self.offers}
        for task in self.tasks:
            if task.placement is not None:
                rooms[task.placement].take(task)
        return list(rooms.values())

    def _release_unused(self) -> None:
        for offer in list(self.offers):
            if not any(task.placement is offer for task in self.tasks):
                self._give_back(offer)

    def _give_back(self, offer: Offer) -> None:
        self._steps.release(offer, self._first)
        self.offers.remove(offer)

    def _standing(self) -> tuple[list[Offer], list[tuple[Task, Offer | None]]]:
        return list(self.offers), [(task, task.placement) for task in self.tasks]

    def _wait(self, is_restless: bool) -> None:
        now = self._clock.elapsed
        deadlines = [task.effective_deadline for task in self.tasks if not task.is_past_deadline(now)]
        if is_restless or not deadlines or any(map(_is_counting_rounds, self.tasks)):
            self.due = self._last_round + BEAT
        else:
            self.due = self._look_after(round((max if self.is_starved else min)(deadlines) * MICROS))

    def _look_after(self, micros: int) -> int:
        """The first look that is later than a time, and than the last round."""
        return self._last_round + (max(micros - self._last_round, 0) // BEAT + 1) * BEAT

    def _count_slept_rounds(self) -> None:
        slept = max(self._clock.micros - 1 - self._last_round, 0) // BEAT
        self._last_round += slept * BEAT
        for task in self.tasks:
            if task.placement is not None:
                task.rounds += slept


def _is_final(task: Task, offer: Offer, now: float) -> bool:
    if task.is_past_deadline(now):
        return True
    return task.preferred_host == offer.hostname if task.preferred_host else task.is_past_max_rounds


def _is_counting_rounds(task: Task) -> bool:
    """Whether more rounds, and nothing else, will make the task final."""
    return task.placement is not None and task.max_rounds is not None and not task.preferred_host
