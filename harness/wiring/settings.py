"""`Settings`: what a cluster was asked to be."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from harness.api import User
from harness.model.manifests import Source


@dataclass(frozen=True, slots=True)
class Settings:
    """The arguments of `Cluster`."""

    seed: int
    start: datetime
    pace: float
    scheduler: bool
    controllers: bool | Collection[str]
    agents: bool
    auto_settle: bool
    scheduler_config: Source
    descheduler_policy: Source
    user: User
    """Of the clients that name none."""
    authorization: str
    admission: bool | Collection[str]
    max_actions: int | None
