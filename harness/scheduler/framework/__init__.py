"""What a scheduler plugin is written against."""

from harness.core.status import Status
from harness.model.partition import Column, Mask
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.table import NodeTable
from harness.scheduler.cache.waiting import WaitingPod
from harness.scheduler.framework.handle import Handle
from harness.scheduler.framework.plugin import Nomination, Refusal, SchedulerPlugin

__all__ = [
    "Column",
    "Handle",
    "Mask",
    "NodeInfo",
    "NodeTable",
    "Nomination",
    "PodInfo",
    "Refusal",
    "SchedulerPlugin",
    "Status",
    "WaitingPod",
]
