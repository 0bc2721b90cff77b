"""What a real process has for itself, and programs would otherwise share with each other and with the test.

Each part is put in place for a turn, and taken away after it.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from typing import Any, Protocol

_ABSENT = object()


class Part(Protocol):
    """Some state of the interpreter."""

    def enter(self) -> None:
        """Put the program's own in place."""

    def leave(self) -> None:
        """Put back what was there."""


class PrivateState:
    """All the parts of one process. It is a context manager, for the length of a turn."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._sources: dict[str, random.Random] = {}
        self._parts: list[Part] = [
            _RandomNumbers(seed),
            # kr8s' blocking face keeps one thread for good, and its clients by the ident of that thread.
            Singleton("kr8s._async_utils", "Portal", "_instance", lambda: _ABSENT),
            Singleton("kr8s._api", "Api", "_instances", dict),
        ]

    def add(self, part: Part) -> None:
        """For a program to call during a turn."""
        self._parts.append(part)
        part.enter()

    def random_bytes(self, count: int, asker: str) -> bytes:
        """Each module has its own source, so that what one draws at its first import shifts no other."""
        if asker not in self._sources:
            self._sources[asker] = random.Random(f"{self._seed}/{asker}")
        return self._sources[asker].randbytes(count)

    def __enter__(self) -> None:
        for part in self._parts:
            part.enter()

    def __exit__(self, *error: object) -> None:
        for part in reversed(self._parts):
            part.leave()


class _RandomNumbers:
    """The state behind the functions of `random`."""

    def __init__(self, seed: str) -> None:
        self._other = random.Random(seed).getstate()

    def enter(self) -> None:
        present = random.getstate()
        random.setstate(self._other)
        self._other = present

    leave = enter


class Singleton:
    """An attribute of a library's class, which a new process would find as `make_fresh` gives it."""

    def __init__(self, module: str, class_name: str, attribute: str, make_fresh: Callable[[], Any]) -> None:
        self._module = module
        self._class_name = class_name
        self._attribute = attribute
        self._other = make_fresh()

    def enter(self) -> None:
        owner = getattr(sys.modules.get(self._module), self._class_name, None)
        if owner is None:
            return
        present = vars(owner).get(self._attribute, _ABSENT)
        if self._other is not _ABSENT:
            setattr(owner, self._attribute, self._other)
        elif present is not _ABSENT:
            delattr(owner, self._attribute)
        self._other = present

    leave = enter
