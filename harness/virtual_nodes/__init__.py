"""Virtual-node policies: selectors steer chosen pods to a serverless provider's node, without editing their manifests.

In a cluster, apply a `Selector` or the ConfigMap `kube-system/eci-profile`. The executors also work by themselves.
"""

from harness.virtual_nodes.executors import (
    Executor,
    FairExecutor,
    Manager,
    NormalNodeOnlyExecutor,
    NormalNodePreferExecutor,
    VirtualNodeOnlyExecutor,
)
from harness.virtual_nodes.patches import PatchInfo, PatchOption
from harness.virtual_nodes.selector import ExecutorName, Selector
from harness.virtual_nodes.vendors import ALIYUN, CDS, Vendor, VKTaint

__all__ = [
    "ALIYUN",
    "CDS",
    "Executor",
    "ExecutorName",
    "FairExecutor",
    "Manager",
    "NormalNodeOnlyExecutor",
    "NormalNodePreferExecutor",
    "PatchInfo",
    "PatchOption",
    "Selector",
    "VKTaint",
    "Vendor",
    "VirtualNodeOnlyExecutor",
]
