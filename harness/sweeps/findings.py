"""`Findings`: what the runs of a sweep have shown, and the text that says so."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from textwrap import indent

from harness.core.wording import abridged
from harness.sweeps.convergence import NotConverged
from harness.sweeps.run import Run

_RUNS_SHOWN = 6


@dataclass(frozen=True, slots=True)
class Failure:
    """A run that failed."""

    run: Run
    what: str
    """What its faults did."""
    error: BaseException


@dataclass(slots=True)
class Group:
    """Failures that are alike."""

    place: str
    failures: list[Failure] = field(default_factory=list)
    remark: str = ""


@dataclass(slots=True)
class Findings:
    """The counts and the failures of one sweep."""

    title: str
    runs: int = 0
    repeats: int = 0
    """Runs that were made once more: to give programs time, to check a failure, or to learn what is chance."""
    accepted: int = 0
    kopf_stalls: int = 0
    """Runs that failed through kopf's own doing, and so do not count."""
    planned: int = 0
    struck: int = 0
    missed: list[Run] = field(default_factory=list)
    """Those with a fault that never struck."""
    left_out: list[Run] = field(default_factory=list)
    pairs_left_out: int = 0
    repeats_left_out: int = 0
    groups: dict[tuple[type, str, str], Group] = field(default_factory=dict)
    problem: str | None = None
    """Why the sweep could not do its work."""

    @property
    def has_failed(self) -> bool:
        return bool(self.groups or self.problem)

    @property
    def failed(self) -> int:
        return sum(len(group.failures) for group in self.groups.values())

    def add(self, failure: Failure, place: str) -> None:
        """Failures are alike if they have one type and place, or begin with the same difference."""
        error = failure.error
        detail = str(error).splitlines()[1].partition(" is ")[0] if isinstance(error, NotConverged) else ""
        self.groups.setdefault((type(error), place, detail), Group(place)).failures.append(failure)

    def headline(self) -> str:
        parts = [f"{self.failed} of {self.runs} runs failed" if self.failed else _counted(self.runs, "run")]
        if self.accepted:
            parts.append(f"{self.accepted} raised an acceptable exception")
        if self.kopf_stalls:
            parts.append(f"{self.kopf_stalls} excused as kopf itself stalled at its finalizer")
        if self.planned:
            parts.append(f"{_counted(self.struck, 'fault')} struck")
        if self.missed:
            parts.append(f"{self.planned - self.struck} never struck ({some(self.missed)})")
        if self.left_out:
            parts.append(f"{len(self.left_out)} left out by the budget ({some(self.left_out)})")
        if self.pairs_left_out:
            parts.append(f"{_counted(self.pairs_left_out, 'pair')} left out by the budget")
        if self.repeats_left_out:
            parts.append(f"{_counted(self.repeats_left_out, 'repeated request')} left out")
        if self.planned and self.repeats:
            parts.append(f"{_counted(self.repeats, 'rerun')} besides")
        return f"{self.title}: {', '.join(parts)}"

    def report(self, replay_command: Callable[[Run], str]) -> str:
        lines = [self.headline()]
        if self.problem:
            lines.append(self.problem)
        for group in self.groups.values():
            failures = group.failures
            error = failures[0].error
            count = f"{len(failures)} runs failed alike" if len(failures) > 1 else "1 run failed"
            first_line, _, rest = str(error).strip().partition("\n")
            lines += ["", f"{count}, at {group.place}: {type(error).__name__}: {first_line}"]
            if isinstance(error, NotConverged):
                lines.append(indent(rest, "  "))
            lines += ["  " + f"{failure.run}  {failure.what}".strip() for failure in failures[:_RUNS_SHOWN]]
            if len(failures) > _RUNS_SHOWN:
                lines.append(f"  and {some([failure.run for failure in failures[_RUNS_SHOWN:]])}")
            if group.remark:
                lines.append(f"  {group.remark}")
            lines.append(f"  replay: {replay_command(failures[0].run)}")
        return "\n".join(lines)


def some(entries: Sequence[object]) -> str:
    return abridged(entries, _RUNS_SHOWN)


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
