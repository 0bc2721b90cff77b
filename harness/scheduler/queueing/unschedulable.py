"""`UnschedulablePods`: refused pods, each filed under the events that may help it."""

from __future__ import annotations

from collections.abc import Collection

from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object
from harness.model.selector_index import SelectorIndex
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint


class UnschedulablePods:
    """The pool of refused pods. An event finds those that it may help through their hints, without a scan."""

    def __init__(self) -> None:
        self.refusers: dict[Key, Collection[str]] = {}
        """Every unschedulable pod, with the plugins that refused it."""
        self._hints: dict[Key, dict[QueueingHint, dict[Key, None]]] = {}
        """Each pod's hints, with their entries in `_pods`."""
        self._pods: dict[QueueingHint, dict[Key, None]] = {}
        self._index: dict[ClusterEvent, SelectorIndex[QueueingHint]] = {}

    def add(self, key: Key, refusers: Collection[str], hints: Collection[QueueingHint]) -> None:
        self.refusers[key] = refusers
        self._hints[key] = {hint: self._file(key, hint) for hint in hints}

    def _file(self, key: Key, hint: QueueingHint) -> dict[Key, None]:
        pods = self._pods.get(hint)
        if pods is None:
            pods = self._pods[hint] = {}
            self._index.setdefault(hint.event, SelectorIndex()).add(hint, hint.selector)
        pods[key] = None
        return pods

    def remove(self, key: Key) -> None:
        del self.refusers[key]
        for hint, pods in self._hints.pop(key).items():
            del pods[key]
            if not pods:
                del self._pods[hint]
                self._index[hint.event].remove(hint, hint.selector)

    def helped_by(self, event: ClusterEvent, obj: Object | None) -> list[Key]:
        index = self._index.get(event)
        if index is None or not (hints := index.matching(obj.labels if obj else EMPTY)):
            return []
        return [key for hint in hints if hint.test is None or hint.test(obj, hint.about) for key in self._pods[hint]]
