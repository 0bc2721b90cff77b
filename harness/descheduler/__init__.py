"""The descheduler: reads a `descheduler/v1alpha2` policy and evicts the pods that its strategies pick."""

from harness.descheduler.handle import Handle
from harness.descheduler.plugin import DeschedulerPlugin, PluginArgs
from harness.descheduler.policy import PolicyWarning
from harness.descheduler.report import Eviction, Refusal, Report
from harness.descheduler.runner import Interval

__all__ = [
    "DeschedulerPlugin",
    "Eviction",
    "Handle",
    "Interval",
    "PluginArgs",
    "PolicyWarning",
    "Refusal",
    "Report",
]
