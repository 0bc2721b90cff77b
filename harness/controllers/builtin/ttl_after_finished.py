"""Deletes a Job, with its pods, `ttlSecondsAfterFinished` after it has ended."""

from harness.controllers.builtin.job import ending_of
from harness.controllers.framework.clock_skew import mind_skew
from harness.controllers.framework.controller import Controller
from harness.controllers.framework.retries import soonest
from harness.model.objects import Object, is_terminating


class TtlController(Controller):
    kind = "Job"
    name = "ttl-after-finished-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return "ttlSecondsAfterFinished" in new["spec"]

    def reconcile(self, job: Object) -> float | None:
        ttl, ending = job["spec"].get("ttlSecondsAfterFinished"), ending_of(job)
        if ttl is None or ending is None or not ending.get("lastTransitionTime") or is_terminating(job):
            return None
        ended = ending["lastTransitionTime"]
        if (left := ttl - self.api.clock.since(ended)) > 0:
            return soonest(left, mind_skew(self.api, job, ended, ttl, "does not expire"))
        self.api.delete(job, propagation="Foreground")
        return None
