"""The `components.schemas` of a document, under the names that the real server gives them."""

from __future__ import annotations

from typing import Any

from harness.api.kinds import Kind
from harness.api.schema import declared_type, type_name_of
from harness.model.frozen import EMPTY, Json

_GROUP_VERSION_KIND = "x-kubernetes-group-version-kind"
_SELECTABLE_FIELDS = "x-kubernetes-selectable-fields"
_TEXT = {"type": "string"}
_INTEGER_OR_TEXT = [{"type": "integer"}, _TEXT]
_DATE_TIME = {"type": "string", "format": "date-time"}

_PRIMITIVES: dict[str, Json] = {
    "string": _TEXT,
    "boolean": {"type": "boolean"},
    "int32": {"type": "integer", "format": "int32"},
    "int64": {"type": "integer", "format": "int64"},
    "number": {"type": "number", "format": "double"},
    "bytes": {"type": "string", "format": "byte"},
}
_ZEROS = {"string": "", "boolean": False, "int32": 0, "int64": 0}
# What the table of types counts as a scalar, and OpenAPI as a type with a name.
_NAMED_SCALARS: dict[str, tuple[str, Json]] = {
    "quantity": ("resource.Quantity", {"oneOf": [_TEXT, {"type": "number"}]}),
    "int-or-string": ("intstr.IntOrString", {"format": "int-or-string", "oneOf": _INTEGER_OR_TEXT}),
    "time": ("meta.v1.Time", _DATE_TIME),
    "micro-time": ("meta.v1.MicroTime", _DATE_TIME),
}
# The Go package that holds each of the table's packages, where it is not `io.k8s.api`.
_PARENT_PACKAGES = {
    "meta": "io.k8s.apimachinery.pkg.apis",
    "resource": "io.k8s.apimachinery.pkg.api",
    "intstr": "io.k8s.apimachinery.pkg.util",
    "runtime": "io.k8s.apimachinery.pkg",
    "apiextensions": "io.k8s.apiextensions-apiserver.pkg.apis",
    "apiregistration": "io.k8s.kube-aggregator.pkg.apis",
}
_KEYWORDS = {
    "list_type": "x-kubernetes-list-type",
    "list_keys": "x-kubernetes-list-map-keys",
    "map_type": "x-kubernetes-map-type",
    "patch_strategy": "x-kubernetes-patch-strategy",
    "merge_key": "x-kubernetes-patch-merge-key",
    "required": "required",
    "default": "default",
}


