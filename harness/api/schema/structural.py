"""Schemas of custom resources, built from a definition's `openAPIV3Schema`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from harness.api.schema.node import ANY, Schema, Type
from harness.api.schema.table import named_schema
from harness.model.frozen import EMPTY, Json, freeze

_TYPES: dict[str | None, Type] = {
    "object": "object",
    "array": "array",
    "string": "string",
    "boolean": "boolean",
    "integer": "int64",
    "number": "number",
}


def custom_schema(open_api: Json) -> Schema:
    """The schema of one version of a custom resource, with `apiVersion`, `kind` and the standard `metadata`."""
    return _build(freeze(open_api), is_resource=True)


def _build(node: Json, is_resource: bool = False) -> Schema:
    is_resource = is_resource or bool(node.get("x-kubernetes-embedded-resource"))
    values, items = node.get("additionalProperties"), node.get("items")
    declared = "object" if is_resource else node.get("type")
    return Schema(
        "int-or-string" if node.get("x-kubernetes-int-or-string") else _TYPES.get(declared, "any"),
        load_fields=partial(_fields, node, is_resource),
        values=_build(values) if isinstance(values, dict) else ANY if values else None,
        items=_build(items) if isinstance(items, dict) else ANY if declared == "array" else None,
        required=tuple(node.get("required", ())),
        enum=tuple(node.get("enum", ())),
        default=node.get("default"),
        preserve_unknown=bool(node.get("x-kubernetes-preserve-unknown-fields")),
        list_type=node.get("x-kubernetes-list-type", "atomic"),
        list_keys=tuple(node.get("x-kubernetes-list-map-keys", ())),
        atomic=node.get("x-kubernetes-map-type") == "atomic",
        rules=node,
    )


def _fields(node: Json, is_resource: bool) -> Mapping[str, Schema]:
    fields = {key: _build(child) for key, child in node.get("properties", EMPTY).items()}
    if is_resource:
        text = Schema("string")
        fields = {"apiVersion": text, "kind": text, **fields, "metadata": named_schema("meta.v1.ObjectMeta")}
    return fields
