"""Turns JSON into the values that the library takes: plain dicts and lists, with times as protocol buffers."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from harness.api.cel.errors import CannotEvaluate
from harness.api.cel.functions.authorizer import Authorize
from harness.api.cel.types import DYN, OPTIONAL, Type
from harness.model.frozen import FrozenDict

_NEEDS_CARE = re.compile(r"\\u0000|\\ud|[0-9]{19}")
"""In JSON: a NUL, what may be half a surrogate pair, or a number that may not fit in 64 bits."""
_SECONDS = {
    "ns|nano": 1e-9,
    "us|µs|micro": 1e-6,
    "ms|milli": 1e-3,
    "s$|sec": 1,
    "m$|min": 60,
    "h$|hr|hour": 3600,
    "d$|day": 86400,
    "w$|wk|week": 604800,
}


def to_cel(value: Any, type_: Type = DYN) -> Any:
    """An optional becomes a list of one value or none, and a value of a library's type a map with one key."""
    if type_.name == OPTIONAL:
        return [] if value is None else [to_cel(value, type_.element)]
    if "." in type_.name:
        return {type_.name: to_cel(value)}
    if isinstance(value, str):
        return _from_text(value, type_.name)
    if type_.name == "dyn" and isinstance(value, FrozenDict) and not _NEEDS_CARE.search(text := json.dumps(value)):
        return json.loads(text)  # Several times faster than the walk below.
    if isinstance(value, dict):
        if type_.name == "object":
            return _object(value, type_)
        return {_text(key) if isinstance(key, str) else key: to_cel(item, type_.element) for key, item in value.items()}
    if isinstance(value, list):
        return [to_cel(item, type_.element) for item in value]
    if type(value) is int and (type_.name == "double" or not -(2**63) <= value < 2**63):
        return float(value)
    if isinstance(value, timedelta):
        return _duration(value)
    return _timestamp(value) if isinstance(value, datetime) else value


def _object(value: dict[str, Any], type_: Type) -> dict[str, Any]:
    """A null counts as absent. Fields that the type lacks stay, since they count when objects are compared."""
    converted: dict[str, Any] = {}
    for key, item in value.items():
        if item is not None:
            names, item_type = type_.by_json_name.get(key) or ((_text(key),), DYN)
            converted |= dict.fromkeys(names, to_cel(item, item_type))
    return converted


def _from_text(text: str, type_name: str) -> Any:
    try:
        match type_name:
            case "bytes":
                return bytearray(base64.b64decode(text, altchars=b"-_"))
            case "timestamp":
                return _timestamp(datetime.fromisoformat(text.upper()))
            case "duration":
                return _duration(_read_duration(text))
    except (ValueError, OverflowError):
        raise CannotEvaluate(f"{text!r} can't be read as a {type_name}") from None
    return _text(text)


def _text(text: str) -> str:
    if "\0" in text:
        raise CannotEvaluate("a string has a NUL character")
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def _read_duration(text: str) -> timedelta:
    """OpenAPI's `duration` is wider than CEL's: it takes `3d` and `2 weeks`."""
    seconds = sum(
        float(amount) * length
        for amount, unit in re.findall(r"([0-9]*\.?[0-9]+)\s*([a-zµ]+)", text.lower())
        for names, length in _SECONDS.items()
        if re.match(names, unit)
    )
    return timedelta(seconds=-seconds if text.startswith("-") else seconds)


def _duration(length: timedelta) -> Duration:
    message = Duration()
    message.FromTimedelta(length)
    return message


def _timestamp(time: datetime) -> Timestamp:
    message = Timestamp()
    message.FromDatetime(time if time.tzinfo else time.replace(tzinfo=UTC))
    return message


class Variables:
    """JSON values by name. Each is converted once, and only if a program reads it."""

    def __init__(self, values: Mapping[str, Any], authorize: Authorize | None = None) -> None:
        self.authorize = authorize
        self._values = values
        self._converted: dict[tuple[str, Type], Any] = {}

    def get(self, name: str, type_: Type) -> Any:
        if (name, type_) not in self._converted:
            self._converted[name, type_] = to_cel(self._values[name], type_)
        return self._converted[name, type_]
