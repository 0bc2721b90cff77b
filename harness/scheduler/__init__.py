"""A scheduler that decides as kube-scheduler 1.34 does, and what its plugins are written against."""

from typing import TYPE_CHECKING

from harness.core.loading import lazy_names
from harness.core.status import Status
from harness.scheduler.framework import (
    Handle,
    NodeInfo,
    NodeTable,
    Nomination,
    PodInfo,
    Refusal,
    SchedulerPlugin,
    WaitingPod,
)

if TYPE_CHECKING:
    from harness.scheduler.decision import Decision, Rejection
else:
    __getattr__, __dir__ = lazy_names(__name__, {"Decision": "decision", "Rejection": "decision"})

__all__ = [
    "Decision",
    "Handle",
    "NodeInfo",
    "NodeTable",
    "Nomination",
    "PodInfo",
    "Refusal",
    "Rejection",
    "SchedulerPlugin",
    "Status",
    "WaitingPod",
]
