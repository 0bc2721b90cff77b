"""`FieldSet`: a set of paths into an object, held in the `FieldsV1` wire format.

The set is a tree. A key is one step: `f:name` for a field, `k:{"name":"a"}` for an item of a keyed list, `v:"a"` for
an item of a set. A node without children is in the set, and one with children is in it if it has the key `.`.

Trees that are built alike are one object. So thousands of pods share theirs, and operations are cached by identity.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Any

from harness.model.frozen import FrozenDict

ITSELF = "."
CACHE_SIZE = 4096
_STEP = itemgetter(0)


class FieldSet(FrozenDict):
    """Never empty: the empty set is `None`."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]


LEAF = FieldSet()
"""The set that holds only the path to this node."""


def field_set(children: Mapping[str, FieldSet]) -> FieldSet | None:
    return shared_node(tuple(children.items())) if children else None


@lru_cache(CACHE_SIZE)
def shared_node(children: tuple[tuple[str, FieldSet], ...]) -> FieldSet:
    """The node with these children, of which there must be some."""
    if len(children) == 1 and children[0][0] == ITSELF:
        return LEAF
    return FieldSet(sorted(children, key=_STEP))


def parse(wire: Any) -> FieldSet:
    """Read a `FieldsV1` tree. Raises `ValueError` if it is not one."""
    if isinstance(wire, FieldSet):
        return wire
    if not isinstance(wire, dict):
        raise ValueError(f"expected an object, got {wire!r}")
    for step in wire:
        if step != ITSELF and step[1:2] != ":":
            raise ValueError(f"missing colon: {step}")
        if step[0] in "kvi":
            json.loads(step[2:])
    return field_set({step: parse(child) for step, child in wire.items()}) or LEAF


def is_member(node: FieldSet | None) -> bool:
    """Whether the path to `node` is itself in the set, and not only paths below it."""
    return node is not None and (not node or ITSELF in node)


def children_of(node: FieldSet) -> Mapping[str, FieldSet]:
    """A node's children, with `.` spelt out for a leaf."""
    return node or {ITSELF: LEAF}


@lru_cache(CACHE_SIZE)
def union(left: FieldSet | None, right: FieldSet | None) -> FieldSet | None:
    if left is None or right is None or left is right:
        return right if left is None else left
    before, added = children_of(left), dict[str, Any]()
    for step, child in children_of(right).items():
        own = before.get(step)
        joined = child if own is None or own is child else union(own, child)
        if joined is not own:
            added[step] = joined
    if not added:
        return left
    # This function's own cache shares the result. Only a new step can upset the order.
    result = {**before, **added}
    return FieldSet(result if len(result) == len(before) else sorted(result.items(), key=_STEP))


@lru_cache(CACHE_SIZE)
def difference(left: FieldSet | None, right: FieldSet | None) -> FieldSet | None:
    if left is None or right is None or left is right:
        return None if left is right else left
    result, changed = dict(children_of(left)), False
    for step, child in children_of(right).items():
        if (own := result.get(step)) is not None:
            rest = None if step == ITSELF else difference(own, child)
            changed = changed or rest is not own
            if rest is None:
                del result[step]
            else:
                result[step] = rest
    return field_set(result) if changed else left


def intersection(left: FieldSet | None, right: FieldSet | None) -> FieldSet | None:
    return difference(left, difference(left, right))


def paths(node: FieldSet | None, prefix: str = "") -> Iterator[str]:
    """Each path as conflicts name it, such as `.spec.containers[name="main"].image`."""
    if node is not None:
        steps = [step for step in node if step != ITSELF]
        yield from (prefix + describe(step) for step in steps if is_member(node[step]))
        for step in steps:
            yield from paths(node[step], prefix + describe(step))


def describe(step: str) -> str:
    if step[0] == "k":
        keys = json.loads(step[2:])
        return "[" + ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) + "]"
    return {"f": ".{}", "v": "[={}]"}.get(step[0], "[{}]").format(step[2:])
