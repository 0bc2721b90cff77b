"""`Baseline`: how the clean run ended, and how another run differs from that.

What a program leaves to chance, such as a password or a name, differs as soon as it is drawn a second time. No rule
could tell such values from others, so the baseline learns them from a clean run under another seed.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from harness.core.wording import abridged
from harness.sweeps.snapshots import WORD, Fields, Identity, Ignored, Snapshot

_LINES_SHOWN = 20
_LONGEST_VALUE = 100
_Pattern = tuple[str, tuple[str | int, ...]]
"""A kind, and the words of a name. A word that is random is given by its length."""


class NotConverged(AssertionError):
    """A run with a fault ended with other objects than the clean run did."""


class Baseline:
    """The snapshots of a clean run, one for each of its clusters."""

    def __init__(self, snapshots: Sequence[Snapshot], ignored: Collection[Ignored]) -> None:
        self._snapshots = snapshots
        self._ignored = ignored
        self._patterns: set[_Pattern] = set()
        self._by_chance: set[tuple[Identity, str]] = set()
        self._expected: list[dict[Identity, list[Fields]]] = []
        self._flatten_own()

    def end_of(self, index: int) -> float | None:
        """The clock of one cluster when it was looked at."""
        return self._snapshots[index].elapsed if index < len(self._snapshots) else None

    def learn_names(self, others: Sequence[Snapshot]) -> None:
        """Take the words in which the names of another clean run differ for random."""
        for own, other in zip(self._snapshots, others, strict=False):
            strangers = sorted(other.chosen_names - own.chosen_names)
            for kind, name in own.chosen_names - other.chosen_names:
                patterns = [_pattern(name, theirs) for its_kind, theirs in strangers if its_kind == kind]
                if best := max(filter(None, patterns), key=_fixed_words, default=None):
                    self._patterns.add((kind, best))
        self._flatten_own()

    def learn_values(self, others: Sequence[Snapshot]) -> None:
        """Stop comparing the fields in which a clean run under another seed differs."""
        for expected, other in zip(self._expected, others, strict=False):
            for identity, theirs in self._fields_of(other).items():
                if len(theirs) == len(ours := expected.get(identity, [])):
                    before, after = sum(ours, Counter()), sum(theirs, Counter())
                    self._by_chance.update((identity, path) for path, _ in (before - after) + (after - before))
        self._flatten_own()

    def differences(self, snapshots: Sequence[Snapshot]) -> list[str]:
        lines: list[str] = []
        for expected, snapshot in zip(self._expected, snapshots, strict=False):
            found = self._fields_of(snapshot)
            for identity in expected.keys() | found.keys():
                lines += _differences(identity, expected.get(identity, []), found.get(identity, []))
        return sorted(set(lines), key=lambda line: (line.startswith("different"), line))

    def check(self, snapshots: Sequence[Snapshot]) -> None:
        __tracebackhide__ = True
        if lines := self.differences(snapshots):
            raise NotConverged(f"the cluster does not end as in the clean run\n{as_text(lines)}")

    def _flatten_own(self) -> None:
        self._expected = [self._fields_of(snapshot) for snapshot in self._snapshots]

    def _fields_of(self, snapshot: Snapshot) -> dict[Identity, list[Fields]]:
        found = snapshot.fields(self._random_words(snapshot), self._ignored)
        for identity in {identity for identity, _ in self._by_chance} & found.keys():
            found[identity] = [
                Counter({field: count for field, count in each.items() if (identity, field[0]) not in self._by_chance})
                for each in found[identity]
            ]
        return found

    def _random_words(self, snapshot: Snapshot) -> Iterator[str]:
        for kind, pattern in self._patterns:
            for words in (WORD.findall(name) for its_kind, name in snapshot.chosen_names if its_kind == kind):
                pairs = list(zip(words, pattern, strict=False))
                if len(words) == len(pattern) and all(wanted in (word, len(word)) for word, wanted in pairs):
                    yield from (word for word, wanted in pairs if isinstance(wanted, int))


def as_text(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _LINES_SHOWN} more"] if len(lines) > _LINES_SHOWN else []
    return "\n".join(f"  {line}" for line in [*lines[:_LINES_SHOWN], *more])


def _pattern(name: str, other: str) -> tuple[str | int, ...] | None:
    words, others = WORD.findall(name), WORD.findall(other)
    if list(map(len, words)) != list(map(len, others)):
        return None
    pattern = tuple(word if word == theirs else len(word) for word, theirs in zip(words, others, strict=True))
    # A short word is a count or an index, in which two runs must agree.
    return pattern if all(isinstance(word, str) or word > 3 for word in pattern) else None


def _fixed_words(pattern: tuple[str | int, ...]) -> int:
    return sum(isinstance(word, str) for word in pattern)


def _differences(identity: Identity, expected: list[Fields], found: list[Fields]) -> Iterator[str]:
    if len(found) != len(expected):
        word = "extra    " if len(found) > len(expected) else "missing  "
        counts = f": {len(found)}, not {len(expected)}" if len(found) + len(expected) > 1 else ""
        yield f"{word}  {identity}{counts}"
        return
    unmatched = list(expected)
    strangers = []
    for each in found:
        if each in unmatched:
            unmatched.remove(each)
        else:
            strangers.append(each)
    for before, after in zip_longest(unmatched, strangers):
        lost, gained = before - after, after - before
        for path in {path for path, _ in lost + gained}:
            yield f"different  {identity}: {path} is {_values(gained, path)}, not {_values(lost, path)}"


def _values(fields: Fields, path: str) -> str:
    values: list[Any] = [value for its_path, value in fields.elements() if its_path == path]
    return abridged([json.dumps(value, ensure_ascii=False)[:_LONGEST_VALUE] for value in values], 3) or "absent"
