"""`WorkloadController`: a controller whose objects own pods, which it claims, counts, creates and deletes."""

from collections.abc import Hashable, Sequence

from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.failed_starts import Refusals
from harness.controllers.framework.fields import message_of, omit_empty
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.selection import candidates, claim, selecting, selector_of
from harness.core.errors import Failure, NotFound
from harness.model import pods
from harness.model.frozen import EMPTY, FrozenDict, Json, freeze
from harness.model.objects import Object, controller_of, controller_reference, is_terminating, with_metadata


class WorkloadController(BuiltInController):
    def basis(self, owner: Object) -> object:
        """What `classify` reads besides the pod."""
        raise NotImplementedError

    def classify(self, owner: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        """The groups of the cache that one of the owner's pods is in."""
        raise NotImplementedError

    def claims(self, owner: Object, pod: Object) -> bool | None:
        """Whether the pod should be the owner's. `None` leaves it as it is, and uncounted."""
        return selector_of(owner).matches(pod.labels)

    def tend(self, owner: Object, pod: Object) -> None:
        """Called for each of the owner's pods when it is first counted, and when it has changed."""

    def setup(self) -> None:
        self._pod_caches: dict[str, PodCache] = {}
        self._refusals: dict[str, Refusals] = {}
        self._pods = self.api.objects("Pod")
        self.api.watch("Pod", self._on_pod_change)

    def removed(self, obj: Object) -> None:
        self._pod_caches.pop(obj.uid, None)
        self._refusals.pop(obj.uid, None)

    def pod_cache(self, owner: Object) -> PodCache:
        """The owner's pods as they are now, after any adoption and release."""
        cache, basis = self._pod_caches.get(owner.uid), (owner["spec"].get("selector"), self.basis(owner))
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
            self.tend(owner, pod)
            pod = self._pods.get((namespace, name))
            return None if pod is None else (pod, self.classify(owner, pod, cache))

        cache.refresh(examine)
        return cache

    def braking(self, owner: Object) -> float:
        """Seconds for which to make no pod, since the last ones all failed without starting."""
        refusals = self._refusals.get(owner.uid)
        return 0 if refusals is None else refusals.wait(self.api.clock.elapsed)

    def create_pod(self, owner: Object, pod: Object) -> None:
        if owner.uid in self._refusals:
            self._refusals[owner.uid].is_answered = True
        try:
            created = self.api.create(pod)
        except Failure as failure:
            self.announce(owner, "Create", pod, failure)
            raise
        self.announce(owner, "Create", created)

    def delete_pod(self, owner: Object, pod: Object) -> None:
        try:
            self.api.delete(pod)
        except Failure as failure:
            if isinstance(failure, NotFound) and (pod.namespace, pod.name) not in self._pods:
                return
            self.announce(owner, "Delete", pod, failure)
            raise
        self.announce(owner, "Delete", pod)

    def announce(self, owner: Object, verb: str, pod: Object, failure: Failure | None = None) -> None:
        """Report the Event of a `Create` or a `Delete`."""
        if failure is None:
            self.api.event(owner, "Normal", f"Successful{verb}", f"{verb}d pod: {pod.name}")
        else:
            self.api.event(owner, "Warning", f"Failed{verb}", f"Error {verb[:-1].lower()}ing: {message_of(failure)}")

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        reference = None if new is None else controller_of(new)
        if old is not None and (previous := controller_of(old)) is not reference:
            self._note(old, previous)
        if new is None:
            return
        if reference is not None:
            self._note(new, reference)
            if reference["uid"] in self._pod_caches and pods.phase(new) == "Failed" and _was_waiting(old):
                self._refusals.setdefault(reference["uid"], Refusals()).note(self.api.clock.elapsed)
        elif old is None or old.labels != new.labels or controller_of(old):
            for owner in selecting(self.api, self.kind, new):
                self._note(new, controller_reference(owner))

    def _note(self, pod: Object, owner: Json | None) -> None:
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
