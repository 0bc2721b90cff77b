"""Comparing an object's fields with the `has` of an expectation.

The kind's schema tells a misspelt field from an absent one, and a quantity from text.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from harness.api.schema.node import ANY, Schema
from harness.api.schema.scalars import ZEROS
from harness.core.errors import suggestion
from harness.model.field_paths import steps_of
from harness.model.frozen import Json
from harness.model.quantity import parse_quantity
from harness.scenario.counts import Count


def check_paths(schema: Schema, expected: Json) -> None:
    """Raises `ValueError` for a field that no object of the kind can have: a claim that it is absent would pass."""
    for path, wanted in expected.items():
        _check_keys(_schema_at(schema, path), wanted, path)


def differences(obj: Json, schema: Schema, expected: Json) -> Iterator[str]:
    """A sentence for each path at which the object does not have what is expected."""
    for path, wanted in expected.items():
        found, hint = _lookup(obj, path)
        if not _agrees(found, wanted, _schema_at(schema, path)):
            shown = "nothing" if found is None else json.dumps(found, ensure_ascii=False)[:200]
            yield f"expected {path} to be {json.dumps(wanted, ensure_ascii=False)}, found {shown}{hint}"


def _schema_at(schema: Schema, path: str) -> Schema:
    for step in steps_of(path):
        if schema.items is None:
            schema = _child(schema, step, path)
            continue
        schema = schema.items
        if "=" in step:
            _child(schema, step.partition("=")[0], path)
        elif not step.isdecimal():
            raise ValueError(f'{path}: "{step}" follows a list; choose an item first, as with [0] or [name=web]')
    return schema


def _child(schema: Schema, key: str, path: str) -> Schema:
    child = ANY if schema.type == "any" else schema.child(key)
    if child is None:
        hint = suggestion(key, schema.fields) if schema.fields else "; write a key that has dots as [a.b/c]"
        raise ValueError(f'{path}: there is no field "{key}"{hint}')
    return child


def _check_keys(schema: Schema, wanted: Any, path: str) -> None:
    if isinstance(wanted, list):
        for item in wanted:
            _check_keys(schema.items or ANY, item, path)
    elif isinstance(wanted, dict) and schema.type == "object":
        for key, item in wanted.items():
            _check_keys(_child(schema, key, path), item, f"{path}.{key}")


def _lookup(value: Any, path: str) -> tuple[Any, str]:
    for step in steps_of(path):
        if isinstance(value, dict):
            if step not in value:
                return None, suggestion(step, value)
            value = value[step]
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            key, _, wanted = step.partition("=")
            value = next((item for item in value if isinstance(item, dict) and str(item.get(key)) == wanted), None)
        else:
            return None, ""
    return value, ""


def _agrees(found: Any, wanted: Any, schema: Schema) -> bool:
    """Whether a value is as wanted.

    A mapping need only name some of the keys. `null` is a missing field, and `{min, max}` bounds a number.
    """
    if found is None and wanted is not None and schema.presence == "omit-zero":
        found = [] if schema.items else ZEROS.get(schema.type)  # Kubernetes leaves out a readyReplicas of 0.
    if isinstance(wanted, dict):
        if _is_bounds(wanted) and not isinstance(found, dict):
            return isinstance(found, int) and found in Count.of(wanted)
        return isinstance(found, dict) and all(
            _agrees(found.get(key), item, schema.child(key) or ANY) for key, item in wanted.items()
        )
    if isinstance(wanted, list):
        return (
            isinstance(found, list)
            and len(found) == len(wanted)
            and all(_agrees(*pair, schema.items or ANY) for pair in zip(found, wanted, strict=True))
        )
    if schema.type == "quantity":
        with suppress(TypeError, ValueError):
            return parse_quantity(found) == parse_quantity(wanted)
    if isinstance(found, str) and isinstance(wanted, (bool, int, float)):
        return found.lower() == str(wanted).lower()  # An unquoted true or 2, where Kubernetes has text.
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def _is_bounds(wanted: Json) -> bool:
    return bool(wanted) and wanted.keys() <= {"min", "max"}
