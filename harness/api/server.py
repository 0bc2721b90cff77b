"""`ApiServer`: the state of one cluster's API, and the stages that take a decoded write to the store.

`pipeline.handle` runs the stages before these. Nothing outside this package holds the server: components get an `Api`.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from harness.api import errors
from harness.api.access.control import AccessControl
from harness.api.admission import AdmissionChain, built_in_steps, configurations
from harness.api.admission.chain import mutate
from harness.api.bodies import read_object
from harness.api.call import Call
from harness.api.containers import Containers, Usage
from harness.api.definitions import Definitions
from harness.api.events import Recorder
from harness.api.kinds import Cause, Kind, Kinds
from harness.api.lists import Lister
from harness.api.options import SERVER_ITSELF, WriteOptions
from harness.api.ownership import (
    ManagedFields,
    Manager,
    as_managed_fields,
    differ_only_in_time,
    reset_fields,
    track_update,
)
from harness.api.store import Store
from harness.api.uids import UidGenerator
from harness.api.users import API_SERVER
from harness.api.validation.causes import invalid
from harness.api.versions import as_stored, as_version, stored_resource
from harness.api.webhooks.endpoints import Endpoints
from harness.api.write import Operation, Write
from harness.core.runtime import Runtime
from harness.model.frozen import EMPTY, FrozenDict, Json, same
from harness.model.objects import Key, Object, is_terminating, key_of, with_metadata

_DROPPED_ON_CREATE = frozenset(("deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"))


class ApiServer:
    """The kinds, the store, and the rules for changing it."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.kinds = Kinds()
        self.store = Store(runtime.loop, runtime.log)
        self.generator = UidGenerator(runtime)
        self.events = Recorder(runtime, self.store)
        self.webhooks = Endpoints(runtime, self.store)
        self.definitions = Definitions(runtime.clock, self.kinds, self.store, self.update_itself, self._convert)
        self.lister = Lister(self.store)
        self.access = AccessControl(self.store, runtime.log.entries.limit)
        self.admission = AdmissionChain(built_in_steps, self.store.has_objects)
        self.containers: Containers | None = None
        self.usage: Usage = lambda pod: None
        self.placeholders: dict[tuple[str, str, str], list[str]] = {}
        """By kind, namespace and name, the keys of the ConfigMaps and Secrets that a dump left out."""
        self.absent_owners: set[str] = set()
        """The uids of owners that loaded objects named and that were not loaded. They count as existing."""
        self.last_applied: dict[str, str] = {}
        """What the test last applied, by the object's uid. It is JSON text, which takes a fifth of the room."""
        self._clock = runtime.clock
        self._shared = (self.store, runtime, self.kinds, self.access, self.webhooks)
        """What every `Write` begins with."""
        self.namespaces = self.store.table("namespaces").objects
        self.store.subscribe(self._forget_applied)

    def write(self, write: Write) -> Object:
        """Mutate, validate, admit and store a create or an update. One that changes nothing gives `old` back."""
        kind, old, options = write.kind, write.old, write.call.options
        if old is None:
            self._begin_creation(write)
        if write.owners is None:
            manager, ignored = updater(kind, write.subresource, options.manager)
            write.owners = track_update(old, write.new, kind.schema, manager, self._clock.timestamp, ignored)
        given = write.new
        steps = self.admission.matching(kind.resource, write.subresource, write.operation)

        if steps.mutating:
            mutate(write, steps.mutating)
        if write.call.from_wire and not write.user.is_privileged:
            from harness.api.access.writes import authorize_write

            authorize_write(write)
        _validate(write)
        for step in steps.validating:
            step.run(write)
        if old is None:
            return self._store_new(kind, write.new, given, write.owners, options.dry_run)
        return self._store_changed(kind, write.new, old, write.owners, options.dry_run)

    def new_write(self, call: Call[Any], new: Object, old: Object | None, owners: ManagedFields | None = None) -> Write:
        """The create, or the update of `old`, that a call comes to."""
        operation: Operation = "CREATE" if old is None else "UPDATE"
        subresource = None if call.subresource == "scale" else call.subresource
        return Write(*self._shared, call, operation, call.kind, subresource, new, old, owners)

    def admit(self, call: Call[Any], operation: Operation, new: Object, old: Object) -> Object | None:
        """Admission for a call that does not go through `write`. Gives `new` as it came out, if any step saw it."""
        steps = self.admission.matching(call.kind.resource, call.subresource, operation)
        if not steps.mutating and not steps.validating:
            return None
        write = Write(*self._shared, call, operation, call.kind, call.subresource, new, old)
        mutate(write, steps.mutating)
        for step in steps.validating:
            step.run(write)
        return write.new

    def create_itself(self, manifest: Json) -> Object:
        """The server's own writes are admitted, but are no actions."""
        kind = self.kinds.of(manifest)
        obj = read_object(kind, manifest, None, SERVER_ITSELF)
        return self.write(self.new_write(own_call("create", kind, obj), obj, None))

    def update_itself(self, kind: Kind, obj: Object, old: Object, subresource: str | None) -> Object:
        return self.write(self.new_write(own_call("update", kind, obj, subresource), obj, old))

    def find(self, kind: Kind, key: Key) -> Object | None:
        """The object, in the version of `kind`."""
        stored = self.store.table((kind.stored_as or kind).resource).objects.get(
            key if kind.namespaced else ("", key[1])
        )
        if stored is None or (kind.stored_as is None and kind.converter is None):
            return stored
        return as_version(kind, stored)

    def get(self, kind: Kind, key: Key) -> Object:
        obj = self.find(kind, key)
        if obj is None:
            raise errors.not_found(kind, key[1])
        return obj

    def current(self, kind: Kind, obj: Object) -> Object:
        """The stored version of an object. Another that has taken its name is a conflict."""
        metadata = obj["metadata"]
        current = self.find(kind, (metadata.get("namespace", ""), metadata["name"]))
        if current is None:
            raise errors.not_found(kind, obj.name)
        if current is not obj and metadata.get("uid", current.uid) != current.uid:
            raise errors.replaced(kind, obj.name, obj.uid, current.uid)
        return current

    def free_name(self, kind: Kind, namespace: str, prefix: str) -> str:
        while self.find(kind, (namespace, name := self.generator.name(prefix))) is not None:
            pass
        return name

    def put(self, kind: Kind, obj: Object, **metadata: Any) -> Object:
        """Store an object that needs no checks."""
        if kind.stored_as is not None:
            return as_version(kind, self.store.put(kind.stored_as.resource, as_stored(kind, obj), **metadata))
        stored = self.store.put(kind.resource, obj, **metadata)
        if kind.resource == Definitions.RESOURCE:
            self.definitions.reconcile(stored.name)
        elif kind.group == configurations.GROUP:
            self.admission.reconfigure()
        return stored

    def remove(self, kind: Kind, key: Key) -> None:
        self.store.remove(stored_resource(kind), key)
        if kind.resource == Definitions.RESOURCE:
            self.definitions.reconcile(key[1])
        elif kind.is_custom:
            self.definitions.release_if_empty(kind.resource)
        elif kind.group == configurations.GROUP:
            self.admission.reconfigure()

    def check_namespace(self, kind: Kind, name: str, object_name: str) -> None:
        """Nothing is created in a namespace that is missing or terminating, not even a binding or an eviction."""
        namespace = self.namespaces.get(("", name))
        if namespace is None:
            raise errors.not_found(self.kinds.named("Namespace"), name)
        if namespace.get("status", EMPTY).get("phase") == "Terminating":
            cause = Cause("NamespaceTerminating", "metadata.namespace", f"namespace {name} is being terminated")
            why = f"unable to create new content in namespace {name} because it is being terminated"
            raise errors.forbidden(kind, object_name, why, [cause])

    def _forget_applied(self, old: Object | None, new: Object | None) -> None:
        if new is None and old is not None:
            self.last_applied.pop(old.uid, None)

    def _convert(self, definition: Object, obj: Object, api_version: str) -> Json:
        from harness.api.webhooks.conversion import convert

        return convert(self.webhooks, definition, obj, api_version)

    def _begin_creation(self, write: Write) -> None:
        """Check that the object has a place, and give it its uid and its time."""
        kind, obj = write.kind, write.new
        if kind.namespaced:
            self.check_namespace(kind, *write.call.key)
        if kind.is_custom:
            self.definitions.check_open(kind, obj.name)
        metadata = FrozenDict(obj["metadata"], uid=self.generator.uid(), creationTimestamp=self._clock.timestamp)
        if not _DROPPED_ON_CREATE.isdisjoint(metadata):
            metadata = FrozenDict({key: value for key, value in metadata.items() if key not in _DROPPED_ON_CREATE})
        write.new = Object(obj, metadata=metadata)

    def _store_new(self, kind: Kind, obj: Object, given: Object, owners: ManagedFields, dry_run: bool) -> Object:
        if given["metadata"].get("resourceVersion", "").strip("0").isdigit() and not dry_run:
            raise errors.untyped("resourceVersion should not be set on objects to be created")
        if (existing := self.find(kind, key_of(obj))) is not None:
            raise errors.already_exists(kind, obj.name, is_being_deleted=is_terminating(existing))
        return self._commit(kind, obj, owners, dry_run)

    def _store_changed(self, kind: Kind, obj: Object, old: Object, owners: ManagedFields, dry_run: bool) -> Object:
        if "deletionTimestamp" in old["metadata"] and is_released(obj):
            if not dry_run:
                self.remove(kind, key_of(old))
            return with_metadata(obj, managedFields=owners or None)
        if same(obj, old) and differ_only_in_time(owners, as_managed_fields(old["metadata"].get("managedFields"))):
            return old
        return self._commit(kind, obj, owners, dry_run)

    def _commit(self, kind: Kind, obj: Object, owners: ManagedFields, dry_run: bool) -> Object:
        if dry_run or not owners:
            obj = with_metadata(obj, managedFields=owners or None)
            return obj if dry_run else self.put(kind, obj)
        return self.put(kind, obj, managedFields=owners)


