"""Takes the tracking finalizer off the pods that no Job will count any more."""

from __future__ import annotations

from harness.api.indexers import by_owner
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.finalizers import drop_finalizer
from harness.controllers.framework.selection import find_owner
from harness.model.jobs import TRACKING, ending_of, is_tracked
from harness.model.objects import Object, controller_of, is_terminating


class OrphanPodController(BuiltInController):
    """Releases a tracked pod whose Job is gone or has ended."""

    kind = "Pod"
    name = "job-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        # The first pod of any Job sets up the watch on Jobs.
        return is_tracked(new) and (not self._worker.is_set_up or self._is_orphan(new))

    def setup(self) -> None:
        self.api.watch("Job", self._on_job_change)

    def reconcile(self, pod: Object) -> None:
        if self._is_orphan(pod):
            drop_finalizer(self.api, pod, TRACKING)

    def _is_orphan(self, pod: Object) -> bool:
        reference = controller_of(pod)
        if reference is None or reference["kind"] != "Job":
            return True
        job = find_owner(self.api, reference, pod.namespace)
        if job is None:
            return is_terminating(pod) or not self.api.owner_is_absent(reference["uid"])
        return ending_of(job) is not None

    def _on_job_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or ending_of(new)):
            for pod in filter(is_tracked, self.api.index("Pod", by_owner)[old.uid]):
                self.enqueue(pod)
