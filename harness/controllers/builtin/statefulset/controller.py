"""The StatefulSet controller: fills the ordinals from below, and shrinks and updates from above."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache, partial
from itertools import filterfalse

from harness.api import Api
from harness.controllers.builtin.statefulset import identity
from harness.controllers.builtin.statefulset.identity import REVISION, ordinal_of, ordinals
from harness.controllers.framework.fields import generation, message_of, omit_empty, status_of
from harness.controllers.framework.limits import check_size, limit_size
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.retries import attempt_all, slow_start, soonest
from harness.controllers.framework.revisions import History
from harness.controllers.framework.selection import owners_of, set_owners
from harness.controllers.framework.workload import WorkloadController, min_ready_seconds
from harness.core.errors import Failure
from harness.model import pods
from harness.model.frozen import Json, dig
from harness.model.objects import Object, is_terminating

_CLAIM = "PersistentVolumeClaim"


class StatefulSetController(WorkloadController):
    """Creates, replaces and deletes a set's pods in the order of their ordinals."""

    kind = "StatefulSet"
    name = "statefulset-controller"

    def __init__(self) -> None:
        self._as_loaded: dict[str, Object] = {}
        """Sets that arrived with a status, until their history has been checked against it."""

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        limit_size(api, self.kind)

    def wants(self, old: Object | None, new: Object) -> bool:
        if (old is None or old.uid != new.uid) and status_of(new).get("updateRevision"):
            self._as_loaded[new.uid] = new
        return super().wants(old, new)

    def setup(self) -> None:
        super().setup()
        self.api.watch(_CLAIM, self._on_claim_change)

    def basis(self, owner: Object) -> object:
        return ordinals(owner), min_ready_seconds(owner), owner["spec"].get("persistentVolumeClaimRetentionPolicy")

    def claims(self, owner: Object, pod: Object) -> bool | None:
        return ordinal_of(owner, pod) is not None and super().claims(owner, pod)

    def sync_pod(self, owner: Object, pod: Object) -> None:
        if is_terminating(owner):
            return
        ordinal = ordinal_of(owner, pod) or 0
        labels = identity.identity_labels(owner, ordinal)
        if not is_terminating(pod) and not labels.items() <= pod.labels.items():
            self.api.patch(pod, {"metadata": {"labels": labels}})
        for name in identity.claims_of(owner, ordinal):
            claim = self.api.find(_CLAIM, name, owner.namespace)
            if claim is not None and (wanted := identity.claim_owners(owner, pod, claim)) != owners_of(claim):
                set_owners(self.api, claim, wanted)

    def classify(self, owner: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        is_wanted = ordinal_of(owner, pod) in ordinals(owner)
        groups: list[Hashable] = [] if is_wanted else ["condemned"]
        if not is_terminating(pod):
            groups.append(("revision", pod.labels.get(REVISION)))
        if is_wanted and pods.phase(pod) != "Running":
            groups.append("not running")
        if pods.phase(pod) == "Running" and pods.is_ready(pod):
            groups.append("ready")
            if cache.is_available(pod, min_ready_seconds(owner)):
                groups += ["available"] if is_terminating(pod) else ["available", "healthy"]
        return groups

    def reconcile(self, owner: Object) -> float | None:
        check_size(owner)
        cache = self.pod_cache(owner)
        if is_terminating(owner):
            status = status_of(owner)
            self._report(owner, cache, status.get("currentRevision"), status.get("updateRevision"))
            return None
        history = History(self.api, owner, "controller.kubernetes.io/hash")
        self._restore_history(owner, history)
        update = history.latest()
        current_name = status_of(owner).get("currentRevision") or update.name
        current = history.named(current_name) or update
        try:
            if self._scale_up(owner, cache, current, update) and self._scale_down(owner, cache):
                self._rolling_update(owner, cache, update)
        except Failure:
            self._report(owner, self.pod_cache(owner), current_name, update.name, history.collisions)
            raise
        self._report(owner, self.pod_cache(owner), current_name, update.name, history.collisions)
        in_use = [group[1] for group in cache.groups if isinstance(group, tuple)]
        history.prune(
            {*in_use, update.name, status_of(self._objects[owner.namespace, owner.name]).get("currentRevision")}
        )
        return soonest(self.creation_delay(owner), cache.next_review)

    def record_creation(self, owner: Object, pod: Object, failure: Failure | None = None) -> None:
        subject = f"create Pod {pod.name} in StatefulSet {owner.name}"
        if failure is None:
            self.api.event(owner, "Normal", "SuccessfulCreate", f"{subject} successful")
        else:
            self.api.event(owner, "Warning", "FailedCreate", f"{subject} failed error: {message_of(failure)}")

    def record_deletion(self, owner: Object, pod: Object, failure: Failure | None = None) -> None:
        subject = f"delete Pod {pod.name} in StatefulSet {owner.name}"
        if failure is None:
            self.api.event(owner, "Normal", "SuccessfulDelete", f"{subject} successful")
        else:
            self.api.event(owner, "Warning", "FailedDelete", f"{subject} failed error: {message_of(failure)}")

    def _restore_history(self, owner: Object, history: History) -> None:
        """Remake the revision of a dump's pods, if the dump lacks it. Under a new hash, they would all roll."""
        if (loaded := self._as_loaded.get(owner.uid)) is None:
            return
        status = status_of(loaded)
        template = loaded["spec"]["template"]
        digest = status["updateRevision"].rpartition("-")[2]
        is_observed = status.get("observedGeneration", 0) >= generation(loaded)
        if is_observed and history.find(template) is None and history.is_free(digest):
            history.add(template, digest)
        del self._as_loaded[owner.uid]

    def _scale_up(self, owner: Object, cache: PodCache, current: Object, update: Object) -> bool:
        """Sync each ordinal that lacks a running pod. False if the order demands a wait."""
        sync = partial(self._sync_ordinal, owner, cache, current, update)
        if _is_ordered(owner):
            wanted = _pod_names(owner.name, ordinals(owner))
            first = next(filterfalse(cache["healthy"].__contains__, wanted), None)
            if first is not None:
                sync(wanted[first])
            return first is None
        not_running = [ordinal_of(owner, pod) or 0 for pod in cache["not running"].values()]
        if len(cache.pods) - cache.count("condemned") < len(ordinals(owner)):
            not_running += [each for each in ordinals(owner) if f"{owner.name}-{each}" not in cache.pods]
        slow_start(sorted(not_running), sync)
        return True

    def _sync_ordinal(self, owner: Object, cache: PodCache, current: Object, update: Object, ordinal: int) -> None:
        pod = cache.pods.get(f"{owner.name}-{ordinal}")
        if pod is None:
            if self.may_create(owner) and not self.creation_delay(owner) and not self._has_stale_claim(owner, ordinal):
                self._create_claims(owner, ordinal)
                revision = current if ordinal < _first_updated(owner, for_new_pod=True) else update
                self.create_pod(owner, identity.new_pod(owner, ordinal, revision))
        elif not is_terminating(pod):
            if pods.is_finished(pod):
                self.delete_pod(owner, pod)
            elif pods.phase(pod) == "Pending":
                self._create_claims(owner, ordinal)

    def _scale_down(self, owner: Object, cache: PodCache) -> bool:
        """Delete the pods outside the range, the highest first. False if the order demands a wait."""
        condemned = sorted(cache["condemned"].values(), key=lambda pod: ordinal_of(owner, pod) or 0, reverse=True)
        if not _is_ordered(owner) or not condemned:
            attempt_all([pod for pod in condemned if not is_terminating(pod)], partial(self.delete_pod, owner))
            return True
        last = condemned[0]
        unhealthy = [pod for pod in condemned if pod.name not in cache["healthy"]]
        if not is_terminating(last) and (last.name in cache["healthy"] or len(unhealthy) == 1):
            self.delete_pod(owner, last)
        return False

    def _rolling_update(self, owner: Object, cache: PodCache, update: Object) -> None:
        """Delete the highest outdated pod, once all above it are healthy."""
        updated = cache["revision", update.name]
        healthy = cache["healthy"]
        if owner["spec"]["updateStrategy"]["type"] == "OnDelete" or len(updated) == len(cache.pods):
            return
        for ordinal in reversed(range(_first_updated(owner), ordinals(owner).stop)):
            name = f"{owner.name}-{ordinal}"
            if name not in updated or name not in healthy:
                pod = cache.pods.get(name)
                if pod is not None and name not in updated and pods.is_active(pod):
                    self.delete_pod(owner, pod)
                return

    def _create_claims(self, owner: Object, ordinal: int) -> None:
        for name, template in identity.claims_of(owner, ordinal).items():
            claim = self.api.find(_CLAIM, name, owner.namespace)
            subject = f"create Claim {name} Pod {owner.name}-{ordinal} in StatefulSet {owner.name}"
            if claim is None:
                try:
                    self.api.create(identity.new_claim(owner, name, template))
                except Failure as failure:
                    self.api.event(owner, "Warning", "FailedCreate", f"{subject} failed error: {message_of(failure)}")
                    raise
                self.api.event(owner, "Normal", "SuccessfulCreate", f"{subject} success")

    def _has_stale_claim(self, owner: Object, ordinal: int) -> bool:
        """Whether a claim is on its way out, perhaps with an earlier pod of this ordinal. It must be gone first."""
        for name in identity.claims_of(owner, ordinal):
            claim = self.api.find(_CLAIM, name, owner.namespace)
            if claim is not None and (is_terminating(claim) or any(each["kind"] == "Pod" for each in owners_of(claim))):
                message = f"create Pod {owner.name}-{ordinal} in StatefulSet {owner.name} failed error: pvc {name}"
                self.api.event(owner, "Warning", "FailedCreate", f"{message} is being deleted")
                return True
        return False

    def _report(
        self, owner: Object, cache: PodCache, current: str | None, update: str | None, collisions: int = 0
    ) -> None:
        updated = cache.count(("revision", update))
        wanted = len(ordinals(owner))
        is_rolling = owner["spec"]["updateStrategy"]["type"] == "RollingUpdate"
        if is_rolling and min(updated, cache.count("ready")) >= wanted:
            current = update
        counts = omit_empty(
            observedGeneration=generation(owner),
            readyReplicas=cache.count("ready"),
            currentReplicas=cache.count(("revision", current)),
            updatedReplicas=updated,
            currentRevision=current,
            updateRevision=update,
            conditions=status_of(owner).get("conditions"),
        )
        always = {"replicas": len(cache.pods), "availableReplicas": cache.count("available")}
        self.report(
            owner, {**always, **counts, "collisionCount": collisions or status_of(owner).get("collisionCount", 0)}
        )

    def _on_claim_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None:
            parent = old.name.rpartition("-")[0]
            for position, letter in enumerate(parent):  # The name is template-set-ordinal, and both may hold dashes.
                if letter == "-" and (old.namespace, parent[position + 1 :]) in self._objects:
                    self.enqueue((old.namespace, parent[position + 1 :]))


@lru_cache(maxsize=16)
def _pod_names(name: str, wanted: range) -> dict[str, int]:
    """With their ordinals. They are gone through at each change of a pod."""
    return {f"{name}-{ordinal}": ordinal for ordinal in wanted}


def _is_ordered(owner: Json) -> bool:
    return bool(owner["spec"].get("podManagementPolicy") != "Parallel")


def _first_updated(owner: Object, *, for_new_pod: bool = False) -> int:
    """The lowest ordinal that gets the new template."""
    strategy = owner["spec"]["updateStrategy"]
    kept: int = dig(strategy, ("rollingUpdate", "partition")) or 0
    if for_new_pod and strategy["type"] == "RollingUpdate" and "rollingUpdate" not in strategy:
        kept = status_of(owner).get("currentReplicas", 0)
    return ordinals(owner).start + kept
