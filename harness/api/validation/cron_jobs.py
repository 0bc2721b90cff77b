"""The rules of CronJobs."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, invalid, unsupported
from harness.api.validation.checks import (
    counters,
    holds,
    one_of,
    required,
    struct,
)
from harness.api.validation.jobs import job_spec
from harness.api.validation.metadata import Rules
from harness.api.validation.schedule import parse_schedule


def _schedule(text: str) -> Iterator[Cause]:
    try:
        parse_schedule(re.sub(r"^(CRON_)?TZ=\S* +", "", text))
    except ValueError as error:
        yield invalid("", text, str(error))
    if "TZ" in text:
        yield invalid("", text, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")


def _time_zone(name: str) -> Causes:
    if not name:
        return [invalid("", name, "timeZone must be nil or non-empty string")]
    if name.lower() == "local":
        return [
            invalid("", name, "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones")
        ]
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return [invalid("", name, f"unknown time zone {name}")]
    return ()


_generated = "`selector` will be auto-generated"
_job_template = struct(
    job_spec,
    selector=holds(lambda chosen: False, _generated),
    manualSelector=lambda is_manual: [unsupported("", True, ("nil", "false"))] * is_manual,
)
CRON_JOB = Rules(
    struct(
        spec=struct(
            counters("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"),
            schedule=required(_schedule),
            timeZone=_time_zone,
            concurrencyPolicy=one_of("Allow", "Forbid", "Replace"),
            jobTemplate=struct(spec=_job_template),
        )
    ),
    creation=struct(metadata=struct(name=holds(lambda name: len(name) <= 52, "must be no more than 52 characters"))),
)
