"""Port ranges, and picking numbers from them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from harness.core.errors import PluginError

HIGHEST_PORT = 65535
_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?")


class NotEnoughPorts(PluginError):
    """An offer has fewer ports than its tasks need."""


@dataclass(slots=True)
class PortRange:
    """The ports from `begin` up to, but not including, `end`."""

    begin: int
    end: int

    def __post_init__(self) -> None:
        if type(self.begin) is not int or type(self.end) is not int:
            raise TypeError(f"ports are whole numbers, got {self.begin!r} and {self.end!r}")
        if self.end < self.begin:
            raise ValueError(f"a port range can't end at {self.end}, before it begins at {self.begin}")
        if self.begin < 0 or self.end > HIGHEST_PORT + 1:
            raise ValueError(f"ports are from 0 to {HIGHEST_PORT}, got {self.begin} to {self.end - 1}")

    @classmethod
    def inclusive(cls, first: int, last: int) -> Self:
        if last < first:
            raise ValueError(f"the last port, {last}, is below the first, {first}")
        return cls(first, last + 1)

    @property
    def num_ports(self) -> int:
        return self.end - self.begin

    def __len__(self) -> int:
        return self.num_ports

    def take_ports(self, count: int) -> list[int]:
        """Remove and return the lowest `count` ports, or all that remain."""
        if count < 0:
            raise ValueError(f"can't take a negative number of ports, got {count}")
        first = self.begin
        self.begin = min(self.begin + count, self.end)
        return list(range(first, self.begin))


def free_ranges(ranges: Iterable[PortRange], taken: Collection[int] = ()) -> list[PortRange]:
    """Fresh ranges, ascending and without overlap, that leave out the ports that are taken."""
    holes = sorted(taken)
    free: list[PortRange] = []
    begin = 0
    for whole in sorted(ranges, key=lambda each: each.begin):
        begin = max(begin, whole.begin)
        for stop in (*(hole for hole in holes if begin <= hole < whole.end), whole.end):
            if begin < stop:
                free.append(PortRange(begin, stop))
            begin = max(begin, min(stop + 1, whole.end))
    return free


def parse_ranges(text: str) -> list[PortRange]:
    """From closed ranges and single ports, such as `31000-31099,8080`. Raises `ValueError`."""
    ranges: list[PortRange] = []
    if not text.strip():
        return ranges
    for part in text.split(","):
        match = _RANGE.fullmatch(part)
        if match is None:
            raise ValueError('must be ports and ranges, such as "8080,31000-31099"')
        ranges.append(PortRange.inclusive(int(match[1]), int(match[2] or match[1])))
    return ranges
