"""`WorkloadController`: a controller whose objects own pods, which it claims, counts, creates and deletes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.failed_starts import FailedStarts
from harness.controllers.framework.fields import message_of, omit_empty
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.selection import candidates, claim, selecting, selector_of
from harness.core.errors import Failure, NotFound
from harness.model import pods
from harness.model.frozen import EMPTY, FrozenDict, Json, freeze
from harness.model.objects import Object, controller_of, controller_reference, is_terminating, with_metadata


class WorkloadController(BuiltInController):
    """Keeps a `PodCache` of each owner's pods. A subclass defines `basis`, `classify` and `reconcile`."""

    def basis(self, owner: Object) -> object:
        """What `classify` reads besides the pod."""
        raise NotImplementedError

    def classify(self, owner: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        """The groups of the cache that one of the owner's pods is in."""
        raise NotImplementedError

    def claims(self, owner: Object, pod: Object) -> bool | None:
        """Whether the pod should be the owner's. `None` leaves it as it is, and uncounted."""
        return selector_of(owner).matches(pod.labels)

    def sync_pod(self, owner: Object, pod: Object) -> None:
        """Called for each of the owner's pods when it is first counted, and when it has changed."""

    def setup(self) -> None:
        self._pod_caches: dict[str, PodCache] = {}
        self._failed_starts: dict[str, FailedStarts] = {}
        self._pods = self.api.objects("Pod")
        self.api.watch("Pod", self._on_pod_change)

    def removed(self, obj: Object) -> None:
        self._pod_caches.pop(obj.uid, None)
        self._failed_starts.pop(obj.uid, None)

    def pod_cache(self, owner: Object) -> PodCache:
        """The owner's pods as they are now, after any adoption and release."""
        cache = self._pod_caches.get(owner.uid)
        basis = (owner["spec"].get("selector"), self.basis(owner))
        if cache is None or cache.basis != basis:
            names = [pod.name for pod in candidates(self.api, "Pod", owner)]
            cache = self._pod_caches[owner.uid] = PodCache(self.api.clock, basis, names)
        namespace = owner.namespace

        def examine(name: str) -> tuple[Object, Sequence[Hashable]] | None:
            pod = self._pods.get((namespace, name))
            if pod is None or (matches := self.claims(owner, pod)) is None:
                return None
            pod = claim(self.api, owner, pod, matches=matches)
            if pod is None:
                return None
            self.sync_pod(owner, pod)
            pod = self._pods.get((namespace, name))
            return None if pod is None else (pod, self.classify(owner, pod, cache))

        cache.refresh(examine)
        return cache

    def creation_delay(self, owner: Object) -> float:
        """Seconds for which to make no pod, since the last ones all failed without starting."""
        failed_starts = self._failed_starts.get(owner.uid)
        return 0 if failed_starts is None else failed_starts.wait(self.api.clock.elapsed)

    def create_pod(self, owner: Object, pod: Object) -> None:
        if owner.uid in self._failed_starts:
            self._failed_starts[owner.uid].has_retried = True
        try:
            created = self.api.create(pod)
        except Failure as failure:
            self.record_creation(owner, pod, failure)
            raise
        self.record_creation(owner, created)

    def delete_pod(self, owner: Object, pod: Object) -> None:
        try:
            self.api.delete(pod)
        except Failure as failure:
            if isinstance(failure, NotFound) and (pod.namespace, pod.name) not in self._pods:
                return
            self.record_deletion(owner, pod, failure)
            raise
        self.record_deletion(owner, pod)

    def record_creation(self, owner: Object, pod: Object, failure: Failure | None = None) -> None:
        """Report the Event for a pod that was created, or that failed to be."""
        if failure is None:
            self.api.event(owner, "Normal", "SuccessfulCreate", f"Created pod: {pod.name}")
        else:
            self.api.event(owner, "Warning", "FailedCreate", f"Error creating: {message_of(failure)}")

    def record_deletion(self, owner: Object, pod: Object, failure: Failure | None = None) -> None:
        """Report the Event for a pod that was deleted, or that failed to be."""
        if failure is None:
            self.api.event(owner, "Normal", "SuccessfulDelete", f"Deleted pod: {pod.name}")
        else:
            self.api.event(owner, "Warning", "FailedDelete", f"Error deleting: {message_of(failure)}")

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        reference = None if new is None else controller_of(new)
        if old is not None and (previous := controller_of(old)) is not reference:
            self._enqueue_owner(old, previous)
        if new is None:
            return
        if reference is not None:
            self._enqueue_owner(new, reference)
            if reference["uid"] in self._pod_caches and pods.phase(new) == "Failed" and _was_waiting(old):
                self._failed_starts.setdefault(reference["uid"], FailedStarts()).record(self.api.clock.elapsed)
        elif old is None or old.labels != new.labels or controller_of(old):
            for owner in selecting(self.api, self.kind, new):
                self._enqueue_owner(new, controller_reference(owner))

    def _enqueue_owner(self, pod: Object, owner: Json | None) -> None:
        """Have the owner that a reference names reconciled, with a new look at this pod."""
        if owner is not None and owner["kind"] == self.kind:
            metadata = pod["metadata"]
            self._queue.add((metadata["namespace"], owner["name"]))
            if (cache := self._pod_caches.get(owner["uid"])) is not None:
                cache.changed[metadata["name"]] = None


def _was_waiting(pod: Object | None) -> bool:
    return pod is not None and pods.phase(pod) == "Pending" and not is_terminating(pod)


def pod_from(owner: Object, template: Json) -> Object:
    """A pod to create for the owner. Pods made from one result share all its parts."""
    given = template.get("metadata") or EMPTY
    metadata = omit_empty(
        generateName=f"{owner.name}-",
        namespace=owner.namespace,
        labels=given.get("labels"),
        annotations=given.get("annotations"),
        finalizers=given.get("finalizers"),
        ownerReferences=freeze([controller_reference(owner)]),
    )
    return Object(apiVersion="v1", kind="Pod", metadata=FrozenDict(metadata), spec=template["spec"])


def template_labels(owner: Json) -> Json:
    return (owner["spec"]["template"].get("metadata") or EMPTY).get("labels") or EMPTY


def min_ready_seconds(owner: Json) -> int:
    return owner["spec"].get("minReadySeconds") or 0


def with_labels(pod: Object, labels: Json) -> Object:
    return with_metadata(pod, labels={**pod.labels, **labels})
