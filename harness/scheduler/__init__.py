"""A scheduler that decides as kube-scheduler 1.34 does, and what its plugins are written against."""

from harness.core.status import Status
from harness.scheduler.decision import Decision, Rejection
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
