"""Short questions about a node."""

from __future__ import annotations

from harness.model.frozen import EMPTY, FrozenDict, Json

CORDON_TAINT = FrozenDict(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
"""What a pod must tolerate to be scheduled on a cordoned node."""
BETA_LABELS = {
    "beta.kubernetes.io/arch": ("kubernetes.io/arch", "v1.14"),
    "beta.kubernetes.io/os": ("kubernetes.io/os", "v1.14"),
    "beta.kubernetes.io/instance-type": ("node.kubernetes.io/instance-type", "v1.17"),
    "failure-domain.beta.kubernetes.io/region": ("topology.kubernetes.io/region", "v1.17"),
    "failure-domain.beta.kubernetes.io/zone": ("topology.kubernetes.io/zone", "v1.17"),
}
"""The old labels of a node, each with the one that replaced it and the release that did so."""


def is_cordoned(node: Json) -> bool:
    return bool((node.get("spec") or EMPTY).get("unschedulable"))
