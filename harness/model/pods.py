"""Short questions about a pod."""

from __future__ import annotations

from harness.model.conditions import holds
from harness.model.frozen import EMPTY, Json
from harness.model.objects import controller_of, is_terminating

DEFAULT_SCHEDULER = "default-scheduler"
TEMPLATE_PATHS = {
    "podtemplates": ("template",),
    "replicationcontrollers": ("spec", "template"),
    "daemonsets.apps": ("spec", "template"),
    "deployments.apps": ("spec", "template"),
    "replicasets.apps": ("spec", "template"),
    "statefulsets.apps": ("spec", "template"),
    "jobs.batch": ("spec", "template"),
    "cronjobs.batch": ("spec", "jobTemplate", "spec", "template"),
}
"""Where the objects of each built-in resource hold a pod's template."""


def node_name(pod: Json) -> str:
    """Empty while the pod is not bound."""
    return pod["spec"].get("nodeName") or ""


def nominated_node(pod: Json) -> str:
    """The node on which preemption is making room for the pod; empty if there is none."""
    return (pod.get("status") or EMPTY).get("nominatedNodeName") or ""


def scheduler_name(pod: Json) -> str:
    return pod["spec"].get("schedulerName") or DEFAULT_SCHEDULER


def phase(pod: Json) -> str:
    return (pod.get("status") or EMPTY).get("phase") or "Pending"


def priority(pod: Json) -> int:
    return pod["spec"].get("priority") or 0


def is_finished(pod: Json) -> bool:
    return phase(pod) in ("Succeeded", "Failed")


def is_active(pod: Json) -> bool:
    """Neither finished nor terminating."""
    return not is_finished(pod) and not is_terminating(pod)


def is_ready(pod: Json) -> bool:
    return holds(pod, "Ready")


def belongs_to_node(pod: Json) -> bool:
    """Whether it is a DaemonSet's pod or a static one, which nothing would replace on another node."""
    is_daemon = (controller_of(pod) or EMPTY).get("kind") == "DaemonSet"
    return is_daemon or "kubernetes.io/config.mirror" in (pod["metadata"].get("annotations") or EMPTY)


def first_grace_period(pod: Json, requested: int | None) -> int:
    """The seconds that a pod gets when it is first deleted. None are needed where nothing runs."""
    if not node_name(pod) or is_finished(pod):
        return 0
    seconds: int = pod["spec"].get("terminationGracePeriodSeconds", 30) if requested is None else requested
    return seconds
