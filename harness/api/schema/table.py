"""Schemas of the built-in types, built on first use from `types.json`.

The file maps a type's name to its `fields`, `required` and `map_type`. A field is a row of its type (`[]` marks a list
and `{}` a map), its presence, its protobuf numbers and, if any, its merge rules. `tests/real/draw_schema.py` draws it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from harness.api.schema.node import Presence, Schema, Type
from harness.model.frozen import EMPTY, Json

ProtobufFields = Mapping[int, "tuple[str, Schema] | ProtobufFields"]
"""Field number to JSON name and type. A nested table is a message whose fields JSON writes inline."""

_PACKAGES = {"": "core", "rbac.authorization.k8s.io": "rbac"}
_META_KINDS = ("DeleteOptions", "Status")


@cache
def _lines() -> Mapping[str, str]:
    """Each type has a line of the file. A test needs few of them, so they are parsed one by one."""
    lines = Path(__file__).with_name("types.json").read_text(encoding="utf-8").splitlines()[1:-1]
    return {name.strip('"'): text.rstrip(",") for name, _, text in (line.partition(":") for line in lines)}


def declared_type(name: str) -> Json:
    """What `types.json` says of a type, which for a scalar, a list or a map is nothing."""
    return cast("Json", json.loads(_lines().get(name, "{}")))


@cache
def _traits(name: str) -> Json:
    return {key: value for key, value in declared_type(name).items() if key != "fields"}


def type_name_of(api_version: str, kind: str) -> str:
    """The name under which the table would hold a kind, such as `apps.v1.Deployment`."""
    group, _, version = api_version.rpartition("/")
    package = _PACKAGES.get(group) or group.removesuffix(".k8s.io")
    return f"meta.v1.{kind}" if kind in _META_KINDS else f"{package}.{version}.{kind}"


def schema_of(api_version: str, kind: str) -> Schema | None:
    """The schema of a built-in kind or request body, such as `Scale`, `Eviction` or `DeleteOptions`."""
    name = type_name_of(api_version, kind)
    return named_schema(name) if name in _lines() else None


@cache
def named_schema(name: str) -> Schema:
    """The schema of a built-in type by name, such as `meta.v1.ObjectMeta`."""
    return _build(name, "optional", EMPTY)


@cache
def protobuf_fields(name: str) -> ProtobufFields:
    """How the message of the built-in struct `name` is numbered."""
    table: dict[int, Any] = {}
    for key, (_, _, numbers, *_) in declared_type(name).get("fields", EMPTY).items():
        if numbers:
            message = table
            for number in numbers[:-1]:
                message = message.setdefault(number, {})
            message[numbers[-1]] = key, _fields(name)[key]
    return table


@cache
def _fields(name: str) -> Mapping[str, Schema]:
    rows = declared_type(name).get("fields", EMPTY)
    return {key: _build(row[0], row[1], row[3]) if row[3:] else _plain(row[0], row[1]) for key, row in rows.items()}


@cache
def _plain(type_name: str, presence: Presence) -> Schema:
    return _build(type_name, presence, EMPTY)


def _build(type_name: str, presence: Presence, extras: Json) -> Schema:
    declared = _traits(type_name)
    node = partial(
        Schema,
        presence=presence,
        default=extras.get("default"),
        atomic=extras.get("map_type", declared.get("map_type")) == "atomic",
        patch_strategy=tuple(extras["patch_strategy"].split(",")) if "patch_strategy" in extras else (),
        merge_key=extras.get("merge_key", ""),
    )
    if type_name.startswith("[]"):
        items = _build(type_name[2:], "optional", {"enum": extras.get("enum", ())})
        keys = tuple(extras.get("list_keys", ()))
        return node("array", items=items, list_type=extras.get("list_type", "atomic"), list_keys=keys)
    if type_name.startswith("{}"):
        return node("object", values=_plain(type_name[2:], "optional"))
    if type_name not in _lines():
        return node(cast("Type", type_name), enum=tuple(extras.get("enum", ())))
    if declared.get("opaque"):
        return node("any", type_name, preserve_unknown=True, atomic=True)
    return node("object", type_name, partial(_fields, type_name), required=tuple(declared.get("required", ())))
