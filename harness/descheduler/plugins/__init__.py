"""The built-in plugins: DefaultEvictor and the ten strategies, each named as in a policy."""

from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.plugins.anti_affinity import RemovePodsViolatingInterPodAntiAffinity
from harness.descheduler.plugins.default_evictor import DefaultEvictor
from harness.descheduler.plugins.duplicates import RemoveDuplicates
from harness.descheduler.plugins.failed_pods import RemoveFailedPods
from harness.descheduler.plugins.high_utilization import HighNodeUtilization
from harness.descheduler.plugins.life_time import PodLifeTime
from harness.descheduler.plugins.low_utilization import LowNodeUtilization
from harness.descheduler.plugins.node_affinity import RemovePodsViolatingNodeAffinity
from harness.descheduler.plugins.node_taints import RemovePodsViolatingNodeTaints
from harness.descheduler.plugins.restarts import RemovePodsHavingTooManyRestarts
from harness.descheduler.plugins.topology_spread import RemovePodsViolatingTopologySpreadConstraint

BUILT_IN: tuple[type[DeschedulerPlugin], ...] = (
    DefaultEvictor,
    HighNodeUtilization,
    LowNodeUtilization,
    PodLifeTime,
    RemoveDuplicates,
    RemoveFailedPods,
    RemovePodsHavingTooManyRestarts,
    RemovePodsViolatingInterPodAntiAffinity,
    RemovePodsViolatingNodeAffinity,
    RemovePodsViolatingNodeTaints,
    RemovePodsViolatingTopologySpreadConstraint,
)
