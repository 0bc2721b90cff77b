"""The Deployment controller: decides whether to scale or to roll, and reports."""

from __future__ import annotations

from harness.api import Api
from harness.controllers.builtin.deployment import scaling, strategies
from harness.controllers.builtin.deployment.rollout import REVISION, Rollout
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.clock_skew import warn_of_skew
from harness.controllers.framework.limits import check_size, limit_size
from harness.controllers.framework.retries import soonest
from harness.controllers.framework.selection import claim_all, selected, selecting
from harness.core.errors import Failure
from harness.model import pods
from harness.model.frozen import dig, merge
from harness.model.objects import Object, controller_of, full_name, is_terminating


class DeploymentController(BuiltInController):
    """Takes one step of a rollout in each reconcile. The change to a ReplicaSet brings the next."""

    kind = "Deployment"
    name = "deployment-controller"
    owns = ("ReplicaSet",)

    _watches_pods = False

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        limit_size(api, self.kind)

    def setup(self) -> None:
        self.api.watch("ReplicaSet", self._on_replica_set_change)

    def reconcile(self, deployment: Object) -> float | None:
        check_size(deployment)
        rollout = Rollout(self.api, deployment, claim_all(self.api, "ReplicaSet", deployment))
        if not rollout.sets and self.api.has_absent_owners:
            self._warn_of_stranded_pods(deployment)
        try:
            delay = self._advance(rollout)
        except Failure:
            self._report(rollout)
            raise
        self._report(rollout)
        return delay

    def _advance(self, rollout: Rollout) -> float | None:
        spec = rollout.deployment["spec"]
        status = rollout.status
        if is_terminating(rollout.deployment):
            status.count(rollout.sets, rollout.new)
            return None
        status.note_pause()
        rollout.refresh_new()
        if spec.get("paused") or scaling.is_resized(rollout):
            scaling.resize(rollout)
            if spec.get("paused"):
                rollout.prune_history()
            status.count(rollout.sets, rollout.new)
            return None
        if spec["strategy"]["type"] == "Recreate":
            self._watch_pods()
            strategies.recreate(rollout)
        else:
            strategies.roll(rollout)
        status.count(rollout.sets, rollout.new)
        if status.is_complete:
            rollout.prune_history()
        left = status.note_progress(rollout.sets, rollout.new)
        if left is None or not (since := dig(status.progressing, ("lastUpdateTime",))):
            return left
        deadline = spec["progressDeadlineSeconds"]
        return soonest(
            left, warn_of_skew(self.api, rollout.deployment, since, deadline, "reaches no progress deadline")
        )

    def _report(self, rollout: Rollout) -> None:
        deployment = rollout.deployment
        metadata = None
        revision = rollout.new and rollout.new.annotations.get(REVISION)
        if revision and revision != deployment.annotations.get(REVISION):
            # Sent with the status, as a change of annotations would otherwise raise the generation.
            metadata = merge(deployment["metadata"], {"annotations": {REVISION: revision}})
        self.report(deployment, rollout.status.result(), metadata=metadata)

    def _warn_of_stranded_pods(self, deployment: Object) -> None:
        owners = filter(None, map(controller_of, selected(self.api, "Pod", deployment)))
        if any(owner["kind"] == "ReplicaSet" and self.api.owner_is_absent(owner["uid"]) for owner in owners):
            self.api.runtime.warn_once(
                "absent ReplicaSets",
                f"Deployment {full_name(deployment)} makes new pods beside the loaded ones: load its ReplicaSets too",
            )

    def _on_replica_set_change(self, old: Object | None, new: Object | None) -> None:
        if new is not None and controller_of(new) is None:
            for deployment in selecting(self.api, self.kind, new):
                self.enqueue(deployment)

    def _watch_pods(self) -> None:
        """Start to watch pods. Only Recreate waits for them to end, which no ReplicaSet's status shows."""
        if not self._watches_pods:
            self._watches_pods = True
            self.api.watch("Pod", self._on_pod_change)

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        if old is None or not (new is None or pods.is_finished(new) or controller_of(new) != controller_of(old)):
            return
        if reference := controller_of(old):
            self._worker.on_owned_change(None, self.api.find("ReplicaSet", reference["name"], old.namespace))
