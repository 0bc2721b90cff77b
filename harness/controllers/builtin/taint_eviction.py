"""Taint eviction: deletes the pods on a node with `NoExecute` taints when their tolerations run out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from harness.api.indexers import by_node
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.retries import attempt_all
from harness.core.clock import MICROS
from harness.model import pods
from harness.model.conditions import condition_of, conditions_of, with_condition
from harness.model.frozen import EMPTY, Json, replace
from harness.model.objects import Object, full_name, is_terminating
from harness.model.taints import taints_of, tolerates, tolerations_of

_DISRUPTION = {
    "type": "DisruptionTarget",
    "status": "True",
    "reason": "DeletionByTaintManager",
    "message": "Taint manager: deleting due to NoExecute taint",
}


class TaintEvictionController(BuiltInController):
    """Runs a countdown for each pod on a tainted node, and deletes the pod at its end."""

    kind = "Node"
    name = "taint-eviction-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return any(taint.get("effect") == "NoExecute" for node in (old, new) if node for taint in taints_of(node))

    def setup(self) -> None:
        self._countdowns: dict[str, dict[str, int]] = {}
        """For each tainted node, when each pod's toleration began to run: by uid, in the clock's microseconds."""
        self._watches_pods = False

    def reconcile(self, node: Object, /) -> float | None:
        taints = [taint for taint in taints_of(node) if taint.get("effect") == "NoExecute"]
        if not taints and node.name not in self._countdowns:
            return None
        if not self._watches_pods:
            self._watches_pods = True
            self.api.watch("Pod", self._on_pod)
        now = self.api.clock.micros
        earlier = self._countdowns.pop(node.name, {})
        running = self._countdowns.setdefault(node.name, {}) if taints else {}
        time_left = []
        for pod in self.api.index("Pod", by_node)[node.name]:
            allowed = math.inf if is_terminating(pod) else _tolerated_seconds(pod, taints)
            if allowed != math.inf:
                running[pod.uid] = earlier[pod.uid] if pod.uid in earlier else now - self._head_start(pod, taints)
                time_left.append((pod, allowed - (now - running[pod.uid]) / MICROS))
            elif pod.uid in earlier and not is_terminating(pod):
                self.api.event(pod, "Normal", "TaintManagerEviction", f"Cancelling deletion of Pod {full_name(pod)}")
        attempt_all([pod for pod, left in time_left if left <= 0], self._evict)
        return min((left for _, left in time_left if left > 0), default=None)

    def removed(self, node: Object, /) -> None:
        self._countdowns.pop(node.name, None)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        if new is not None and pods.node_name(new) in self._countdowns and (old is None or old["spec"] != new["spec"]):
            self.enqueue(("", pods.node_name(new)))

    def _head_start(self, pod: Object, taints: Sequence[Json]) -> int:
        """The microseconds for which a pod had been under the taints before it was loaded or its cluster was forked."""
        scheduled = condition_of(pod, "PodScheduled") or EMPTY
        placed = scheduled.get("lastTransitionTime") or pod["metadata"].get("creationTimestamp")
        ages = [self.api.clock.since(taint["timeAdded"]) for taint in taints if taint.get("timeAdded")]
        age = min(*ages, self.api.clock.since(placed)) if ages and placed else 0
        return max(int(age), 0) * MICROS  # Whole seconds, as the timestamps are.

    def _evict(self, pod: Object) -> None:
        self.api.event(pod, "Normal", "TaintManagerEviction", f"Marking for deletion Pod {full_name(pod)}")
        conditions = with_condition(conditions_of(pod), _DISRUPTION, self.api.clock.timestamp)
        self.api.set_status(pod, replace(status_of(pod), conditions=conditions))
        self.api.delete(pod)


def _tolerated_seconds(pod: Object, taints: Sequence[Json]) -> float:
    """How long the pod may stay. For each taint, the first toleration that matches is the one that counts."""
    shortest = math.inf
    for taint in taints:
        toleration = next((toleration for toleration in tolerations_of(pod) if tolerates(toleration, taint)), None)
        allowed = 0 if toleration is None else toleration.get("tolerationSeconds")
        if allowed is not None:
            shortest = min(shortest, allowed)
    return shortest
