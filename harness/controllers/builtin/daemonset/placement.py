"""Which nodes a daemon belongs on, and the pod that the scheduler can only put on one of them."""

from __future__ import annotations

from typing import NamedTuple

from harness.controllers.framework.workload import pod_from, with_labels
from harness.model import pods
from harness.model.frozen import merge, replace
from harness.model.node_affinity import REQUIRED, required_terms, suits_node
from harness.model.objects import Object
from harness.model.taints import taints_of, tolerations_of, untolerated

HASH = "controller-revision-hash"
GENERATION = "pod-template-generation"
_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_TOLERATED = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    "disk-pressure": "NoSchedule",
    "memory-pressure": "NoSchedule",
    "pid-pressure": "NoSchedule",
    "unschedulable": "NoSchedule",
}


class DaemonFit(NamedTuple):
    """Whether a daemon's pod may be started on a node, and whether one that is there may stay."""

    may_start: bool
    may_stay: bool


def template_generation(owner: Object) -> str | None:
    """The server's count of changes to the template. A pod of this generation is current, whatever its hash."""
    return owner.annotations.get(_TEMPLATE_GENERATION)


def daemon_pod(owner: Object, digest: str) -> Object:
    """The pod for any node, with the tolerations that every daemon gets."""
    pod = pod_from(owner, owner["spec"]["template"])
    tolerated = _TOLERATED | ({"network-unavailable": "NoSchedule"} if pod["spec"].get("hostNetwork") else {})
    tolerations = list(tolerations_of(pod))
    for name, effect in tolerated.items():
        added = {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": effect}
        tolerations = [added if added.items() <= each.items() else each for each in tolerations]
        if added not in tolerations:
            tolerations.append(added)
    generation = template_generation(owner)
    labels = {HASH: digest} | ({GENERATION: generation} if generation else {})
    return with_labels(replace(pod, spec=replace(pod["spec"], tolerations=tolerations)), labels)


def fit(pod: Object, node: Object) -> DaemonFit:
    if pods.node_name(pod) not in ("", node.name) or not suits_node(pod, node):
        return DaemonFit(may_start=False, may_stay=False)
    repelling = untolerated(taints_of(node), tolerations_of(pod))
    return DaemonFit(may_start=not repelling, may_stay=not any(taint["effect"] == "NoExecute" for taint in repelling))


def pinned(pod: Object, node: str) -> Object:
    """The pod with an affinity that only this node meets."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    return merge(pod, {"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}})  # type: ignore[no-any-return]


def target_node(pod: Object) -> str:
    """The node that the pod is on, or is pinned to."""
    if name := pods.node_name(pod):
        return name
    for term in required_terms(pod) or ():
        for field in term.name:
            if field.key == "metadata.name" and field.operator == "In":
                return field.values[0]
    return ""
