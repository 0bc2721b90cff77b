"""`Outcome`: what a change did to a cluster, and how that prints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from harness.core.clock import format_duration
from harness.core.wording import abridged, as_table, counted, shortened

_MOST_ROWS = 30
_MOST_FOR_A_REASON = 8
_MOST_NAMED = 3


@dataclass(frozen=True, slots=True)
class Blocked:
    """Pods that a drain could not get off their nodes, for one reason."""

    budgets: list[str]
    reason: str
    pods: list[str]
    nodes: list[str]


@dataclass(frozen=True, slots=True)
class Pending:
    """Pods of one workload that are Pending at the end, for one reason."""

    kind: str
    workload: str
    reason: str
    pods: list[str]


@dataclass(frozen=True, slots=True)
class Refused:
    """A workload whose new pods the API server does not admit."""

    kind: str
    workload: str
    reason: str


@dataclass(frozen=True, slots=True)
class Impact:
    """How one workload fared. The counts are of ready pods."""

    kind: str
    workload: str
    before: int
    least: int
    after: int
    wanted: int
    down_seconds: float
    """With no ready pod."""
    degraded_seconds: float
    """With fewer than it had."""
    cause: str | None
    """Why it has fewer than it wants at the end, if so."""

    @property
    def is_down(self) -> bool:
        """At the end."""
        return self.after == 0 < self.wanted


@dataclass(frozen=True, slots=True)
class Outcome:
    """The answer of `what-if --drain`, `--fail` and `--apply`."""

    change: str
    removed: int
    """How many pods were evicted, deleted or preempted."""
    why_no_evictions: list[str]
    """Empty if there were some."""
    blocked: list[Blocked]
    pending: list[Pending]
    refused: list[Refused]
    workloads: list[Impact]
    """The worst first."""
    notes: list[str]
    watched_seconds: float

    @property
    def recovers(self) -> bool:
        return not (self.blocked or self.pending or self.refused or self._unrecovered())

    def __str__(self) -> str:
        blocked = [
            f"{abridged(each.pods, _MOST_NAMED)} on {abridged(each.nodes, _MOST_NAMED)}: {each.reason}"
            for each in self.blocked
        ]
        explained = {(each.kind, each.workload) for each in self.pending}
        explained |= {(each.kind, each.workload) for each in self.refused}
        unrecovered = [each for each in self._unrecovered() if (each.kind, each.workload) not in explained]
        sections = {
            "No evictions": self.why_no_evictions,
            "Blocked": blocked,
            "Pending": list(self._pending_by_reason()),
            "Refused": [f"{each.kind} {each.workload}: {each.reason}" for each in self.refused],
            "Not recovered": [f"{each.kind} {each.workload}: {each.cause}" for each in unrecovered],
            "Ready pods": self._table(),
            "Notes": self.notes,
        }
        parts = [f"{self.change}: {', '.join(self._findings())}"]
        for title, lines in sections.items():
            if lines:
                parts.append("\n  ".join([title, *shortened(lines, _MOST_ROWS)]))
        return "\n\n".join(parts)

    def _unrecovered(self) -> list[Impact]:
        return [each for each in self.workloads if each.after < each.wanted]

    def _pending_by_reason(self) -> Iterator[str]:
        by_reason: dict[str, list[str]] = {}
        for each in self.pending:
            pods = f"{counted(len(each.pods), 'pod')} of {each.kind} {each.workload}"
            by_reason.setdefault(each.reason, []).append(pods)
        for reason, workloads in by_reason.items():
            yield "\n    ".join([reason, *shortened(workloads, _MOST_FOR_A_REASON)])

    def _findings(self) -> Iterator[str]:
        if self.removed:
            yield f"{counted(self.removed, 'pod')} removed"
        if self.blocked:
            yield f"{counted(sum(len(each.pods) for each in self.blocked), 'pod')} blocked"
        yield f"{counted(sum(len(each.pods) for each in self.pending), 'pod')} left Pending"
        if self.refused:
            yield f"{counted(len(self.refused), 'workload')} refused"
        still_down = [each for each in self.workloads if each.is_down]
        downtimes = [each.down_seconds for each in self.workloads if each.down_seconds and not each.is_down]
        if downtimes:
            yield f"{counted(len(downtimes), 'workload')} down for up to {_length(max(downtimes), goes_on=False)}"
        if still_down:
            yield f"{counted(len(still_down), 'workload')} still down"
        if not downtimes and not still_down:
            yield "no workloads down"
        if short := len(self._unrecovered()) - len(still_down):
            yield f"{short} still short of pods"

    def _table(self) -> list[str]:
        rows = [["WORKLOAD", "KIND", "BEFORE", "LEAST", "AFTER", "WANTED", "DOWN", "DEGRADED"]]
        for each in self.workloads:
            down = _length(each.down_seconds, goes_on=each.is_down)
            degraded = _length(each.degraded_seconds, goes_on=each.after < each.wanted)
            counts = map(str, (each.before, each.least, each.after, each.wanted))
            rows.append([each.workload, each.kind, *counts, down, degraded])
        return as_table(rows).splitlines() if self.workloads else []


def _length(seconds: float, *, goes_on: bool) -> str:
    if goes_on:
        return "still"
    return format_duration(max(round(seconds), 1)) if seconds else "-"
