"""The engine's settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.core.clock import Duration, seconds
from harness.offers.resources import check_count
from harness.offers.strategies import BatchStrategy, MimirStrategy, Strategy
from harness.offers.tasks import Task, TaskType, check_max_rounds


@dataclass(frozen=True, slots=True)
class Profile:
    """How the tasks of one type are placed."""

    strategy: Strategy
    max_rounds: int | None
    """`None` is no limit: a task then looks for a better host until its deadline."""
    deadline: Duration

    def __post_init__(self) -> None:
        check_max_rounds(self.max_rounds)
        seconds(self.deadline)


_BATCH = Profile(BatchStrategy(), max_rounds=1, deadline=500)
_SERVICE = Profile(MimirStrategy(), max_rounds=2, deadline=60)


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """An engine's settings."""

    profiles: Mapping[TaskType, Profile] = field(default_factory=dict)
    """Replaces the default profile of each type that it names."""
    preferred_host_deadline: Duration = 100
    lease_duration: Duration = 300
    task_dequeue_limit: int = 10
    offer_dequeue_limit: int = 10
    scarce_gpus: bool = False
    host_reservation: bool = False

    def __post_init__(self) -> None:
        for task_type in self.profiles:
            TaskType(task_type)
        seconds(self.preferred_host_deadline)
        if not seconds(self.lease_duration):
            raise ValueError("lease_duration must be above 0")
        check_count("task_dequeue_limit", self.task_dequeue_limit, least=1)
        check_count("offer_dequeue_limit", self.offer_dequeue_limit, least=1)

    def profile_of(self, task: Task) -> Profile:
        is_service = task.type in (TaskType.STATELESS, TaskType.STATEFUL)
        return self.profiles.get(task.type, _SERVICE if is_service else _BATCH)

    def start(self, task: Task, now: float) -> None:
        """Give a task that is being dequeued its round limit and fresh deadlines."""
        profile = self.profile_of(task)
        task.rounds = 0
        task.max_rounds = profile.max_rounds
        # The clock counts microseconds, and a float's error must not make a task late at its very deadline.
        task.deadline = round(now + seconds(profile.deadline), 6)
        task.preferred_host_deadline = round(now + seconds(self.preferred_host_deadline), 6)
