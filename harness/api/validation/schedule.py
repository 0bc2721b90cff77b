"""Reads a CronJob's schedule."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from harness.core.clock import parse_go_duration

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _WEEKDAYS))
_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class Schedule(NamedTuple):
    """A CronJob's schedule, parsed."""

    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    """Sunday is 0."""
    either_day: bool
    """Both `days` and `weekdays` are restricted, and then a date needs to match only one."""


@lru_cache(maxsize=256)
def parse_schedule(text: str) -> Schedule | float:
    """The times that match, or the seconds between runs for `@every`. Raises `ValueError`."""
    if text.startswith("@every "):
        length = text.removeprefix("@every ")
        try:
            return max(1, int(parse_go_duration(length)))
        except (ValueError, OverflowError):
            raise ValueError(f'failed to parse duration {text}: time: invalid duration "{length}"') from None
    if text.startswith("@") and text not in _SHORTHANDS:
        raise ValueError(f"unrecognized descriptor: {text}")
    fields = _SHORTHANDS.get(text, text).split()
    if len(fields) != len(_FIELDS):
        raise ValueError(f"expected exactly 5 fields, found {len(fields)}: [{' '.join(fields)}]")
    minutes, hours, days, months, weekdays = (
        frozenset(value for term in field.split(",") if term for value in _values(term, *bounds))
        for field, bounds in zip(fields, _FIELDS, strict=True)
    )
    is_open = any(term in ("*", "?", "*/1", "?/1") for term in f"{fields[2]},{fields[4]}".split(","))
    return Schedule(minutes, hours, days, months, weekdays, not is_open)


def _values(term: str, lowest: int, highest: int, names: tuple[str, ...]) -> range:
    span, *steps = term.split("/")
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        bounds = [lowest, highest]
    else:
        bounds = [names.index(end.lower()) + lowest if end.lower() in names else _number(end) for end in ends]
    if len(bounds) > 2 or len(steps) > 1:
        raise ValueError(f"too many {'hyphens' if len(bounds) > 2 else 'slashes'}: {term}")
    step = _number(steps[0]) if steps else 1
    first, last = bounds[0], highest if steps and len(bounds) == 1 else bounds[-1]
    for is_wrong, fault in (
        (first < lowest, f"beginning of range ({first}) below minimum ({lowest})"),
        (last > highest, f"end of range ({last}) above maximum ({highest})"),
        (first > last, f"beginning of range ({first}) beyond end of range ({last})"),
        (step == 0, "step of range should be a positive number"),
    ):
        if is_wrong:
            raise ValueError(f"{fault}: {term}")
    return range(first, last + 1, step)


def _number(text: str) -> int:
    if not re.fullmatch(r"\+?[0-9]{1,18}", text):
        raise ValueError(f'failed to parse int from {text}: strconv.Atoi: parsing "{text}": invalid syntax')
    return int(text)
