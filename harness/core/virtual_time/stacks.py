"""Where other threads are, for the message of a failure."""

from __future__ import annotations

import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType

_MOST_FRAMES = 6
_PLUMBING = ("harness", "threading", "concurrent", "asyncio", "contextlib", "functools", "wrapt")
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def frames_of(thread: threading.Thread) -> Iterator[FrameType]:
    """From the innermost outwards."""
    frame = sys._current_frames().get(thread.ident or 0)
    while frame is not None:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""


def stacks_of(threads: Iterable[threading.Thread]) -> str:
    """Each thread's name, the last frames of the user's own code, and the frame of a library that those have led to."""
    parts = []
    for thread in threads:
        frames = [frame for frame in frames_of(thread) if module_of(frame).partition(".")[0] not in _PLUMBING]
        own = [frame for frame in frames[1:] if not frame.f_code.co_filename.startswith(_LIBRARIES)]
        if frames:
            shown = [frames[0], *(own or frames[1:])][:_MOST_FRAMES]
            summary = traceback.StackSummary.extract((frame, frame.f_lineno) for frame in reversed(shown))
            parts.append(f'thread "{thread.name}":\n{"".join(summary.format())}')
    return "".join(parts).rstrip()
