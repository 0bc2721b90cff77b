"""`Interpreter`: the parts of `sys` and `logging` that are a container's own during its turns."""

from __future__ import annotations

import io
import logging
import posixpath
import re
import sys
from functools import partial
from typing import Any

from harness.programs.containers.container import Container, current_container
from harness.programs.containers.output import text_stream

_PYTHON = re.compile(r"python[\d.]*")
_STREAMS = ("stdout", "stderr")


class Interpreter:
    """`sys.argv`, the standard streams and the root logger's level."""

    def __init__(self, container: Container, entrypoint: str) -> None:
        self._other: dict[str, Any] = {name: text_stream(name, partial(self._write, name)) for name in _STREAMS}
        self._other["stdin"] = io.TextIOWrapper(io.BytesIO())
        self._other["argv"] = _argv([*(container.command or [entrypoint]), *container.args])
        # The code may have set its level as the test imported it, where `basicConfig` does nothing under pytest.
        self._other_level = min(logging.root.level, logging.INFO)
        self._is_in_place = False

    def enter(self) -> None:
        for name, other in self._other.items():
            self._other[name] = getattr(sys, name)
            setattr(sys, name, other)
        level, self._other_level = self._other_level, logging.root.level
        if level != logging.root.level:
            logging.root.setLevel(level)
        self._is_in_place = not self._is_in_place

    leave = enter

    def _write(self, name: str, data: bytes) -> None:
        """Whoever writes decides where it goes: a module may have kept this stream, and a reaction may print."""
        if (container := current_container()) is not None:
            container.output.write(name, data)
        elif self._is_in_place:
            self._other[name].write(data.decode(errors="replace"))
        else:
            getattr(sys, name).write(data.decode(errors="replace"))


def _argv(words: list[str]) -> list[str]:
    """Python leaves out its own name and options."""
    if not _PYTHON.fullmatch(posixpath.basename(words[0])):
        return words
    rest = words[1:]
    while rest and rest[0].startswith("-") and rest[0] not in ("-c", "-m"):
        rest = rest[2:] if rest[0] in ("-W", "-X") else rest[1:]
    if rest[:1] == ["-c"]:
        return ["-c", *rest[2:]]
    return (rest[1:] if rest[:1] == ["-m"] else rest) or [""]
