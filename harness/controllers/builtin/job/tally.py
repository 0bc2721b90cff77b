"""`JobTally`: a Job's successes and failures, those in its status together with those of pods that have just ended.

Each pod is counted exactly once, whichever write fails. It keeps a finalizer until its uid is in the status, and the
uid stays there until the finalizer is gone and a counter has taken its place.
"""

from __future__ import annotations

from harness.controllers.builtin.job import indexes
from harness.controllers.builtin.job.failures import PolicyMatch, match_policy
from harness.controllers.builtin.job.index_set import IndexSet
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.pod_cache import PodCache
from harness.model.frozen import EMPTY
from harness.model.objects import Object


class JobTally:
    """One Job's counts during one reconcile."""

    def __init__(self, job: Object, cache: PodCache) -> None:
        self.job = job
        status = status_of(job)
        pending = status.get("uncountedTerminatedPods") or EMPTY
        self.uncounted: dict[str, list[str]] = {key: list(pending.get(key) or ()) for key in ("succeeded", "failed")}
        self.known = {*self.uncounted["succeeded"], *self.uncounted["failed"]}
        self.new_successes = [pod for pod in cache["succeeded"].values() if pod.uid not in self.known]
        self.new_failures: list[tuple[Object, PolicyMatch]] = [
            (pod, match_policy(job, pod)) for pod in cache["failed"].values() if pod.uid not in self.known
        ]
        self.failed: int = status.get("failed", 0) + len(self.uncounted["failed"])
        self.failed += sum(match.action != "Ignore" for _, match in self.new_failures)
        self.succeeded: int = status.get("succeeded", 0) + len(self.uncounted["succeeded"]) + len(self.new_successes)
        self.completed_indexes = IndexSet()
        self.failed_indexes = IndexSet()
        self.awaiting_retry: dict[int, Object] = {}
        """By index, the failed pod that holds the index's count of failures until its replacement has it."""
        if indexes.is_indexed(job):
            self._count_indexes(cache)

    def failure_counts(self, index: int) -> tuple[int, int]:
        """How many counted and how many ignored failures the next pod of an index starts with."""
        pod = self.awaiting_retry.get(index)
        if pod is None:
            return 0, 0
        counted = indexes.number_in(pod, indexes.FAILURES)
        ignored = indexes.number_in(pod, indexes.IGNORED_FAILURES)
        if match_policy(self.job, pod).action == "Ignore":
            return counted, ignored + 1
        return counted + 1, ignored

    def _count_indexes(self, cache: PodCache) -> None:
        job = self.job
        succeeded = [indexes.index_of(job, pod) for pod in self.new_successes]
        self.completed_indexes = self._recorded("completedIndexes")
        self.completed_indexes |= IndexSet.of(index for index in succeeded if index is not None)
        self.succeeded = len(self.completed_indexes)
        if (limit := job["spec"].get("backoffLimitPerIndex")) is None:
            return
        self.failed_indexes = self._recorded("failedIndexes")
        newly_failed: set[int] = set()
        for pod, match in sorted(self.new_failures, key=lambda entry: _attempt(entry[0])):
            index = indexes.index_of(job, pod)
            if (
                index is None
                or index in self.completed_indexes
                or index in self.failed_indexes
                or index in newly_failed
            ):
                continue
            is_spent = match.action != "Ignore" and indexes.number_in(pod, indexes.FAILURES) >= limit
            if match.action == "FailIndex" or is_spent:
                newly_failed.add(index)
                self.awaiting_retry.pop(index, None)
            elif not cache.count(("index", index)):
                self.awaiting_retry[index] = pod
        self.failed_indexes |= IndexSet.of(newly_failed)

    def _recorded(self, field: str) -> IndexSet:
        return IndexSet.parse(status_of(self.job).get(field), self.job["spec"]["completions"])


def _attempt(pod: Object) -> int:
    return indexes.number_in(pod, indexes.FAILURES) + indexes.number_in(pod, indexes.IGNORED_FAILURES)
