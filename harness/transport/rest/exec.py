"""Exec: nothing runs in a container, so an `api.exec` reactor says what a command does.

A session speaks the channel protocol of `v4.channel.k8s.io` and `v5`: each message starts with its channel's number.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harness.transport.exec_result import ExecResult
from harness.transport.rest.encoding import encode

PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
STDIN, STDOUT, STDERR, OUTCOME, CLOSE = 0, 1, 2, 3, 255

FIRST_INPUT_SECONDS = 1.0
INPUT_PAUSE_SECONDS = 0.05


def as_exec_result(value: Any) -> ExecResult | None:
    """A reactor may also return the output alone, or an `ExecResult`'s fields as a dict."""
    if isinstance(value, (str, bytes)):
        return ExecResult(value)
    if isinstance(value, dict) and value.keys() <= {"stdout", "stderr", "exit_code"}:
        return ExecResult(**value)
    return value if isinstance(value, ExecResult) else None


class ExecSession:
    """One command. Whoever carries its messages decides when the input has paused, and then calls `run`."""

    def __init__(self, execute: Callable[[str], ExecResult | str], channels: dict[int, int]) -> None:
        """`execute` gives text if the command could not be run. `channels` says where each kind of output goes."""
        self.outbox: deque[bytes] = deque()
        self.is_over = False
        self.has_run = False
        self.raises = True
        """Whether an exception in a reactor is also raised to the carrier, besides ending the command."""
        self._execute = execute
        self._channels = channels
        self._input = bytearray()
        self._arrival = asyncio.Event()

    @property
    def has_input(self) -> bool:
        return bool(self._input)

    def send(self, message: str | bytes) -> None:
        """Take a message from the client."""
        data = message.encode() if isinstance(message, str) else message
        if data[:1] == bytes([STDIN]):
            self._input += data[1:]
        elif data == bytes([CLOSE, STDIN]):
            self.end_input()
        self._arrival.set()

    def end_input(self) -> None:
        if self.has_input or not self.has_run:
            self.run()
        self._end(0)

    def run(self) -> None:
        """Offer the input so far to the reactors."""
        if not self.is_over:
            text = self._input.decode(errors="surrogateescape")
            self._input.clear()
            self.has_run = True
            try:
                self.report(self._execute(text))
            except BaseException as error:
                self._end(f"{type(error).__name__}: {error}")
                if self.raises:
                    raise

    def report(self, result: ExecResult | str) -> None:
        self.has_run = True
        if isinstance(result, str):
            return self._end(result)
        for channel, output in ((STDOUT, result.stdout), (STDERR, result.stderr)):
            if output and channel in self._channels:
                data = output if isinstance(output, bytes) else output.encode(errors="surrogateescape")
                self.outbox.append(bytes([self._channels[channel]]) + data)
        return None if result.exit_code is None else self._end(result.exit_code)

    async def receive(self) -> bytes | None:
        """The next message for the client, or `None` after the last. Input counts as paused by wall time."""
        while not self.outbox and not self.is_over:
            pause = INPUT_PAUSE_SECONDS if self.has_input else None if self.has_run else FIRST_INPUT_SECONDS
            self._arrival.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._arrival.wait()
            if not self._arrival.is_set():
                self.run()
        return self.outbox.popleft() if self.outbox else None

    def _end(self, outcome: int | str) -> None:
        if not self.is_over:
            self.is_over = True
            self.outbox.append(bytes([OUTCOME]) + encode({"metadata": {}, **_status(outcome)}))
            self._arrival.set()


def _status(outcome: int | str) -> dict[str, Any]:
    if outcome == 0:
        return {"status": "Success"}
    if isinstance(outcome, str):
        return {"status": "Failure", "message": outcome, "reason": "InternalError", "code": 500}
    return {
        "status": "Failure",
        "message": f"command terminated with non-zero exit code: exit status {outcome}",
        "reason": "NonZeroExitCode",
        "details": {"causes": [{"reason": "ExitCode", "message": str(outcome)}]},
    }
