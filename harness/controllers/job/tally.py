"""`Tally`: a Job's successes and failures, those in its status together with those of pods that have just ended.

Each pod is counted exactly once, whichever write fails. It keeps a finalizer until its uid is in the status, and the
uid stays there until the finalizer is gone and a counter has taken its place.
"""

from harness.controllers.builtin import finalizers_of, status_of
from harness.controllers.census import Census
from harness.controllers.job import indexes
from harness.controllers.job.failures import Ruling, ruling
from harness.model.frozen import EMPTY
from harness.model.objects import Object

TRACKING = "batch.kubernetes.io/job-tracking"


def is_tracked(pod: Object) -> bool:
    return TRACKING in finalizers_of(pod)


class Tally:
    def __init__(self, job: Object, census: Census) -> None:
        self.job = job
        status = status_of(job)
        pending = status.get("uncountedTerminatedPods") or EMPTY
        self.uncounted: dict[str, list[str]] = {key: list(pending.get(key) or ()) for key in ("succeeded", "failed")}
        self.known = {*self.uncounted["succeeded"], *self.uncounted["failed"]}
        self.new_successes = [pod for pod in census["succeeded"].values() if pod.uid not in self.known]
        self.new_failures: list[tuple[Object, Ruling]] = [
            (pod, ruling(job, pod)) for pod in census["failed"].values() if pod.uid not in self.known
        ]
        self.failed: int = status.get("failed", 0) + len(self.uncounted["failed"])
        self.failed += sum(verdict.action != "Ignore" for _, verdict in self.new_failures)
        self.succeeded: int = status.get("succeeded", 0) + len(self.uncounted["succeeded"]) + len(self.new_successes)
        self.completed_indexes = self.failed_indexes = 0
        self.awaiting_retry: dict[int, Object] = {}
        """By index, the failed pod that holds the index's count of failures until its replacement has it."""
        if indexes.is_indexed(job):
            self._count_indexes(census)

    def failure_counts(self, index: int) -> tuple[int, int]:
        """How many counted and how many ignored failures the next pod of an index starts with."""
        pod = self.awaiting_retry.get(index)
        if pod is None:
            return 0, 0
        is_ignored = ruling(self.job, pod).action == "Ignore"
        counted, ignored = indexes.number_in(pod, indexes.FAILURES), indexes.number_in(pod, indexes.IGNORED_FAILURES)
        return counted + (not is_ignored), ignored + is_ignored

    def _count_indexes(self, census: Census) -> None:
        job, status, completions = self.job, status_of(self.job), self.job["spec"]["completions"]
        self.completed_indexes = indexes.parse(status.get("completedIndexes"), completions)
        for pod in self.new_successes:
            if (index := indexes.index_of(job, pod)) is not None:
                self.completed_indexes |= 1 << index
        self.succeeded = self.completed_indexes.bit_count()
        if (limit := job["spec"].get("backoffLimitPerIndex")) is None:
            return
        self.failed_indexes = indexes.parse(status.get("failedIndexes"), completions)
        for pod, verdict in sorted(self.new_failures, key=lambda entry: _attempt(entry[0])):
            index = indexes.index_of(job, pod)
            if index is None or (self.completed_indexes | self.failed_indexes) >> index & 1:
                continue
            is_spent = verdict.action != "Ignore" and indexes.number_in(pod, indexes.FAILURES) >= limit
            if verdict.action == "FailIndex" or is_spent:
                self.failed_indexes |= 1 << index
                self.awaiting_retry.pop(index, None)
            elif not census.count(("index", index)):
                self.awaiting_retry[index] = pod


def _attempt(pod: Object) -> int:
    return indexes.number_in(pod, indexes.FAILURES) + indexes.number_in(pod, indexes.IGNORED_FAILURES)
