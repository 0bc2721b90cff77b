"""The plugins of the default profile, in its order."""

from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.plugins.balanced_allocation import NodeResourcesBalancedAllocation
from harness.scheduler.plugins.basics import DefaultBinder, DynamicResources, NodeName, PrioritySort, SchedulingGates
from harness.scheduler.plugins.image_locality import ImageLocality
from harness.scheduler.plugins.node_affinity import NodeAffinity
from harness.scheduler.plugins.node_ports import NodePorts
from harness.scheduler.plugins.pod_affinity import InterPodAffinity
from harness.scheduler.plugins.preemption import DefaultPreemption
from harness.scheduler.plugins.resources_fit import NodeResourcesFit
from harness.scheduler.plugins.taints import NodeUnschedulable, TaintToleration
from harness.scheduler.plugins.topology_spread import PodTopologySpread
from harness.scheduler.plugins.volumes.binding import VolumeBinding
from harness.scheduler.plugins.volumes.limits import NodeVolumeLimits
from harness.scheduler.plugins.volumes.restrictions import VolumeRestrictions
from harness.scheduler.plugins.volumes.zone import VolumeZone

BUILT_IN: dict[str, type[BuiltInPlugin]] = {
    kind.__name__: kind
    for kind in (
        SchedulingGates,
        PrioritySort,
        NodeUnschedulable,
        NodeName,
        TaintToleration,
        NodeAffinity,
        NodePorts,
        NodeResourcesFit,
        VolumeRestrictions,
        NodeVolumeLimits,
        VolumeBinding,
        VolumeZone,
        PodTopologySpread,
        InterPodAffinity,
        DynamicResources,
        DefaultPreemption,
        NodeResourcesBalancedAllocation,
        ImageLocality,
        DefaultBinder,
    )
}
