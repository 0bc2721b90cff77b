"""The two writes that only pods have: binding and eviction."""

from harness.api import errors
from harness.api.deletion import delete
from harness.api.server import Server
from harness.core.errors import ApiError
from harness.model import pods
from harness.model.conditions import conditions_of, with_condition
from harness.model.frozen import EMPTY, replace
from harness.model.objects import Key, Object, is_terminating
from harness.model.selectors import EVERYTHING, label_selector


def bind(server: Server, key: Key, node: str) -> Object:
    kind = server.kinds.named("Pod")
    pod = server.get(kind, key)
    if is_terminating(pod):
        raise errors.conflict(kind, pod.name, f"pod {pod.name} is being deleted, cannot be assigned to a host")
    if pods.node_name(pod):
        raise errors.conflict(kind, pod.name, f'pod {pod.name} is already assigned to node "{pods.node_name(pod)}"')
    scheduled = {"type": "PodScheduled", "status": "True", "lastProbeTime": None}
    conditions = with_condition(conditions_of(pod), scheduled, server.runtime.clock.timestamp)
    status = replace(pod.get("status") or EMPTY, conditions=conditions)
    return server.store.put(kind.resource, replace(pod, spec=replace(pod["spec"], nodeName=node), status=status))


def evict(server: Server, key: Key, grace_period: int | None) -> Object:
    kind = server.kinds.named("Pod")
    pod = server.get(kind, key)
    if pods.is_active(pod) and pods.phase(pod) != "Pending":
        _charge_budget(server, pod)
    return delete(server, kind, key, grace_period)


def _charge_budget(server: Server, pod: Object) -> None:
    kind = server.kinds.named("PodDisruptionBudget")
    candidates = server.select(kind, pod.namespace, EVERYTHING)
    budgets = [budget for budget in candidates if label_selector(budget["spec"].get("selector")).matches(pod.labels)]
    if len(budgets) > 1:
        raise ApiError(
            500, "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."
        )
    for budget in budgets:
        status = budget.get("status") or EMPTY
        is_met = status.get("currentHealthy", 0) >= status.get("desiredHealthy", 0) > 0
        if not pods.is_ready(pod) and (is_met or budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"):
            return
        if status.get("disruptionsAllowed", 0) <= 0:
            raise ApiError(429, "Cannot evict pod as it would violate the pod's disruption budget.")
        server.store.put(
            kind.resource, replace(budget, status=replace(status, disruptionsAllowed=status["disruptionsAllowed"] - 1))
        )
