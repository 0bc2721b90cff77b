"""`PodObserver`: a controller whose objects select pods without owning them, as budgets and Services do."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.selection import selected, selecting, selector_of
from harness.model.objects import Object, key_of


class PodObserver(BuiltInController):
    """Keeps a `PodCache` of what each object selects, and reconciles the object when one of those pods changes."""

    def classify(self, obj: Object, pod: Object) -> Sequence[Hashable]:
        """The groups of the cache that a selected pod is in. They may depend on the object's spec."""
        raise NotImplementedError

    def is_relevant(self, pod: Object) -> bool:
        """False for a pod that is in no group, whichever object selects it."""
        return True

    def setup(self) -> None:
        self._pod_caches: dict[str, PodCache] = {}
        self._pods = self.api.objects("Pod")
        self.api.watch("Pod", self._on_pod_change)

    def removed(self, obj: Object) -> None:
        self._pod_caches.pop(obj.uid, None)

    def pod_cache(self, obj: Object) -> PodCache:
        """The pods that the object selects now."""
        cache = self._pod_caches.get(obj.uid)
        selector = selector_of(obj)
        if cache is None or cache.basis != obj["spec"]:
            names = [pod.name for pod in selected(self.api, "Pod", obj)]
            cache = self._pod_caches[obj.uid] = PodCache(self.api.clock, obj["spec"], names)

        def examine(name: str) -> tuple[Object, Sequence[Hashable]] | None:
            pod = self._pods.get((obj.namespace, name))
            return (pod, self.classify(obj, pod)) if pod is not None and selector.matches(pod.labels) else None

        cache.refresh(examine)
        return cache

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        if not self._pod_caches or not any(map(self.is_relevant, filter(None, (old, new)))):
            return
        if old is not None and new is not None and old.labels is new.labels:
            old = None  # The same objects select both versions.
        for pod in (old, new):
            if pod is not None:
                for obj in selecting(self.api, self.kind, pod):
                    self._queue.add(key_of(obj))
                    if (cache := self._pod_caches.get(obj.uid)) is not None:
                        cache.changed[pod.name] = None
