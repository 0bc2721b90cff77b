"""PodDisruptionBudgets: how many of the selected pods may be evicted now."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from harness.controllers.framework.fields import generation, omit_empty, status_of
from harness.controllers.framework.observer import PodObserver
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.selection import find_owner
from harness.model import pods
from harness.model.conditions import conditions_of, with_condition
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, controller_of, is_terminating
from harness.model.percentages import scaled

EVICTION_TIMEOUT = 120
"""Seconds for which a pod whose eviction was granted counts as gone, though it has not been deleted."""
_SCALABLE = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")


class _Owner(NamedTuple):
    """The cache group of the pods with this controller."""

    apiVersion: str  # noqa: N815 - the fields of an owner reference
    kind: str
    name: str
    uid: str


class _UnknownScale(Exception):
    """The number of pods that there should be can't be told."""


class DisruptionController(PodObserver):
    """Writes each budget's status, which the eviction API then reads."""

    kind = "PodDisruptionBudget"
    name = "disruption-controller"

    def classify(self, budget: Object, pod: Object) -> Sequence[Hashable]:
        owner = controller_of(pod)
        group = _Owner(owner["apiVersion"], owner["kind"], owner["name"], owner["uid"]) if owner else "unmanaged"
        return (group, "healthy") if pods.is_ready(pod) and not is_terminating(pod) else (group,)

    def reconcile(self, budget: Object) -> float | None:
        cache = self.pod_cache(budget)
        if not cache.pods:
            self.api.event(budget, "Normal", "NoPods", "No matching pods found")
        try:
            expected, desired = self._targets(budget, cache)
        except _UnknownScale as error:
            message = f"Failed to calculate the number of expected pods: {error}"
            self.api.event(budget, "Warning", "CalculateExpectedPodCountFailed", message)
            observed = status_of(budget).get("observedGeneration")
            conditions = self._conditions(budget, "SyncFailed", str(error), observed)
            self.report(budget, {**status_of(budget), "disruptionsAllowed": 0, "conditions": conditions})
            return None
        disrupted = self._still_disrupted(budget, cache)
        healthy = cache.count("healthy") - sum(name in cache["healthy"] for name in disrupted)
        allowed = max(healthy - desired, 0) if expected else 0
        reason = "SufficientPods" if allowed else "InsufficientPods"
        status = {
            **omit_empty(observedGeneration=generation(budget), disruptedPods=disrupted),
            "disruptionsAllowed": allowed,
            "currentHealthy": healthy,
            "desiredHealthy": desired,
            "expectedPods": expected,
            "conditions": self._conditions(budget, reason, "", generation(budget)),
        }
        self.report(budget, status)
        return min((EVICTION_TIMEOUT - self.api.clock.since(time) for time in disrupted.values()), default=None)

    def _targets(self, budget: Object, cache: PodCache) -> tuple[int, int]:
        """How many pods there should be, and how many of them must stay healthy."""
        most = budget["spec"].get("maxUnavailable")
        least = budget["spec"].get("minAvailable")
        if most is None and not isinstance(least, str):
            return (0, 0) if least is None else (len(cache.pods), least)
        expected = self._expected(budget, cache)
        if unmanaged := cache["unmanaged"]:
            message = f"Pods that no controller manages are not counted as expected: {', '.join(sorted(unmanaged))}"
            self.api.event(budget, "Warning", "UnmanagedPods", message)
        if most is not None:
            return expected, max(expected - scaled(most, expected, round_up=True), 0)
        return expected, scaled(least, expected, round_up=True)

    def _expected(self, budget: Object, cache: PodCache) -> int:
        """The sizes of the pods' workloads. If a dump lacks one, what the budget knew when it was dumped."""
        sizes = {}
        for group in [each for each in cache.groups if isinstance(each, _Owner)]:
            reference = self._workload(group, budget.namespace)
            if (workload := find_owner(self.api, reference, budget.namespace)) is not None:
                sizes[workload.uid] = self._size(workload)
            elif self.api.owner_is_absent(reference["uid"]):
                return status_of(budget).get("expectedPods") or len(cache.pods)
            else:
                raise _UnknownScale(f'found no controllers for pod "{min(cache[group])}"')
        return sum(sizes.values())

    def _workload(self, group: _Owner, namespace: str) -> Json:
        """A reference to the pods' controller, or to the Deployment behind it."""
        reference = group._asdict()
        owner = find_owner(self.api, reference, namespace) if group.kind == "ReplicaSet" else None
        parent = owner and controller_of(owner)
        return parent if parent and parent["kind"] == "Deployment" else reference

    def _size(self, owner: Object) -> int:
        kind = self.api.kinds.of(owner)
        definition = self.api.find("CustomResourceDefinition", kind.resource)
        if definition is None and owner.kind in _SCALABLE:
            return int(owner["spec"].get("replicas", 1))
        if definition is not None:
            for version in definition["spec"]["versions"]:
                if path := dig(version, ("subresources", "scale", "specReplicasPath")):
                    return dig(owner, path.split(".")[1:]) or 0
        raise _UnknownScale(f"{kind.resource} does not implement the scale subresource")

    def _still_disrupted(self, budget: Object, cache: PodCache) -> dict[str, str]:
        return {
            name: time
            for name, time in (status_of(budget).get("disruptedPods") or EMPTY).items()
            if name in cache.pods
            and not is_terminating(cache.pods[name])
            and self.api.clock.since(time) < EVICTION_TIMEOUT
        }

    def _conditions(self, budget: Object, reason: str, message: str, observed: int | None) -> Sequence[Json]:
        condition = {
            "type": "DisruptionAllowed",
            "status": str(reason == "SufficientPods"),
            **omit_empty(observedGeneration=observed),
            "reason": reason,
            "message": message,
        }
        return with_condition(conditions_of(budget), condition, self.api.clock.timestamp)
