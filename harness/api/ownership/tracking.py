"""The ownership that follows from an ordinary write to a kind."""

from __future__ import annotations

from functools import lru_cache

from harness.api.ownership.compare import compare_objects
from harness.api.ownership.field_set import FieldSet
from harness.api.ownership.managers import NO_MANAGERS, ManagedFields, Manager, as_managed_fields, record_update
from harness.api.schema import Schema
from harness.model.frozen import EMPTY, Json

_ALSO_RESET_BY_STATUS = {
    "pods": ("metadata.deletionTimestamp", "metadata.ownerReferences"),
    "deployments.apps": ("metadata.labels",),
    "volumeattachments.storage.k8s.io": ("metadata",),
    "validatingadmissionpolicies.admissionregistration.k8s.io": ("metadata",),
    "customresourcedefinitions.apiextensions.k8s.io": ("metadata",),
    "apiservices.apiregistration.k8s.io": ("metadata",),
}


@lru_cache(maxsize=1024)
def reset_fields(resource: str, subresource: str | None, *, has_status: bool) -> frozenset[str]:
    """What a write at this path can't change, and so can't come to own either."""
    if subresource in ("status", "approval"):
        return frozenset(("spec", *_ALSO_RESET_BY_STATUS.get(resource, ())))
    return frozenset(("status",) if has_status else ())


def track_update(
    old: Json | None, new: Json, schema: Schema, manager: Manager, time: str, ignored: frozenset[str] = frozenset()
) -> ManagedFields:
    """The `managedFields` of `new`. An object that has lost all its entries is not tracked until it is applied."""
    stored = None if old is None else old["metadata"].get("managedFields")
    given = new["metadata"].get("managedFields")
    if given is None or given is stored or manager.subresource:
        entries = as_managed_fields(stored)
    elif given == [EMPTY]:
        entries = NO_MANAGERS
    else:
        entries = as_managed_fields(given) or as_managed_fields(stored)
    if old is not None and not entries:
        return entries
    return record_update(entries, compare_objects(old, new, schema, ignored), manager, time)


def differ_only_in_time(one: ManagedFields, other: ManagedFields) -> bool:
    return one is other or (len(one) == len(other) and _untimed(one) == _untimed(other))


def _untimed(entries: ManagedFields) -> dict[tuple[Manager, bool], FieldSet | None]:
    return {(manager, claim.time is None): claim.fields for manager, claim, _ in entries.rows}
