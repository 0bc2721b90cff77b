"""The Job controller: keeps the right number of pods active, and counts each one that ends."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat

from harness.api import Api
from harness.controllers.builtin.job import failures, indexes
from harness.controllers.builtin.job.failures import BackoffRecord
from harness.controllers.builtin.job.status import JobStatus
from harness.controllers.builtin.job.tally import JobTally
from harness.controllers.builtin.job.verdict import FAILURE, Verdict, verdict_on
from harness.controllers.framework.clock_skew import warn_of_skew
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.finalizers import drop_finalizer, finalizers_of
from harness.controllers.framework.limits import check_size, limit_size
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.removal_order import progress, seniority
from harness.controllers.framework.retries import attempt_all, slow_start, soonest
from harness.controllers.framework.workload import WorkloadController, pod_from
from harness.core.errors import Failure
from harness.core.workqueue import Backoff
from harness.model import pods
from harness.model.jobs import TRACKING, ending_of, is_tracked
from harness.model.objects import Object, is_terminating, with_metadata

OWN_MANAGER = "kubernetes.io/job-controller"


class JobController(WorkloadController):
    """Reconciles the Jobs that no other manager has, until they are complete or have failed."""

    kind = "Job"
    name = "job-controller"

    _backoff = Backoff(1, 60)

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        limit_size(api, self.kind)

    def setup(self) -> None:
        self._backoff_records: dict[str, BackoffRecord] = {}
        super().setup()

    def removed(self, job: Object) -> None:
        super().removed(job)
        self._backoff_records.pop(job.uid, None)

    def basis(self, job: Object) -> object:
        return job["spec"].get("completions")

    def classify(self, job: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        groups: list[Hashable] = []
        if is_tracked(pod):
            groups.append("tracked")
            if pods.phase(pod) == "Succeeded":
                groups.append("succeeded")
            elif failures.has_failed(job, pod):
                groups.append("failed")
        if pods.is_finished(pod):
            return groups
        if any(status.get("restartCount") for status in failures.container_statuses(pod)):
            groups.append("restarted")
        index = indexes.index_of(job, pod)
        if is_terminating(pod):
            return [*groups, "terminating", ("terminating", index)]
        groups += ["active", ("index", index)]
        if pods.is_ready(pod):
            groups.append("ready")
        return groups

    def reconcile(self, job: Object) -> float | None:
        if ending_of(job) or job["spec"].get("managedBy", OWN_MANAGER) != OWN_MANAGER:
            self.removed(job)
            return None
        check_size(job)
        cache = self.pod_cache(job)
        tally = JobTally(job, cache)
        status = JobStatus(self.api.clock, job, tally)
        verdict = verdict_on(job, cache, tally, status.time_left)
        wait = None
        try:
            if verdict is not None:
                status.note_verdict(verdict)
                attempt_all(list(cache["active"].values()), partial(self.delete_pod, job))
            elif not is_terminating(job):
                wait = self._manage_pods(job, cache, tally)
                status.note_suspension()
        except Failure:
            self._track_finished_pods(job, tally, status, verdict)
            raise
        self._track_finished_pods(job, tally, status, verdict)
        return None if verdict else soonest(wait, status.time_left, self._warn_of_skew(job))

    def _warn_of_skew(self, job: Object) -> float | None:
        deadline = job["spec"].get("activeDeadlineSeconds")
        started = status_of(job).get("startTime")
        return warn_of_skew(self.api, job, started, deadline, "reaches no deadline") if deadline and started else None

    def _manage_pods(self, job: Object, cache: PodCache, tally: JobTally) -> float | None:
        """Delete or create pods. Returns the seconds for which a backoff holds a creation back."""
        spec = job["spec"]
        active = cache.count("active")
        if spec.get("suspend"):
            wanted = 0
        elif "completions" in spec:
            wanted = min(max(spec["completions"] - tally.succeeded, 0), spec.get("parallelism", 1))
        else:  # A work queue: after the first success, the others only finish what they have.
            wanted = active if tally.succeeded else spec.get("parallelism", 1)
        if surplus := _surplus(job, cache, wanted):
            attempt_all(surplus, partial(self._delete_uncounted, job))
            return None
        missing = wanted - active - (cache.count("terminating") if failures.waits_for_termination(job) else 0)
        if missing <= 0 or not self.may_create(job):
            return None
        if "backoffLimitPerIndex" not in spec and (wait := self._backoff_record(job, tally).wait(self.api.clock)):
            return wait
        pod = pod_from(job, spec["template"])
        pod = with_metadata(pod, finalizers=list(dict.fromkeys([*finalizers_of(pod), TRACKING])))
        waits: list[float] = []
        supply = self._indexed_pods(job, pod, cache, tally, waits) if indexes.is_indexed(job) else repeat(pod)
        slow_start(list(islice(supply, missing)), partial(self.create_pod, job))
        return min(waits, default=None)

    def _indexed_pods(
        self, job: Object, pod: Object, cache: PodCache, tally: JobTally, waits: list[float]
    ) -> Iterator[Object]:
        """A pod for each index that needs one, lowest first. The backoffs that hold others back go to `waits`."""
        clock = self.api.clock
        waits_for_termination = failures.waits_for_termination(job)
        finished = tally.completed_indexes | tally.failed_indexes
        for index in finished.missing_below(job["spec"]["completions"]):
            if cache.count(("index", index)) or (waits_for_termination and cache.count(("terminating", index))):
                continue
            counted, ignored = tally.failure_counts(index)
            failed = tally.awaiting_retry.get(index)
            if failed and (wait := BackoffRecord(counted + ignored, failures.end_time(clock, failed)).wait(clock)):
                waits.append(wait)
                continue
            history = {indexes.FAILURES: str(counted)} if "backoffLimitPerIndex" in job["spec"] else {}
            if ignored:
                history[indexes.IGNORED_FAILURES] = str(ignored)
            yield indexes.with_index(job, pod, index, history)

    def _delete_uncounted(self, job: Object, pod: Object) -> None:
        """Delete a pod so that it counts as no failure."""
        drop_finalizer(self.api, pod, TRACKING)
        self.delete_pod(job, pod)

    def _backoff_record(self, job: Object, tally: JobTally) -> BackoffRecord:
        failed = [pod for pod, _ in tally.new_failures]
        return self._backoff_records.get(job.uid, BackoffRecord()).after(self.api.clock, tally.new_successes, failed)

    def _track_finished_pods(self, job: Object, tally: JobTally, status: JobStatus, verdict: Verdict | None) -> None:
        """Count the pods that have ended, take their finalizers off, and write the status."""
        cache = self.pod_cache(job)
        is_over = verdict is not None or is_terminating(job)
        held = {pod.uid for pod in tally.awaiting_retry.values() if not is_over}
        failed = [pod for pod, match in tally.new_failures if match.action != "Ignore" and pod.uid not in held]
        seen = tally.known | {pod.uid for pod in tally.new_successes} | {pod.uid for pod, _ in tally.new_failures}
        ended = seen - held
        released = []
        if ended or is_over:
            released = [pod for pod in cache["tracked"].values() if is_over or pod.uid in ended]
        if verdict is not None and verdict.type == FAILURE:
            failed += [pod for pod in released if pod.uid not in seen]  # Cut short by the Job's own failure.
        status.note("succeeded", () if indexes.is_indexed(job) else tally.new_successes)
        status.note("failed", failed)
        if released:
            self._write_status(job, status, cache)
            self._backoff_records[job.uid] = self._backoff_record(job, tally)
            attempt_all(released, lambda pod: drop_finalizer(self.api, pod, TRACKING))
            cache = self.pod_cache(job)
        status.count_released()
        if verdict is not None and not cache.count("active") and not cache.count("terminating"):
            status.finish(verdict)
        self._write_status(job, status, cache)

    def _write_status(self, job: Object, status: JobStatus, cache: PodCache) -> None:
        self.report(job, status.result(cache))
        while status.events:
            self.api.event(job, *status.events.pop(0))


def _surplus(job: Object, cache: PodCache, wanted: int) -> list[Object]:
    """The active pods to delete: any without an index of their own, and then those that have come least far."""
    active = cache["active"]
    if len(active) <= wanted and not indexes.is_indexed(job):
        return []
    without_index = []
    if indexes.is_indexed(job):
        without_index = list(cache["index", None].values())
        for group, members in cache.groups.items():
            if len(members) > 1 and isinstance(group, tuple) and group[0] == "index" and group[1] is not None:
                without_index += sorted(members.values(), key=_rank)[:-1]
    excess = len(active) - len(without_index) - wanted
    if excess <= 0:
        return without_index
    chosen = {pod.name for pod in without_index}
    return without_index + sorted((pod for name, pod in active.items() if name not in chosen), key=_rank)[:excess]


def _rank(pod: Object) -> tuple[object, ...]:
    return progress(pod), seniority(pod)
