"""Telling the user's frames from those of libraries, which make up most of a traceback and explain the least."""

from __future__ import annotations

import re
import sysconfig
from itertools import groupby
from pathlib import Path

_HARNESS = Path(__file__).parent.parent
_FRAME = re.compile(r'( *)File "([^"\n]+)", line \d+.*\n(?:\1  .*\n)*')
_FRAMES = re.compile(f"^(?:{_FRAME.pattern})+", re.MULTILINE)


def is_library(file: str | Path) -> bool:
    """Whether it is part of an installed package, of Python or of the harness."""
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts) or path.name.startswith("<"):
        return True
    return path.is_relative_to(sysconfig.get_path("stdlib")) or path.is_relative_to(_HARNESS)


def without_library_frames(text: str) -> str:
    """A printed traceback with a count in place of libraries' frames, unless it has no others."""
    return _FRAMES.sub(_shortened, text)


def _shortened(stack: re.Match[str]) -> str:
    frames = list(_FRAME.finditer(stack[0]))
    if all(is_library(frame[2]) for frame in frames):
        return stack[0]
    parts = []
    for is_hidden, group in groupby(frames, lambda frame: is_library(frame[2])):
        texts = [frame[0] for frame in group]
        parts += [f"{frames[0][1]}... {len(texts)} in libraries\n"] if is_hidden else texts
    return "".join(parts)
