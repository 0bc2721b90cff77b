"""Telling the user's frames from those of libraries, which make up most of a traceback and explain the least."""

from __future__ import annotations

import re
import sysconfig
from functools import partial
from itertools import groupby
from pathlib import Path

_HARNESS = Path(__file__).parent.parent
_FRAME = re.compile(r'( *)File "([^"\n]+)", line \d+.*\n(?:\1  .*\n)*')
_FRAMES = re.compile(f"^(?:{_FRAME.pattern})+", re.MULTILINE)
_HEADING = "Traceback (most recent call last):\n"
_CAUSE = re.compile(
    rf"{re.escape(_HEADING)}.*?\n\n(?:The above exception was|During handling of the above)[^\n]*\n\n", re.DOTALL
)


def is_library(file: str | Path) -> bool:
    """Whether it is part of an installed package, of Python or of the harness."""
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts) or path.name.startswith("<"):
        return True
    return path.is_relative_to(sysconfig.get_path("stdlib")) or path.is_relative_to(_HARNESS)


def without_library_frames(text: str) -> str:
    """A printed traceback with a count in place of libraries' frames, and without causes that passed only through them.

    If no frame at all is the user's, the last one stays.
    """
    text = _CAUSE.sub(lambda cause: cause[0] if _has_users_frame(cause[0]) else "", text)
    return _FRAMES.sub(partial(_shortened, keeps_last=not _has_users_frame(text)), text)


def in_one_line(text: str) -> str:
    """Its first line and its last or, if it has a traceback, the line that names the exception."""
    first, *others = text.split("\n")
    stacks = list(_FRAMES.finditer(text))
    if not stacks:
        return f"{first} ... {others[-1]}" if others else first
    exception = text[stacks[-1].end() :].partition("\n")[0]
    lead = text.partition(_HEADING)[0].partition("\n")[0].rstrip(": ")
    return f"{lead}: {exception}" if lead else exception


def _has_users_frame(text: str) -> bool:
    return not all(is_library(frame[2]) for frame in _FRAME.finditer(text))


def _shortened(stack: re.Match[str], *, keeps_last: bool) -> str:
    frames = list(_FRAME.finditer(stack[0]))
    kept = frames[-1] if keeps_last else None
    parts = []
    for is_hidden, group in groupby(frames, lambda frame: frame is not kept and is_library(frame[2])):
        texts = [frame[0] for frame in group]
        parts += [f"{frames[0][1]}... {len(texts)} in libraries\n"] if is_hidden else texts
    return "".join(parts)
