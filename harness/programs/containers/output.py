"""`Output`: a container's log, which is all that it prints and logs."""

from __future__ import annotations

import io
import logging
from collections.abc import Callable
from functools import partial

from harness.agent.moments import Moment
from harness.agent.runtime.interface import LogLine

MOST_LINES = 100_000
"""A longer log keeps only the latest half of this, much as a kubelet rotates one at 10 MiB."""


class Output:
    """Whole lines with their moments. Each stream holds back the line that it has not finished."""

    def __init__(self, now: Callable[[], Moment], on_print: Callable[[str], object]) -> None:
        self.lines: list[LogLine] = []
        self.rotated = 0
        """How many earlier lines are gone."""
        self.followers: list[Callable[[], object]] = []
        """Each is called once, at the next line or at the end."""
        self.handlers: dict[logging.Logger, list[logging.Handler]] = {}
        """The container's own, as a new process has none of the test's."""
        self.default_handler = logging.StreamHandler(text_stream("stderr", partial(self.write, "stderr")))
        """For as long as it has set up none."""
        self.default_handler.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))
        self.is_logging = False
        """Set while a record is handled. A program's records are in a failed test's report already."""
        self._now = now
        self._on_print = on_print
        self._unfinished: dict[str, bytes] = {}
        self._is_closed = False

    def write(self, stream: str, data: bytes) -> None:
        if self._is_closed:
            return
        *lines, self._unfinished[stream] = (self._unfinished.get(stream, b"") + data).split(b"\n")
        for line in lines:
            text = line.decode(errors="replace")
            self.add_text(text)
            if not self.is_logging:
                self._on_print(text)

    def add_text(self, text: str) -> None:
        """Add whole lines."""
        if not self._is_closed:
            self.lines += [(self._now(), line) for line in text.split("\n")]
            if len(self.lines) > MOST_LINES:
                self.rotated += len(self.lines) - MOST_LINES // 2
                self.lines = self.lines[-MOST_LINES // 2 :]
            self._wake_followers()

    def close(self) -> None:
        for stream, rest in list(self._unfinished.items()):
            if rest:
                self.write(stream, b"\n")
        self._is_closed = True
        self._wake_followers()

    def _wake_followers(self) -> None:
        while self.followers:
            self.followers.pop(0)()


def text_stream(name: str, write: Callable[[bytes], object]) -> io.TextIOWrapper:
    """An unbuffered `sys.stdout` or `sys.stderr`, with its `buffer`."""
    return io.TextIOWrapper(_Pipe(name, write), "utf-8", "backslashreplace", write_through=True)


class _Pipe(io.BytesIO):
    def __init__(self, name: str, write: Callable[[bytes], object]) -> None:
        self.name = f"<{name}>"
        self._write = write

    def write(self, data: object, /) -> int:
        content = bytes(data)  # type: ignore[call-overload]
        self._write(content)
        return len(content)
