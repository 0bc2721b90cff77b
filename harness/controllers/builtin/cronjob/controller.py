"""The CronJob controller: starts the run that is due, follows its Job, and trims the history."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from harness.api import Api
from harness.controllers.builtin.cronjob.schedule import CronJobSchedule
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.clock_skew import warn_of_skew
from harness.controllers.framework.fields import message_of, omit_empty, reference_to, status_of
from harness.controllers.framework.limits import check_size, limit_size
from harness.controllers.framework.retries import soonest
from harness.controllers.framework.selection import controlled
from harness.core.clock import format_time, parse_time
from harness.core.errors import Failure
from harness.model.conditions import holds
from harness.model.frozen import EMPTY, Json
from harness.model.jobs import ending_of
from harness.model.objects import Object, is_terminating, key_of

SCHEDULED_AT = "batch.kubernetes.io/cronjob-scheduled-timestamp"
MANY_MISSED = 100
CronJobStatus = dict[str, Any]


class CronJobController(BuiltInController):
    """Creates a Job at each scheduled time, and sleeps until the next."""

    kind = "CronJob"
    name = "cronjob-controller"

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        limit_size(api, self.kind)

    def wants(self, old: Object | None, new: Object) -> bool:
        """A new schedule only sets the timer: times that it would have had in the past start no Job now."""
        if old is None or old.uid != new.uid or _timing(old) == _timing(new):
            return super().wants(old, new)
        now = self.api.clock.now
        try:
            upcoming = CronJobSchedule(*_timing(new)).next_after(now, self._last_run(new, status_of(new)))
        except ValueError:
            return True
        if upcoming is not None:
            self._queue.add_after(key_of(new), (upcoming - now).total_seconds())
        return False

    def setup(self) -> None:
        self.api.watch("Job", self._on_job_change)

    def reconcile(self, cron_job: Object) -> float | None:
        check_size(cron_job)
        jobs = controlled(self.api, "Job", cron_job)
        status = self._observe(cron_job, jobs)
        # Stored first: until then, a finished Job may be the only record that its time has been served.
        self.report(cron_job, omit_empty(**status))
        self._trim_history(cron_job, jobs)
        if is_terminating(cron_job) or cron_job["spec"].get("suspend"):
            return None
        now = self.api.clock.now
        since = self._last_run(cron_job, status)
        try:
            schedule = CronJobSchedule(*_timing(cron_job))
            due = self._due(cron_job, schedule, since)
        except ValueError as error:
            message = f'unparseable schedule: "{cron_job["spec"]["schedule"]}" : {error}'
            self.api.event(cron_job, "Warning", "UnparseableSchedule", message)
            return None
        if due is not None and self._apply_concurrency_policy(cron_job, status):
            self._start(cron_job, status, due.astimezone(schedule.zone))
            self.report(cron_job, omit_empty(**status))
        upcoming = schedule.next_after(now, due or since)
        if upcoming is None:
            message = f"invalid schedule: {cron_job['spec']['schedule']} : no date matches it"
            self.api.event(cron_job, "Warning", "InvalidSchedule", message)
            return None
        return soonest((upcoming - now).total_seconds(), self._warn_of_skew(cron_job, schedule, since))

    def _warn_of_skew(self, cron_job: Object, schedule: CronJobSchedule, since: datetime) -> float | None:
        start = self.api.clock.start
        if since <= self.api.clock.now or (first := schedule.next_after(start, start)) is None:
            return None
        return warn_of_skew(self.api, cron_job, format_time(since), (first - start).total_seconds(), "starts no Job")

    def _last_run(self, cron_job: Object, status: Json) -> datetime:
        created = cron_job["metadata"].get("creationTimestamp") or ""
        scheduled = status.get("lastScheduleTime") or ""
        # One from a dump that is younger than the clock does not exist yet, and so has missed nothing.
        time = max(created, scheduled) if created > self.api.clock.timestamp else scheduled or created
        return parse_time(time) if time else self.api.clock.start

    def _observe(self, cron_job: Object, jobs: list[Object]) -> CronJobStatus:
        status: CronJobStatus = {**status_of(cron_job)}
        active = {reference.get("uid"): reference for reference in status.get("active") or ()}
        for job in jobs:
            scheduled = _scheduled_time(cron_job, job)
            if scheduled > status.get("lastScheduleTime", ""):  # It was made, but that was never recorded.
                status["lastScheduleTime"] = scheduled
                active[job.uid] = reference_to(job)
            ending = ending_of(job)
            if ending and active.pop(job.uid, None):
                message = f"Saw completed job: {job.name}, condition: {ending['type']}"
                self.api.event(cron_job, "Normal", "SawCompletedJob", message)
            if holds(job, "Complete"):
                ends = status.get("lastSuccessfulTime", ""), status_of(job).get("completionTime", "")
                status["lastSuccessfulTime"] = max(ends)
        status["active"] = []
        for reference in active.values():
            if self.api.find("Job", reference["name"], cron_job.namespace):
                status["active"].append(reference)
            else:
                self.api.event(cron_job, "Normal", "MissingJob", f"Active job went missing: {reference['name']}")
        return status

    def _due(self, cron_job: Object, schedule: CronJobSchedule, since: datetime) -> datetime | None:
        """The latest time that has not been served, unless it is past the starting deadline."""
        now = self.api.clock.now
        deadline = cron_job["spec"].get("startingDeadlineSeconds")
        missed = schedule.missed(since, now, MANY_MISSED + 1)
        if deadline is not None:
            missed = [time for time in missed if now - time <= timedelta(seconds=deadline)]
        if len(missed) > MANY_MISSED:
            message = "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew"
            self.api.event(cron_job, "Warning", "TooManyMissedTimes", message)
        return missed[0] if missed else None

    def _apply_concurrency_policy(self, cron_job: Object, status: CronJobStatus) -> bool:
        """False if the policy forbids another Job."""
        policy = cron_job["spec"].get("concurrencyPolicy")
        if policy == "Forbid" and status["active"]:
            message = "Not starting job because prior execution is running and concurrency policy is Forbid"
            self.api.event(cron_job, "Normal", "JobAlreadyActive", message)
            return False
        while policy == "Replace" and status["active"]:
            if job := self.api.find("Job", status["active"][0]["name"], cron_job.namespace):
                self._delete(cron_job, job)
            status["active"] = status["active"][1:]
        return True

    def _start(self, cron_job: Object, status: CronJobStatus, due: datetime) -> None:
        template = cron_job["spec"]["jobTemplate"]
        name = _job_name(cron_job, due)
        if self.api.find("Job", name, cron_job.namespace):
            return  # Somebody else's, or with `@every` an earlier run of the same minute.
        given = template.get("metadata") or EMPTY
        annotations = {**given.get("annotations", EMPTY), SCHEDULED_AT: due.isoformat().replace("+00:00", "Z")}
        metadata = omit_empty(name=name, labels=given.get("labels"), annotations=annotations)
        try:
            job = self.create_owned(
                cron_job, {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]}
            )
        except Failure as failure:
            self.api.event(cron_job, "Warning", "FailedCreate", f"Error creating job: {message_of(failure)}")
            raise
        self.api.event(cron_job, "Normal", "SuccessfulCreate", f"Created job {name}")
        status.update(active=[*status["active"], reference_to(job)], lastScheduleTime=format_time(due))

    def _trim_history(self, cron_job: Object, jobs: list[Object]) -> None:
        for ending, field in (("Complete", "successfulJobsHistoryLimit"), ("Failed", "failedJobsHistoryLimit")):
            ended = [job for job in jobs if holds(job, ending) and not is_terminating(job)]
            ended.sort(key=lambda job: (status_of(job).get("startTime", "~"), job.name))
            for job in ended[: max(len(ended) - cron_job["spec"].get(field, len(ended)), 0)]:
                self._delete(cron_job, job)

    def _delete(self, cron_job: Object, job: Object) -> None:
        self.api.delete(job, propagation="Background")
        self.api.event(cron_job, "Normal", "SuccessfulDelete", f"Deleted job {job.name}")

    def _on_job_change(self, old: Object | None, new: Object | None) -> None:
        if old is None or new is None or ending_of(new):
            self._worker.on_owned_change(old, new)


def _timing(cron_job: Object) -> tuple[str, str | None]:
    return cron_job["spec"]["schedule"], cron_job["spec"].get("timeZone")


def _job_name(cron_job: Object, time: datetime) -> str:
    """A name that is the same for the same time, so that no run is made twice."""
    return f"{cron_job.name}-{int(time.timestamp()) // 60}"


def _scheduled_time(cron_job: Object, job: Object) -> str:
    """The time for which a Job was scheduled; empty for a Job that was not made by the schedule."""
    try:
        time = parse_time(job.annotations.get(SCHEDULED_AT, ""))
    except ValueError:
        return ""
    return format_time(time) if time.tzinfo and job.name == _job_name(cron_job, time) else ""
