"""`Cause`: one reason why an object is invalid, worded as the real server words it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple


class Cause(NamedTuple):
    """An entry of a 422's `details.causes`. While a check runs, `field` is relative to the value that it was given."""

    reason: str
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


Causes = Iterable[Cause]


def under(path: str, causes: Causes) -> list[Cause]:
    """The causes of a part, as those of the value that holds it at `path`."""
    return [
        Cause(reason, f"{path}.{field}" if path and field and field[0] != "[" else path + field, message)
        for reason, field, message in causes
    ]


def shown(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)


def _cause(reason: str, field: str, *parts: str) -> Cause:
    return Cause(f"FieldValue{reason}", field, ": ".join(filter(None, parts)))


def invalid(field: str, value: Any, detail: str) -> Cause:
    return _cause("Invalid", field, "Invalid value", shown(value), detail)


def wrong_type(field: str, value: Any, detail: str) -> Cause:
    return _cause("TypeInvalid", field, "Invalid value", shown(value), detail)


def missing(field: str, detail: str = "") -> Cause:
    return _cause("Required", field, "Required value", detail)


def forbidden(field: str, detail: str) -> Cause:
    return _cause("Forbidden", field, "Forbidden", detail)


def duplicate(field: str, value: Any) -> Cause:
    return _cause("Duplicate", field, "Duplicate value", shown(value))


def not_found(field: str, value: Any) -> Cause:
    return _cause("NotFound", field, "Not found", shown(value))


def unsupported(field: str, value: Any, choices: Iterable[Any]) -> Cause:
    listed = ", ".join(shown(choice if isinstance(choice, str) else shown(choice)) for choice in choices)
    return _cause("NotSupported", field, "Unsupported value", shown(value), listed and f"supported values: {listed}")


def too_long(field: str, limit: int) -> Cause:
    unit = "byte" if limit == 1 else "bytes"
    return _cause("TooLong", field, "Too long", f"may not be more than {limit} {unit}")


def too_many(field: str, count: int, limit: int) -> Cause:
    unit = "item" if limit == 1 else "items"
    return _cause("TooMany", field, "Too many", str(count), f"must have at most {limit} {unit}")
