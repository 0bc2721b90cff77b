"""Reading and setting `status.conditions`."""

from __future__ import annotations

from collections.abc import Sequence

from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json


def conditions_of(obj: Json) -> Sequence[Json]:
    return (obj.get("status") or EMPTY).get("conditions") or ()


def condition_of(obj: Json, type_: str) -> Json | None:
    for condition in conditions_of(obj):
        if condition["type"] == type_:
            return condition
    return None


def holds(obj: Json, type_: str) -> bool:
    """Whether the object has this condition with the status `True`."""
    condition = condition_of(obj, type_)
    return condition is not None and condition["status"] == "True"


def with_condition(conditions: Sequence[Json], condition: Json, now: str) -> FrozenList:
    """The list with `condition` in place of the one of its type, or added at the end.

    Its `lastTransitionTime` is `now`, unless the status stays the same. Its values must be scalars.
    """
    result = list(conditions)
    for index, old in enumerate(result):
        if old["type"] == condition["type"]:
            since = old.get("lastTransitionTime", now) if old["status"] == condition["status"] else now
            new = FrozenDict(condition, lastTransitionTime=since)
            result[index] = old if new == old else new
            return FrozenList(result)
    return FrozenList([*result, FrozenDict(condition, lastTransitionTime=now)])
