"""CustomResourceDefinitions: accepting their names, serving their kinds, and deleting their objects with them.

All of it happens inside the write, so a kind can be used as soon as its definition is stored.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from harness.api import errors
from harness.api.kinds import Kind, Kinds
from harness.api.store import Store
from harness.api.versions import as_version
from harness.core.clock import Clock
from harness.core.errors import ApiError
from harness.model.conditions import conditions_of, holds, with_condition
from harness.model.frozen import EMPTY, Json, dig, replace, same
from harness.model.objects import Key, Object, is_terminating, with_metadata

CLEANUP_FINALIZER = "customresourcecleanup.apiextensions.k8s.io"

# Each kind of name, the names with which it must not clash, and the reason when it does.
_RESOURCE_NAMES, _KIND_NAMES = ("plural", "singular", "shortNames"), ("kind", "listKind")
_NAMES = {
    "plural": (_RESOURCE_NAMES, "PluralConflict"),
    "singular": (_RESOURCE_NAMES, "SingularConflict"),
    "shortNames": (_RESOURCE_NAMES, "ShortNamesConflict"),
    "kind": (_KIND_NAMES, "KindConflict"),
    "listKind": (_KIND_NAMES, "ListKindConflict"),
    "categories": ((), ""),
}


class OnDemand(NamedTuple):
    """A definition that is installed when the test first applies or loads an object of its kind."""

    resource: str
    load: Callable[[], Json]


class Definitions:
    """Keeps the served kinds in step with the stored definitions."""

    RESOURCE = "customresourcedefinitions.apiextensions.k8s.io"

    def __init__(
        self,
        clock: Clock,
        kinds: Kinds,
        store: Store,
        update: Callable[[Kind, Object, Object, str | None], Object],
        convert: Callable[[Object, Object, str], Json],
    ) -> None:
        """`update(kind, new, old, subresource)` makes a write of the server's own.

        `convert(definition, obj, api_version)` calls a definition's webhook.
        """
        self.on_demand: dict[str, OnDemand] = {}
        """By the name of the kind."""
        self.on_withdrawn: dict[str, list[Callable[[], object]]] = {}
        """By resource: called once, when its definition is removed or changed."""
        self._clock = clock
        self._kinds = kinds
        self._store = store
        self._update = update
        self._convert = convert
        self._served: dict[str, tuple[Json, Sequence[Kind]]] = {}
        self._busy: set[str] = set()

    def expected_resource(self, spelling: str) -> str | None:
        """The resource of a definition that will be installed on demand."""
        for name, (resource, _) in self.on_demand.items():
            if spelling.lower() in (name.lower(), resource, resource.partition(".")[0]):
                return resource
        return None

    def check_open(self, kind: Kind, name: str) -> None:
        definition = self._find(kind.resource)
        if definition is not None and holds(definition, "Terminating"):
            raise errors.forbidden(kind, name, "create not allowed while custom resource definition is terminating")

    def reconcile(self, name: str) -> None:
        """Follow a write or the removal of the definition `name`."""
        if name in self._busy:  # The write was our own.
            return
        self._busy.add(name)
        try:
            if (definition := self._find(name)) is not None and not is_terminating(definition):
                definition = self._accept_names(definition)
            self.serve(name, definition)
        finally:
            self._busy.discard(name)
        self.release_if_empty(name)
        if definition is None:
            for other in [other for other in self._all() if not holds(other, "NamesAccepted")]:
                self.reconcile(other.name)

    def serve(self, name: str, definition: Object | None) -> None:
        """Make the kinds match an established definition, or go with one that is gone."""
        spec = definition["spec"] if definition is not None and holds(definition, "Established") else EMPTY
        before = self._served.get(name, (EMPTY, ()))
        if not same(spec, before[0]):
            self._store.on_undo(partial(self._set_kinds, name, *before))
            self._set_kinds(name, spec, self._kinds_of(definition) if definition is not None and spec else ())
            self._store.on_commit(partial(self._redefined, name))

    def release_if_empty(self, name: str) -> None:
        """Let a deleted definition go once its last object has."""
        definition = self._find(name)
        if definition is None or not is_terminating(definition) or name in self._busy:
            return
        finalizers = definition["metadata"].get("finalizers", ())
        if CLEANUP_FINALIZER in finalizers and not self._store.table(name).objects:
            rest = [finalizer for finalizer in finalizers if finalizer != CLEANUP_FINALIZER]
            released = with_metadata(definition, finalizers=rest or None)
            if rest:  # It stays, and so says that it is done.
                reason, message = "InstanceDeletionCompleted", "removed all instances"
                if not holds(definition, "Established"):
                    reason, message = "NeverEstablished", "resource was never established"
                self._write_status(self._terminating(released, reason, message, is_true=False), definition)
            else:
                self._update(self._kind, released, definition, None)

    def stored_kind(self, name: str) -> Kind | None:
        """`None` if no version of the definition is served."""
        kinds = self._served.get(name, (EMPTY, ()))[1]
        return (kinds[0].stored_as or kinds[0]) if kinds else None

    def marked_for_cleanup(self, definition: Object) -> Object:
        finalizers = dict.fromkeys([*definition["metadata"].get("finalizers", ()), CLEANUP_FINALIZER])
        now = self._clock.timestamp
        marked = with_metadata(definition, deletionTimestamp=now, finalizers=list(finalizers))
        message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon"
        return self._terminating(marked, "InstanceDeletionPending", message)

    def start_cleanup(self, name: str) -> list[Key]:
        """Report that the objects of a deleted definition are being deleted, and return them."""
        definition = self._find(name)
        if definition is None or CLEANUP_FINALIZER not in definition["metadata"].get("finalizers", ()):
            return []
        reason, message = "InstanceDeletionInProgress", "CustomResource deletion is in progress"
        self._write_status(self._terminating(definition, reason, message), definition)
        return list(self._store.table(name).objects)

    def _terminating(self, definition: Object, reason: str, message: str, *, is_true: bool = True) -> Object:
        conditions = self._with(conditions_of(definition), "Terminating", is_true, reason, message)
        return replace(definition, status=replace(definition["status"], conditions=conditions))

    @property
    def _kind(self) -> Kind:
        return self._kinds.named(self.RESOURCE)

    def _all(self) -> Iterable[Object]:
        return self._store.table(self.RESOURCE).objects.values()

    def _find(self, name: str) -> Object | None:
        return self._store.table(self.RESOURCE).objects.get(("", name))

    def _kinds_of(self, definition: Object) -> list[Kind]:
        from harness.api.kinds.custom import custom_kinds

        has_webhook = definition["spec"]["conversion"]["strategy"] == "Webhook"
        return custom_kinds(definition, partial(self._convert, definition) if has_webhook else None)

    def _set_kinds(self, name: str, spec: Json, kinds: Sequence[Kind]) -> None:
        self._served[name] = spec, kinds
        self._kinds.define(name, list(kinds))

    def _redefined(self, name: str) -> None:
        """The real server prunes and defaults on each read, so a new schema shows in old objects without a write."""
        if (kind := self.stored_kind(name)) is not None:
            table = self._store.table(name)
            for key, obj in list(table.objects.items()):
                with suppress(ApiError):  # Its conversion webhook has failed. Each read will call that again.
                    table.set(key, kind.decode(as_version(kind, obj), obj)[0])
        for callback in self.on_withdrawn.pop(name, ()):
            callback()

    def _accept_names(self, definition: Object) -> Object:
        group, wanted = definition["spec"]["group"], definition["spec"]["names"]
        rivals = [other for other in self._all() if other["spec"]["group"] == group and other is not definition]
        accepted = dict(dig(definition, ("status", "acceptedNames")) or EMPTY)
        verdict = (True, "NoConflicts", "no conflicts found")
        for key, (family, reason) in _NAMES.items():
            taken = [name for other in rivals for name in _names(dig(other, ("status", "acceptedNames")), family)]
            if clash := next((name for name in _names(wanted, (key,)) if name in taken), None):
                verdict = (False, reason, f'"{clash}" is already in use')
            else:
                accepted[key] = wanted.get(key)
        conditions = self._with(conditions_of(definition), "NamesAccepted", *verdict)
        if not holds(definition, "Established"):
            accepted_all = (True, "InitialNamesAccepted", "the initial names have been accepted")
            outcome = accepted_all if verdict[0] else (False, "NotAccepted", "not all names are accepted")
            conditions = self._with(conditions, "Established", *outcome)
        status = {**definition["status"], "acceptedNames": accepted, "conditions": conditions}
        return self._write_status({**definition, "status": status}, definition)

    def _write_status(self, raw: Json, old: Object) -> Object:
        return self._update(self._kind, self._kind.decode(raw, old)[0], old, "status")

    def _with(self, conditions: Sequence[Json], type_: str, is_true: bool, reason: str, message: str) -> list[Any]:
        condition = {"type": type_, "status": str(is_true), "reason": reason, "message": message}
        return with_condition(conditions, condition, self._clock.timestamp)


def _names(names: Json | None, keys: Iterable[str]) -> list[str]:
    values = [(names or EMPTY).get(key) or () for key in keys]
    return [name for value in values for name in ([value] if isinstance(value, str) else value)]
