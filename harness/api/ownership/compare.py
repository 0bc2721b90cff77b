"""Which fields a write sets and which it removes.

Every write comes through here, so only what changed is visited: a part that kept its identity is skipped, and the
answer for a part that many objects share is remembered.
"""

from collections.abc import Container
from typing import Any

from harness.api.ownership.field_set import CACHE_SIZE, ITSELF, LEAF, FieldSet, field_set, shared_node, union
from harness.api.ownership.steps import blank, is_divisible, item_step, null_fields, parts
from harness.api.schema import ANY, Schema
from harness.model.frozen import EMPTY, Json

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

# By the ids of the values, which an entry keeps alive so that no other value can take them.
_recent: dict[tuple[int, int, Schema], tuple[Changes, Any, Any]] = {}


def compare_objects(old: Json | None, new: Json, schema: Schema, ignored: Container[str] = ()) -> Changes:
    """`old` is `None` for a new object. `ignored` names top-level fields, or metadata as in `metadata.labels`."""
    before = blank(schema) if old is None else old
    changed: dict[str, FieldSet] = {}
    removed: dict[str, FieldSet] = {}
    for key in {**before, **new}:
        was, now = before.get(key, _ABSENT), new.get(key, _ABSENT)
        if was is now or key in ignored or key in ("apiVersion", "kind"):
            continue
        if key == "metadata":
            sets, removes = _compare_metadata(EMPTY if was is _ABSENT else was, now, schema.fields[key], ignored)
        else:
            sets, removes = _compare_field(was, now, key, schema)
        if sets is not None:
            changed["f:" + key] = sets
        if removes is not None:
            removed["f:" + key] = removes
    return field_set(changed), field_set(removed)


def _compare_metadata(old: Json, new: Json, schema: Schema, ignored: Container[str]) -> Changes:
    changed: dict[str, FieldSet] = {}
    removed: dict[str, FieldSet] = {}
    for key in OWNED_METADATA:
        was, now = old.get(key, _ABSENT), new.get(key, _ABSENT)
        if was is not now and f"metadata.{key}" not in ignored:
            sets, removes = _compare_field(was, now, key, schema)
            if sets is not None:
                changed["f:" + key] = sets
            if removes is not None:
                removed["f:" + key] = removes
    return field_set(changed), field_set(removed)


def _compare_field(old: Any, new: Any, key: str, parent: Schema) -> Changes:
    if old is _ABSENT:
        if type(new) is str:
            return LEAF, None
        old = None if key in null_fields(parent) else old
    elif new is _ABSENT and key in null_fields(parent):
        new = None
    schema = parent.child(key) or ANY
    known = _recent.get((id(old), id(new), schema))
    if known is not None:
        return known[0]
    changes = _compare(old, new, schema)
    if len(_recent) >= CACHE_SIZE:
        _recent.clear()
    _recent[id(old), id(new), schema] = changes, old, new
    return changes


def _compare(old: Any, new: Any, schema: Schema) -> Changes:
    if old is _ABSENT:
        return _everything(new, schema), None
    if new is _ABSENT:
        return None, _everything(old, schema)
    if old == new and isinstance(old, bool) is isinstance(new, bool):
        return _NO_CHANGES
    old_divides, new_divides = is_divisible(old, schema), is_divisible(new, schema)
    if (old_divides or old is None) and (new_divides or new is None) and (old or new):
        if isinstance(old or new, dict):
            return _compare_maps(old or EMPTY, new or EMPTY, schema)
        return _compare_lists(old or (), new or (), schema)
    return _everything(new, schema), _everything(old, schema) if old_divides and old else None


def _compare_maps(old: Json, new: Json, schema: Schema) -> Changes:
    changed: dict[str, FieldSet] = {}
    removed: dict[str, FieldSet] = {}
    for key in {**old, **new}:
        was, now = old.get(key, _ABSENT), new.get(key, _ABSENT)
        if was is now:
            continue
        if type(now) is str and (was is _ABSENT or type(was) is str):
            if was != now:
                changed["f:" + key] = LEAF
            continue
        sets, removes = _compare_field(was, now, key, schema)
        if sets is not None:
            changed["f:" + key] = sets
        if removes is not None:
            removed["f:" + key] = removes
    return field_set(changed), field_set(removed)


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
            children["f:" + key] = LEAF if type(item) is str else _everything(item, schema.child(key) or ANY)
        for key in null_fields(schema):
            children.setdefault("f:" + key, LEAF)
    else:
        for item in value:
            step = item_step(item, schema)
            children[step] = LEAF if step in children else _everything(item, schema.items or ANY)
    return shared_node(tuple(children.items()))


def differing_fields(old: Json, new: Json, schema: Schema) -> FieldSet | None:
    """Every field that is not the same in both objects."""
    return union(*compare_objects(old, new, schema))
