"""Server-side apply."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import reduce

from harness.api.ownership.compare import compare_objects, differing_fields
from harness.api.ownership.configuration import applied_fields, type_errors
from harness.api.ownership.field_set import FieldSet, difference, intersection, parse, paths, union
from harness.api.ownership.managers import (
    Claim,
    ManagedFields,
    Manager,
    as_managed_fields,
    comparable,
    read_claims,
    release,
    write_claims,
)
from harness.api.ownership.merge import merge_applied, prune
from harness.api.ownership.nulls import with_null_times
from harness.api.ownership.steps import blank
from harness.api.schema import Schema
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, FrozenDict, Json, dig, freeze, merge, replace, same

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LAST_APPLIED_PATH = ("metadata", "annotations", LAST_APPLIED)
_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}
_NAME = parse({"f:metadata": {"f:name": {}}})


def apply_configuration(
    live: Json | None,
    configuration: Json,
    schema: Schema,
    manager: Manager,
    time: str,
    *,
    force: bool = False,
    ignored: frozenset[str] = frozenset(),
) -> tuple[FrozenDict, ManagedFields]:
    """The merged object, yet to be decoded and defaulted, and its `managedFields`."""
    configuration = freeze(configuration)
    _check(configuration, schema)
    claims = {} if live is None else _claims_before(live, schema, manager, time, ignored)
    last = next((claims.pop(other) for other in list(claims) if manager.is_same(other)), Claim(None, None))
    applied = applied_fields(configuration, schema, ignored)

    if live is not None and manager.subresource == "status" and schema.name and "status" in live:
        live = FrozenDict(live, status=with_null_times(live["status"], schema.fields["status"]))
    merged = merge_applied(live or blank(schema), configuration, schema)
    if last.fields is not None:
        owned = reduce(union, (claim.fields for claim in claims.values()), applied)
        # Nobody owns an object's name, but it must outlast the last label.
        merged = prune(merged, schema, last.fields, union(owned, _NAME))

    changed, removed = compare_objects(live, merged, schema, ignored)
    if not force:
        taken = difference(changed, _client_side_fields(live, schema)) if manager.name == "kubectl" else changed
        _refuse_conflicts(claims, taken)
    claims = release(claims, union(changed, removed))
    claims[manager] = Claim(applied, last.time if same(merged, live) else time)
    if manager.name == "kubectl" and dig(merged, _LAST_APPLIED_PATH):
        merged = _with_last_applied(merged, configuration)
    return merged, write_claims(claims)


def _check(configuration: Json, schema: Schema) -> None:
    if isinstance(dig(configuration, ("metadata", "managedFields")), list):
        raise ApiError(400, "metadata.managedFields must be nil")
    if errors := list(type_errors(configuration, schema)):
        namespace, name = (dig(configuration, ("metadata", key)) or "" for key in ("namespace", "name"))
        group, _, version = configuration["apiVersion"].rpartition("/")
        subject = f"{namespace}/{name}; {group}/{version}, Kind={configuration['kind']}"
        listed = errors[0] if len(errors) == 1 else "\n  ".join(["errors:", *errors])
        raise ApiError(500, f"failed to create typed patch object ({subject}): {listed}", reason="")


def _claims_before(
    live: Json, schema: Schema, manager: Manager, time: str, ignored: frozenset[str]
) -> dict[Manager, Claim]:
    claims = read_claims(as_managed_fields(live["metadata"].get("managedFields")))
    if not claims:
        unknown = manager._replace(name="before-first-apply", operation="Update")
        claims[unknown] = Claim(compare_objects(None, live, schema, ignored)[0], time)
    return comparable(claims, manager)


def _refuse_conflicts(claims: Mapping[Manager, Claim], taken: FieldSet | None) -> None:
    conflicts = {_describe(other): list(paths(intersection(claim.fields, taken))) for other, claim in claims.items()}
    causes = [
        {"reason": "FieldManagerConflict", "message": f"conflict with {other}", "field": path}
        for other, fields in sorted(conflicts.items())
        for path in fields
    ]
    if len(causes) == 1:
        message = f"Apply failed with 1 conflict: {causes[0]['message']}: {causes[0]['field']}"
    else:
        groups = ["\n- ".join([f"conflicts with {who}:", *found]) for who, found in sorted(conflicts.items()) if found]
        message = f"Apply failed with {len(causes)} conflicts: " + "\n".join(groups)
    if causes:
        raise ApiError(409, message, details={"causes": causes})


def _describe(manager: Manager) -> str:
    subresource = f' with subresource "{manager.subresource}"' if manager.subresource else ""
    return f'"{manager.name}"{subresource}' + (f" using {manager.api_version}" if manager.operation == "Update" else "")


def _client_side_fields(live: Json | None, schema: Schema) -> FieldSet | None:
    """What `kubectl apply` last set from the client and is still so. kubectl may take that over without a conflict."""
    try:
        last = json.loads(dig(live, _LAST_APPLIED_PATH) or "")
    except ValueError:
        return None
    if live is None or not isinstance(last, dict) or last.get("apiVersion") != live["apiVersion"]:
        return None
    last = freeze({**last, "metadata": last.get("metadata") or EMPTY})
    if any(type_errors(last, schema)):
        return None
    return difference(applied_fields(last, schema), differing_fields(last, live, schema))


def _with_last_applied(merged: FrozenDict, configuration: FrozenDict) -> FrozenDict:
    """Keep the annotation current, so that a user can go back to client-side apply."""
    if dig(configuration, _LAST_APPLIED_PATH) is not None:
        configuration = merge(configuration, {"metadata": {"annotations": {LAST_APPLIED: None}}})
    text = (
        json.dumps(configuration, separators=(",", ":"), sort_keys=True, ensure_ascii=False).translate(_GO_ESCAPES)
        + "\n"
    )
    annotations = replace(merged["metadata"]["annotations"], **{LAST_APPLIED: text})
    return replace(merged, metadata=replace(merged["metadata"], annotations=annotations))
