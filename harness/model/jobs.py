"""What marks a Job's pods, and how a Job shows that it has ended."""

from __future__ import annotations

from harness.model.conditions import conditions_of
from harness.model.frozen import Json

TRACKING = "batch.kubernetes.io/job-tracking"
"""The finalizer that a Job's pod has until it is counted."""


def is_tracked(pod: Json) -> bool:
    return TRACKING in (pod["metadata"].get("finalizers") or ())


def generated_labels(job: Json) -> dict[str, str]:
    """What a Job's pods are labelled with, unless it has a `manualSelector`."""
    name, uid = job["metadata"].get("name", ""), job["metadata"].get("uid", "")
    return {
        "batch.kubernetes.io/controller-uid": uid,
        "batch.kubernetes.io/job-name": name,
        "controller-uid": uid,
        "job-name": name,
    }


def ending_of(job: Json) -> Json | None:
    """The condition `Complete` or `Failed`, once the Job has one."""
    return first_true(job, ("Complete", "Failed"))


def first_true(job: Json, types: tuple[str, ...]) -> Json | None:
    """The first condition of one of these types that holds."""
    return next((each for each in conditions_of(job) if each["type"] in types and each["status"] == "True"), None)
