"""A Job's status as it is being worked out: its counts, its conditions and its times."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from harness.controllers.builtin.job import indexes
from harness.controllers.builtin.job.tally import JobTally
from harness.controllers.builtin.job.verdict import SUCCESS, Verdict
from harness.controllers.framework.fields import omit_empty, status_of
from harness.controllers.framework.pod_cache import PodCache
from harness.core.clock import Clock
from harness.model.conditions import conditions_of
from harness.model.frozen import Json
from harness.model.objects import Object

_OMITTED_IF_EMPTY = ("active", "succeeded", "failed", "completedIndexes", "conditions")


class JobStatus:
    """A Job's status during one reconcile. `result` gives what to write."""

    def __init__(self, clock: Clock, job: Object, tally: JobTally) -> None:
        self._clock = clock
        self._job = job
        self._uncounted = tally.uncounted
        self._conditions = {condition["type"]: condition for condition in conditions_of(job)}
        self._fields: dict[str, Any] = dict(status_of(job))
        self.events: list[tuple[str, str, str]] = []
        """To report once the status is stored."""
        if not job["spec"].get("suspend") and ("startTime" not in self._fields or self._is_suspended):
            self._fields["startTime"] = clock.timestamp
        if indexes.is_indexed(job):
            self._fields |= {"succeeded": tally.succeeded, "completedIndexes": str(tally.completed_indexes)}
        if "backoffLimitPerIndex" in job["spec"]:
            self._fields["failedIndexes"] = str(tally.failed_indexes)

    @property
    def time_left(self) -> float | None:
        """Seconds until the deadline, if one runs."""
        deadline: int | None = self._job["spec"].get("activeDeadlineSeconds")
        if deadline is None or self._job["spec"].get("suspend"):
            return None
        return deadline - self._clock.since(self._fields["startTime"])

    def result(self, cache: PodCache) -> Json:
        fields = self._fields | {
            "active": cache.count("active"),
            "ready": cache.count("ready"),
            "terminating": cache.count("terminating"),
            "conditions": list(self._conditions.values()),
            "uncountedTerminatedPods": omit_empty(**self._uncounted),
        }
        return {key: value for key, value in fields.items() if value or key not in _OMITTED_IF_EMPTY}

    def note(self, outcome: str, ended: Iterable[Object]) -> None:
        """Record that pods have `succeeded` or `failed`, before their finalizers go."""
        self._uncounted[outcome] += [pod.uid for pod in ended]

    def count_released(self) -> None:
        """Move the recorded pods to the counters, now that their finalizers are gone."""
        for outcome, uids in self._uncounted.items():
            self._fields[outcome] = self._fields.get(outcome, 0) + len(uids)
            self._uncounted[outcome] = []

    def note_suspension(self) -> None:
        if self._job["spec"].get("suspend") and not self._is_suspended:
            self._set("Suspended", "True", "JobSuspended", "Job suspended")
            self.events.append(("Normal", "Suspended", "Job suspended"))
        elif self._is_suspended and not self._job["spec"].get("suspend"):
            self._set("Suspended", "False", "JobResumed", "Job resumed")
            self.events.append(("Normal", "Resumed", "Job resumed"))

    def note_verdict(self, verdict: Verdict) -> None:
        if verdict.type not in self._conditions:
            self._set(verdict.type, "True", verdict.reason, verdict.message)

    def finish(self, verdict: Verdict) -> None:
        if verdict.type == SUCCESS:
            self._set("Complete", "True", verdict.reason, verdict.message)
            self._fields["completionTime"] = max(self._clock.timestamp, self._fields.get("startTime", ""))
            self.events.append(("Normal", "Completed", "Job completed"))
        else:
            self._set("Failed", "True", verdict.reason, verdict.message)
            self.events.append(("Warning", verdict.reason, verdict.message))

    @property
    def _is_suspended(self) -> bool:
        return "Suspended" in self._conditions and self._conditions["Suspended"]["status"] == "True"

    def _set(self, type_: str, status: str, reason: str, message: str) -> None:
        times = dict.fromkeys(("lastProbeTime", "lastTransitionTime"), self._clock.timestamp)
        self._conditions[type_] = {"type": type_, "status": status, **times, "reason": reason, "message": message}
