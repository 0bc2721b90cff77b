"""Whether a Job has succeeded or failed, and why."""

from __future__ import annotations

from typing import NamedTuple

from harness.controllers.builtin.job.failures import container_statuses
from harness.controllers.builtin.job.index_set import IndexSet
from harness.controllers.builtin.job.tally import JobTally
from harness.controllers.framework.pod_cache import PodCache
from harness.model.frozen import dig
from harness.model.jobs import first_true
from harness.model.objects import Object

SUCCESS, FAILURE = "SuccessCriteriaMet", "FailureTarget"


class Verdict(NamedTuple):
    """The condition that a Job gets at once. `Complete` or `Failed` follows when its last pod has ended."""

    type: str
    reason: str
    message: str


def verdict_on(job: Object, cache: PodCache, tally: JobTally, time_left: float | None) -> Verdict | None:
    if given := first_true(job, (SUCCESS, FAILURE)):
        return Verdict(given["type"], given.get("reason", ""), given.get("message", ""))
    return _failure(job, cache, tally, time_left) or _success(job, cache, tally)


def _failure(job: Object, cache: PodCache, tally: JobTally, time_left: float | None) -> Verdict | None:
    spec = job["spec"]
    lost = len(tally.failed_indexes)
    for _, match in tally.new_failures:
        if match.action == "FailJob":
            return Verdict(FAILURE, "PodFailurePolicy", match.message)
    limit = spec.get("backoffLimit", 6)
    if tally.failed > limit or _restarts(job, cache) >= max(limit, 1):
        return Verdict(FAILURE, "BackoffLimitExceeded", "Job has reached the specified backoff limit")
    if time_left is not None and time_left <= 0:
        return Verdict(FAILURE, "DeadlineExceeded", "Job was active longer than specified deadline")
    if lost > spec.get("maxFailedIndexes", lost):
        message = "Job has exceeded the specified maximal number of failed indexes"
        return Verdict(FAILURE, "MaxFailedIndexesExceeded", message)
    if lost and lost + tally.succeeded >= spec["completions"]:
        return Verdict(FAILURE, "FailedIndexes", "Job has failed indexes")
    return None


def _success(job: Object, cache: PodCache, tally: JobTally) -> Verdict | None:
    completions = job["spec"].get("completions", 1)
    for position, rule in enumerate(dig(job, ("spec", "successPolicy", "rules")) or ()):
        wanted = IndexSet.parse(rule.get("succeededIndexes", f"0-{completions}"), completions)
        if wanted and tally.completed_indexes.count_common(wanted) >= rule.get("succeededCount", len(wanted)):
            return Verdict(SUCCESS, "SuccessPolicy", f"Matched rules at index {position}")
    if tally.succeeded >= completions and not cache.count("active"):
        return Verdict(SUCCESS, "CompletionsReached", "Reached expected number of succeeded pods")
    return None


def _restarts(job: Object, cache: PodCache) -> int:
    if job["spec"]["template"]["spec"].get("restartPolicy") != "OnFailure":
        return 0
    return sum(
        status.get("restartCount", 0) for pod in cache["restarted"].values() for status in container_statuses(pod)
    )
