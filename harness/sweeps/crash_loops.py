"""Tells when a fault has left a program in a crash loop.

A container, or a program with `restarts=True`, is restarted for ever and fails no test by itself. So deaths are counted
from the log.
"""

from __future__ import annotations

from dataclasses import dataclass

from harness.core.clock import format_duration
from harness.core.log import ActionLog, Note
from harness.report.tracebacks import without_library_frames


class CrashLoop(AssertionError):
    """A program keeps dying, though the fault is over and it never died in the clean run."""


@dataclass(frozen=True, slots=True)
class StruckProgram:
    """A program that a fault has struck."""

    name: str
    log: ActionLog
    faults_end: float
    """In seconds of the clock."""
    deaths_allowed: int

    @property
    def is_suspect(self) -> bool:
        """Whether it is down, or has died since the fault. Only then is it worth the time to let it run on."""
        events = [note.event for note in self.log.notes if note.program == self.name and note.event != "log"]
        return events[-1:] in (["crash"], ["kill"]) or bool(self._late_deaths())

    def check(self) -> None:
        __tracebackhide__ = True
        deaths = self._late_deaths()
        if len(deaths) > self.deaths_allowed:
            span = format_duration(self.log.clock.elapsed - self.faults_end)
            last = without_library_frames(deaths[-1].text)
            raise CrashLoop(f"{self.name} has died {len(deaths)} times in the {span} since the fault\n{last}")

    def _late_deaths(self) -> list[Note]:
        start = self.log.clock.start
        return [
            note
            for note in deaths_in(self.log)
            if note.program == self.name and (note.time - start).total_seconds() > self.faults_end
        ]


def deaths_in(log: ActionLog) -> list[Note]:
    return [note for note in log.notes if note.event == "crash"]
