"""Works out in advance what a container's probes will find, so that a probe which changes nothing needs no timer.

Each probe has a ticker, and ticks within its initial delay are skipped. The tickers of startup and liveness probes run
from the pod's arrival on the node, over all the container's runs, and a tick at the very moment of a start finds
nothing running yet. The readiness probe is run as soon as the container has started, and ticks from then.

One thing is quicker than on a kubelet: a container that is up at once passes a startup probe without a delay at once,
and not at the first tick, so that `settle` alone makes its pod ready.
"""

from __future__ import annotations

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
    failures: tuple[tuple[Moment, str], ...] = ()
    """The failed probes that get an Event, in order: the first of each series, and the one that decides."""


class _Result(NamedTuple):
    """A series of probes with one outcome."""

    has_passed: bool
    first: Moment
    decided_at: Moment
    """When it reaches its threshold, if it is long enough."""


class _Probe(NamedTuple):
    """The settings of one probe. Lengths are in microseconds."""

    initial_delay: float
    period: float
    success_threshold: int
    failure_threshold: int

    def results(self, first_probe: Moment, windows: tuple[Window, ...]) -> Iterator[_Result]:
        """Each series of probes with one outcome, in order."""
        due = first_probe
        for first, end in self._passing(first_probe, windows):
            if due < first:
                yield self._result(False, due, first)
            yield self._result(True, first, end)
            due = end
        if due != NEVER:
            yield self._result(False, due, NEVER)

    def next_tick(self, origin: Moment, moment: Moment) -> Moment:
        """The first tick at or after `moment`, of a ticker that began at `origin`."""
        if moment == NEVER or moment <= origin:
            return max(origin, moment)
        return moment + (origin - moment) % self.period

    def _passing(self, first_probe: Moment, windows: tuple[Window, ...]) -> list[Window]:
        """From the first probe of each series that passes, to the first that fails again."""
        passing: list[Window] = []
        for up, down in windows:
            first = self.next_tick(first_probe, up)
            end = self.next_tick(first_probe, down)
            if first < end:
                if passing and passing[-1][1] == first:
                    first = passing.pop()[0]
                passing.append((first, end))
        return passing

    def _result(self, has_passed: bool, first: Moment, end: Moment) -> _Result:
        threshold = self.success_threshold if has_passed else self.failure_threshold
        moment = first + (threshold - 1) * self.period
        return _Result(has_passed, first, moment if moment < end else NEVER)


class _Probes(NamedTuple):
    startup: _Probe | None
    readiness: _Probe | None
    liveness: _Probe | None


def verdicts(container: Json, arrival: Moment, start: Moment, answers: Answers) -> Verdicts:
    """What a kubelet that probed the container every period would conclude, for a pod that came at `arrival`."""
    return _verdicts(_probes_of(container), arrival, start, answers)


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
def _verdicts(probes: _Probes, arrival: Moment, start: Moment, answers: Answers) -> Verdicts:
    """Cached, as the replicas of a workload start together."""
    failures: list[tuple[Moment, str]] = []
    started_at = start
    is_up_at_once = any(up <= start < down for up, down in answers.alive)
    if (probe := probes.startup) and (probe.initial_delay or not is_up_at_once):
        first = probe.next_tick(arrival, start + probe.initial_delay + 1)
        has_passed, _, started_at = next(_decisions("startup", probe, first, answers.alive, failures))
        if not has_passed:
            return Verdicts(NEVER, (), started_at, "startup", tuple(failures))
    readiness: list[Moment] = []
    if probe := probes.readiness:
        first = probe.next_tick(started_at, start + probe.initial_delay)
        for result in _decisions("readiness", probe, first, answers.ready, failures):
            is_ready = len(readiness) % 2 == 1
            if result.has_passed != is_ready:
                readiness.append(result.decided_at)
    elif answers.is_reported:
        readiness += [max(started_at, moment) for window in answers.ready for moment in window if moment != NEVER]
    elif answers.ready:
        readiness.append(max(started_at, answers.ready[0][0]))
    killed_at = NEVER
    if probe := probes.liveness:
        first = probe.next_tick(arrival, max(started_at, start + probe.initial_delay) + 1)
        results = _decisions("liveness", probe, first, answers.alive, failures)
        killed_at = next((result.decided_at for result in results if not result.has_passed), NEVER)
    return Verdicts(started_at, tuple(readiness), killed_at, "liveness", tuple(sorted(failures)))


def _decisions(
    kind: str, probe: _Probe, first: Moment, windows: tuple[Window, ...], failures: list[tuple[Moment, str]]
) -> Iterator[_Result]:
    """The series that reach their threshold. The failures that are met on the way are added to the list."""
    for result in probe.results(first, windows):
        if not result.has_passed:
            failures.append((result.first, kind))
            if result.first < result.decided_at < NEVER:
                failures.append((result.decided_at, kind))
        if result.decided_at != NEVER:
            yield result
