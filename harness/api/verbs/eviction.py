"""Eviction: deleting a pod if its disruption budget allows."""

from __future__ import annotations

from harness.api import errors
from harness.api.budgets import budgets_of
from harness.api.call import Call, Result
from harness.api.kinds import Kind
from harness.api.options import DeleteOptions
from harness.api.server import ApiServer
from harness.api.verbs.deletion import check_preconditions, delete_admitted
from harness.core.errors import ApiError
from harness.model import pods
from harness.model.conditions import conditions_of, with_condition
from harness.model.frozen import EMPTY, replace
from harness.model.objects import Object

MAX_DISRUPTED_PODS = 2000
_TARGET = {
    "type": "DisruptionTarget",
    "status": "True",
    "reason": "EvictionByEvictionAPI",
    "message": "Eviction API: evicting",
}


def evict(server: ApiServer, call: Call[DeleteOptions]) -> Result:
    kind, options = call.kind, call.options
    server.check_namespace(kind, *call.key)
    pod = server.get(kind, call.key)
    if server.admit(call, "CREATE", pod, pod) is not None:
        pod = server.get(kind, call.key)  # A step may have written to it.
    if pods.is_active(pod) and pods.phase(pod) != "Pending":
        _charge_budget(server, pod, options.dry_run)
    check_preconditions(kind, pod, options)
    conditions = with_condition(conditions_of(pod), _TARGET, server.runtime.clock.timestamp)
    if not options.dry_run and conditions != conditions_of(pod):
        pod = server.put(kind, replace(pod, status=replace(pod.get("status", EMPTY), conditions=conditions)))
    return delete_admitted(server, kind, pod, options)


def _charge_budget(server: ApiServer, pod: Object, dry_run: bool) -> None:
    kind, budgets = server.kinds.named("PodDisruptionBudget"), budgets_of(server.store, pod)
    if len(budgets) > 1:
        raise errors.untyped(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."
        )
    if budgets and (pods.is_ready(pod) or not _lets_unhealthy_go(budgets[0])):
        _check_allowed(kind, budgets[0])
        if not dry_run:
            server.update_itself(kind, _charged(server, kind, budgets[0], pod), budgets[0], "status")


def _lets_unhealthy_go(budget: Object) -> bool:
    is_met: bool = budget["status"]["currentHealthy"] >= budget["status"]["desiredHealthy"] > 0
    return is_met or budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"


def _check_allowed(kind: Kind, budget: Object) -> None:
    status = budget["status"]
    if status.get("observedGeneration", 0) < budget["metadata"].get("generation", 0):
        raise _too_many(budget, "is still being processed by the server.", retry_after=10)
    if status["disruptionsAllowed"] < 0:
        raise errors.forbidden(kind, budget.name, "pdb disruptions allowed is negative")
    if len(status.get("disruptedPods", ())) > MAX_DISRUPTED_PODS:
        why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller"
        raise errors.forbidden(kind, budget.name, why)
    if status["disruptionsAllowed"] == 0:
        needed, healthy = status["desiredHealthy"], status["currentHealthy"]
        raise _too_many(budget, f"needs {needed} healthy pods and has {healthy} currently")


def _too_many(budget: Object, why: str, retry_after: int | None = None) -> ApiError:
    cause = {"reason": "DisruptionBudget", "message": f"The disruption budget {budget.name} {why}"}
    message = "Cannot evict pod as it would violate the pod's disruption budget."
    return ApiError(429, message, details={"causes": [cause]}, retry_after=retry_after)


def _charged(server: ApiServer, kind: Kind, budget: Object, pod: Object) -> Object:
    now, status = server.runtime.clock.timestamp, dict(budget["status"])
    status["disruptionsAllowed"] -= 1
    status["disruptedPods"] = {**status.get("disruptedPods", EMPTY), pod.name: now}
    if status["disruptionsAllowed"] == 0:
        spent = {"type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": ""}
        observed = {"observedGeneration": status.get("observedGeneration", 0)}
        status["conditions"] = with_condition(conditions_of(budget), spent | observed, now)
    return kind.decode({**budget, "status": status}, budget)[0]
