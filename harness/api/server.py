"""`Server`: the path of every write, from a decoded object to the store. It knows nothing of actors or reactors."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from harness.api import admission, errors
from harness.api.containers import Containers
from harness.api.definitions import Definitions
from harness.api.events import Recorder
from harness.api.kinds import Cause, Kind, Kinds
from harness.api.options import WriteOptions
from harness.api.ownership import (
    ManagedFields,
    Manager,
    as_managed_fields,
    differ_only_in_time,
    reset_fields,
    track_update,
)
from harness.api.store import Store
from harness.api.uids import Identities
from harness.api.validation.causes import invalid
from harness.api.versions import as_stored, as_version, stored_resource
from harness.api.write import AdmissionStep, Write
from harness.core.runtime import Runtime
from harness.model.frozen import EMPTY, FrozenDict
from harness.model.objects import Key, Object, is_terminating, key_of, with_metadata

_DROPPED_ON_CREATE = frozenset(("deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"))


class Server:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.kinds = Kinds()
        self.store = Store(runtime.loop)
        self.identities = Identities(runtime)
        self.events = Recorder(runtime, self.store)
        self.definitions = Definitions(self)
        self.mutating_admission: dict[str, list[AdmissionStep]] = {}
        """Steps by path, such as `pods` or `pods/binding`. They run after the built-in ones."""
        self.validating_admission: dict[str, list[AdmissionStep]] = {}
        """Steps by path that run last."""
        self.containers: Containers | None = None
        self.log_source: Callable[[Object, str, bool], Any] | None = None
        """Gives the log of a pod's container, or of its previous run."""
        self.absent_owners: set[str] = set()
        """The uids of owners that loaded objects named and that were not loaded. They count as existing."""
        self.last_applied: dict[str, Object] = {}
        """What the test last applied, by the object's uid."""
        self._clock = runtime.clock
        self._namespaces = self.store.table("namespaces").objects

    def find(self, kind: Kind, key: Key) -> Object | None:
        """The object, in the version of `kind`."""
        if kind.stored_as is None:
            return self.store.table(kind.resource).objects.get(key if kind.namespaced else ("", key[1]))
        stored = self.find(kind.stored_as, key)
        return None if stored is None else as_version(kind, stored)

    def get(self, kind: Kind, key: Key) -> Object:
        obj = self.find(kind, key)
        if obj is None:
            raise errors.not_found(kind, key[1])
        return obj

    def free_name(self, kind: Kind, namespace: str, prefix: str) -> str:
        while self.find(kind, (namespace, name := self.identities.name(prefix))) is not None:
            pass
        return name

    def create(self, kind: Kind, obj: Object, options: WriteOptions, owners: ManagedFields | None = None) -> Object:
        """`owners` are worked out here, unless an apply has done so."""
        if kind.namespaced:
            self.check_namespace(kind, obj.namespace, obj.name or obj["metadata"].get("generateName", ""))
        if kind.is_custom:
            self.definitions.check_open(kind, obj.name)
        metadata = FrozenDict(obj["metadata"], uid=self.identities.uid(), creationTimestamp=self._clock.timestamp)
        if not _DROPPED_ON_CREATE.isdisjoint(metadata):
            metadata = FrozenDict({key: value for key, value in metadata.items() if key not in _DROPPED_ON_CREATE})
        if "name" not in metadata and "generateName" in metadata:
            metadata = FrozenDict(metadata, name=self.free_name(kind, obj.namespace, metadata["generateName"]))
        obj = Object(obj, metadata=metadata)
        if owners is None:
            owners = self._track(kind, None, obj, None, options)
        obj = self._validated(kind, self.mutated(kind, obj, None, None, options), None, None, options)
        if metadata.get("resourceVersion", "").strip("0").isdigit() and not options.dry_run:
            raise errors.untyped("resourceVersion should not be set on objects to be created")
        if (existing := self.find(kind, key_of(obj))) is not None:
            raise errors.already_exists(kind, obj.name, is_being_deleted=is_terminating(existing))
        return self._commit(kind, obj, owners, options.dry_run)

    def update(
        self,
        kind: Kind,
        obj: Object,
        old: Object,
        subresource: str | None,
        options: WriteOptions,
        owners: ManagedFields | None = None,
    ) -> Object:
        """Replace `old`, which is the current version. A write that changes nothing gives `old` back."""
        if owners is None:
            owners = self._track(kind, old, obj, subresource, options)
        obj = self.mutated(kind, obj, old, subresource, options)
        if obj["metadata"] is not old["metadata"]:
            _check_version(kind, obj, old)
            obj = _with_kept_metadata(obj, old)
        obj = self._validated(kind, obj, old, subresource, options)
        if "deletionTimestamp" in old["metadata"] and is_released(obj):
            if not options.dry_run:
                self.remove(kind, key_of(old))
            return with_metadata(obj, managedFields=owners or None)
        if obj == old and differ_only_in_time(owners, as_managed_fields(old["metadata"].get("managedFields"))):
            return old
        return self._commit(kind, obj, owners, options.dry_run)

    def annotate(self, kind: Kind, old: Object, annotations: Mapping[str, str], options: WriteOptions) -> Object:
        """Add a component's own annotations. Like those of a binding, they need no decoding, checks or admission."""
        if annotations.items() <= old.annotations.items():
            return old
        merged = FrozenDict({**old.annotations, **annotations}) if old.annotations else annotations
        obj = Object(old, metadata=FrozenDict(old["metadata"], annotations=merged))
        return self._commit(kind, obj, self._track(kind, old, obj, None, options), options.dry_run)

    def put(self, kind: Kind, obj: Object, **metadata: Any) -> Object:
        """Store an object that needs no checks."""
        if kind.stored_as is not None:
            return as_version(kind, self.store.put(kind.stored_as.resource, as_stored(kind, obj), **metadata))
        stored = self.store.put(kind.resource, obj, **metadata)
        if kind.resource == Definitions.RESOURCE:
            self.definitions.reconcile(stored.name)
        return stored

    def remove(self, kind: Kind, key: Key) -> None:
        self.store.remove(stored_resource(kind), key)
        if kind.resource == Definitions.RESOURCE:
            self.definitions.reconcile(key[1])
        elif kind.is_custom:
            self.definitions.release_if_empty(kind.resource)

    def check_namespace(self, kind: Kind, name: str, object_name: str) -> None:
        """Nothing is created in a namespace that is missing or terminating, not even a binding or an eviction."""
        namespace = self._namespaces.get(("", name))
        if namespace is None:
            raise errors.not_found(self.kinds.named("Namespace"), name)
        if namespace.get("status", EMPTY).get("phase") == "Terminating":
            cause = Cause("NamespaceTerminating", "metadata.namespace", f"namespace {name} is being terminated")
            why = f"unable to create new content in namespace {name} because it is being terminated"
            raise errors.forbidden(kind, object_name, why, [cause])

    def mutated(
        self, kind: Kind, obj: Object, old: Object | None, subresource: str | None, options: WriteOptions
    ) -> Object:
        """The object after the mutating admission steps."""
        path = kind.resource if subresource is None else f"{kind.resource}/{subresource}"
        if path in admission.MUTATING or path in self.mutating_admission:
            write = Write(self, kind, obj, old, subresource, options.dry_run, options.warn)
            for step in admission.MUTATING.get(path, ()):
                write.new = step(write) or write.new
            for step in self.mutating_admission.get(path, ()):
                if (changed := step(write)) is not None:
                    write.new = kind.decode(changed, write.new)[0]
            return write.new
        return obj

    def admit(
        self, kind: Kind, obj: Object, old: Object | None, subresource: str | None, options: WriteOptions
    ) -> None:
        """Run the validating admission steps."""
        path = kind.resource if subresource is None else f"{kind.resource}/{subresource}"
        if path in admission.VALIDATING or path in self.validating_admission:
            write = Write(self, kind, obj, old, subresource, options.dry_run, options.warn)
            for step in (*admission.VALIDATING.get(path, ()), *self.validating_admission.get(path, ())):
                step(write)

    def _validated(
        self, kind: Kind, obj: Object, old: Object | None, subresource: str | None, options: WriteOptions
    ) -> Object:
        obj = kind.prepare(obj, old, subresource)
        if causes := kind.validate(obj, old, subresource):
            raise errors.invalid(kind, obj.name, causes)
        if options.warnings is not None and subresource is None:
            for warning in kind.warnings(obj, old):
                options.warn(warning)
        self.admit(kind, obj, old, subresource, options)
        return obj

    def _track(
        self, kind: Kind, old: Object | None, new: Object, subresource: str | None, options: WriteOptions
    ) -> ManagedFields:
        manager, ignored = updater(kind, subresource, options.manager)
        return track_update(old, new, kind.schema, manager, self._clock.timestamp, ignored)

    def _commit(self, kind: Kind, obj: Object, owners: ManagedFields, dry_run: bool) -> Object:
        if dry_run or not owners:
            obj = with_metadata(obj, managedFields=owners or None)
            return obj if dry_run else self.put(kind, obj)
        return self.put(kind, obj, managedFields=owners)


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
