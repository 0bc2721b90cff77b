"""Finds the fields of a request that its schema does not know."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Self

from harness.api.schema.node import Schema
from harness.core.errors import suggestion


class UnknownField(str):
    """The path of an unknown field, such as `spec.containers[0].imagee`."""

    suggestion: str
    """`; did you mean "image"?`, or empty."""

    def __new__(cls, parent: str, key: str = "", known: Iterable[str] = ()) -> Self:
        path = super().__new__(cls, f"{parent}.{key}" if parent and key else parent or key)
        path.suggestion = suggestion(key, known)
        return path


def unknown_fields(schema: Schema, value: Any, path: str = "") -> Iterator[UnknownField]:
    if isinstance(value, dict):
        for key, item in value.items():
            child = schema.child(key)
            if child is None:
                yield UnknownField(path, str(key), schema.fields)
            elif child.fields or child.values or child.items or not child.preserve_unknown:
                yield from unknown_fields(child, item, f"{path}.{key}" if path else key)
    elif isinstance(value, list | tuple) and schema.items:
        for index, item in enumerate(value):
            yield from unknown_fields(schema.items, item, f"{path}[{index}]")
