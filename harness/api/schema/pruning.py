"""Reads a custom resource: prunes what its schema does not know, and fills in the schema's defaults.

Unlike a built-in kind's, a custom resource's zero values are kept, and wrong types are left for validation to report.
"""

from __future__ import annotations

from typing import Any

from harness.api.schema.decoding import decode_part
from harness.api.schema.node import ANY, Schema
from harness.api.schema.unknown import UnknownField, unknown_fields
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, freeze
from harness.model.objects import Object


def decode_custom(schema: Schema, raw: Json, old: Json | None = None) -> tuple[Object, list[UnknownField]]:
    """The custom resource to store, and the fields of `raw` that were pruned."""
    pruner = _Pruner(raw)
    decoded = pruner.read(schema, {**raw, "metadata": raw.get("metadata") or EMPTY}, old)
    unknown = sorted(unknown_fields(schema, raw)) if pruner.has_pruned else []
    return decoded if type(decoded) is Object else Object(decoded), unknown


class _Pruner:
    def __init__(self, whole: Json) -> None:
        self._whole = whole
        self.has_pruned = False

    def read(self, schema: Schema, value: Any, old: Any) -> Any:
        # A stored part is read again all the same: the definition may have gained a default or lost a field since.
        if schema.name == "meta.v1.ObjectMeta":
            metadata, unknown = (old, []) if value is old else decode_part(schema, value, old, self._whole)
            self.has_pruned |= bool(unknown)
            return metadata
        if schema is ANY:
            return freeze(value)
        if isinstance(value, dict):
            return self._read_object(schema, value, old if isinstance(old, dict) else EMPTY)
        if isinstance(value, list | tuple):
            return self._read_list(schema.items or (ANY if schema.preserve_unknown else _NOTHING), value, old)
        return int(value) if type(value) is float and value % 1 == 0 and abs(value) < 2**63 else value

    def _read_object(self, schema: Schema, value: Json, old: Json) -> Any:
        result = {}
        for key, item in value.items():
            child = schema.child(key)
            if child is None:
                self.has_pruned = True
            elif item is not None or child is ANY or child.rules.get("nullable"):
                result[key] = self.read(child, item, old.get(key))
            elif child.default is not None:
                result[key] = self.read(child, child.default, old.get(key))
        for key, child in schema.fields.items():
            if child.default is not None and key not in result:
                result[key] = self.read(child, child.default, old.get(key))
        is_same = len(result) == len(old) and all(key in old and _is_same(old[key], result[key]) for key in result)
        return old if is_same else FrozenDict(result)

    def _read_list(self, items: Schema, value: Any, old: Any) -> Any:
        stored = old if isinstance(old, list) and len(old) == len(value) else [None] * len(value)
        null = None if items.rules.get("nullable") else items.default
        result = [self.read(items, null if new is None else new, was) for new, was in zip(value, stored, strict=True)]
        return old if stored is old and all(map(_is_same, old, result)) else FrozenList(result)


_NOTHING = Schema("any")


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and not isinstance(one, dict | list) and one == other)
