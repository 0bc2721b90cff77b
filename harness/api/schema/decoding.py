"""Turns a request's JSON into the object that is stored: typed, without nulls and dropped zeros, defaulted and frozen.

Each schema gets a decoder function on first use. Two things keep writes cheap. A part that `is` the stored one is not
looked at. And the parts that many objects repeat (a pod's spec, labels, conditions) are remembered by their text, so
that equal parts become one value, and whatever later steps work out about that value is worked out once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from harness.api.defaults import FIELD_DEFAULTS, defaults_of
from harness.api.schema.node import Schema
from harness.api.schema.scalars import READERS, ZEROS, Mismatch, wrong_type
from harness.api.schema.sharing import Decoder, sharing
from harness.api.schema.table import named_schema
from harness.api.schema.unknown import UnknownField, unknown_fields
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, address, changed_span, same
from harness.model.objects import Object

_SHARED = {
    "meta.v1.ObjectMeta": ("labels", "annotations", "ownerReferences", "finalizers"),
    "core.v1.Pod": ("spec",),
    "core.v1.PodTemplateSpec": ("spec",),
    "core.v1.PodSpec": ("containers", "initContainers", "volumes", "tolerations", "nodeSelector", "affinity"),
    "core.v1.PodStatus": ("conditions", "hostIPs"),
    "core.v1.ContainerStatus": ("state", "resources", "allocatedResources", "volumeMounts"),
    "core.v1.NodeStatus": ("capacity", "allocatable", "conditions", "nodeInfo"),
}
_KEPT_AS_GIVEN = ("core.v1.EndpointAddress", "discovery.v1.Endpoint")
"""Items of long lists that a controller writes again and again. They keep their identity, to be skipped next time."""
_KEPT_WHEN_EMPTY = {("autoscaling.v2.HPAScalingRules", "policies")}
"""Lists that get a default when they are absent, and are refused when they are empty."""
_VERBATIM = {"string": str, "boolean": bool, "int32": int, "int64": int}
"""Most values are of these types and not zero, and are stored as they come."""
_FREE_FORM = {"apiextensions.v1.CustomResourceDefinition": "spec", "apps.v1.ControllerRevision": "data"}
"""The parts that hold any JSON. Decoders keep a stored value that is `==`, which there would take `true` for 1."""
_NESTED_SCHEMAS = ("JSONSchemaPropsOrArray", "JSONSchemaPropsOrBool", "JSONSchemaPropsOrStringArray")


class UnreadableField(ApiError):
    """A value of the wrong type or form. A client gets only the message; the test is also told the line."""

    def __init__(self, message: str, path: Sequence[str | int]) -> None:
        super().__init__(400, message)
        self.path = tuple(path)


def decode(schema: Schema, raw: Json, old: Json | None = None) -> tuple[Object, list[UnknownField]]:
    """The object to store, and the fields of `raw` that were left out as unknown. A wrong type is an error 400."""
    free_form = _FREE_FORM.get(schema.name)
    if old is not None and free_form and not same(raw.get(free_form), old.get(free_form)):
        old = {key: value for key, value in old.items() if key != free_form}
    decoded, unknown = decode_part(schema, raw, old, raw)
    return decoded if type(decoded) is Object else Object(decoded), unknown


def decode_part(schema: Schema, part: Any, old: Json | None, whole: Json) -> tuple[FrozenDict, list[UnknownField]]:
    """As `decode`, for a built-in struct within the object `whole`."""
    strays: list[str] = []
    try:
        decoded = _struct(schema.name).decode(part, old, strays)
    except Mismatch as mismatch:
        raise _bad_request(mismatch, whole) from None
    return decoded, list(unknown_fields(schema, part)) if strays else []


def _bad_request(mismatch: Mismatch, raw: Json) -> ApiError:
    kind, version = raw.get("kind"), str(raw.get("apiVersion")).rpartition("/")[2]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in mismatch.path).lstrip(".")
    if mismatch.expected:
        field = ".".join(step for step in mismatch.path if isinstance(step, str))
        detail = f"json: cannot unmarshal {mismatch.found} into Go struct field {mismatch.struct}.{field}"
        detail += f" of type {mismatch.expected}"
    else:
        detail = f"{mismatch.found} (at {path})"
    return UnreadableField(f'{kind} in version "{version}" cannot be handled as a {kind}: {detail}', mismatch.path)


_Field = tuple[Callable[..., Any], bool, bool]
"""How a field is read, whether it is a scalar, and whether its zero is kept."""


class _Struct:
    def __init__(self, name: str) -> None:
        self._name = name
        self._schema = named_schema(name)
        defaults = defaults_of(name)
        self._constants = [item for item in defaults if isinstance(item, dict)]
        self._rules = [item for item in defaults if callable(item)]
        self._fields: dict[str, _Field] = {}
        self._verbatim = {key: _VERBATIM.get(field.type) for key, field in self._schema.fields.items()}

    def decode(self, value: Any, old: Any, strays: list[str]) -> Any:
        if not isinstance(value, dict):
            raise wrong_type(value, self._name.partition(".")[2])
        result = self._read_fields(value, old or EMPTY, strays) if value else {}
        for key, default in self._absent:
            if key not in result:
                result[key] = default
        for rule in self._rules:
            rule(result)
        if result == old:
            return old
        return FrozenDict(result) if result else EMPTY

    def _read_fields(self, value: Json, old: Json, strays: list[str]) -> dict[str, Any]:
        result, verbatim, fields = {}, self._verbatim, self._fields
        try:
            for key, item in value.items():
                if (exact := type(item)) is verbatim.get(key) and item and (exact is not int or 0 < item < 2**31):
                    result[key] = item
                elif (field := fields.get(key) or self._learn(key)) is None:
                    strays.append(key)
                elif item is not None:
                    read, is_scalar, keeps_zero = field
                    if is_scalar:
                        item = read(item)
                    elif item is not (previous := old.get(key)):
                        item = read(item, previous, strays)
                    if item or (keeps_zero and item is not None):
                        result[key] = item
        except Mismatch as mismatch:
            mismatch.path.insert(0, key)
            mismatch.struct = mismatch.struct or self._name.rpartition(".")[2]
            raise
        return result

    def _learn(self, key: str) -> _Field | None:
        schema = self._schema.fields.get(key)
        if schema is None:
            return None
        if schema.type in READERS and not schema.name.endswith(_NESTED_SCHEMAS):
            field: _Field = READERS[schema.type], True, schema.presence == "optional" or schema.type == "any"
        else:
            read = _decoder(schema)
            if key in _SHARED.get(self._name, ()):
                read = sharing(read)
            if (self._name, key) in FIELD_DEFAULTS:
                read = _followed_by(read, FIELD_DEFAULTS[self._name, key])
            field = read, False, bool(schema.name) or (self._name, key) in _KEPT_WHEN_EMPTY
        self._fields[key] = field
        return field

    @cached_property
    def _absent(self) -> tuple[tuple[str, Any], ...]:
        """What is stored for the fields that a request leaves out."""
        values = dict(self._zeros())
        for constants in self._constants:
            values |= constants
        return tuple(values.items())

    def _zeros(self) -> Iterator[tuple[str, Any]]:
        for key, schema in self._schema.fields.items():
            if schema.presence == "always" and schema.type in ZEROS:
                yield key, ZEROS[schema.type]
            elif schema.presence == "always" and schema.type == "object":
                yield key, self._read_fields({key: EMPTY}, EMPTY, [])[key]


_struct = cache(_Struct)


def _decoder(schema: Schema) -> Decoder:
    if schema.items:
        return _list_decoder(schema.items)
    if schema.values:
        return _map_decoder(schema.values)
    if schema.type == "object":
        return _struct(schema.name).decode
    if schema.name.endswith(_NESTED_SCHEMAS):
        return _decode_nested_schema
    read = READERS[schema.type]
    return lambda value, old, strays: read(value)


def _element_decoder(schema: Schema) -> tuple[Decoder, Any]:
    """The decoder for what a list or a map holds, and what stands in for a null there."""
    return _decoder(schema), () if schema.items else EMPTY if schema.type == "object" else ZEROS.get(schema.type)


def _list_decoder(items: Schema) -> Decoder:
    read, zero = _element_decoder(items)
    if items.name in _KEPT_AS_GIVEN:
        read = _keeping_identity(read)

    def decode_list(value: Any, old: Any, strays: list[str]) -> Any:
        if not isinstance(value, (list, tuple)):
            raise wrong_type(value, f"[]{items.name.partition('.')[2] or items.type}")
        result = list(value)
        known = len(old) if old else 0
        try:
            for index in _new_positions(value, old) if known else range(len(value)):
                item = value[index]
                result[index] = read(zero if item is None else item, old[index] if index < known else None, strays)
        except Mismatch as mismatch:
            mismatch.path.insert(0, index)
            raise
        return old if result == old else FrozenList(result)

    return decode_list


def _new_positions(items: Sequence[Any], old: Sequence[Any]) -> list[int]:
    """Those of the items that are not stored ones, wherever they have moved. In a long list, few are."""
    span = changed_span(items, old)
    stored = set(map(address, old[span.start : span.stop + len(old) - len(items)]))
    return [index for index in span if address(items[index]) not in stored]


def _keeping_identity(read: Decoder) -> Decoder:
    def decode_or_keep(value: Any, old: Any, strays: list[str]) -> Any:
        result = read(value, old, strays)
        return value if type(value) is FrozenDict and same(value, result) else result

    return decode_or_keep


def _map_decoder(values: Schema) -> Decoder:
    read, zero = _element_decoder(values)
    holds_text = values.type == "string"

    def decode_map(value: Any, old: Any, strays: list[str]) -> Any:
        if not isinstance(value, dict):
            raise wrong_type(value, f"map[string]{values.name.partition('.')[2] or values.type}")
        result = {}
        try:
            for key, item in value.items():
                if not (holds_text and type(item) is str):
                    item = zero if item is None else item
                    item = item if item is None else read(item, None, strays)
                if item is not None:
                    result[key if type(key) is str else _key_text(key)] = item
        except Mismatch as mismatch:
            mismatch.path.insert(0, str(key))
            raise
        return old if result == old else FrozenDict(result)

    return decode_map


def _key_text(key: Any) -> str:
    """YAML allows keys such as `8080` and `true`, which clients send as text."""
    return str(key).lower() if isinstance(key, bool) else str(key)


def _decode_nested_schema(value: Any, old: Any, strays: list[str]) -> Any:
    """A definition's `items` or `additionalProperties`: a schema, or else a list or a flag."""
    if isinstance(value, dict):
        return _struct("apiextensions.v1.JSONSchemaProps").decode(value, None, [])
    if not isinstance(value, bool | list | tuple):
        raise Mismatch("boolean or JSON schema expected")
    return READERS["any"](value)


def _followed_by(read: Decoder, default: Callable[[Any], Any]) -> Decoder:
    def decode_then_default(value: Any, old: Any, strays: list[str]) -> Any:
        result = default(read(value, old, strays))
        return old if result == old else result

    return decode_then_default
