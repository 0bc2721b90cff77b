"""ReplicaSets and ReplicationControllers: keep a number of pods active."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import repeat

from harness.api import Api
from harness.api.indexers import by_owner
from harness.controllers.framework.fields import generation, message_of, omit_empty
from harness.controllers.framework.limits import check_size, limit_size
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.removal_order import first_to_go, on_node
from harness.controllers.framework.retries import attempt_all, slow_start, soonest
from harness.controllers.framework.workload import WorkloadController, min_ready_seconds, pod_from, template_labels
from harness.core.errors import Failure
from harness.model import pods
from harness.model.conditions import conditions_of
from harness.model.frozen import Json
from harness.model.objects import Object, controller_of, is_terminating


class ReplicaSetController(WorkloadController):
    """Creates or deletes pods until as many are active as `replicas` says."""

    kind = "ReplicaSet"
    name = "replicaset-controller"

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        limit_size(api, self.kind)

    def basis(self, owner: Object) -> object:
        return template_labels(owner), min_ready_seconds(owner)

    def claims(self, owner: Object, pod: Object) -> bool | None:
        return super().claims(owner, pod) if pods.is_active(pod) else None

    def classify(self, owner: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        groups: list[Hashable] = [on_node(pods.node_name(pod))]
        if template_labels(owner).items() <= pod.labels.items():
            groups.append("labelled")
        if pods.is_ready(pod):
            groups.append("ready")
            if cache.is_available(pod, min_ready_seconds(owner)):
                groups.append("available")
        return groups

    def reconcile(self, owner: Object) -> float | None:
        check_size(owner)
        cache = self.pod_cache(owner)
        missing = 0 if is_terminating(owner) else owner["spec"].get("replicas", 1) - len(cache.pods)
        wait = self.creation_delay(owner)
        try:
            if missing > 0 and not wait and self.may_create(owner):
                slow_start(repeat(pod_from(owner, owner["spec"]["template"]), missing), partial(self.create_pod, owner))
            elif missing < 0:
                attempt_all(self._surplus(owner, cache, -missing), partial(self.delete_pod, owner))
        except Failure as failure:
            reason = "FailedCreate" if missing > 0 else "FailedDelete"
            self._report(owner, self.pod_cache(owner), {"reason": reason, "message": message_of(failure)})
            raise
        self._report(owner, self.pod_cache(owner) if missing else cache, None)
        return soonest(wait, cache.next_review)

    def _surplus(self, owner: Object, cache: PodCache, count: int) -> list[Object]:
        if count == len(cache.pods):
            return list(cache.pods.values())
        # Pods crowd a node together with those of the same Deployment's other ReplicaSets.
        parent = controller_of(owner)
        siblings = list(self.api.index(self.kind, by_owner)[parent["uid"]]) if parent else []
        related = [other for other in map(self.pod_cache, siblings) if other.pods]
        return first_to_go(cache, count, related)

    def _report(self, owner: Object, cache: PodCache, failure: Json | None) -> None:
        conditions = [entry for entry in conditions_of(owner) if failure or entry["type"] != "ReplicaFailure"]
        if failure and not any(entry["type"] == "ReplicaFailure" for entry in conditions):
            now = self.api.clock.timestamp
            conditions.append({"type": "ReplicaFailure", "status": "True", "lastTransitionTime": now, **failure})
        counts = omit_empty(
            fullyLabeledReplicas=cache.count("labelled"),
            readyReplicas=cache.count("ready"),
            availableReplicas=cache.count("available"),
            observedGeneration=generation(owner),
            conditions=conditions,
        )
        self.report(owner, {"replicas": len(cache.pods), **counts})


class ReplicationControllerController(ReplicaSetController):
    """The same for the older kind."""

    kind = "ReplicationController"
    name = "replication-controller"
