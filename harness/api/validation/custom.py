"""Checks a custom resource against its OpenAPI schema.

As on the real server, an update is not blamed for a part that it leaves as it was, even if the schema now refuses it.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from harness.api.validation.causes import (
    Cause,
    duplicate,
    invalid,
    missing,
    shown,
    too_long,
    too_many,
    under,
    unsupported,
    wrong_type,
)
from harness.api.validation.checks import holds, repeats, required, struct
from harness.api.validation.formats import FORMATS
from harness.api.validation.metadata import Rules, common_metadata
from harness.api.validation.names import kind_name, path_segment
from harness.api.validation.patterns import matches
from harness.model.frozen import EMPTY, Json, dig, same

_TYPE_NAMES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_NEW: Any = object()
"""Stands for the old value where there is none."""


_api_version = holds(
    lambda text: isinstance(text, str) and text and text.count("/") < 2, "must be a version, with or without a group"
)
_embedded = struct(
    apiVersion=required(_api_version, empty_is_absent=False),
    kind=required(lambda text: kind_name(text) if isinstance(text, str) else (), empty_is_absent=False),
    metadata=struct(common_metadata, name=path_segment, generateName=path_segment),
)


def custom_rules(schema: Json, replica_paths: tuple[tuple[str, ...], ...] = ()) -> Rules:
    """The rules of one version of a custom resource. `replica_paths` are those of its `scale` subresource."""

    def check(new: Json, old: Json | None) -> Iterator[Cause]:
        yield from schema_faults(schema, new, "", _NEW if old is None else old)
        for path in replica_paths:
            count = dig(new, path)
            if count is not None and (type(count) is not int or not 0 <= count < 2**31):
                yield invalid("." + ".".join(path), count, "should be a non-negative integer")

    return Rules(creation=lambda new: check(new, None), change=check, status_change=check, allows_bare_finalizers=True)


def schema_faults(schema: Json, value: Any, path: str = "", old: Any = _NEW) -> Iterator[Cause]:
    if (old is not _NEW and type(old) is type(value) and same(old, value)) or (
        value is None and schema.get("nullable")
    ):
        return
    yield from _type_faults(schema, value, path)
    if "enum" in schema and not any(same(value, choice) for choice in schema["enum"]):
        yield unsupported(path, value, schema["enum"])
    if isinstance(value, dict):
        yield from _object_faults(schema, value, path, old if isinstance(old, dict) else EMPTY)
    elif isinstance(value, list):
        yield from _list_faults(schema, value, path, old if isinstance(old, list) else [])
    elif isinstance(value, str):
        yield from _text_faults(schema, value, path)
    elif type(value) in (int, float):
        yield from _number_faults(schema, value, path)
    if value is not None and not schema.keys().isdisjoint(("allOf", "anyOf", "oneOf", "not")):
        yield from _combination_faults(schema, value, path)


def _should(path: str, value: Any, what: str) -> Cause:
    return invalid(path or "<nil>", value, f"{path} in body should {what}")


def _type_faults(schema: Json, value: Any, path: str) -> Iterator[Cause]:
    expected = "integer,string" if schema.get("x-kubernetes-int-or-string") else schema.get("type")
    found = (
        "object" if isinstance(value, dict) else "array" if isinstance(value, list) else _TYPE_NAMES.get(type(value))
    )
    if expected and found not in expected.split(",") and (expected, found) != ("number", "integer"):
        yield wrong_type(path, found, f'{path} in body must be of type {expected}: "{found}"')


def _text_faults(schema: Json, text: str, path: str) -> Iterator[Cause]:
    if len(text) > schema.get("maxLength", len(text)):
        yield too_long(path, schema["maxLength"])
    elif len(text) < schema.get("minLength", 0):
        yield _should(path, text, f"be at least {schema['minLength']} chars long")
    elif "pattern" in schema and not matches(schema["pattern"], text):
        yield _should(path, text, f"match '{schema['pattern']}'")
    is_well_formed = FORMATS.get(schema.get("format", "").replace("-", ""))
    if is_well_formed and not is_well_formed(text):
        yield wrong_type(path, text, f"{path} in body must be of type {schema['format']}: {shown(text)}")


def _number_faults(schema: Json, number: float, path: str) -> Iterator[Cause]:
    """A real server drops the fractions of the bounds and of `multipleOf` before it compares them with an integer."""

    def as_compared(limit: float) -> float:
        return int(limit) if type(number) is int else limit

    for key, sign, word in (("minimum", 1, "greater"), ("maximum", -1, "less")):
        if key in schema:
            bound = as_compared(schema[key])
            is_exclusive = schema.get(f"exclusive{key.capitalize()}")
            if sign * number < sign * bound or (is_exclusive and number == bound):
                yield _should(path, number, f"be {word} than {'' if is_exclusive else 'or equal to '}{bound}")
    if "multipleOf" in schema:
        step = as_compared(schema["multipleOf"])
        if step <= 0:
            yield invalid(path, step, f"factor MultipleOf declared for {path} must be positive: {step}")
        elif abs(number) < float("inf") and Fraction(str(number)) % Fraction(str(step)):
            yield _should(path, number, f"be a multiple of {step}")
    if schema.get("format") == "int32" and schema.get("type") == "integer" and not -(2**31) <= number < 2**31:
        yield invalid("<nil>", "", f"Checked value must be of type integer with format int32 in {path}")


def _size_faults(schema: Json, value: Any, path: str, noun: str) -> Iterator[Cause]:
    if len(value) < schema.get(f"min{noun}", 0):
        yield _should(path, len(value), f"have at least {schema[f'min{noun}']} {noun.lower()}")
    if len(value) > schema.get(f"max{noun}", len(value)):
        yield too_many(path, len(value), schema[f"max{noun}"])


def _object_faults(schema: Json, value: Json, path: str, old: Json) -> Iterator[Cause]:
    prefix = f"{path}." if path else ""
    yield from _size_faults(schema, value, path, "Properties")
    properties, others = schema.get("properties", EMPTY), schema.get("additionalProperties")
    for key, item in value.items():
        child = properties.get(key, others)
        if isinstance(child, dict):
            yield from schema_faults(child, item, f"{prefix}{key}", old.get(key, _NEW))
    yield from (missing(prefix + key) for key in schema.get("required", ()) if key not in value)
    if schema.get("x-kubernetes-embedded-resource"):
        yield from under(path, _embedded(value))


def _list_faults(schema: Json, items: list[Any], path: str, old: list[Any]) -> Iterator[Cause]:
    yield from _size_faults(schema, items, path, "Items")
    list_type, keys = schema.get("x-kubernetes-list-type"), schema.get("x-kubernetes-list-map-keys", ())

    def identity(item: Any) -> Any:
        return {key: item[key] for key in keys if key in item} if keys and isinstance(item, dict) else item

    before = {shown(identity(item)): item for item in old} if list_type == "map" else EMPTY
    for index, item in enumerate(items):
        previous = before.get(shown(identity(item)), _NEW) if before else _NEW
        yield from schema_faults(schema.get("items", EMPTY), item, f"{path}[{index}]", previous)
    if list_type in ("set", "map"):
        for index, _ in repeats([shown(_in_key_order(identity(item))) for item in items]):
            yield duplicate(f"{path}[{index}]", identity(items[index]))


def _in_key_order(value: Any) -> Any:
    """So that equal values have the same text."""
    if isinstance(value, dict):
        return {key: _in_key_order(value[key]) for key in sorted(value, key=str)}
    return [_in_key_order(item) for item in value] if isinstance(value, list) else value


def _combination_faults(schema: Json, value: Any, path: str) -> Iterator[Cause]:
    def whole(rule: str) -> Cause:
        return invalid("<nil>", "", f'"{path}" must {rule}')

    faults = {
        key: [list(schema_faults(each, value, path)) for each in schema.get(key, ())]
        for key in ("allOf", "anyOf", "oneOf")
    }
    if faults["anyOf"] and all(faults["anyOf"]):
        yield from (whole("validate at least one schema (anyOf)"), *faults["anyOf"][0])
    if faults["oneOf"] and (count := faults["oneOf"].count([])) != 1:
        found = f"{count} valid alternatives" if count else "none valid"
        yield whole(f"validate one and only one schema (oneOf). Found {found}")
        yield from () if count else faults["oneOf"][0]
    if any(faults["allOf"]):
        yield from (cause for causes in faults["allOf"] for cause in causes)
        ending = ". None validated" if all(faults["allOf"]) else ""
        yield whole(f"validate all the schemas (allOf){ending}")
    if "not" in schema and not any(schema_faults(schema["not"], value, path)):
        yield whole("not validate the schema (not)")
