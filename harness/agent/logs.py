"""A container's log, as the API server reads it."""

from bisect import bisect_right
from collections.abc import Sequence

from harness.agent.container import Container
from harness.agent.moments import SECOND, Moment
from harness.agent.process import Process
from harness.core.clock import Clock
from harness.core.errors import ApiError
from harness.model.objects import Object


class ContainerLog:
    """A live view of what one run writes. Times are the loop's seconds."""

    def __init__(self, process: Process, pod: Object, clock: Clock, epoch: Moment) -> None:
        self._process = process
        self._lines = process.log_lines(pod)
        self._clock = clock
        self._epoch = epoch

    @property
    def ended(self) -> bool:
        return self._process.has_exited

    def read(self, start: int) -> Sequence[tuple[float, str]]:
        """The lines from number `start` that have been written by now."""
        until = min(self._epoch + self._clock.micros, self._process.ends_at)
        end = bisect_right(self._lines, until - self._process.started_at, key=lambda line: line[0])
        return [(self._loop_time(delay), text) for delay, text in self._lines[start:end]]

    def next_time(self, start: int) -> float | None:
        """When line number `start` is due, if the container lives to write it."""
        if start >= len(self._lines) or self._process.started_at + self._lines[start][0] > self._process.ends_at:
            return None
        return self._loop_time(self._lines[start][0])

    def _loop_time(self, delay: float) -> float:
        return (self._process.started_at + delay - self._epoch) / SECOND


def logged_process(pod: Object, name: str, container: Container | None, previous: bool) -> Process:
    """The run whose log a request is for. A container that waits to restart serves its last run either way."""
    process = container.process if container else None
    if previous and container is not None and container.waiting is None:
        process = container.previous
    if process is not None:
        return process
    if previous:
        raise ApiError(400, f'previous terminated container "{name}" in pod "{pod.name}" not found')
    default = "PodInitializing" if pod["spec"].get("initContainers") else "ContainerCreating"
    reason = container.waiting[0] if container and container.waiting else default
    wording = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
    raise ApiError(400, f'container "{name}" in pod "{pod.name}" is waiting to start: {wording.get(reason, reason)}')
