"""The three-way merge of `kubectl apply`: set what is applied, and take away what no longer is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from harness.api.patches.strategic import arrange
from harness.api.schema import ANY, Schema
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, replace


def three_way_merge(live: Any, last: Any, applied: Any, schema: Schema, *, is_union: bool = False) -> Any:
    """All three are frozen. In a union, such as a volume's source, a change drops whatever is not applied."""
    if isinstance(live, dict) and isinstance(applied, dict):
        last = last if isinstance(last, dict) else EMPTY
        merged = _merge_maps(live, last, applied, schema)
        if merged != live and (is_union or "retainKeys" in schema.patch_strategy):
            merged = {key: value for key, value in merged.items() if key in applied}
        return FrozenDict(merged)
    if isinstance(live, list) and isinstance(applied, list) and "merge" in schema.patch_strategy:
        return _merge_lists(live, last if isinstance(last, list) else [], applied, schema)
    return applied


def _merge_maps(live: Json, last: Json, applied: Json, schema: Schema) -> dict[str, Any]:
    merged = dict(live)
    for key in last:
        if key not in applied and key in merged:
            # Others' labels and annotations outlast the last one that was applied.
            if schema.name == "meta.v1.ObjectMeta" and isinstance(last[key], dict | list):
                merged[key] = three_way_merge(live[key], last[key], type(last[key])(), schema.child(key) or ANY)
            else:
                del merged[key]
    for key, value in applied.items():
        if value is None:
            merged.pop(key, None)
        elif "replace" in (child := schema.child(key) or ANY).patch_strategy:
            merged[key] = value
        else:
            merged[key] = three_way_merge(live.get(key), last.get(key), value, child)
    return merged


def _merge_lists(live: list[Any], last: list[Any], applied: list[Any], schema: Schema) -> list[Any]:
    def identity(item: Any) -> str:
        return repr(item.get(schema.merge_key) if isinstance(item, dict) else item)

    existing, before, wanted = ({identity(item): item for item in items} for items in (live, last, applied))
    if schema.merge_key and (len(existing) < len(live) or len(wanted) < len(applied) or len(before) < len(last)):
        return _merge_repeated(live, last, applied, schema.items or ANY, identity)
    is_union = "retainKeys" in schema.patch_strategy
    merged = [item for key, item in existing.items() if key not in wanted and key not in before]
    for key, item in wanted.items():
        merged.append(three_way_merge(existing.get(key), before.get(key), item, schema.items or ANY, is_union=is_union))
    return FrozenList(arrange(merged, applied, live, identity))


def _merge_repeated(
    live: list[Any], last: list[Any], applied: list[Any], schema: Schema, identity: Callable[[Any], str]
) -> list[Any]:
    """For a list in which a merge key is repeated, such as one port for both TCP and UDP.

    kubectl's patch can name items only by their key. So every change to an item lands on the first with its key, an
    item that is added is merged into that one too, and removing one removes them all.
    """
    merged = list(live)
    for key in dict.fromkeys(map(identity, (*applied, *last))):
        # kubectl pairs the items of one key from the last to the first.
        existing, before, wanted = (
            [item for item in reversed(items) if identity(item) == key] for items in (live, last, applied)
        )
        if len(before) > len(wanted):
            merged = [item for item in merged if identity(item) != key]
            continue
        if not existing:
            merged.append(FrozenDict(wanted[0]))
        first = next(index for index, item in enumerate(merged) if identity(item) == key)
        for index, item in enumerate(wanted):
            paired = existing[index] if index < len(existing) else EMPTY
            result = three_way_merge(paired, before[index] if index < len(before) else None, item, schema)
            changes = {
                field: result.get(field) for field in (*paired, *result) if result.get(field) != paired.get(field)
            }
            merged[first] = replace(merged[first], **changes)
    if merged == live and list(map(identity, live)) == list(map(identity, applied)):
        return live
    return FrozenList(arrange(merged, applied, live, identity))
