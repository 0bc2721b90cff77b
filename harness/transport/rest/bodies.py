"""Decoding request bodies, within limits that keep a hostile or broken one cheap."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from harness.core.errors import ApiError, ManifestError
from harness.model.documents import parse_documents
from harness.model.frozen import MAX_DEPTH

MAX_BYTES = 3 << 20

YAML = "application/yaml"
PROTOBUF = "application/vnd.kubernetes.protobuf"


@dataclass(frozen=True, slots=True)
class Body:
    """A request's body, decoded to JSON values."""

    value: Any
    duplicates: tuple[str, ...] = ()
    """The paths of keys that were given twice. The last value counts."""


def too_large() -> ApiError:
    return ApiError(413, f"Request entity too large: limit is {MAX_BYTES}")


def too_deep() -> ApiError:
    return ApiError(400, f"the body is nested more than {MAX_DEPTH} levels deep")


def unknown_format(*accepted: str) -> ApiError:
    formats = ", ".join(accepted)
    return ApiError(415, f"the body of the request was in an unknown format - accepted media types include: {formats}")


def of_type(expected: type, body: Body) -> Body:
    if not isinstance(body.value, expected):
        wanted = "an object" if expected is dict else "an array"
        raise ApiError(400, f"the body must be {wanted}, got {json.dumps(body.value)[:40]}")
    return body


def decode_json(raw: bytes) -> Body:
    repeated: dict[int, list[str]] = {}
    overwritten = []  # Kept alive, so that no other object can have an id in `repeated`.

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) != len(pairs):
            repeated[id(result)] = [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]
            overwritten.append(pairs)
        return result

    try:
        text = raw.decode(errors="replace")
        value = json.loads(text, object_pairs_hook=as_dict, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise ApiError(400, f"the body is not valid JSON: {error}") from None
    if raw.count(b"{") + raw.count(b"[") > MAX_DEPTH:
        _check_depth(value)
    return Body(value, tuple(_paths(value, repeated, "")) if repeated else ())


def decode_yaml(raw: bytes) -> Body:
    if raw.lstrip().startswith(b"{"):
        try:
            return decode_json(raw)
        except ApiError:
            pass  # YAML's flow style starts in the same way.
    try:
        value = next((document.content for document in parse_documents(raw.decode(errors="replace"), "body")), None)
    except ManifestError as error:
        raise ApiError(400, f"error decoding YAML: {error}") from None
    # Aliases can make a short text stand for a long one.
    if b"*" in raw and any(size > MAX_BYTES for size in accumulate(map(len, json.JSONEncoder().iterencode(value)))):
        raise too_large()
    return Body(value)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [each for each in level if isinstance(each, (dict, list))]
        if not containers:
            return
        level = [child for each in containers for child in (each.values() if isinstance(each, dict) else each)]
    raise too_deep()


def _paths(value: Any, repeated: dict[int, list[str]], prefix: str) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{prefix}.{key}".removeprefix(".") for key in repeated.get(id(value), ()))
        for key, item in value.items():
            yield from _paths(item, repeated, f"{prefix}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _paths(item, repeated, f"{prefix}[{index}]")
