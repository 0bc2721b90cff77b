"""`Run`: what the agent knows of one run of a container, from its start to its exit."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable

from harness.agent.moments import NEVER, Moment, timestamp_of
from harness.agent.runtime.interface import KILLED, Answers, Exit, Process, Window
from harness.agent.runtime.probes import verdicts
from harness.model.frozen import FrozenDict, Json
from harness.model.objects import Object


class Run:
    """A process, with the verdicts of its probes, the signals that it is due, and what the test has overridden."""

    __slots__ = (
        "_answers",
        "_arrival",
        "_hangs_at",
        "_is_signalled",
        "_reported_until",
        "_up_at",
        "exit",
        "forced_ready",
        "hook_ends_at",
        "id",
        "is_stopping",
        "kill_at",
        "process",
        "spec",
        "started_at",
        "stop_at",
        "verdicts",
    )

    def __init__(self, process: Process, spec: Json, id_: str, started_at: Moment, arrival: Moment) -> None:
        """`arrival` is when the pod came to its node."""
        self.process = process
        self.spec = spec
        self.id = id_
        self.started_at = started_at
        self.exit: Exit | None = None  # Set when the agent has seen it end.
        self.is_stopping = False
        self.hook_ends_at: Moment | None = None  # Of `preStop`. It is set when the stop begins.
        self.stop_at = NEVER  # When SIGTERM is due.
        self.kill_at = NEVER
        self.forced_ready: bool | None = None
        self._arrival = arrival
        self._is_signalled = False
        self._reported_until = started_at - 1
        self._up_at = NEVER
        self._hangs_at = NEVER
        self._answers = process.probe()
        self.verdicts = verdicts(spec, arrival, started_at, self._answers)

    @property
    def ends_at(self) -> Moment:
        """The latest moment at which it ends, as far as that is known."""
        return min(self.process.exit.at, self.kill_at)

    def catch_up(self, now: Moment) -> None:
        """Send the signals that are due, and notice if the process answers probes otherwise than it had said."""
        process = self.process
        if self.stop_at <= now and self.stop_at <= self.ends_at and not self._is_signalled:
            self._is_signalled = True
            process.stop(self.stop_at)
        if self.kill_at <= now and self.kill_at < process.exit.at:
            process.kill(Exit(self.kill_at, KILLED))
        if process.probe() != self._answers:
            self._judge()

    def resume_stopping(self, kill_at: Moment) -> None:
        """It was told to stop before the agent met it."""
        self.is_stopping = True
        self._is_signalled = True
        self.hook_ends_at = 0
        self.stop_at = 0
        self.kill_at = kill_at

    def take_failed_probes(self, now: Moment) -> list[str]:
        """The kind of each probe that has failed since the last call, and is worth an Event."""
        since = self._reported_until
        self._reported_until = now
        return [kind for moment, kind in self.verdicts.failures if since < moment <= now and moment < self.ends_at]

    def set_ready(self, ready: bool, now: Moment) -> None:
        """Override readiness. One that is made ready also answers its other probes from now on."""
        self.forced_ready = ready
        windows = self._answers.alive
        if ready and self._up_at > now and (not windows or windows[0][0] > now):
            self._up_at = now
            self._judge()

    def hang(self, now: Moment) -> None:
        """Answer no more probes. One that is due this very moment has been answered already."""
        self._hangs_at = min(self._hangs_at, now + 1)
        self.forced_ready = None
        self._judge()

    def has_started(self, now: Moment) -> bool:
        """Whether it runs, and is past its startup probe."""
        return self.exit is None and (self.verdicts.started_at <= now or self.forced_ready is True)

    def is_ready(self, now: Moment) -> bool:
        if self.exit is not None:
            return False
        if self.forced_ready is not None:
            return self.forced_ready
        return bisect_right(self.verdicts.readiness, now) % 2 == 1

    def next_change(self, now: Moment) -> Moment:
        """When the agent must next look at it."""
        probes = self.verdicts
        soonest = min(self.process.exit.at, self.kill_at)
        for moment in (self.stop_at, probes.started_at, probes.killed_at, *probes.readiness):
            if now < moment < soonest:
                soonest = moment
        for moment, _ in probes.failures:
            if now < moment < soonest:
                return moment
        return soonest

    def log_tail(self, pod: Object) -> str:
        """As much of the log's end as a kubelet puts in a termination message."""
        written = [f"{text}\n" for moment, text in self.process.log(pod) if moment <= self.ends_at]
        return "".join(written[-80:])[-2048:]

    def state(self) -> FrozenDict:
        """As in a container's status."""
        started = timestamp_of(self.started_at)
        if self.exit is None:
            return FrozenDict(running=FrozenDict(startedAt=started))
        at, code, reason, message = self.exit
        details = {"exitCode": code, "reason": reason or ("Error" if code else "Completed")}
        if message:
            details["message"] = message
        terminated = FrozenDict(details, startedAt=started, finishedAt=timestamp_of(at), containerID=self.id)
        return FrozenDict(terminated=terminated)

    def _judge(self) -> None:
        self._answers = self.process.probe()
        alive, ready, is_reported = self._answers
        answers = Answers(self._overridden(alive), self._overridden(ready), is_reported)
        self.verdicts = verdicts(self.spec, self._arrival, self.started_at, answers)

    def _overridden(self, windows: tuple[Window, ...]) -> tuple[Window, ...]:
        up, down = windows[0] if windows else (NEVER, NEVER)
        extended = [(min(up, self._up_at), down), *windows[1:]]
        return tuple((first, min(end, self._hangs_at)) for first, end in extended)


Effect = Callable[[Run], object]
"""Something that a test wants done to a running container."""
