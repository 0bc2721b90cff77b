"""Decoding the protobuf request bodies that kubectl and helm send. Responses are JSON, which both accept."""

from __future__ import annotations

import base64
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from harness.api.schema import Schema, protobuf_fields, schema_of
from harness.core.clock import format_time
from harness.core.errors import ApiError, Unsupported
from harness.model.frozen import MAX_DEPTH
from harness.transport.rest.bodies import decode_json, too_deep

_MAGIC = b"k8s\0"
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_VARINT_TYPES = ("boolean", "int32", "int64")
_JSON_TYPES = ("meta.v1.FieldsV1", "runtime.RawExtension", "apiextensions.v1.JSON")

Wire = int | bytes


def decode_protobuf(raw: bytes) -> dict[str, Any]:
    try:
        if not raw.startswith(_MAGIC):
            raise ValueError("it does not start with the prefix k8s\\0")
        envelope = dict(_fields(raw[len(_MAGIC) :]))
        api_version, kind = (_bytes(dict(_fields(envelope.get(1, b""))).get(n, b"")).decode() for n in (1, 2))
        schema = schema_of(api_version, kind)
        if schema is None:
            raise ValueError(f'no kind "{kind}" is registered for version "{api_version}"')
        return {"apiVersion": api_version, "kind": kind, **_value(envelope.get(2, b""), schema, 0)}
    except (ValueError, OverflowError, struct.error) as error:
        raise ApiError(400, f"the body is not a valid protobuf message: {error}") from None


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("a number is cut short or too long")


def _fields(message: Wire) -> Iterator[tuple[int, Wire]]:
    data, position = _bytes(message), 0
    while position < len(data):
        tag, position = _varint(data, position)
        number, wire_type = tag >> 3, tag & 7
        if wire_type == _VARINT:
            value, position = _varint(data, position)
            yield number, value
            continue
        size, position = _varint(data, position) if wire_type == _SIZED else (_FIXED_SIZES.get(wire_type, -1), position)
        if not 0 <= size <= len(data) - position:
            raise ValueError(f"field {number} is cut short or of an unknown wire type")
        yield number, data[position : position + size]
        position += size


def _bytes(wire: Wire) -> bytes:
    if isinstance(wire, int):
        raise ValueError("a number stands where text or a message belongs")
    return wire


def _integer(wire: Wire) -> int:
    if not isinstance(wire, int):
        raise ValueError("text or a message stands where a number belongs")
    return wire - (1 << 64) if wire >> 63 else wire


def _struct(message: Wire, table: Any, depth: int) -> dict[str, Any]:
    if depth > MAX_DEPTH:
        raise too_deep()
    result: dict[str, Any] = {}
    for number, wire in _fields(message):
        entry = table.get(number)
        if isinstance(entry, tuple):
            _add(result, entry[0], entry[1], wire, depth + 1)
        elif entry is not None:
            result.update(_struct(wire, entry, depth))
    return result


def _add(result: dict[str, Any], key: str, schema: Schema, wire: Wire, depth: int) -> None:
    if schema.items is not None:
        is_packed = schema.items.type in _VARINT_TYPES and isinstance(wire, bytes)
        items = _unpack(_bytes(wire)) if is_packed else [wire]
        result.setdefault(key, []).extend(_value(item, schema.items, depth + 1) for item in items)
    elif schema.values is not None:
        entry = dict(_fields(wire))
        name = _bytes(entry.get(1, b"")).decode()
        result.setdefault(key, {})[name] = _value(entry.get(2, b""), schema.values, depth + 1)
    else:
        result[key] = _value(wire, schema, depth)


def _unpack(data: bytes) -> Iterator[int]:
    position = 0
    while position < len(data):
        value, position = _varint(data, position)
        yield value


def _value(wire: Wire, schema: Schema, depth: int) -> Any:
    match schema.type:
        case "string":
            return _bytes(wire).decode(errors="replace")
        case "bytes":
            return base64.b64encode(_bytes(wire)).decode()
        case "boolean":
            return bool(_integer(wire))
        case "int32" | "int64":
            return _integer(wire)
        case "number":
            return struct.unpack("<d", _bytes(wire))[0]
        case "object":
            return _struct(wire, protobuf_fields(schema.name), depth)
        case "array" if schema.items is not None:  # A map's value, which protobuf wraps in a message.
            return [_value(item, schema.items, depth + 1) for _, item in _fields(wire)]
    return _special(dict(_fields(wire)), schema)


def _special(parts: dict[int, Wire], schema: Schema) -> Any:
    """A type that is a small message in protobuf, and a plain value in JSON."""
    if not parts:
        return None
    if schema.type == "quantity":
        return _bytes(parts.get(1, b"0")).decode()
    if schema.type == "int-or-string":
        return _bytes(parts.get(3, b"")).decode() if parts.get(1) else _integer(parts.get(2, 0))
    if schema.type in ("time", "micro-time"):
        time = _EPOCH + timedelta(seconds=_integer(parts.get(1, 0)), microseconds=_integer(parts.get(2, 0)) // 1000)
        return format_time(time) if schema.type == "time" else f"{time.isoformat(timespec='microseconds')[:-6]}Z"
    if schema.name in _JSON_TYPES:
        return decode_json(_bytes(parts.get(1) or b"null")).value
    raise Unsupported(f"{schema.name} can't be read from protobuf; send this object as JSON")
