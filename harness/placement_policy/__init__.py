"""Placement policies: keep a number or a share of a workload on, or off, a group of nodes.

Apply a `PlacementPolicy`, and the scheduler plugin `placementpolicy` of the default profile follows it.
"""

from harness.placement_policy.manager import Manager, PlacementPolicyManager
from harness.placement_policy.policy import by_weight

__all__ = ["Manager", "PlacementPolicyManager", "by_weight"]
