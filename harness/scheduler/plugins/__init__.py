"""The plugins of the default profile, in its order."""

from harness.scheduler.framework.builtin import BuiltIn
from harness.scheduler.plugins.balanced_allocation import NodeResourcesBalancedAllocation
from harness.scheduler.plugins.basics import DefaultBinder, DynamicResources, NodeName, PrioritySort, SchedulingGates
from harness.scheduler.plugins.node_affinity import NodeAffinity
from harness.scheduler.plugins.resources_fit import NodeResourcesFit
from harness.scheduler.plugins.taints import NodeUnschedulable, TaintToleration

BUILT_IN: dict[str, type[BuiltIn]] = {
    kind.__name__: kind
    for kind in (
        SchedulingGates,
        PrioritySort,
        NodeUnschedulable,
        NodeName,
        TaintToleration,
        NodeAffinity,
        NodeResourcesFit,
        DynamicResources,
        NodeResourcesBalancedAllocation,
        DefaultBinder,
    )
}
