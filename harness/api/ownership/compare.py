"""Which fields a write sets and which it removes.

Every write comes through here, so only what changed is visited: a part that kept its identity is skipped, and the
answer for a part that many objects share is remembered.
"""

from __future__ import annotations

from collections.abc import Container
from functools import lru_cache
from typing import Any

from harness.api.ownership.field_set import CACHE_SIZE, ITSELF, LEAF, FieldSet, field_set, shared_node, union
from harness.api.ownership.steps import blank, is_divisible, item_step, null_fields, parts
from harness.api.schema import ANY, Schema
from harness.model.frozen import EMPTY, Json, address, same

Changes = tuple[FieldSet | None, FieldSet | None]
"""The fields that were added or modified, and those that were removed."""

OWNED_METADATA = (
    "annotations",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "labels",
    "ownerReferences",
)
"""The rest of the metadata is the server's."""

_NO_CHANGES: Changes = (None, None)
_ABSENT: Any = object()
_SCALARS = frozenset((str, int, bool))


class _FieldSteps(dict[str, str]):
    """`f:name` by name, so that each pod's tree does not hold texts of its own."""

    def __missing__(self, key: str) -> str:
        if len(self) >= CACHE_SIZE:
            self.clear()
        return self.setdefault(key, f"f:{key}")


_FIELD_STEPS = _FieldSteps()

# By the addresses of the values, which an entry keeps alive so that no other value can take them.
_recent: dict[tuple[int, int, Schema], tuple[Changes, Any, Any]] = {}


def compare_objects(old: Json | None, new: Json, schema: Schema, ignored: frozenset[str] = frozenset()) -> Changes:
    """`old` is `None` for a new object. `ignored` names top-level fields, or metadata as in `metadata.labels`."""
    before = blank(schema) if old is None else old
    skipped, metadata_keys = _scope(ignored)
    changed, removed = _compare_keys(before, new, schema, skipped)
    was, now = before.get("metadata", EMPTY), new.get("metadata") or EMPTY
    if was is not now:
        # Only the keys that can have an owner, and most objects have few of them.
        was = {key: was[key] for key in metadata_keys if key in was} if was else EMPTY
        now = {key: now[key] for key in metadata_keys if key in now}
        sets, removes = _compare_maps(was, now, schema.fields["metadata"])
        if sets is not None:
            changed["f:metadata"] = sets
        if removes is not None:
            removed["f:metadata"] = removes
    return field_set(changed), field_set(removed) if removed else None


@lru_cache(CACHE_SIZE)
def _scope(ignored: frozenset[str]) -> tuple[frozenset[str], tuple[str, ...]]:
    """The top-level keys to skip, and the keys of the metadata to compare."""
    metadata_keys = tuple(key for key in OWNED_METADATA if ignored.isdisjoint(("metadata", f"metadata.{key}")))
    return ignored | {"apiVersion", "kind", "metadata"}, metadata_keys


def _compare_maps(old: Json, new: Json, schema: Schema) -> Changes:
    changed, removed = _compare_keys(old, new, schema, ())
    return field_set(changed), field_set(removed) if removed else None


def _compare_keys(
    old: Json, new: Json, schema: Schema, skipped: Container[str]
) -> tuple[dict[str, FieldSet], dict[str, FieldSet]]:
    changed: dict[str, FieldSet] = {}
    removed: dict[str, FieldSet] = {}
    pairs = new.items() if old.keys() <= new.keys() else (dict.fromkeys(old, _ABSENT) | dict(new)).items()
    for key, now in pairs:
        was = old.get(key, _ABSENT)
        if was is now or key in skipped:
            continue
        if type(now) in _SCALARS and (was is _ABSENT or type(was) is type(now)):
            if was != now:
                changed[_FIELD_STEPS[key]] = LEAF
            continue
        sets, removes = _compare_field(was, now, key, schema)
        if sets is not None:
            changed[_FIELD_STEPS[key]] = sets
        if removes is not None:
            removed[_FIELD_STEPS[key]] = removes
    return changed, removed


def _compare_field(old: Any, new: Any, key: str, parent: Schema) -> Changes:
    schema = parent.fields.get(key) or parent.values or ANY
    if (old is _ABSENT or new is _ABSENT) and key in null_fields(parent):
        old, new = (None, new) if old is _ABSENT else (old, None)
    if schema.atomic or (schema.items is not None and schema.list_type == "atomic"):
        return _compare(old, new, schema)
    known = _recent.get((address(old), address(new), schema))
    if known is not None:
        return known[0]
    changes = _compare(old, new, schema)
    if len(_recent) >= CACHE_SIZE:
        _recent.clear()
    _recent[address(old), address(new), schema] = changes, old, new
    return changes


def _compare(old: Any, new: Any, schema: Schema) -> Changes:
    if old is _ABSENT:
        return _everything(new, schema), None
    if new is _ABSENT:
        return None, _everything(old, schema)
    if same(old, new):
        return _NO_CHANGES
    old_divides, new_divides = is_divisible(old, schema), is_divisible(new, schema)
    if (old_divides or old is None) and (new_divides or new is None) and (old or new):
        if isinstance(old or new, dict):
            return _compare_maps(old or EMPTY, new or EMPTY, schema)
        return _compare_lists(old or (), new or (), schema)
    return _everything(new, schema), _everything(old, schema) if old_divides and old else None


def _compare_lists(old: Any, new: Any, schema: Schema) -> Changes:
    before, after = parts(old, schema), parts(new, schema)
    changed: dict[str, FieldSet] = {}
    removed = {step: _everything(*part) for step, part in before.items() if step not in after}
    for step, (item, item_schema) in after.items():
        was, was_schema = before.get(step, (_ABSENT, item_schema))
        if was is item:
            continue
        if was_schema is item_schema:
            sets, removes = _compare(was, item, item_schema)
        else:  # A key has become shared by several items, or is so no longer.
            sets, removes = _everything(item, item_schema), _everything(was, was_schema)
        if sets is not None:
            changed[step] = sets
        if removes is not None:
            removed[step] = removes
    return field_set(changed), field_set(removed)


def _everything(value: Any, schema: Schema) -> FieldSet:
    """A value's own path, and every path in it."""
    if not is_divisible(value, schema):
        return LEAF
    children = {ITSELF: LEAF}
    if isinstance(value, dict):
        for key, item in value.items():
            children[_FIELD_STEPS[key]] = (
                LEAF if type(item) in _SCALARS else _everything(item, schema.child(key) or ANY)
            )
        for key in null_fields(schema):
            children.setdefault(_FIELD_STEPS[key], LEAF)
    else:
        for item in value:
            step = item_step(item, schema)
            children[step] = LEAF if step in children else _everything(item, schema.items or ANY)
    return shared_node(tuple(children.items()))


def differing_fields(old: Json, new: Json, schema: Schema) -> FieldSet | None:
    """Every field that is not the same in both objects."""
    return union(*compare_objects(old, new, schema))
