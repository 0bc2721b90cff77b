"""Functions of lists, and what the library lacks for building maps and opening optional values."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.registry import function, type_name
from harness.api.cel.types import DYN
from harness.api.cel.unordered import are_equal

_ORDERED = ("int", "uint", "double", "bool", "duration", "timestamp", "string", "bytes")
_ZEROS = {"int": 0, "uint": 0, "double": 0.0, "duration": timedelta(0)}


def _is_less(left: Any, right: Any) -> bool:
    """Values of two types are in no order, unless both are numbers."""
    names = {type_name(left), type_name(right)}
    return (names <= {"int", "double"} or (len(names) == 1 and names <= {*_ORDERED})) and bool(left < right)


def _is_sorted(items: list[Any]) -> bool:
    return not any(_is_less(later, earlier) for earlier, later in pairwise(items))


def _extreme(name: str, beats: Callable[[Any, Any], bool], items: list[Any]) -> Any:
    if not items:
        raise EvaluationError(f"{name} called on empty list")
    best = items[0]
    for item in items:
        if beats(item, best):
            best = item
    return best


def _sum(zero: Any, items: list[Any]) -> Any:
    if any(type_name(item) != type_name(zero) for item in items):
        raise EvaluationError("no such overload")
    total = sum(items, zero)
    if isinstance(total, int) and not -(2**63) <= total < 2**63:
        raise EvaluationError("integer overflow")
    return total


for _item in _ORDERED:
    _list, _then = f"list<{_item}>", "uint" if _item == "uint" else ""
    function("isSorted()", "bool", on=_list)(_is_sorted)
    function("min()", _item, on=_list, then=_then)(partial(_extreme, "min", _is_less))
    function("max()", _item, on=_list, then=_then)(partial(_extreme, "max", lambda item, best: _is_less(best, item)))
    if _item in _ZEROS:
        function("sum()", _item, on=_list, then=_then)(partial(_sum, _ZEROS[_item]))


def _places(items: list[Any], wanted: Any) -> list[int]:
    return [index for index, item in enumerate(items) if are_equal(DYN, item, wanted)] or [-1]


function("indexOf(~T)", "int", on="list<~T>")(lambda items, wanted: _places(items, wanted)[0])
function("lastIndexOf(~T)", "int", on="list<~T>")(lambda items, wanted: _places(items, wanted)[-1])

# Optional values can't reach Python, so calls of these are rewritten, and they are only declared here.
function("optional.unwrap(list<optional_type<~T>>)", "list<~T>")(list)
function("unwrapOpt()", "list<~T>", on="list<optional_type<~T>>")(list)


@function("cel.@mapInsert(map, map)", "map", replaces="@mapInsert_map_map")
def _insert_all(built: dict[Any, Any], entries: dict[Any, Any]) -> dict[Any, Any]:
    """A step of `transformMapEntry`."""
    for key in entries:
        if key in built:
            raise EvaluationError(f"insert failed: key {key} already exists")
    return built | entries


@function("cel.@mapInsert(map, dyn, dyn)", "map", replaces="@mapInsert_map_key_value")
def _insert(built: dict[Any, Any], key: Any, value: Any) -> dict[Any, Any]:
    """A step of `transformMap`."""
    return _insert_all(built, {key: value})
