"""Merging an applied configuration into an object, and taking out what its manager no longer applies."""

from __future__ import annotations

from collections import deque
from typing import Any

from harness.api.ownership.field_set import FieldSet, is_member
from harness.api.ownership.steps import is_divisible, item_step
from harness.api.schema import ANY, Schema
from harness.model.frozen import FrozenDict, FrozenList, same


def merge_applied(live: Any, applied: Any, schema: Schema) -> Any:
    """Both values are frozen. What is equal in both keeps the identity that it has in `live`."""
    if not live or not is_divisible(live, schema):
        return live if type(live) is type(applied) and same(live, applied) else applied
    if applied is None:
        return live
    merged: Any = applied
    if isinstance(live, dict) and isinstance(applied, dict):
        changes = {key: merge_applied(live.get(key), item, schema.child(key) or ANY) for key, item in applied.items()}
        merged = FrozenDict(live | changes)
    elif isinstance(live, list) and isinstance(applied, list):
        merged = _merge_lists(live, applied, schema)
    return live if same(merged, live) else merged


def _merge_lists(live: list[Any], applied: list[Any], schema: Schema) -> FrozenList:
    """Applied items take their own order. The live list's other items stay ahead of the next item that is in both."""
    rest = deque((item_step(item, schema), item) for item in live)
    existing: dict[str, Any] = {}
    for step, item in rest:
        existing[step] = None if step in existing else item
    wanted = {item_step(item, schema): item for item in applied}
    shared = deque(step for step in wanted if step in existing)
    result = []
    for step, item in wanted.items():
        while rest and (not shared or rest[0][0] != shared[0]):
            other_step, other = rest.popleft()
            if other_step not in wanted:
                result.append(other)
        result.append(merge_applied(existing.get(step), item, schema.items or ANY))
        if shared and shared[0] == step:
            shared.popleft()
    return FrozenList(result + [item for step, item in rest if step not in wanted])


def prune(value: Any, schema: Schema, released: FieldSet, owned: FieldSet | None) -> Any:
    """`value` without the parts in `released` that are not `owned`. `None` if that leaves nothing of it.

    A declared struct goes with the last field that anybody owns in it, and takes its defaults along.
    """
    if not value or not released or not is_divisible(value, schema):
        return value
    is_map = isinstance(value, dict)
    kept: list[tuple[Any, Any]] = []
    for key, part in value.items() if is_map else (("", item) for item in value):
        step = f"f:{key}" if is_map else item_step(part, schema)
        gone, stays = released.get(step), owned.get(step) if owned else None
        is_declared = is_map and key in schema.fields
        if gone is None:
            kept.append((key, part))
        elif (stays is not None) if is_declared else (is_member(stays) or not is_member(gone)):
            kept.append((key, prune(part, (schema.child(key) if is_map else schema.items) or ANY, gone, stays)))
    if not kept:
        return None
    pruned = FrozenDict(kept) if is_map else FrozenList([part for _, part in kept])
    return value if pruned == value else pruned