def own_call(verb: str, kind: Kind, obj: Object, subresource: str | None = None) -> Call[WriteOptions]:
    """A call of the server's own."""
    return Call(verb, kind, key_of(obj), subresource, API_SERVER, SERVER_ITSELF, obj, SERVER_ITSELF.manager)


def _validate(write: Write) -> None:
    """Restore what the writer may not choose, and apply the kind's rules."""
    kind, obj, old, subresource = write.kind, write.new, write.old, write.subresource
    if old is not None and obj["metadata"] is not old["metadata"]:
        _check_version(kind, obj, old)
        obj = _with_kept_metadata(obj, old)
    obj = write.new = kind.prepare(obj, old, subresource)
    causes = kind.validate(obj, old, subresource)
    if kind.open_api is not None:
        from harness.api.validation.cel_rules import broken_rules

        causes += broken_rules(kind.open_api, obj, old, causes, write.warn, write.cannot_evaluate)
    if causes:
        raise errors.invalid(kind, obj.name, causes)
    if write.call.options.warnings is not None and subresource is None:
        for warning in kind.warnings(obj, old):
            write.warn(warning)


@lru_cache(maxsize=1024)
def updater(kind: Kind, subresource: str | None, name: str) -> tuple[Manager, frozenset[str]]:
    """The manager of an ordinary write, and the fields that it can't own."""
    has_status = "status" in kind.subresources
    ignored = reset_fields(kind.resource, subresource, has_status=has_status)
    return Manager(name, "Update", kind.api_version, subresource or ""), ignored


