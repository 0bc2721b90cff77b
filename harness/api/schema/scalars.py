"""Reading single values: each reader returns the spelling that is stored, or raises `Mismatch`."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

from harness.core.virtual_time.whole_seconds import with_lost_fraction
from harness.model.frozen import freeze
from harness.model.quantity import canonical

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_JSON_NAMES = {bool: "bool", int: "number", float: "number", str: "string"}


class Mismatch(Exception):
    """A value can't be read as its field's type. The path fills in as the exception leaves each enclosing value."""

    def __init__(self, found: str, expected: str = "") -> None:
        self.found = found
        self.expected = expected
        self.path: list[str | int] = []
        self.struct = ""


def wrong_type(value: Any, expected: str) -> Mismatch:
    found = "object" if isinstance(value, dict) else "array" if isinstance(value, list | tuple) else None
    return Mismatch(found or _JSON_NAMES.get(type(value), type(value).__name__), expected)


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, "string")
    return str.__str__(value)  # A member of a string enum is stored as its text.


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(value, "bool")
    return value


def _integer(limit: int, name: str, value: Any) -> int:
    if type(value) is int and -limit <= value < limit:
        return value
    if type(value) in (int, float):
        raise Mismatch(f"number {value}", name)
    raise wrong_type(value, name)


_int32 = partial(_integer, 2**31, "int32")


def _number(value: Any) -> int | float:
    if type(value) not in (int, float):
        raise wrong_type(value, "float64")
    return int(value) if value % 1 == 0 else float(value)


def _int_or_string(value: Any) -> int | str:
    return _string(value) if isinstance(value, str) else _int32(value)


def _bytes(value: Any) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, "[]uint8")
    try:
        return base64.b64encode(base64.b64decode(value.replace("\n", "").replace("\r", ""), validate=True)).decode()
    except ValueError:
        stray = re.search(r"[^A-Za-z0-9+/\r\n]", value)
        raise Mismatch(f"illegal base64 data at input byte {stray.start() if stray else len(value) // 4 * 4}") from None


def _quantity(value: Any) -> str:
    try:
        return canonical(value)
    except (ValueError, TypeError):
        raise Mismatch(
            "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        ) from None


def _time(precision: str, value: Any) -> str | None:
    if type(value) is str:
        return _in_utc(with_lost_fraction(value) if precision == "microseconds" else value, precision)
    if isinstance(value, datetime):  # YAML reads an unquoted time as one.
        value = value.replace(tzinfo=value.tzinfo or UTC).isoformat(timespec=precision)
    return _in_utc(_string(value), precision)


@lru_cache(maxsize=1024)
def _in_utc(text: str, precision: str) -> str | None:
    """`None` for the first instant of year 1, which Kubernetes uses for "no time"."""
    match, fraction = _RFC_3339.fullmatch(text), ".000000" if precision == "microseconds" else ""
    try:
        if match is None or (fraction and len(match[1] or "") != len(fraction)):
            raise ValueError(text)
        moment = datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise Mismatch(f'parsing time "{text}" as "2006-01-02T15:04:05{fraction}Z07:00": cannot parse it') from None
    return None if moment == datetime.min else moment.isoformat(timespec=precision) + "Z"


READERS: dict[str, Callable[[Any], Any]] = {
    "string": _string,
    "boolean": _boolean,
    "int32": _int32,
    "int64": partial(_integer, 2**63, "int64"),
    "number": _number,
    "int-or-string": _int_or_string,
    "bytes": _bytes,
    "quantity": _quantity,
    "time": partial(_time, "seconds"),
    "micro-time": partial(_time, "microseconds"),
    "any": freeze,
}
ZEROS: dict[str, Any] = {
    "string": "",
    "boolean": False,
    "int32": 0,
    "int64": 0,
    "number": 0,
    "int-or-string": 0,
    "bytes": "",
    "quantity": "0",
}
