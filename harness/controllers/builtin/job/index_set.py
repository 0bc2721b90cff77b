"""`IndexSet`: some of an Indexed Job's indexes, kept as intervals so that its size does not follow `completions`."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Self


class IndexSet:
    """An immutable set of indexes. As text it has the API's form, such as `1,3-5`."""

    __slots__ = ("_intervals",)

    def __init__(self, intervals: Iterable[tuple[int, int]] = ()) -> None:
        """Each interval is its first and its last index. They may overlap, and come in any order."""
        self._intervals: list[tuple[int, int]] = []
        for first, last in sorted(intervals):
            if self._intervals and first <= self._intervals[-1][1] + 1:
                earlier_first, earlier_last = self._intervals[-1]
                self._intervals[-1] = (earlier_first, max(earlier_last, last))
            elif first <= last:
                self._intervals.append((first, last))

    @classmethod
    def of(cls, indexes: Iterable[int]) -> Self:
        return cls((index, index) for index in indexes)

    @classmethod
    def parse(cls, text: str | None, completions: int) -> Self:
        """Read the API's form, and leave out the indexes from `completions` on."""
        found = re.findall(r"(\d+)(?:-(\d+))?", text or "")
        return cls((int(first), min(int(last or first), completions - 1)) for first, last in found)

    def missing_below(self, completions: int) -> Iterator[int]:
        """The indexes that are not in the set, lowest first."""
        start = 0
        for first, last in self._intervals:
            yield from range(start, min(first, completions))
            start = last + 1
        yield from range(start, completions)

    def count_common(self, other: IndexSet) -> int:
        return len(self) + len(other) - len(self | other)

    def __or__(self, other: IndexSet) -> IndexSet:
        return IndexSet(self._intervals + other._intervals) if other._intervals else self

    def __contains__(self, index: int) -> bool:
        position = bisect_right(self._intervals, index, key=lambda interval: interval[0])
        return position > 0 and index <= self._intervals[position - 1][1]

    def __len__(self) -> int:
        return sum(last - first + 1 for first, last in self._intervals)

    def __str__(self) -> str:
        parts = []
        for first, last in self._intervals:
            if first == last:
                parts.append(str(first))
            elif last == first + 1:
                parts.append(f"{first},{last}")
            else:
                parts.append(f"{first}-{last}")
        return ",".join(parts)
