"""`Tracker`: follows evicted pods until they are gone, and their replacements until they have started."""

from __future__ import annotations

from dataclasses import dataclass

from harness.api import Api
from harness.descheduler import Eviction
from harness.dumps.workloads import Workload, built_in_owner, workload_of
from harness.model.conditions import holds
from harness.model.objects import Object, is_terminating
from harness.model.pods import is_active, is_finished, is_ready, node_name

LONGEST_WAIT = 600
SCHEDULER_BACKOFF = 11
"""A refused pod is tried again within this many seconds of a change that may help it."""


@dataclass(slots=True)
class Trip:
    """An eviction while the simulation runs. The replacement is a uid."""

    cycle: int
    eviction: Eviction
    workload: Workload
    by_stand_in: bool
    replacement: str | None = None


class Tracker:
    """Pairs each evicted pod with the pod that replaces it."""

    def __init__(self, api: Api) -> None:
        self.trips: list[Trip] = []
        self.newcomers: dict[str, Object] = {}
        """By uid, the latest version of each pod that was created in the copy, or was waiting for a node in it."""
        self._api = api
        self._leaving: set[str] = set()
        self._starting: set[str] = set()
        self._unscheduled: set[str] = set()
        self._unclaimed: dict[Workload, dict[str, None]] = {}
        self._claimed: set[str] = set()
        self._unreplaced: dict[Workload, list[Trip]] = {}
        self._is_live = False
        api.watch("Pod", self._on_pod)
        self._is_live = True

    def begin(self, trips: list[Trip]) -> None:
        """Take on a cycle's evictions, before the cluster has reacted to them."""
        self.trips += trips
        self._unclaimed.clear()
        for trip in trips:
            pod = trip.eviction.object
            if self._api.find("Pod", pod.name, pod.namespace) is not None:
                self._leaving.add(pod.uid)
            if not is_finished(pod):
                self._unreplaced.setdefault(trip.workload, []).append(trip)

    def wait(self) -> bool:
        """Advance until the dust has settled. False if it has not within the longest wait."""
        loop = self._api.loop
        clock = self._api.clock
        deadline = clock.elapsed + LONGEST_WAIT
        while is_calm := loop.run_until(self._is_calm, max(deadline - clock.elapsed, 0)):
            # The room that an evicted pod gave up may be what a Pending replacement is backing off from.
            patience = min(SCHEDULER_BACKOFF, max(deadline - clock.elapsed, 0))
            if not self._unscheduled or not self._one_is_bound_within(patience):
                break
        self._pair_up()
        self._leaving.clear()
        self._starting.clear()
        return is_calm

    def _one_is_bound_within(self, timeout: float) -> bool:
        waiting = len(self._unscheduled)
        return self._api.loop.run_until(lambda: len(self._unscheduled) < waiting, timeout)

    def _is_calm(self) -> bool:
        return not self._leaving and not self._starting and not self._awaits_a_job()

    def _awaits_a_job(self) -> bool:
        """A Job takes an evicted pod for a failure, and backs off before it makes another."""
        for workload, trips in self._unreplaced.items():
            if workload.kind in ("Job", "CronJob") and len(trips) > len(self._unclaimed.get(workload, ())):
                job = built_in_owner(self._api, trips[-1].eviction.object)
                is_over = job is None or is_terminating(job) or holds(job, "Failed") or holds(job, "Complete")
                if not is_over and trips[-1].cycle == self.trips[-1].cycle:
                    return True
        return False

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.uid != old.uid):
            for waiting in (self._leaving, self._starting, self._unscheduled):
                waiting.discard(old.uid)
        if new is None or (node_name(new) and not self._is_live) or (old is not None and new.uid not in self.newcomers):
            return
        uid = new.uid
        self.newcomers[uid] = new
        is_created = old is None and self._is_live
        has_arrived = bool(node_name(new)) and (old is None or not node_name(old))
        # The room that an eviction makes may go to a sibling that has waited longer, which then is the replacement.
        if (is_created or has_arrived) and uid not in self._claimed:
            self._unclaimed.setdefault(workload_of(self._api, new), {})[uid] = None
        if is_created:
            self._unscheduled.add(uid)
        if has_arrived:
            self._starting.add(uid)
        if has_arrived or not is_active(new):
            self._unscheduled.discard(uid)
        if is_ready(new) or not is_active(new):
            self._starting.discard(uid)

    def _pair_up(self) -> None:
        """Replicas are interchangeable. A new pod is put down to its namesake, else to one that left its node."""
        for workload, uids in self._unclaimed.items():
            trips = self._unreplaced.pop(workload, [])
            pods = [self.newcomers[uid] for uid in uids]
            pods.sort(key=lambda pod: not node_name(pod))
            for trait in (lambda pod: pod.name, node_name, lambda pod: None):
                by_trait: dict[object, list[Trip]] = {}
                # Popped from the end: the latest cycle's first, and those in the order of their eviction.
                for trip in sorted(reversed(trips), key=lambda trip: trip.cycle):  # noqa: C414
                    by_trait.setdefault(trait(trip.eviction.object), []).append(trip)
                unpaired = []
                for pod in pods:
                    if alike := by_trait.get(trait(pod)):
                        alike.pop().replacement = pod.uid
                        self._claimed.add(pod.uid)
                    else:
                        unpaired.append(pod)
                trips = [trip for trip in trips if trip.replacement is None]
                pods = unpaired
            if trips:
                self._unreplaced[workload] = trips
        self._unclaimed.clear()
