"""An applied configuration: checking its types, and finding the fields that it has an opinion on."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any

from harness.api.ownership.compare import OWNED_METADATA
from harness.api.ownership.field_set import ITSELF, LEAF, FieldSet, describe, field_set
from harness.api.ownership.steps import is_divisible, item_step, parts
from harness.api.schema import ANY, Schema
from harness.model.frozen import EMPTY, Json

_NUMERIC = ((int, float), "numeric (int or float)")
_SCALAR = ((str, int, float, bool), "any scalar")
_EXPECTED: dict[str, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "map"),
    "array": ((list,), "list"),
    "string": ((str,), "string"),
    "bytes": ((str,), "string"),
    "boolean": ((bool,), "boolean"),
    "int32": _NUMERIC,
    "int64": _NUMERIC,
    "number": _NUMERIC,
}


def type_errors(value: Any, schema: Schema, path: str = "") -> Iterator[str]:
    """What keeps a configuration from being merged. Unlike other writes, an apply never tolerates an unknown field."""
    if value is None or schema.type == "any":
        return
    types, expected = _EXPECTED.get(schema.type, _SCALAR)
    if not isinstance(value, types) or (isinstance(value, bool) and bool not in types):
        yield f"{path}: expected {expected}, got {'string' if isinstance(value, str) else repr(value)}"
    elif isinstance(value, dict):
        for key, item in value.items():
            child = schema.child(key) or (ANY if _is_open(schema) else None)
            if child is None:
                yield f"{path}.{key}: field not declared in schema"
            else:
                yield from type_errors(item, child, f"{path}.{key}")
    elif isinstance(value, list):
        yield from _list_errors(value, schema, path)


def _is_open(schema: Schema) -> bool:
    """An object that declares nothing takes anything here, and is pruned later."""
    return not schema.fields and not schema.name


def _list_errors(items: list[Any], schema: Schema, path: str) -> Iterator[str]:
    seen = set()
    for index, item in enumerate(items):
        step = f"i:{index}"
        if schema.list_type == "map" and not isinstance(item, dict):
            yield f"{path}: element {index}: associative list with keys may not have non-map elements"
            continue
        if schema.list_type == "set" and item is None:
            yield f"{path}: element {index}: associative list without keys has an element that's an explicit null"
            continue
        if schema.list_type != "atomic":
            step = item_step(item, schema)
        if step == "k:{}":
            yield f"{path}: element {index}: associative list with keys has an element that omits all key fields"
        elif step in seen:
            yield f"{path}: duplicate entries for key {describe(step)}"
        seen.add(step)
        yield from type_errors(item, schema.items or ANY, path + describe(step))


def applied_fields(configuration: Json, schema: Schema, ignored: Container[str] = ()) -> FieldSet | None:
    """The fields that applying `configuration` claims."""
    metadata = configuration.get("metadata") or EMPTY
    owned = {key: metadata[key] for key in OWNED_METADATA if key in metadata and f"metadata.{key}" not in ignored}
    body = {key: value for key, value in configuration.items() if key not in ("apiVersion", "kind", "metadata")}
    if owned:
        body["metadata"] = owned
    return _claimed({key: value for key, value in body.items() if key not in ignored}, schema, is_member=False)


def _claimed(value: Any, schema: Schema, is_member: bool) -> FieldSet | None:
    """List items and map entries are claimed themselves. Of a declared struct, only the contents are."""
    if not is_divisible(value, schema):
        return LEAF
    children = {ITSELF: LEAF} if is_member else {}
    for step, (part, part_schema) in parts(value, schema).items():
        is_declared = step[0] == "f" and step[2:] in schema.fields
        if (child := _claimed(part, part_schema, is_member=not is_declared or part == {})) is not None:
            children[step] = child
    return field_set(children)
