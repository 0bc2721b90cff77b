"""Lists whose `x-kubernetes-list-type` is `set` or `map`: their order does not count, and `+` merges them."""

from __future__ import annotations

from typing import Any

from harness.api.cel.types import DYN, Type


def are_equal(type_: Type, left: Any, right: Any) -> bool:
    """As in Kubernetes, the type of the left side decides."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            are_equal(type_.fields.get(key, type_.element), item, right[key]) for key, item in left.items()
        )
    if not (isinstance(left, list) and isinstance(right, list)):
        return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)
    if len(left) != len(right):
        return False
    if type_.is_unordered:
        return all(any(are_equal(type_.element, own, other) for own in left) for other in right)
    return all(are_equal(type_.element, *pair) for pair in zip(left, right, strict=True))


def merge(type_: Type, left: list[Any], right: list[Any]) -> list[Any]:
    """The left list's items keep their places. Where a key is in both, the right list's item wins."""

    def identity(item: Any) -> Any:
        return [item.get(key) for key in type_.keys] if type_.keys else item

    merged = list(left)
    for item in right:
        places = (index for index, own in enumerate(left) if are_equal(DYN, identity(own), identity(item)))
        place = next(places, len(merged))
        merged[place : place + 1] = [item]
    return merged
