"""Deletes a Job, with its pods, `ttlSecondsAfterFinished` after it has ended."""

from __future__ import annotations

from harness.controllers.framework.clock_skew import warn_of_skew
from harness.controllers.framework.controller import Controller
from harness.controllers.framework.retries import soonest
from harness.model.jobs import ending_of
from harness.model.objects import Object, is_terminating

_WALL_SECONDS_IN_VIEW = 4
"""How long a finished Job stays for other processes to see, whatever its time to live.

A real Job takes seconds to run, and its deletion takes several requests. Here both take no time, so a client that
creates a Job and then waits for it, as helm does with a hook, would find it gone without ever seeing how it ended.
"""


class TtlController(Controller):
    """Waits out the time to live of each finished Job."""

    kind = "Job"
    name = "ttl-after-finished-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return "ttlSecondsAfterFinished" in new["spec"]

    def reconcile(self, job: Object) -> float | None:
        ttl = job["spec"].get("ttlSecondsAfterFinished")
        ending = ending_of(job)
        if ttl is None or ending is None or not ending.get("lastTransitionTime") or is_terminating(job):
            return None
        ended = ending["lastTransitionTime"]
        if self.api.runtime.is_served and self.api.runtime.pace:
            # The time of the ending is cut to the second.
            ttl = max(ttl, 1 + _WALL_SECONDS_IN_VIEW * self.api.runtime.pace)
        if (left := ttl - self.api.clock.since(ended)) > 0:
            return soonest(left, warn_of_skew(self.api, job, ended, ttl, "does not expire"))
        self.api.delete(job, propagation="Foreground")
        return None
