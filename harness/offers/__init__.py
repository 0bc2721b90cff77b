"""Offer-based placement: an engine leases whole hosts, places alike tasks on them in rounds, and gives back the rest.

`Engine` works by itself. In a cluster, the same engine schedules the pods with `schedulerName: offers`.
"""

from harness.offers.config import Config, Profile
from harness.offers.constraints import And, Constraint, Leaf, Or
from harness.offers.engine import Engine
from harness.offers.hosts import Host
from harness.offers.ports import NotEnoughPorts, PortRange
from harness.offers.resources import Resources
from harness.offers.strategies import BatchStrategy, MimirStrategy, Strategy
from harness.offers.tasks import Needs, Offer, Placement, PluginTask, Task, TaskType, assign_ports, to_plugin_tasks

__all__ = [
    "And",
    "BatchStrategy",
    "Config",
    "Constraint",
    "Engine",
    "Host",
    "Leaf",
    "MimirStrategy",
    "Needs",
    "NotEnoughPorts",
    "Offer",
    "Or",
    "Placement",
    "PluginTask",
    "PortRange",
    "Profile",
    "Resources",
    "Strategy",
    "Task",
    "TaskType",
    "assign_ports",
    "to_plugin_tasks",
]
