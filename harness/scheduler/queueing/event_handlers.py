"""`EventHandlers`: the watches that bring pods into the queue, and wake unschedulable ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from harness.api import Api
from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, key_of
from harness.model.pods import is_active, nominated_node, priority, scheduler_name
from harness.scheduler.framework.hints import ClusterEvent
from harness.scheduler.queueing.changes import (
    departure,
    ends_nomination,
    node_changes,
    overlooked_pod_changes,
    pod_changes,
)
from harness.scheduler.queueing.queue import QueuedPod, SchedulingQueue

_STORAGE_KINDS = (
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "CSINode",
    "CSIDriver",
    "CSIStorageCapacity",
    "VolumeAttachment",
)


class EventHandlers:
    """Turns the store's writes into changes of the queue."""

    def __init__(
        self, api: Api, queue: SchedulingQueue, profiles: Collection[str], on_withdrawal: Callable[[Key], object]
    ) -> None:
        self.trying: QueuedPod | None = None
        self._api = api
        self._queue = queue
        self._profiles = profiles
        self._on_withdrawal = on_withdrawal
        self._is_watching_the_rest = False
        api.watch("Pod", self._on_pod)
        api.watch("Node", self._on_node)

    def watch_the_rest(self) -> None:
        """Watch storage, namespaces and reactors, from the first refusal on. What exists by then is no change."""
        if not self._is_watching_the_rest:
            for kind in _STORAGE_KINDS:
                self._api.watch(kind, self._on_storage)
            self._api.watch("Namespace", self._on_namespace)
            self._api.reactors.on_change(lambda: self._queue.announce([(ClusterEvent.REACTORS, None)]))
            self._is_watching_the_rest = True

    def wake(self, refused_by: str | None, keys: Iterable[Key] | None) -> None:
        unschedulable = self._queue.unschedulable.refusers
        keys = list(unschedulable) if keys is None else [key for key in keys if key in unschedulable]
        self._queue.wake([key for key in keys if refused_by is None or refused_by in unschedulable[key]])

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        queue = self._queue
        key = key_of(new or old or EMPTY)
        entry = queue.entries.get(key)
        is_own = entry is not None and entry is self.trying
        if queue.unschedulable.refusers or (queue.missed is not None and not is_own):
            self._announce(old, new, is_own=is_own)
        if new is not None and (new["spec"].get("nodeName") or not self._is_ours(new)):
            new = None
        if entry is not None and (new is None or new.uid != entry.pod.uid):
            queue.remove(key)
            self._on_withdrawal(key)
            entry = None
        if new is not None and entry is None:
            queue.add(key, new)
        elif new is not None and entry is not None:
            self._on_edit(entry, new)

    def _announce(self, old: Object | None, new: Object | None, *, is_own: bool) -> None:
        queue = self._queue
        if is_own and new is not None and new["spec"].get("nodeName") and not nominated_node(new):
            # Our own binding, by far the commonest change, needs no diagnosis.
            queue.announce(((ClusterEvent.ANYTHING, None), (ClusterEvent.POD_PLACED, new)), is_own=True)
            return
        queue.announce(pod_changes(old, new), is_own=is_own)
        queue.announce_at_sweep(overlooked_pod_changes(old, new))
        if old is not None and ends_nomination(old, new):
            self._release_nomination(old)

    def _release_nomination(self, pod: Object) -> None:
        """The room was only ever held against pods of no higher priority."""
        queue = self._queue
        keys = [key for change in departure(pod) for key in queue.unschedulable.helped_by(*change)]
        queue.wake([key for key in keys if priority(queue.entries[key].pod) <= priority(pod)])

    def _is_ours(self, pod: Object) -> bool:
        return scheduler_name(pod) in self._profiles and is_active(pod)

    def _on_edit(self, entry: QueuedPod, new: Object) -> None:
        old = entry.pod
        entry.pod = new
        if old["spec"] != new["spec"] or old.labels != new.labels:
            entry.is_stale = True
            self._queue.wake([entry.key])

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        if self._queue.unschedulable.refusers or self._queue.missed is not None:
            self._queue.announce(node_changes(old, new))

    def _on_storage(self, old: Object | None, new: Object | None) -> None:
        if self._is_watching_the_rest:
            self._queue.announce([(ClusterEvent.STORAGE, new or old)])

    def _on_namespace(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is not None and old.labels != new.labels:
            self._queue.announce([(ClusterEvent.NAMESPACE, new)])