def is_released(obj: Object) -> bool:
    """Whether a deleted object has nothing left to wait for."""
    metadata = obj["metadata"]
    if metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds"):
        return False
    return not (obj.kind == "Namespace" and obj["apiVersion"] == "v1" and obj["spec"].get("finalizers"))


def _check_version(kind: Kind, obj: Object, old: Object) -> None:
    given = obj["metadata"].get("resourceVersion", "0")
    if given == old["metadata"]["resourceVersion"]:
        return
    if not (given.isascii() and given.isdigit()):
        raise errors.untyped(f'strconv.ParseUint: parsing "{given}": invalid syntax')
    if given != "0":
        raise errors.modified(kind, old.name)
    if kind.needs_version:
        cause = invalid("metadata.resourceVersion", 0, "must be specified for an update")
        raise errors.invalid_value(kind.plural, kind.group, old.name, [cause])


def _with_kept_metadata(obj: Object, old: Object) -> Object:
    """Restore what a writer can't change. A different uid, or a deletion that it made up, is left for validation."""
    before, metadata = old["metadata"], dict(obj["metadata"])
    for key in ("resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"):
        if key in before:
            metadata[key] = before[key]
        else:
            metadata.pop(key, None)
    if "deletionTimestamp" in before:
        metadata["deletionTimestamp"] = before["deletionTimestamp"]
    for key in ("uid", "deletionGracePeriodSeconds"):
        if key in before:
            metadata.setdefault(key, before[key])
    return Object(obj, metadata=before if metadata == before else FrozenDict(metadata))
