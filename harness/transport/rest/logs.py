"""A container's log: the request's options, over the lines that the node's agent has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol

from harness.core.clock import Clock, parse_time
from harness.core.errors import ApiError
from harness.core.loop import Timer
from harness.core.runtime import Runtime
from harness.transport.rest.messages import Request
from harness.transport.rest.streams import Stream


class ContainerLog(Protocol):
    """A live view of one run of a container. Times are seconds on the cluster's clock."""

    @property
    def ended(self) -> bool: ...

    def read(self, start: int) -> Sequence[tuple[float, str]]: ...

    def next_time(self, start: int) -> float | None: ...

    def follow(self, on_news: Callable[[], object]) -> None: ...


@dataclass(frozen=True, slots=True)
class LogOptions:
    """Which part of a container's log a request asks for, and in what form."""

    since: float
    tail: int | None
    limit: int | None
    timestamps: bool


_BOUNDS = {0: "greater than or equal to 0", 1: "greater than 0"}


def log_options(request: Request, pod: str, clock: Clock) -> LogOptions:
    minimums = {"tailLines": 0, "limitBytes": 1, "sinceSeconds": 1}
    given = {name: value for name in minimums if (value := request.number(name)) is not None}
    problems = [
        (name, "FieldValueInvalid", f"Invalid value: {value}: must be {_BOUNDS[least]}")
        for name, value in given.items()
        if value < (least := minimums[name])
    ]
    since = clock.elapsed - given.get("sinceSeconds", float("inf"))
    if since_time := request.text("sinceTime"):
        try:
            since = (parse_time(since_time) - clock.start).total_seconds()
        except (ValueError, TypeError):
            raise ApiError(400, f'sinceTime: "{since_time}" is not an RFC 3339 time') from None
        if "sinceSeconds" in given:
            message = "Forbidden: at most one of `sinceTime` or `sinceSeconds` may be specified"
            problems.append(("[]", "FieldValueForbidden", message))
    if problems:
        causes = [{"reason": reason, "message": message, "field": field} for field, reason, message in problems]
        summary = ", ".join(f"{field}: {message}" for field, _, message in problems)
        details = {"name": pod, "kind": "PodLogOptions", "causes": causes}
        raise ApiError(422, f'PodLogOptions "{pod}" is invalid: {summary}', details=details)
    return LogOptions(since, given.get("tailLines"), given.get("limitBytes"), request.flag("timestamps"))


class LogStream(Stream):
    """Lines stay with the agent until they are read, so a slow follower has no backlog."""

    def __init__(self, runtime: Runtime, subject: str, log: ContainerLog, options: LogOptions) -> None:
        super().__init__(runtime, subject)
        self._log = log
        self._options = options
        self._position = 0 if options.tail is None else max(0, len(log.read(0)) - options.tail)
        self._room = options.limit
        self._timer: Timer | None = None
        self.on_finish.append(self._cancel_timer)

    def read_so_far(self) -> bytes:
        lines = self._log.read(self._position)
        self._position += len(lines)
        text = "".join(f"{self._stamp(time)}{line}\n" for time, line in lines if time >= self._options.since)
        data = text.encode(errors="replace")[: self._room]
        if self._room is not None:
            self._room -= len(data)
        return data

    def take(self) -> bytes:
        if self.is_finished:
            return b""
        data = self.read_so_far()
        self._cancel_timer()
        if self._log.ended or self._room == 0:
            self.finish()
        elif (due := self._log.next_time(self._position)) is not None:
            self._timer = self.runtime.loop.call_later(due - self.runtime.clock.elapsed, self.wake)
        else:
            self._log.follow(self.wake)
        return data

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _stamp(self, time: float) -> str:
        if not self._options.timestamps:
            return ""
        return f"{self.runtime.clock.start + timedelta(seconds=time):%Y-%m-%dT%H:%M:%S.%f}000Z "
