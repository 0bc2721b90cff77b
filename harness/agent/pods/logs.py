"""A container's log, as the API server reads it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence

from harness.agent.host.dependencies import Dependencies
from harness.agent.moments import SECOND, Moment
from harness.agent.pods.container import STATUS_LISTS, Container
from harness.agent.runtime.run import Run
from harness.core.errors import ApiError
from harness.model.objects import Object
from harness.model.pods import is_finished

_WAITING_REASONS = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}


class RunLog:
    """A live view of what one run writes. Times are the loop's seconds, and each is later than the one before."""

    def __init__(self, run: Run, pod: Object, deps: Dependencies) -> None:
        self._run = run
        self._pod = pod
        self._deps = deps
        self._stamps: list[Moment] = []
        self._rotated = 0
        self._missed = 0
        """The lines that were rotated away before they were read. They get no numbers."""

    @property
    def ended(self) -> bool:
        return self._run.exit is not None or self._run.process.exit.at <= self._deps.now

    def read(self, start: int) -> Sequence[tuple[float, str]]:
        """The lines from number `start` that have been written by now."""
        start = self._index_of(start)
        lines = self._run.process.log(self._pod)
        end = bisect_right(lines, min(self._deps.now, self._run.ends_at), key=lambda line: line[0])
        for moment, _ in lines[len(self._stamps) : end]:
            self._stamps.append(max(moment, self._stamps[-1] + 1) if self._stamps else moment)
        return [(self._loop_time(self._stamps[number]), lines[number][1]) for number in range(start, end)]

    def next_time(self, start: int) -> float | None:
        """When line number `start` is due, if that is known and the container lives to write it."""
        start = self._index_of(start)
        lines = self._run.process.log(self._pod)
        if start >= len(lines) or lines[start][0] > self._run.ends_at:
            return None
        return self._loop_time(lines[start][0])

    def follow(self, on_news: Callable[[], object]) -> None:
        """Call this once, when something happens that `next_time` could not foretell."""
        self._run.process.follow(on_news)

    def _index_of(self, number: int) -> int:
        """Where a line is among those that the process still has, and among their stamps."""
        rotated = self._run.process.rotated_lines
        del self._stamps[: rotated - self._rotated]
        self._rotated = rotated
        self._missed = max(self._missed, rotated - number)
        return self._missed + number - rotated

    def _loop_time(self, moment: Moment) -> float:
        return (moment - self._deps.epoch) / SECOND


def logged_run(pod: Object, name: str, container: Container | None, previous: bool) -> Run:
    """The run whose log a request is for. A container that waits to restart serves its last run either way."""
    run = container.run if container else None
    if previous and container is not None and container.waiting is None:
        run = container.previous
    if run is not None:
        return run
    if previous:
        raise ApiError(400, f'previous terminated container "{name}" in pod "{pod.name}" not found')
    raise ApiError(400, f'container "{name}" in pod "{pod.name}" {_why_no_log(pod, name, container)}')


def _why_no_log(pod: Object, name: str, container: Container | None) -> str:
    entries = (entry for key in STATUS_LISTS for entry in pod["status"].get(key) or ())
    state = next((entry.get("state") for entry in entries if entry["name"] == name), None)
    if state and "terminated" in state:
        return "is terminated"
    if not state and is_finished(pod):
        return "is not available"
    default = "PodInitializing" if pod["spec"].get("initContainers") else "ContainerCreating"
    reason = container.waiting[0] if container and container.waiting else default
    return f"is waiting to start: {_WAITING_REASONS.get(reason, reason)}"
