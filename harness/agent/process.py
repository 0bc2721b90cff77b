"""`Process`: one run of a container, from its start to its exit."""

from harness.agent.images import ImageScript, TimedLines
from harness.agent.moments import NEVER, Moment, timestamp_of
from harness.agent.probes import verdicts
from harness.model.frozen import FrozenDict, Json
from harness.model.objects import Object

KILLED, INTERRUPTED = 137, 143


class Process:
    """All that it will do is known from the start, as moments. Whatever interferes moves those moments."""

    __slots__ = (
        "ends_at",
        "exit_code",
        "forced_ready",
        "hangs_at",
        "has_exited",
        "id",
        "is_stopping",
        "lines",
        "message",
        "reason",
        "script",
        "spec",
        "started_at",
        "up_at",
        "verdicts",
    )

    def __init__(self, spec: Json, script: ImageScript, id_: str, now: Moment, ends_by_itself: bool) -> None:
        self.spec = spec
        self.script = script
        self.id = id_
        self.started_at = now
        self.up_at = now + script.ready_after
        self.hangs_at = now + script.hangs_after
        self.verdicts = verdicts(spec, now, self.up_at, self.hangs_at)
        self.forced_ready: bool | None = None
        default_length = 0 if ends_by_itself else NEVER
        self.ends_at = now + (default_length if script.runs_for is None else script.runs_for)
        self.exit_code = script.exit_code
        self.reason = "OOMKilled" if script.oom else ""
        self.message = ""
        self.is_stopping = False
        self.has_exited = False
        self.lines: TimedLines | None = None

    def end(self, at: Moment, exit_code: int, reason: str = "", message: str = "") -> None:
        """Exit at this moment, unless it would have exited earlier anyway."""
        if at <= self.ends_at and not self.has_exited:
            self.ends_at, self.exit_code, self.reason, self.message = at, exit_code, reason, message

    def set_ready(self, ready: bool, now: Moment) -> None:
        self.forced_ready = ready
        if ready and self.up_at > now:
            self.up_at = now
            self.verdicts = verdicts(self.spec, self.started_at, now, self.hangs_at)

    def hang(self, now: Moment) -> None:
        # A probe that is due this very moment has been answered already.
        self.hangs_at, self.forced_ready = min(self.hangs_at, now + 1), None
        self.verdicts = verdicts(self.spec, self.started_at, self.up_at, self.hangs_at)

    def has_started(self, now: Moment) -> bool:
        return not self.has_exited and (self.verdicts.started_at <= now or self.forced_ready is True)

    def is_ready(self, now: Moment) -> bool:
        if self.has_exited:
            return False
        if self.forced_ready is not None:
            return self.forced_ready
        return self.verdicts.ready_at <= now < self.verdicts.unready_at

    def next_change(self, now: Moment) -> Moment:
        return min([self.ends_at, *[moment for moment in self.verdicts[:4] if moment > now]])

    def log_lines(self, pod: Object) -> TimedLines:
        """All that it writes if it lives long enough."""
        if self.lines is None:
            self.lines = self.script.lines(pod)
        return self.lines

    def last_words(self, pod: Object) -> str:
        """As much of the log's end as a kubelet puts in a termination message."""
        written = [f"{text}\n" for delay, text in self.log_lines(pod) if self.started_at + delay <= self.ends_at]
        return "".join(written[-80:])[-2048:]

    def state(self) -> FrozenDict:
        """As in a container's status."""
        started = timestamp_of(self.started_at)
        if not self.has_exited:
            return FrozenDict(running=FrozenDict(startedAt=started))
        reason = self.reason or ("Error" if self.exit_code else "Completed")
        terminated = {"exitCode": self.exit_code, "reason": reason} | (
            {"message": self.message} if self.message else {}
        )
        times = {"startedAt": started, "finishedAt": timestamp_of(self.ends_at)}
        return FrozenDict(terminated=FrozenDict(terminated, **times, containerID=self.id))
