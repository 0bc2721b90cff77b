"""Works out in advance what a container's probes will find, so that a probe which changes nothing needs no timer."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.agent.moments import NEVER, SECOND, Moment
from harness.agent.runtime.interface import Answers, Window
from harness.model.frozen import Json, derived


class Verdicts(NamedTuple):
    """What the probes of one run conclude, and when."""

    started_at: Moment
    readiness: tuple[Moment, ...]
    """When it becomes ready, then unready, then ready, and so on."""
    killed_at: Moment = NEVER
    killer: str = ""
    """The probe that has it killed: `startup` or `liveness`."""


class _Probe(NamedTuple):
    """The settings of one probe. Lengths are in microseconds."""

    initial_delay: float
    period: float
    success_threshold: int
    failure_threshold: int

    def results(self, start: Moment, since: Moment, windows: tuple[Window, ...]) -> Iterator[tuple[bool, Moment]]:
        """Each moment from `since` at which enough probes in a row have passed, or have failed."""
        for has_passed, first, end in self._streaks(start, since, windows):
            threshold = self.success_threshold if has_passed else self.failure_threshold
            moment = first + (threshold - 1) * self.period
            if moment < end:
                yield has_passed, moment

    def _streaks(
        self, start: Moment, since: Moment, windows: tuple[Window, ...]
    ) -> Iterator[tuple[bool, Moment, Moment]]:
        """Each series of probes with one outcome: that outcome, its first probe, and the first of the next series."""
        passing: list[Window] = []
        for up, down in windows:
            first = self._next_probe(start, max(up, since))
            end = self._next_probe(start, max(down, since))
            if first < end:
                if passing and passing[-1][1] == first:
                    first = passing.pop()[0]
                passing.append((first, end))
        due = self._next_probe(start, since)
        for first, end in passing:
            if due < first:
                yield False, due, first
            yield True, first, end
            due = end
        if due != NEVER:
            yield False, due, NEVER

    def _next_probe(self, start: Moment, moment: Moment) -> Moment:
        """The time of the first probe at or after `moment`."""
        first = start + self.initial_delay
        if moment == NEVER or moment <= first:
            return max(first, moment)
        return moment + (first - moment) % self.period


class _Probes(NamedTuple):
    startup: _Probe | None
    readiness: _Probe | None
    liveness: _Probe | None


def verdicts(container: Json, start: Moment, answers: Answers) -> Verdicts:
    """What a kubelet that probed the container every period would conclude."""
    return _verdicts(_probes_of(container), start, answers)


@derived
def _probes_of(container: Json) -> _Probes:
    return _Probes(
        _probe(container.get("startupProbe")),
        _probe(container.get("readinessProbe")),
        _probe(container.get("livenessProbe")),
    )


def _probe(spec: Json | None) -> _Probe | None:
    if not spec:
        return None
    return _Probe(
        spec.get("initialDelaySeconds", 0) * SECOND,
        (spec.get("periodSeconds") or 10) * SECOND,
        spec.get("successThreshold") or 1,
        spec.get("failureThreshold") or 3,
    )


@lru_cache(maxsize=256)
def _verdicts(probes: _Probes, start: Moment, answers: Answers) -> Verdicts:
    """Cached, as the replicas of a workload start together."""
    started_at = start
    if probes.startup is not None:
        has_passed, started_at = next(probes.startup.results(start, start, answers.alive))
        if not has_passed:
            return Verdicts(NEVER, (), started_at, "startup")
    readiness = _readiness(probes.readiness, start, started_at, answers.ready)
    if probes.liveness is not None:
        for has_passed, moment in probes.liveness.results(start, started_at, answers.alive):
            if not has_passed:
                return Verdicts(started_at, readiness, moment, "liveness")
    return Verdicts(started_at, readiness)


def _readiness(probe: _Probe | None, start: Moment, since: Moment, windows: tuple[Window, ...]) -> tuple[Moment, ...]:
    if probe is None:
        return (max(since, windows[0][0]),) if windows else ()
    changes = []
    is_ready = False
    for has_passed, moment in probe.results(start, since, windows):
        if has_passed != is_ready:
            changes.append(moment)
            is_ready = has_passed
    return tuple(changes)
