"""The vocabulary in which rules are written.

A check takes a decoded value and gives its causes, with fields relative to that value. So checks nest as the types do,
only the fields that are present cost anything, and the verdict on a shared part can be kept on it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from harness.api.validation.causes import (
    Cause,
    Causes,
    duplicate,
    forbidden,
    invalid,
    missing,
    too_long,
    too_many,
    under,
    unsupported,
)
from harness.model.frozen import FrozenList, Json, changed_span, derived, dig, same
from harness.model.quantity import parse_quantity

Check = Callable[[Any], Causes]
Change = Callable[[Any, Any], Causes]
"""Checks a new value against the stored one."""

NOT_NEGATIVE = "must be greater than or equal to 0"


def anything(*values: Any) -> Causes:
    return ()


@dataclass(frozen=True)
class Mandatory:
    """A field of a `struct` whose absence is itself checked."""

    check: Check
    if_absent: Callable[[], Causes]


def required(*checks: Check, detail: str = "", empty_is_absent: bool = True) -> Mandatory:
    check, absent = every(*checks), [missing("", detail)]
    return Mandatory(
        (lambda value: absent if value == "" else check(value)) if empty_is_absent else check, lambda: absent
    )


def even_if_absent(check: Check, zero: Any = "") -> Mandatory:
    return Mandatory(check, lambda: check(zero))


def struct(*rules: Check, **fields: Check | Mandatory) -> Check:
    """Checks each named field that is present, and then the rules, which see the whole struct."""
    checks = {key: field.check if isinstance(field, Mandatory) else field for key, field in fields.items()}
    mandatory = [(key, field.if_absent) for key, field in fields.items() if isinstance(field, Mandatory)]

    def check_struct(value: Json) -> Causes:
        causes: list[Cause] = []
        for key, if_absent in mandatory:
            if key not in value:
                causes += under(key, if_absent())
        for key in value:
            if key in checks and (found := checks[key](value[key])):
                causes += under(key, found)
        for rule in rules:
            causes += rule(value)
        return causes

    return check_struct


def every(*checks: Check) -> Check:
    if len(checks) == 1:
        return checks[0]
    return lambda value: [cause for check in checks for cause in check(value)]


def each(check: Check, *list_rules: Check) -> Check:
    """Checks each item of a list, and then the rules, which see the whole list."""

    def check_items(items: list[Any]) -> Causes:
        causes: list[Cause] = []
        for index, item in enumerate(items):
            if found := check(item):
                causes += under(f"[{index}]", found)
        for rule in list_rules:
            causes += rule(items)
        return causes

    return check_items


def each_unindexed(check: Check) -> Check:
    """As `each`, where the real server names the list and not the item."""
    return lambda items: [cause for item in items for cause in check(item)]


def entries(keys: Check = anything, values: Check = anything) -> Check:
    return lambda mapping: [
        cause for key, value in mapping.items() for cause in under(f"[{key}]", (*keys(key), *values(value)))
    ]


def reported_as(field: str, key: str, check: Check) -> Check:
    """A rule for a struct that checks `key`, where the real server names another field."""
    return lambda value: under(field, check(value[key])) if key in value else ()


def remembered(check: Check) -> Check:
    """Keeps the verdict on the value, for a part that many objects share."""
    return derived(lambda value: tuple(check(value)))


def each_of_many(check: Check, *list_rules: Check) -> Check:
    """As `each`, for a long list that is written again and again with a few items changed."""
    check = remembered(check)
    check_all = each(check, *list_rules)
    last_valid = FrozenList()

    def check_changed(items: list[Any]) -> Causes:
        nonlocal last_valid
        changed = (items[index] for index in changed_span(items, last_valid))
        if any(map(check, changed)) or any(list(rule(items)) for rule in list_rules):
            return check_all(items)
        if isinstance(items, FrozenList):
            last_valid = items
        return ()

    return check_changed


def holds(predicate: Callable[[Any], object], detail: str) -> Check:
    return lambda value: () if predicate(value) else (invalid("", value, detail),)


def unless_empty(check: Check) -> Check:
    return lambda value: check(value) if value else ()


def one_of(*choices: str) -> Check:
    return lambda value: () if value in choices else (unsupported("", value, choices),)


def at_least(lowest: int, detail: str = "") -> Check:
    return holds(lambda value: value >= lowest, detail or f"must be greater than or equal to {lowest}")


def between(lowest: int, highest: int, detail: str = "") -> Check:
    return holds(
        lambda value: lowest <= value <= highest, detail or f"must be between {lowest} and {highest}, inclusive"
    )


def at_most_items(limit: int) -> Check:
    return lambda items: (too_many("", len(items), limit),) if len(items) > limit else ()


def at_most_bytes(limit: int) -> Check:
    return lambda text: (too_long("", limit),) if len(text.encode(errors="replace")) > limit else ()


def refused(detail: str) -> Check:
    return lambda value: (forbidden("", detail),)


def unique(key: str = "", field: str | None = None) -> Check:
    """No two items of a list are equal, or have the same non-empty `key`."""

    def check_unique(items: list[Any]) -> Causes:
        if len(items) < 2:
            return ()
        return [
            duplicate(f"[{index}].{key if field is None else field}".rstrip("."), value)
            for index, value in repeats([item.get(key) for item in items] if key else items)
            if value or not key
        ]

    return check_unique


def repeats(values: list[Any]) -> Iterator[tuple[int, Any]]:
    """The index and value of each item that equals an earlier one."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            yield index, value
        seen.add(value)


def one_member(noun: str, **members: Check) -> Check:
    """A union: the first member that is present is checked, and others are refused."""

    def check_union(value: Json) -> Causes:
        present = [key for key in members if key in value]
        if not present:
            return [missing("", f"must specify a {noun}")]
        extra = [forbidden(key, f"may not specify more than 1 {noun}") for key in present[1:]]
        return under(present[0], members[present[0]](value[present[0]])) + extra

    return check_union


def immutable(*paths: str, detail: str = "field is immutable") -> Change:
    """The values under these dotted paths stay as they were created."""
    routes = [(path, path.split(".")) for path in paths]
    return lambda new, old: [
        invalid(path, value, detail) for path, keys in routes if not same(value := dig(new, keys), dig(old, keys))
    ]


def changes(*checks: Change) -> Change:
    return lambda new, old: [cause for check in checks for cause in check(new, old)]


def without(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}


not_negative = at_least(0)
positive = at_least(1, "must be greater than zero")
port_number = between(1, 65535)
protocol = one_of("SCTP", "TCP", "UDP")
amount = holds(lambda quantity: not quantity.startswith("-"), NOT_NEGATIVE)
positive_amount = holds(lambda quantity: parse_quantity(quantity) > 0, "must be greater than zero")


def counters(*keys: str) -> Check:
    return struct(**dict.fromkeys(keys, not_negative))
