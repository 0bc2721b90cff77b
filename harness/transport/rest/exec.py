"""Exec: nothing runs in a container, so an `api.exec` reactor says what a command does.

A session speaks the channel protocol of `v4.channel.k8s.io` and `v5`: each message starts with its channel's number.
"""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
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
        self._held_exit: int | None = None
        self._arrival = asyncio.Event()
        self._arrival_for_threads = threading.Event()

    @property
    def has_input(self) -> bool:
        return bool(self._input)

    @property
    def is_exiting(self) -> bool:
        """Whether the command has exited, unless more input comes."""
        return self._held_exit is not None

    @property
    def pause(self) -> float | None:
        """After how long a silence the command runs, or exits. `None` if it only waits for more input."""
        if self.has_input:
            return INPUT_PAUSE_SECONDS
        return FIRST_INPUT_SECONDS if self.is_exiting or not self.has_run else None

    def send(self, message: str | bytes) -> None:
        """Take a message from the client."""
        data = message.encode() if isinstance(message, str) else message
        if data[:1] == bytes([STDIN]):
            self._input += data[1:]
        elif data == bytes([CLOSE, STDIN]):
            self.end_input()
        self.wake()

    def end_input(self) -> None:
        if self.has_input or not self.has_run:
            self.run()
        self._end(self._held_exit or 0)

    def run(self, *, holds_exit: bool = False) -> None:
        """Offer the input so far to the reactors. With `holds_exit`, the command stays until `end_input`."""
        if not self.is_over:
            text = self._input.decode(errors="surrogateescape")
            self._input.clear()
            self.has_run = True
            self._held_exit = None
            try:
                result = self._execute(text)
                if holds_exit and isinstance(result, ExecResult):
                    self._held_exit = result.exit_code
                    result = replace(result, exit_code=None)
                self.report(result)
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
        return self.wake() if result.exit_code is None else self._end(result.exit_code)

    def end_pause(self) -> None:
        """The client has been silent for long enough."""
        if self.is_exiting and not self.has_input:
            self.end_input()
        else:
            self.run()

    def abandon(self) -> None:
        """The client is gone, or the cluster is."""
        self.is_over = True
        with suppress(RuntimeError):  # The loop of a task that was waiting has closed.
            self.wake()

    async def receive(self) -> bytes | None:
        """The next message for the client, or `None` after the last."""
        await self.wait_async(until=lambda: bool(self.outbox) or self.is_over)
        return self.outbox.popleft() if self.outbox else None

    async def wait_async(self, until: Callable[[], bool]) -> None:
        """Meanwhile, run the command whenever its input has paused."""
        while not until():
            self._arrival.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self.pause):
                    await self._arrival.wait()
            if not self._arrival.is_set():
                self.end_pause()

    def wait(self, timeout: float | None, until: Callable[[], bool]) -> bool:
        """As `wait_async`, for a thread. False if the time ran out first."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            self._arrival_for_threads.clear()
            if until():
                return True
            pause = self.pause or math.inf
            left = max(deadline - time.monotonic(), 0)
            length = min(pause, left)
            if self._arrival_for_threads.wait(None if length == math.inf else length):
                continue
            if left < pause and not self.has_input:
                return False
            self.end_pause()

    def _end(self, outcome: int | str) -> None:
        if not self.is_over:
            self.is_over = True
            self.outbox.append(bytes([OUTCOME]) + encode({"metadata": {}, **_status(outcome)}))
            self.wake()

    def wake(self) -> None:
        self._arrival.set()
        self._arrival_for_threads.set()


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
