"""`Observer`: a controller whose objects select pods without owning them, as budgets and Services do."""

from collections.abc import Hashable, Sequence

from harness.controllers.builtin import BuiltIn
from harness.controllers.census import Census
from harness.controllers.selection import selected, selecting, selector_of
from harness.model.objects import Object, key_of


class Observer(BuiltIn):
    def classify(self, obj: Object, pod: Object) -> Sequence[Hashable]:
        """The groups of the census that a selected pod is in. They may depend on the object's spec."""
        raise NotImplementedError

    def minds(self, pod: Object) -> bool:
        """False for a pod that is in no group, whichever object selects it."""
        return True

    def setup(self) -> None:
        self._censuses: dict[str, Census] = {}
        self._pods = self.api.objects("Pod")
        self.api.watch("Pod", self._on_pod_change)

    def removed(self, obj: Object) -> None:
        self._censuses.pop(obj.uid, None)

    def census(self, obj: Object) -> Census:
        census, selector = self._censuses.get(obj.uid), selector_of(obj)
        if census is None or census.basis != obj["spec"]:
            names = [pod.name for pod in selected(self.api, "Pod", obj)]
            census = self._censuses[obj.uid] = Census(self.api.clock, obj["spec"], names)

        def examine(name: str) -> tuple[Object, Sequence[Hashable]] | None:
            pod = self._pods.get((obj.namespace, name))
            return (pod, self.classify(obj, pod)) if pod is not None and selector.matches(pod.labels) else None

        census.refresh(examine)
        return census

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        if not self._censuses or not any(map(self.minds, filter(None, (old, new)))):
            return
        for pod in (new,) if old is not None and new is not None and old.labels is new.labels else (old, new):
            if pod is not None:
                for obj in selecting(self.api, self.kind, pod):
                    self._queue.add(key_of(obj))
                    if (census := self._censuses.get(obj.uid)) is not None:
                        census.changed[pod.name] = None