class Schemas:
    """The schemas of one document. Each method returns a reference, and adds all that it leads to."""

    def __init__(self) -> None:
        self.by_name: dict[str, dict[str, Any]] = {}

    def of_kind(self, kind: Kind) -> Json:
        if kind.open_api is None:
            return self.of_built_in_kind(kind.group, kind.version, kind.kind)
        name = _custom_name(kind, kind.kind)
        if name not in self.by_name:
            self.by_name[name] = self._custom(kind.open_api, is_root=True) | _identity(kind, kind.kind)
        return _reference(name)

    def of_list(self, kind: Kind) -> Json:
        if kind.is_custom:
            name = _custom_name(kind, kind.list_kind)
            items, metadata = self.of_kind(kind), {"allOf": [self.of_type("meta.v1.ListMeta")]}
        else:
            name = _full_name(type_name_of(kind.api_version, kind.list_kind))
            items = self._value(type_name_of(kind.api_version, kind.kind), "always")
            metadata = self._value("meta.v1.ListMeta", "always")
        fields = {"apiVersion": _TEXT, "items": {"type": "array", "items": items}, "kind": _TEXT, "metadata": metadata}
        schema = {"type": "object", "required": ["items"], "properties": fields}
        self.by_name[name] = schema | _identity(kind, kind.list_kind)
        return _reference(name)

    def of_built_in_kind(self, group: str, version: str, kind: str) -> Json:
        """Also of one that only a subresource takes, such as `Scale`."""
        type_name = type_name_of(f"{group}/{version}", kind)
        reference = self.of_type(type_name)
        self.by_name[_full_name(type_name)][_GROUP_VERSION_KIND] = [{"group": group, "kind": kind, "version": version}]
        return reference

    def of_type(self, type_name: str) -> Json:
        """By its name in the table of types, such as `meta.v1.ObjectMeta`."""
        if type_name in _NAMED_SCALARS:
            short_name, schema = _NAMED_SCALARS[type_name]
            self.by_name[_full_name(short_name)] = dict(schema)
            return _reference(_full_name(short_name))
        name = _full_name(type_name)
        if name not in self.by_name:
            self.by_name[name] = {}  # A type may hold itself.
            self.by_name[name] = self._struct(type_name)
        return _reference(name)

    def _struct(self, type_name: str) -> dict[str, Any]:
        declared = declared_type(type_name)
        if declared.get("opaque") and type_name.startswith("apiextensions."):
            return {}  # Any JSON value, or one of several shapes.
        schema = {"type": "object", **_keywords(declared)}
        if "fields" in declared:
            schema["properties"] = {key: self._field(*row) for key, row in sorted(declared["fields"].items())}
        return schema

    def _field(self, type_name: str, presence: str, _protobuf_numbers: object, extras: Json = EMPTY) -> Json:
        return self._value(type_name, presence, extras.get("enum", ())) | _keywords(extras)

    def _value(self, type_name: str, presence: str, enum: Any = ()) -> dict[str, Any]:
        """What is always written has its zero value as its default. The items of lists and maps always are."""
        if type_name.startswith("[]"):
            return {"type": "array", "items": self._value(type_name[2:], "always", enum)}
        if type_name.startswith("{}"):
            return {"type": "object", "additionalProperties": self._value(type_name[2:], "always")}
        if type_name in _PRIMITIVES:
            schema = dict(_PRIMITIVES[type_name])
            if presence == "always" and type_name in _ZEROS:
                schema["default"] = _ZEROS[type_name]
            return schema | {"enum": enum} if enum else schema
        schema = {"allOf": [self.of_type(type_name)]}
        if presence == "always" and "fields" in declared_type(type_name):
            schema["default"] = {}
        return schema

    def _custom(self, node: Json, *, is_root: bool = False) -> dict[str, Any]:
        """A definition's own schema, with what its extensions imply written out for tools that don't know them."""
        schema = dict(node)
        if "properties" in node:
            schema["properties"] = {key: self._custom(child) for key, child in node["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                schema[key] = self._custom(node[key])
        if node.get("x-kubernetes-int-or-string") and "anyOf" not in node:
            schema["anyOf"] = _INTEGER_OR_TEXT
        is_embedded = node.get("x-kubernetes-embedded-resource")
        if is_root or is_embedded:
            metadata = {"allOf": [self.of_type("meta.v1.ObjectMeta")]}
            schema["properties"] = {**schema.get("properties", EMPTY), "apiVersion": _TEXT, "kind": _TEXT}
            schema["properties"]["metadata"] = metadata
        if is_embedded:
            schema["required"] = list(dict.fromkeys([*node.get("required", ()), "kind", "apiVersion"]))
        return schema


def _keywords(facts: Json) -> dict[str, Any]:
    return {keyword: facts[key] for key, keyword in _KEYWORDS.items() if key in facts}


def _identity(kind: Kind, name: str) -> dict[str, Any]:
    """What ties the schema of a kind, or of its list, to the API."""
    keywords: dict[str, Any] = {_GROUP_VERSION_KIND: [{"group": kind.group, "kind": name, "version": kind.version}]}
    if kind.is_custom and kind.selectable_fields:
        keywords[_SELECTABLE_FIELDS] = [{"fieldPath": path} for path in kind.selectable_fields]
    return keywords


def _full_name(type_name: str) -> str:
    return f"{_PARENT_PACKAGES.get(type_name.partition('.')[0], 'io.k8s.api')}.{type_name}"


def _custom_name(kind: Kind, name: str) -> str:
    return ".".join([*reversed(kind.group.split(".")), kind.version, name])


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
