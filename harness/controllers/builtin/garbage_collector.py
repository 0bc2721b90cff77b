"""The garbage collector: deletes what has lost its owners, and serves foreground and orphan deletion.

It keeps no graph. The store's indexes find an owner's dependents, among the resources that have ever had an owner.
"""

from __future__ import annotations

from functools import partial

from harness.api import Api
from harness.api.indexers import by_owner
from harness.api.versions import stored_resource
from harness.controllers.framework.finalizers import drop_finalizer, finalizers_of
from harness.controllers.framework.retries import attempt_all
from harness.controllers.framework.selection import find_owner, kind_of_owner, other_owners, owners_of, set_owners
from harness.core.workqueue import WorkQueue
from harness.model.frozen import Json
from harness.model.objects import Key, Object, is_terminating, key_of

FOREGROUND, ORPHAN = "foregroundDeletion", "orphan"


class GarbageCollector:
    """Watches every kind. Its queue's keys are a resource with a namespace and a name."""

    def start(self, api: Api) -> None:
        self._api = api.acting_as("garbage-collector")
        self._queue = WorkQueue(api.loop, self._process)
        self._owned_resources: dict[str, None] = {}
        self._waiting: dict[str, tuple[str, Key]] = {}
        """Owners in foreground deletion, by uid."""
        self._dropped_kinds: set[tuple[str, str]] = set()
        api.watch_everything(self._on_change)

    def _on_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new["metadata"]["uid"] != old["metadata"]["uid"]):
            self._on_removal(old)
            old = None
        if new is None:
            return
        metadata = new["metadata"]
        owners = metadata.get("ownerReferences")
        if owners != (None if old is None else old["metadata"].get("ownerReferences")):
            self._owned_resources[self._address(new)[0]] = None
            if old is not None:
                self._wake_waiting_owners(old)
            self._check_owners(new)
        if "deletionTimestamp" in metadata and (_waits_for(new, FOREGROUND) or _waits_for(new, ORPHAN)):
            self._queue.add(self._address(new))

    def _check_owners(self, obj: Object) -> None:
        for reference in owners_of(obj):
            owner = find_owner(self._api, reference, obj.namespace)
            if owner is None:
                self._api.loop.call_soon(partial(self._report_misplaced, obj, reference))
            if owner is None or _waits_for(owner, FOREGROUND):
                self._queue.add(self._address(obj))

    def _report_misplaced(self, obj: Object, reference: Json) -> None:
        """Report an owner in another namespace. That is no owner, which is hard to see without the Event."""
        kind = kind_of_owner(self._api, reference)
        if kind is None or not kind.namespaced or self._api.owner_is_absent(reference["uid"]):
            return
        if find_owner(self._api, reference, obj.namespace):  # It came later in the same dump.
            return
        namespaces = [name for _, name in self._api.objects("Namespace") if name != obj.namespace]
        if any(find_owner(self._api, reference, namespace) for namespace in namespaces):
            owner = f"{kind.api_version}/{kind.kind}, namespace: {obj.namespace}, name: {reference['name']}"
            message = f'ownerRef [{owner}, uid: {reference["uid"]}] does not exist in namespace "{obj.namespace}"'
            self._api.event(obj, "Warning", "OwnerRefInvalidNamespace", message)

    def _on_removal(self, obj: Object) -> None:
        if obj["kind"] == "CustomResourceDefinition":
            self._dropped_kinds.add((obj["spec"]["group"], obj["spec"]["names"]["kind"]))
        self._waiting.pop(obj.uid, None)
        self._wake_waiting_owners(obj)
        for resource, dependent in self._dependents(obj):
            self._queue.add((resource, key_of(dependent)))

    def _wake_waiting_owners(self, obj: Object) -> None:
        for reference in owners_of(obj):
            if reference["uid"] in self._waiting:
                self._queue.add(self._waiting[reference["uid"]])

    def _process(self, address: tuple[str, Key]) -> None:
        obj = self._api.informer(address[0]).objects.get(address[1])
        if obj is None:
            return
        if _waits_for(obj, ORPHAN):
            dependents = [dependent for _, dependent in self._dependents(obj)]
            attempt_all(
                dependents, lambda dependent: set_owners(self._api, dependent, other_owners(dependent, obj.uid))
            )
            drop_finalizer(self._api, obj, ORPHAN)
        elif _waits_for(obj, FOREGROUND):
            self._delete_in_foreground(obj, address)
        elif not is_terminating(obj):
            self._collect(obj)

    def _delete_in_foreground(self, owner: Object, address: tuple[str, Key]) -> None:
        if owner.uid not in self._waiting:
            self._waiting[owner.uid] = address
            for resource, dependent in self._dependents(owner):
                self._queue.add((resource, key_of(dependent)))
        is_blocked = any(
            reference["uid"] == owner.uid and reference.get("blockOwnerDeletion")
            for resource in self._owned_resources
            for dependent in self._api.informer(resource).index(by_owner)[owner.uid]
            for reference in owners_of(dependent)
        )
        if not is_blocked:
            drop_finalizer(self._api, owner, FOREGROUND)

    def _collect(self, obj: Object) -> None:
        references = owners_of(obj)
        holding = [reference for reference in references if self._holds(reference, obj)]
        if len(holding) == len(references):
            return
        if holding:
            set_owners(self._api, obj, holding)
            return
        is_awaited = any(find_owner(self._api, reference, obj.namespace) for reference in references)
        if is_awaited and (dependents := self._dependents(obj)):
            if any(_waits_for(dependent, FOREGROUND) for _, dependent in dependents):
                # Perhaps a cycle, in which each would wait for the next for ever.
                obj = set_owners(self._api, obj, [{**each, "blockOwnerDeletion": False} for each in references])
            propagation = "Foreground"
        elif ORPHAN in finalizers_of(obj):
            propagation = "Orphan"
        elif FOREGROUND in finalizers_of(obj):
            propagation = "Foreground"
        else:
            propagation = "Background"
        self._api.delete(obj, propagation=propagation)

    def _holds(self, reference: Json, dependent: Object) -> bool:
        """Whether an owner keeps its dependent alive. One that can't be looked up does."""
        owner = find_owner(self._api, reference, dependent.namespace)
        if owner is not None:
            return not _waits_for(owner, FOREGROUND)
        if self._api.owner_is_absent(reference["uid"]):
            return True
        kind = kind_of_owner(self._api, reference)
        if kind is None:
            return (reference["apiVersion"].rpartition("/")[0], reference["kind"]) not in self._dropped_kinds
        return kind.namespaced and not dependent.namespace

    def _dependents(self, owner: Object) -> list[tuple[str, Object]]:
        uid = owner.uid
        return [
            (resource, dependent)
            for resource in self._owned_resources
            for dependent in self._api.informer(resource).index(by_owner)[uid]
        ]

    def _address(self, obj: Object) -> tuple[str, Key]:
        kind = kind_of_owner(self._api, obj)  # By its group alone: the stored version may no longer be served.
        return stored_resource(kind) if kind else "", key_of(obj)


def _waits_for(obj: Object, finalizer: str) -> bool:
    return is_terminating(obj) and finalizer in finalizers_of(obj)
