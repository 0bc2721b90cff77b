"""Paths to the fields of an object, as users write them.

A path is keys joined by dots. `[0]` takes a list's item, `[type=Ready]` the item with that field, and `[a.b/c]` a key
that has dots itself.
"""

from __future__ import annotations

import re

_STEP = re.compile(r"\[([^\]]+)\]|([^.\[\]]+)")
_PATH = re.compile(r"(\[[^\]]+\]|[^.\[\]]+)(\.?\[[^\]]+\]|\.[^.\[\]]+)*")


def steps_of(path: str) -> list[str]:
    """The keys, indexes and choices of a path, without their brackets."""
    if not _PATH.fullmatch(path.removeprefix(".")):
        raise ValueError(f'"{path}" is not a path such as status.conditions[type=Ready].status')
    return [bracketed or plain for bracketed, plain in _STEP.findall(path)]
