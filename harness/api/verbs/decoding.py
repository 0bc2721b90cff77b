"""The stage that turns a create, an update or a patch in any of the four formats into the object to be written."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from harness.api import errors
from harness.api.bodies import UnknownFields, at_key, check_fields, in_namespace, read_object
from harness.api.call import Call
from harness.api.kinds import Kind
from harness.api.options import WriteOptions
from harness.api.ownership import Manager, apply_configuration
from harness.api.patches import json_patch, strategic_merge, unknown_operation_keys
from harness.api.schema import Schema, UnreadableField, named_schema
from harness.api.schema.decoding import decode_part
from harness.api.server import ApiServer
from harness.api.validation.causes import invalid
from harness.api.verbs.targets import Target, target_of
from harness.api.write import Write
from harness.core.errors import ApiError
from harness.model.frozen import FrozenDict, FrozenList, merge
from harness.model.objects import Object, key_of, with_metadata


@dataclasses.dataclass(slots=True)
class DecodedStatus:
    """The body of `Api.set_status`, which has had to decode the status to learn that it differs."""

    object: Object
    base: Object
    """The version to which the status was added."""
    store_version: int
    """While this is the store's version, `base` is still current."""


def decode(server: ApiServer, call: Call[WriteOptions]) -> Write:
    if call.verb == "create":
        return server.new_write(call, _created(call), None)
    if not call.from_wire:
        assert call.about is not None
        if type(call.body) is DecodedStatus and call.body.store_version == server.store.version:
            return server.new_write(call, call.body.object, call.body.base)
        old = server.current(call.kind, call.about)
        if call.subresource != "scale":
            return server.new_write(call, _changed(call, old), old)
    target = target_of(server, call)
    if call.verb == "update":
        return _put(target, call.body)
    if call.options.patch_type == "apply":
        return _apply(target, call.body)
    patched = _PATCHERS[call.options.patch_type](target, target.current(), call.body)
    return target.update(_read_patched(target, patched))


def _created(call: Call[WriteOptions]) -> Object:
    obj = read_object(call.kind, call.body, None, call.options)
    if not call.from_wire:
        return obj
    namespace, name = call.key
    obj = in_namespace(obj, namespace)
    return obj if obj.name else with_metadata(obj, name=name or None)


def _changed(call: Call[WriteOptions], old: Object) -> Object:
    """For a component or the test, whose bodies need no check against a URL."""
    body = call.body
    if type(body) is DecodedStatus:
        body = {**old, "status": body.object.get("status")}  # A reactor has written since.
    elif call.verb == "patch":
        body = merge(old, body)
    new = read_object(call.kind, body, old, call.options)
    return new if new["metadata"] is old["metadata"] else at_key(new, key_of(old))


def _put(target: Target, body: Any) -> Write:
    obj = at_key(target.read(body), target.key)
    if target.stored is None and target.kind.creates_on_update and target.subresource is None:
        if obj.uid:
            raise errors.replaced(target.kind, obj.name, obj.uid, "")
        return target.create(obj)
    if obj.uid and obj.uid != (uid := target.current().uid):
        raise errors.replaced(target.kind, obj.name, obj.uid, uid)
    return target.update(obj)


def check_patch_type(kind: Kind, patch_type: str) -> None:
    if patch_type == "strategic" and kind.is_custom:
        accepted = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml"
        why = "the body of the request was in an unknown format"
        raise ApiError(415, f"{why} - accepted media types include: {accepted}")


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


def _apply(target: Target, configuration: Any) -> Write:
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
        return target.update(obj, owners)
    if obj.uid:
        why = f"uid mismatch: the provided object specified uid {obj.uid}, and no existing object was found"
        raise errors.conflict(target.kind, target.key[1], why)
    return target.create(obj, owners)


def _read_applied(target: Target, merged: FrozenDict) -> Object:
    if target.kind.is_custom:
        merged = _without_unreadable_metadata(merged)
    try:
        obj = target.read(merged)
    except UnknownFields:
        raise
    except ApiError as error:
        raise errors.untyped(f"failed to convert new object to proper version: {error.message}") from None
    return _with_nulls(obj, merged, target.schema) if target.kind.is_custom else obj


def _without_unreadable_metadata(merged: FrozenDict) -> FrozenDict:
    """Where other writes refuse a field of a custom resource's metadata that can't be read, an apply drops it."""
    while isinstance(metadata := merged.get("metadata"), dict):
        try:
            decode_part(named_schema("meta.v1.ObjectMeta"), metadata, None, merged)
            break
        except UnreadableField as unreadable:
            readable = {key: value for key, value in metadata.items() if key != unreadable.path[0]}
            merged = FrozenDict(merged, metadata=FrozenDict(readable))
    return merged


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
