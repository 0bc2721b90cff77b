"""`ExecResult`: apart from the sessions that carry it, which need asyncio."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ExecResult:
    """What an `api.exec` reactor returns. With `exit_code=None` the command lives on, and reacts to its next input."""

    stdout: str | bytes = ""
    stderr: str | bytes = ""
    exit_code: int | None = 0

    def __post_init__(self) -> None:
        if not all(isinstance(output, (str, bytes)) for output in (self.stdout, self.stderr)):
            raise TypeError(f"stdout and stderr are text or bytes, got {self.stdout!r} and {self.stderr!r}")
        if self.exit_code is not None and (type(self.exit_code) is not int or not 0 <= self.exit_code <= 255):
            raise ValueError(f"exit_code is None or a whole number from 0 to 255, got {self.exit_code!r}")
