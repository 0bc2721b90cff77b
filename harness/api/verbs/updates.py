"""Replacing a target with a body, and patching it in each of the four formats."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from harness.api import errors
from harness.api.bodies import UnknownFields, at_key, check_fields
from harness.api.kinds import Kind
from harness.api.ownership import Manager, apply_configuration
from harness.api.patches import json_patch, strategic_merge, unknown_operation_keys
from harness.api.schema import Schema
from harness.api.validation.causes import invalid
from harness.api.verbs.targets import Target
from harness.core.errors import ApiError
from harness.model.frozen import FrozenDict, FrozenList, merge
from harness.model.objects import Object


class Written(NamedTuple):
    object: Object
    is_new: bool = False


def put(target: Target, body: Any) -> Written:
    obj = at_key(target.read(body), target.key)
    if target.stored is None and target.kind.creates_on_update and target.subresource is None:
        if obj.uid:
            raise errors.replaced(target.kind, obj.name, obj.uid, "")
        return Written(target.create(obj), is_new=True)
    if obj.uid and obj.uid != (uid := target.current().uid):
        raise errors.replaced(target.kind, obj.name, obj.uid, uid)
    return Written(target.write(obj))


def check_patch_type(kind: Kind, patch_type: str) -> None:
    if patch_type == "strategic" and kind.is_custom:
        accepted = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml"
        why = "the body of the request was in an unknown format"
        raise ApiError(415, f"{why} - accepted media types include: {accepted}")


def patch(target: Target, patch_type: str, body: Any) -> Written:
    """`patch_type` is `json`, `merge`, `strategic` or `apply`."""
    if patch_type == "apply":
        return _apply(target, body)
    patched = _PATCHERS[patch_type](target, target.current(), body)
    return Written(target.write(_read_patched(target, patched)))


def _json(target: Target, current: Object, operations: Any) -> Any:
    patched = json_patch(current, operations)
    try:
        check_fields(unknown_operation_keys(operations), target.options, prefix="json patch ")
    except ApiError as error:
        raise _invalid_patch(error) from None
    target.options = dataclasses.replace(target.options, duplicates=())  # They were the patch's, not the object's.
    return patched


def _merge(target: Target, current: Object, changes: Any) -> Any:
    if not isinstance(changes, dict):
        raise ApiError(400, "error decoding patch: a merge patch must be a JSON object")
    return merge(current, changes)


def _strategic(target: Target, current: Object, changes: Any) -> Any:
    if changes is not None and not isinstance(changes, dict):
        raise ApiError(400, "error decoding patch: a strategic merge patch must be a JSON object")
    patched = strategic_merge(current, changes or {}, target.schema)
    own_type = {"apiVersion": target.api_version, "kind": target.kind_name}
    return {**patched, **{key: value for key, value in own_type.items() if isinstance(patched.get(key), str)}}


_PATCHERS: dict[str, Callable[[Target, Object, Any], Any]] = {"json": _json, "merge": _merge, "strategic": _strategic}


def _read_patched(target: Target, patched: Any) -> Object:
    """What would be a bad request in a whole object makes a patch invalid."""
    try:
        return target.read(patched)
    except ApiError as error:
        raise (_invalid_patch(error) if error.code == 400 else error) from None


def _invalid_patch(error: ApiError) -> ApiError:
    why = error.message.split(": ", 1)[1] if " cannot be handled as a " in error.message else error.message
    return errors.invalid_value("", "", "", [invalid("patch", "", why)])


def _apply(target: Target, configuration: Any) -> Written:
    is_new = target.stored is None and target.subresource is None
    live = None if is_new else target.current()
    _check_type(target, configuration)
    merged, owners = apply_configuration(
        live,
        configuration,
        target.schema,
        Manager(target.options.manager, "Apply", target.api_version, target.subresource or ""),
        target.server.runtime.clock.timestamp,
        force=target.options.force,
        ignored=target.unowned,
    )
    obj = _read_applied(target, merged)
    if not is_new:
        return Written(target.write(obj, owners))
    if obj.uid:
        why = f"uid mismatch: the provided object specified uid {obj.uid}, and no existing object was found"
        raise errors.conflict(target.kind, target.key[1], why)
    return Written(target.create(obj, owners), is_new=True)


def _read_applied(target: Target, merged: FrozenDict) -> Object:
    try:
        obj = target.read(merged)
    except UnknownFields:
        raise
    except ApiError as error:
        raise errors.untyped(f"failed to convert new object to proper version: {error.message}") from None
    return _with_nulls(obj, merged, target.schema) if target.kind.is_custom else obj


def _with_nulls(decoded: Any, raw: Any, schema: Schema | None) -> Any:
    """Other writes drop a custom resource's nulls. An apply does not, and so they fail validation."""
    if decoded is raw or schema is None or schema.name or type(raw) not in (FrozenDict, FrozenList, Object):
        return decoded
    if isinstance(raw, list):
        return FrozenList(_with_nulls(*pair, schema.items) for pair in zip(decoded, raw, strict=True))
    known = {key: child for key in raw if (child := schema.child(key)) is not None}
    return type(decoded)(decoded | {key: _with_nulls(decoded.get(key), raw[key], known[key]) for key in known})


def _check_type(target: Target, configuration: Any) -> None:
    if not isinstance(configuration, dict):
        raise ApiError(400, "error decoding YAML: an applied configuration must be an object")
    api_version, kind = configuration.get("apiVersion"), configuration.get("kind")
    if (api_version, kind) != (target.api_version, target.kind_name):
        group, _, version = str(api_version or "").rpartition("/")
        raise ApiError(400, f"invalid object type: {group}/{version}, Kind={kind or ''}")
