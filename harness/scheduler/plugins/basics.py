"""The plugins that are a few lines each."""

from __future__ import annotations

from collections.abc import Mapping

from harness.scheduler.framework import NodeInfo, PodInfo, Status
from harness.scheduler.framework.builtin import BuiltInPlugin

_REACHED = "DynamicResources"


class SchedulingGates(BuiltInPlugin):
    """Keeps a pod out of the queue while it has `schedulingGates`."""

    def pre_enqueue(self, pod: PodInfo) -> Status | None:
        if gates := pod.object["spec"].get("schedulingGates"):
            return Status.unresolvable(f"waiting for scheduling gates: [{' '.join(gate['name'] for gate in gates)}]")
        return None


class PrioritySort(BuiltInPlugin):
    """Orders the queue by priority, the highest first."""

    def queue_sort(self, pod: PodInfo) -> int:
        return -pod.priority


class NodeName(BuiltInPlugin):
    """A pod that names its node is bound already, so there is never anything to refuse."""

    also_at = ("filter",)


class DynamicResources(BuiltInPlugin):
    """ResourceColumns claims are not simulated. What is left is this plugin's part in every failure's message."""

    also_at = ("preEnqueue", "filter", "reserve", "preBind")

    def pre_filter(self, pod: PodInfo) -> Status | None:
        pod.state[_REACHED] = True
        if not pod.object["spec"].get("resourceClaims"):
            return None
        self.handle.api.runtime.warn_once(
            "resourceClaims", f"the pod {pod.namespace}/{pod.name} stays Pending: spec.resourceClaims are not simulated"
        )
        return Status.unresolvable("resource claims are not simulated")

    def post_filter(self, pod: PodInfo, rejected: Mapping[str, Status]) -> Status:
        # If an earlier pre_filter refused the pod, upstream looks for its own cycle state in vain, and says so.
        return (
            Status.unschedulable("no new claims to deallocate") if _REACHED in pod.state else Status.error("not found")
        )


class DefaultBinder(BuiltInPlugin):
    """Binds a pod through the API."""

    def bind(self, pod: PodInfo, node: NodeInfo) -> None:
        self.handle.api.bind(pod.object, node.name)
