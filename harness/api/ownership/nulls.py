"""The nulls that the real server holds and we drop, put back where server-side apply can tell the difference.

A built-in struct writes a time that is not set as `null`, as in `lastProbeTime: null`. Within a list that is owned as a
whole, a configuration without that null is a change, and so a conflict with the list's owner.
"""

from __future__ import annotations

from typing import Any

from harness.api.schema import Schema
from harness.model.frozen import FrozenDict, FrozenList


def with_null_times(value: Any, schema: Schema, *, is_in_atomic_list: bool = False) -> Any:
    if schema.items is not None and schema.items.name:
        is_atomic = is_in_atomic_list or schema.list_type == "atomic"
        return FrozenList(with_null_times(item, schema.items, is_in_atomic_list=is_atomic) for item in value)
    if schema.type != "object" or not schema.name or schema.name == "meta.v1.ObjectMeta":
        return value
    filled = dict(value)
    for key, field in schema.fields.items():
        if key in value:
            filled[key] = with_null_times(value[key], field, is_in_atomic_list=is_in_atomic_list)
        elif is_in_atomic_list and field.type in ("time", "micro-time") and field.presence != "optional":
            filled[key] = None
    return FrozenDict(filled)
