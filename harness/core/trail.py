"""`Trail`: actions in order, of which a long run keeps only the latest.

Positions count from the first action of the run, whatever has been dropped. Whoever asks for a dropped action gets an
error and never a part of the answer, so code that can do with a part must say so, by reading `kept`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import cast, overload

from harness.core.action import Action
from harness.core.copies import Copies
from harness.core.errors import Unsupported

DEFAULT_LIMIT = 250_000
"""Enough for all that it takes to run 10,000 pods."""


class Trail(Sequence[Action]):
    """Keeps at least the latest `limit` actions, and at most a tenth more. With no limit it keeps all."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.length = 0
        """How many there have been."""
        self._entries: list[Action | Copies] = []
        self._unmade = 0
        """Before this position, every entry is an action."""

    @property
    def kept(self) -> list[Action]:
        """Those that are not dropped. Copy the list if the trail may grow while you walk it."""
        entries, dropped = self._entries, self.dropped
        for position in range(max(self._unmade, dropped), self.length):
            if isinstance(entry := entries[position - dropped], Copies):
                entries[position - dropped] = entry.action_at(position)
        self._unmade = self.length
        return cast(list[Action], entries)

    @property
    def dropped(self) -> int:
        return self.length - len(self._entries)

    def add(self, action: Action) -> int:
        """Returns its position."""
        self._entries.append(action)
        self.length += 1
        if self.limit is not None and self.length > self.limit:
            self._trim(self.limit)
        return self.length - 1

    def add_copies(self, copies: Copies) -> None:
        """They take a place for each action that they stand for."""
        count = len(copies.originals)
        self._entries += [copies] * count
        self.length += count
        if self.limit is not None and self.length > self.limit:
            self._trim(self.limit)

    def _trim(self, limit: int) -> None:
        if len(self._entries) > limit * 1.1:
            self._entries = self._entries[-limit:]  # A new list, since somebody may be walking the old one.

    def take_back(self, length: int) -> None:
        """Forget what was added since the trail had this length."""
        del self._entries[max(length - self.dropped, 0) :]
        self.length = length
        self._unmade = min(self._unmade, length)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Action]:
        self._require(0)
        return chain.from_iterable(self._stretches())

    def _stretches(self) -> Iterator[list[Action]]:
        """All so far, and then those that were added while they were walked."""
        position = 0
        while position < self.length:
            stretch = self[position:]
            position = self.length
            yield stretch

    @overload
    def __getitem__(self, index: int) -> Action: ...
    @overload
    def __getitem__(self, index: slice) -> list[Action]: ...
    def __getitem__(self, index: int | slice) -> Action | list[Action]:
        dropped = self.dropped
        if not dropped:
            return self.kept[index]
        positions = range(len(self))[index]
        if isinstance(positions, int):
            self._require(positions)
            return self.kept[positions - dropped]
        if positions:
            self._require(min(positions[0], positions[-1]))
        return [self.kept[position - dropped] for position in positions]

    def _require(self, position: int) -> None:
        if position < self.dropped:
            raise Unsupported(
                f"the action log is trimmed: the first {self.dropped:,} of these {len(self):,} actions are gone, so "
                f"the answer could be wrong. Ask about the rest, as in actions[{self.dropped}:].where(...), or keep "
                "them all with Cluster(max_actions=None)"
            )
