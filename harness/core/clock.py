"""Virtual time, and the spellings of times and durations."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

Duration = float | timedelta | str
"""Seconds, a `timedelta`, or text such as `"90s"` and `"1h30m"`."""

DEFAULT_START = datetime(2025, 1, 1, tzinfo=UTC)
MICROS = 1_000_000

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})")


def seconds(duration: Duration) -> float:
    """The length of a duration that is neither negative nor endless."""
    if isinstance(duration, str):
        if duration != "0" and (not duration or _TERM.sub("", duration)):
            raise ValueError(f'{duration!r} is not a duration; give seconds as a number, or text such as "1h30m"')
        return sum(float(amount) * _UNITS[unit] for amount, unit in _TERM.findall(duration))
    if isinstance(duration, bool) or not isinstance(duration, (int, float, timedelta)):
        raise TypeError(f'a duration is seconds, a timedelta or text such as "5m", got {duration!r}')
    length = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not 0 <= length < math.inf:
        raise ValueError(f"a duration must be finite and not negative, got {duration!r}")
    return length


def parse_go_duration(text: str) -> float:
    """The seconds in a duration as Kubernetes reads it: with an optional sign, and in units up to hours."""
    unsigned = text[1:] if text.startswith(("+", "-")) else text
    if "d" in unsigned:
        raise ValueError(f"{text!r} is not a duration: the longest unit is the hour")
    return -seconds(unsigned) if text.startswith("-") else seconds(unsigned)


def format_duration(length: float) -> str:
    """`0.015s`, `90s` or `1h5m`: for people."""
    if length < 600:
        return f"{length:.6f}".rstrip("0").rstrip(".") + "s"
    minutes, rest = divmod(length, 60)
    parts = [f"{minutes // 60:.0f}h", f"{minutes % 60:.0f}m", format_duration(rest)]
    return "".join(part for part in parts if part not in ("0h", "0m", "0s"))


@lru_cache(maxsize=4096)
def parse_time(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp)


def format_time(time: datetime) -> str:
    """RFC 3339 in whole seconds, as Kubernetes writes times."""
    return f"{time.astimezone(UTC).isoformat(timespec='seconds')[:-6]}Z"


class Clock:
    """The cluster's time. Only the event loop moves it."""

    def __init__(self, start: datetime = DEFAULT_START) -> None:
        self.start = start.astimezone(UTC)
        self.followers: list[Callable[[datetime], object]] = []
        self.move_to(0)

    def move_to(self, micros: int) -> None:
        # Whole microseconds, so that timers which should coincide do.
        self.micros = micros
        self.elapsed = micros / MICROS
        self.now = self.start + timedelta(microseconds=micros)
        self.timestamp = format_time(self.now)
        for follow in self.followers:
            follow(self.now)

    def since(self, timestamp: str) -> float:
        """Seconds since a time in an object; negative if it is yet to come."""
        return (self.now - parse_time(timestamp)).total_seconds()

    def timestamp_in(self, delay: float) -> str:
        return format_time(self.now + timedelta(seconds=delay))
