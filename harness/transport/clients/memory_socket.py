"""A connection in memory with the methods of a socket, for the libraries that block."""

from __future__ import annotations

import io
import os
from functools import cache
from typing import Any

from harness.core.errors import WaitTimeout
from harness.transport.clients.connection import Connection
from harness.transport.rest.streams import StreamIdle


class Verdict(BaseException):
    """Carries a `WaitTimeout` through a library, which would take it for its own timeout and lose the message."""

    def __init__(self, error: WaitTimeout) -> None:
        self.error = error


class MemorySocket:
    """As much of `socket.socket` as http.client and websocket-client use."""

    def __init__(self, connection: Connection, timeout: float | None = None) -> None:
        self.connection = connection
        self.is_readable = False
        """What `poll` and `select` will say, until the next read."""
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def send(self, data: bytes) -> int:
        self.connection.write(bytes(data))
        return len(data)

    sendall = send

    def recv(self, size: int) -> bytes:
        self.is_readable = False
        try:
            return self.connection.read(size, self._timeout)
        except StreamIdle:
            raise TimeoutError("timed out") from None
        except WaitTimeout as error:
            raise Verdict(error) from None

    def makefile(self, mode: str = "rb") -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def fileno(self) -> int:
        never_readable, always_readable = _descriptors()
        return always_readable if self.is_readable else never_readable

    def shutdown(self, how: int) -> None:
        self.connection.shut_down()

    def close(self) -> None:
        self.connection.close()

    _closed = False  # websocket-client asks before it closes.


class _Reader(io.RawIOBase):
    def __init__(self, source: MemorySocket) -> None:
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._source.close()
        super().close()


@cache
def _descriptors() -> tuple[int, int]:
    empty, _ = os.pipe()
    full, writer = os.pipe()
    os.write(writer, b".")
    return empty, full
