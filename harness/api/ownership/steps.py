"""How a schema divides a value into parts that can have different owners."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from harness.api.ownership.field_set import CACHE_SIZE
from harness.api.schema import ANY, Schema
from harness.model.frozen import FrozenDict

_ZEROS: Mapping[str, Any] = {"string": "", "boolean": False, "int32": 0, "int64": 0, "int-or-string": 0}
_OPTIONAL_NULLS = {
    "apiextensions.v1.CustomResourceDefinitionStatus": ("conditions", "storedVersions"),
    "core.v1.ProjectedVolumeSource": ("sources",),
    "discovery.v1.EndpointSlice": ("ports",),
    "rbac.v1.ClusterRole": ("rules",),
    "rbac.v1.Role": ("rules",),
}
_quote = json.encoder.encode_basestring
_encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, ensure_ascii=False).encode


def is_divisible(value: Any, schema: Schema) -> bool:
    if isinstance(value, dict):
        return not schema.atomic
    return schema.list_type != "atomic" and isinstance(value, list)


def parts(value: Any, schema: Schema) -> dict[str, tuple[Any, Schema]]:
    """What a divisible value holds, by step. Items that share a key can't be told apart, so they are one part."""
    if isinstance(value, dict):
        return {f"f:{key}": (item, schema.child(key) or ANY) for key, item in value.items()}
    items = schema.items or ANY
    result = {item_step(item, schema): (item, items) for item in value}
    if len(result) < len(value):
        groups: dict[str, list[Any]] = {}
        for item in value:
            groups.setdefault(item_step(item, schema), []).append(item)
        result.update({step: (group, ANY) for step, group in groups.items() if len(group) > 1})
    return result


def item_step(item: Any, schema: Schema) -> str:
    """The step from a keyed list or a set to `item`."""
    try:
        if schema.list_keys:
            return _key_step(schema, *map(item.get, schema.list_keys))
        return _value_step(item)
    except (TypeError, AttributeError):  # The value or its key is no scalar.
        return f"v:{_encode(item)}"


@lru_cache(CACHE_SIZE, typed=True)
def _key_step(schema: Schema, *values: Any) -> str:
    if len(values) == 1 and type(values[0]) is str:  # Such as each pod's own address, so no cache helps.
        return f"k:{{{_quote(schema.list_keys[0])}:{_quote(values[0])}}}"
    items = schema.items or ANY
    keys = {
        key: (items.child(key) or ANY).default if value is None else value
        for key, value in zip(schema.list_keys, values, strict=True)
    }
    return "k:" + _encode({key: value for key, value in keys.items() if value is not None})


@lru_cache(CACHE_SIZE, typed=True)
def _value_step(value: Any) -> str:
    return f"v:{_encode(value)}"


@lru_cache(CACHE_SIZE)
def null_fields(schema: Schema) -> tuple[str, ...]:
    """Fields that the real server writes as `null` when they are unset. We store no null, but it has an owner."""
    return tuple(
        key
        for key, field in schema.fields.items()
        if (field.type == "array" and schema.name and key in schema.required)
        or key in _OPTIONAL_NULLS.get(schema.name, ())
        or (field.presence != "optional" and field.type in ("time", "micro-time") and key != "creationTimestamp")
    )


@lru_cache(CACHE_SIZE)
def blank(schema: Schema) -> FrozenDict:
    """The object that a new one is compared with: what the real server writes even when nothing is set."""
    always = {key: field for key, field in schema.fields.items() if field.presence == "always"}
    structs = {key: blank(field) for key, field in always.items() if field.type == "object" and field.values is None}
    return FrozenDict(structs | {key: _ZEROS[field.type] for key, field in always.items() if field.type in _ZEROS})
