"""Checks of a Job's status: it agrees with itself, and what is final stays so."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.api.validation.causes import Cause, invalid, missing, under
from harness.model.conditions import holds as has_condition
from harness.model.frozen import Json


def count_indexes(text: str, completions: int) -> int:
    """How many indexes a list such as `1,3-5` names."""
    count, last = 0, -1
    if text:
        for interval in text.split(","):
            if not re.fullmatch("[0-9]{1,18}(-[0-9]{1,18})?", interval):
                raise ValueError(f'cannot convert string to integer for index: "{interval}"')
            ends = [int(end) for end in interval.split("-")]
            for end in ends:
                if end >= completions:
                    raise ValueError(f'too large index: "{end}"')
                if end <= last:
                    raise ValueError(f"non-increasing order, previous: {last}, current: {end}")
                last = end
            count += ends[-1] - ends[0] + 1
    return count


_OUTCOMES = (
    ("Complete", "Failed", True, "cannot set Complete=True and Failed=true conditions"),
    ("Complete", "FailureTarget", True, "cannot set Complete=True and FailureTarget=true conditions"),
    ("Failed", "FailureTarget", False, "cannot set Failed=True condition without the FailureTarget=true condition"),
    (
        "Complete",
        "SuccessCriteriaMet",
        False,
        "cannot set Complete=True condition without the SuccessCriteriaMet=true condition",
    ),
    ("SuccessCriteriaMet", "Failed", True, "cannot set SuccessCriteriaMet=True and Failed=true conditions"),
    (
        "SuccessCriteriaMet",
        "FailureTarget",
        True,
        "cannot set SuccessCriteriaMet=True and FailureTarget=true conditions",
    ),
)


def _status_faults(job: Json) -> Iterator[Cause]:
    """What contradicts itself in a Job's status."""
    status, is_complete = job["status"], has_condition(job, "Complete")
    for condition, other, is_refused_with, detail in _OUTCOMES:
        if has_condition(job, condition) and has_condition(job, other) == is_refused_with:
            yield Cause("FieldValueInvalid", "conditions", f"Invalid value: {detail}")
    if is_complete and "completionTime" not in status:
        yield missing("completionTime", "completionTime is required for Complete jobs")
    if "completionTime" in status and not is_complete:
        yield invalid(
            "completionTime",
            status["completionTime"],
            "cannot set completionTime when there is no Complete=True condition",
        )
    if "completionTime" in status and status["completionTime"] < status.get("startTime", ""):
        yield invalid("completionTime", status["completionTime"], "must be equal to or after `startTime`")
    if "ready" in status and status["ready"] > status.get("active", 0):
        yield invalid("ready", status["ready"], "cannot set more ready pods than active")
    if is_complete or has_condition(job, "Failed"):
        yield from _finished_faults(status)
    yield from _index_faults(job["spec"], status)


def _finished_faults(status: Json) -> Iterator[Cause]:
    if "startTime" not in status:
        yield missing("startTime", "startTime is required for finished job")
    for key in ("active", "terminating"):
        if status.get(key, 0) > 0:
            yield invalid(key, status[key], f"{key}>0 is invalid for finished job")
    if uncounted := status.get("uncountedTerminatedPods"):
        yield invalid("uncountedTerminatedPods", uncounted, "must be empty for finished job")


def _index_faults(spec: Json, status: Json) -> Iterator[Cause]:
    if "completedIndexes" in status and spec["completionMode"] != "Indexed":
        yield invalid(
            "completedIndexes",
            status["completedIndexes"],
            "cannot set non-empty completedIndexes when non-indexed completion mode",
        )
    if "failedIndexes" in status and "backoffLimitPerIndex" not in spec:
        yield invalid(
            "failedIndexes",
            status["failedIndexes"],
            "cannot set non-null failedIndexes when backoffLimitPerIndex is null",
        )
    if "completions" in spec:
        for key in ("completedIndexes", "failedIndexes"):
            try:
                count_indexes(status.get(key, ""), spec["completions"])
            except ValueError as error:
                yield invalid(key, status[key], f"error parsing {key}: {error}")


def status_change(job: Json, stored: Json) -> Iterator[Cause]:
    new, old, spec = job["status"], stored["status"], job["spec"]
    if faults := list(_status_faults(job)):
        tolerated = list(_status_faults(stored))
        yield from under("status", (fault for fault in faults if fault not in tolerated))
    for condition in ("Failed", "Complete", "FailureTarget", "SuccessCriteriaMet"):
        if has_condition(stored, condition) and not has_condition(job, condition):
            yield Cause(
                "FieldValueInvalid",
                "status.conditions",
                f"Invalid value: cannot disable the terminal {condition}=True condition",
            )
    is_elastic = spec["completionMode"] == "Indexed" and spec.get("completions") == spec["parallelism"]
    for key in ("failed",) if is_elastic else ("failed", "succeeded"):
        if new.get(key, 0) < old.get(key, 0):
            yield invalid(f"status.{key}", new.get(key, 0), f"cannot decrease the {key} counter")
    if "completionTime" in old and "completionTime" in new and new["completionTime"] != old["completionTime"]:
        yield invalid("status.completionTime", new["completionTime"], "field is immutable")
    is_resuming = has_condition(stored, "Suspended") and not has_condition(job, "Suspended")
    if "startTime" in old and new.get("startTime") != old["startTime"] and not (spec["suspend"] or is_resuming):
        yield missing("status.startTime", "startTime cannot be removed for unsuspended job")
