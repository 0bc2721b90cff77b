"""`Cycle`: what the profiles of one cycle share, which is their view of the cluster, the limits and the report."""

from __future__ import annotations

from collections import Counter
from functools import cached_property

from harness.api import Api
from harness.api.indexers import by_node
from harness.core.errors import ApiError, Failure
from harness.descheduler.fit import Fit
from harness.descheduler.nodes import NodeColumns
from harness.descheduler.policy import Policy
from harness.descheduler.report import Objection, Report
from harness.model.frozen import EMPTY
from harness.model.objects import Object
from harness.model.pods import is_finished, node_name

BUDGET = "PodDisruptionBudget"
_SOURCE = "node by sigs.k8s.io/descheduler"
_SCOPE_OF_LIMIT = {
    "maxNoOfPodsToEvictTotal": "total",
    "maxNoOfPodsToEvictPerNode": "node",
    "maxNoOfPodsToEvictPerNamespace": "namespace",
}


class Cycle:
    """One run of a policy over the cluster."""

    def __init__(self, api: Api, policy: Policy) -> None:
        self.api = api
        self.policy = policy
        self.report = Report(api.clock.now)
        self._by_node = api.index("Pod", by_node)
        self._counts = Counter[tuple[str, str]]()
        self._at_total_limit: set[str] = set()

    @cached_property
    def table(self) -> NodeColumns:
        return NodeColumns(self.api.list("Node"))

    @cached_property
    def fit(self) -> Fit:
        return Fit(self.table, self.pods_on)

    def pods_on(self, node: str, *, finished: bool = False) -> list[Object]:
        return [pod for pod in self._by_node[node] if finished or not is_finished(pod)]

    def evict(self, pod: Object, strategy: str) -> Objection | None:
        """Evict a pod, unless a limit or the API server objects."""
        spec = self.policy.spec
        node = node_name(pod)
        limits = {
            ("maxNoOfPodsToEvictTotal", "in this cycle"): spec.max_total,
            ("maxNoOfPodsToEvictPerNode", f"from {node}"): spec.max_per_node,
            ("maxNoOfPodsToEvictPerNamespace", f"in the namespace {pod.namespace}"): spec.max_per_namespace,
        }
        for (field, where), limit in limits.items():
            if limit is not None and self._counts[field, where] >= limit:
                self._notify_of_limit(pod, strategy, field, limit)
                return Objection.of(field, f"the limit of {limit} {where} is reached")
        try:
            self.api.evict(pod, grace_period=spec.grace_period_seconds)
        except Failure as error:
            self._notify(pod, error.message if isinstance(error, ApiError) else str(error))
            return self._objection(pod, error)
        self._counts.update(limits.keys())
        self.api.event(pod, "Normal", strategy, f"pod eviction from {node} {_SOURCE}")
        if not is_finished(pod) and self.api.find("Pod", pod.name, pod.namespace) is None:
            self.fit.release(pod)
        return None

    def _objection(self, pod: Object, error: Failure) -> Objection:
        # The server's answer does not say which budget it was, and a reactor's failure is no budget's doing.
        is_budget = isinstance(error, ApiError) and ("disruption budget" in error.message or BUDGET in error.message)
        budgets = self.api.budgets_of(pod) if is_budget else []
        if len(budgets) > 1:
            return Objection.of(BUDGET, f"several budgets select it: {', '.join(budget.name for budget in budgets)}")
        if not budgets:
            return Objection.of("api.evict", str(error))
        status = budgets[0].get("status") or EMPTY
        if status.get("observedGeneration", 0) < budgets[0]["metadata"].get("generation", 0):
            return Objection.of(BUDGET, f'the budget "{budgets[0].name}" has no current status yet; settle first')
        health = f"it wants {status.get('desiredHealthy', 0)} of {status.get('expectedPods', 0)} pods healthy"
        return Objection.of(BUDGET, f'the budget "{budgets[0].name}" allows no more disruptions ({health})')

    def _notify_of_limit(self, pod: Object, strategy: str, field: str, limit: int) -> None:
        # Upstream's strategies stop at the total limit. Ours go on, to report each candidate, but add no Events.
        if strategy not in self._at_total_limit:
            scope = _SCOPE_OF_LIMIT[field]
            self._notify(pod, f"{scope} eviction limit exceeded ({limit})")
            if scope == "total":
                self._at_total_limit.add(strategy)

    def _notify(self, pod: Object, problem: str) -> None:
        if self.policy.spec.eviction_failure_event_notification:
            message = f"pod eviction from {node_name(pod)} {_SOURCE} failed: {problem}"
            self.api.event(pod, "Warning", "EvictionFailed", message)
