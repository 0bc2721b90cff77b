"""Works out in advance what a container's probes will find, so that a probe which changes nothing needs no timer.

The program in a container answers every probe from the moment it is up until the moment it hangs, and none outside.
"""

from typing import NamedTuple

from harness.agent.moments import NEVER, SECOND, Moment
from harness.model.frozen import Json


class Verdicts(NamedTuple):
    started_at: Moment
    ready_at: Moment
    unready_at: Moment = NEVER
    killed_at: Moment = NEVER
    killer: str = ""  # "startup" or "liveness"


class _Probe:
    def __init__(self, spec: Json, start: Moment) -> None:
        self.first = start + spec.get("initialDelaySeconds", 0) * SECOND
        self.period = (spec.get("periodSeconds") or 10) * SECOND
        self.successes = spec.get("successThreshold") or 1
        self.failures = spec.get("failureThreshold") or 3

    def nth_from(self, moment: Moment, count: int) -> Moment:
        """The time of the `count`th probe at or after `moment`."""
        if moment == NEVER:
            return NEVER
        missed = max(0, -((self.first - moment) // self.period))
        return self.first + (missed + count - 1) * self.period  # type: ignore[no-any-return]


def verdicts(container: Json, start: Moment, up: Moment, hang: Moment) -> Verdicts:
    started_at = start
    if spec := container.get("startupProbe"):
        probe = _Probe(spec, start)
        started_at, last_chance = probe.nth_from(up, 1), probe.nth_from(start, probe.failures)
        if started_at > last_chance or started_at >= hang:
            return Verdicts(NEVER, NEVER, NEVER, last_chance, "startup")
    ready_at, unready_at = max(started_at, up), NEVER
    if spec := container.get("readinessProbe"):
        probe = _Probe(spec, start)
        ready_at = probe.nth_from(ready_at, probe.successes)
        ready_at, unready_at = (ready_at, probe.nth_from(hang, probe.failures)) if ready_at < hang else (NEVER, NEVER)
    if spec := container.get("livenessProbe"):
        probe = _Probe(spec, start)
        last_chance = probe.nth_from(started_at, probe.failures)
        first_answer = probe.nth_from(max(started_at, up), 1)
        has_answered = first_answer <= last_chance and first_answer < hang
        killed_at = probe.nth_from(hang, probe.failures) if has_answered else last_chance
        return Verdicts(started_at, ready_at, unready_at, killed_at, "liveness")
    return Verdicts(started_at, ready_at, unready_at)
