"""Short questions about a node."""

from harness.model.frozen import EMPTY, FrozenDict, Json

CORDON_TAINT = FrozenDict(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
"""What a pod must tolerate to be scheduled on a cordoned node."""


def is_cordoned(node: Json) -> bool:
    return bool((node.get("spec") or EMPTY).get("unschedulable"))
