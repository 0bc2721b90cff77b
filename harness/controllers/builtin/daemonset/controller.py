"""The DaemonSet controller: gives each suitable node its pod, and updates them a few nodes at a time."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import islice

from harness.controllers.builtin.daemonset import placement
from harness.controllers.builtin.daemonset.nodes import Fleet
from harness.controllers.builtin.daemonset.placement import GENERATION, HASH, target_node
from harness.controllers.framework.fields import generation, omit_empty, status_of
from harness.controllers.framework.pod_cache import PodCache
from harness.controllers.framework.retries import attempt_all, slow_start, soonest
from harness.controllers.framework.revisions import History
from harness.controllers.framework.workload import WorkloadController, min_ready_seconds
from harness.core.errors import Failure
from harness.core.workqueue import Backoff
from harness.model import pods
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, is_terminating
from harness.model.percentages import scaled
from harness.model.taints import taints_of

FAILED_POD_BACKOFF = Backoff(1, 900)


class DaemonSetController(WorkloadController):
    kind = "DaemonSet"
    name = "daemonset-controller"

    def setup(self) -> None:
        self._fleets: dict[str, Fleet] = {}
        self._failures: dict[str, dict[str, tuple[int, float]]] = {}
        """By set and node: how many pods have ended there, and when the last was deleted."""
        self._nodes = self.api.objects("Node")
        super().setup()
        self.api.watch("Node", self._on_node_change)

    def removed(self, owner: Object) -> None:
        super().removed(owner)
        self._fleets.pop(owner.uid, None)
        self._failures.pop(owner.uid, None)

    def basis(self, owner: Object) -> object:
        return min_ready_seconds(owner)

    def classify(self, owner: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        node = target_node(pod)
        self._touch(owner.uid, node)
        if pods.is_finished(pod) and is_terminating(pod):
            return []
        groups: list[Hashable] = [("node", node), pod.labels.get(HASH)]
        if pods.is_ready(pod) and cache.is_available(pod, min_ready_seconds(owner)):
            groups.append("available")
        return groups

    def reconcile(self, owner: Object) -> float | None:
        cache = self.pod_cache(owner)
        if is_terminating(owner):
            return None
        history = History(self.api, owner, HASH)
        self._restore_history(owner, history, cache)
        digest = history.hash_of(history.latest())
        fleet = self._fleet(owner, cache, digest)
        try:
            wait = self._clear_ended(owner, cache, fleet)
            self._staff(owner, fleet)
            if owner["spec"]["updateStrategy"]["type"] == "RollingUpdate":
                fleet.refresh(self.pod_cache(owner), self._nodes)
                self._roll(owner, fleet)
        except Failure:
            self._report(owner, fleet, history)
            raise
        self._report(owner, fleet, history)
        history.prune({digest, *(each for each in map(history.hash_of, history.revisions) if cache.count(each))})
        return soonest(wait, cache.next_review)

    def _restore_history(self, owner: Object, history: History, cache: PodCache) -> None:
        """A dump may lack the revision that its pods are labelled with. It comes back under the hash that they have."""
        template, current = owner["spec"]["template"], placement.template_generation(owner)
        if not history.revisions:
            hashes = (pod.labels.get(HASH) for pod in cache.pods.values() if pod.labels.get(GENERATION) == current)
            if (digest := next(hashes, None)) and history.is_free(digest):
                history.add(template, digest)

    def _fleet(self, owner: Object, cache: PodCache, digest: str) -> Fleet:
        fleet, pod = self._fleets.get(owner.uid), placement.daemon_pod(owner, digest)
        surges = _allowance(owner, "maxSurge", 1) > 0
        if fleet is None or fleet.pod != pod or fleet.surges != surges:
            names = [*(name for _, name in self._nodes), *map(target_node, cache.pods.values())]
            fleet = self._fleets[owner.uid] = Fleet(pod, names, surges=surges)
        fleet.refresh(cache, self._nodes)
        return fleet

    def _staff(self, owner: Object, fleet: Fleet) -> None:
        surplus = [pod for standing in fleet["crowded"].values() for pod in standing.surplus]
        attempt_all(surplus, partial(self.delete_pod, owner))
        self._create(owner, fleet, list(fleet["empty"]))

    def _roll(self, owner: Object, fleet: Fleet) -> None:
        desired, broken = len(fleet["desired"]), fleet["broken"]
        if fleet.surges:
            room = _allowance(owner, "maxSurge", desired) - len(fleet["busy"])
            self._create(owner, fleet, [*broken, *islice(fleet["waiting"], max(room, 0))])
            return
        room = max(_allowance(owner, "maxUnavailable", desired), 1) - len(fleet["busy"]) - len(broken)
        chosen = [*broken.values(), *islice(fleet["waiting"].values(), max(room, 0))]
        attempt_all([each.outdated for each in chosen if each.outdated], partial(self.delete_pod, owner))

    def _create(self, owner: Object, fleet: Fleet, nodes: list[str]) -> None:
        if nodes and self.may_create(owner):
            slow_start(nodes, lambda node: self.create_pod(owner, placement.pinned(fleet.pod, node)))

    def _clear_ended(self, owner: Object, cache: PodCache, fleet: Fleet) -> float | None:
        """Delete pods that have ended, ever more slowly on a node that keeps failing them. Returns the next wait."""
        waits, now = [], self.api.clock.elapsed
        for node in fleet["ended"]:
            record = self._failures.setdefault(owner.uid, {})
            count, last = record.get(node, (0, now))
            count = 0 if now - last > 2 * FAILED_POD_BACKOFF.longest else count
            if count and (wait := round(last + FAILED_POD_BACKOFF.delay(count) - now, 6)) > 0:
                waits.append(wait)
                continue
            for pod in [pod for pod in cache["node", node].values() if pods.is_finished(pod)]:
                found = f"Found {pods.phase(pod).lower()} daemon pod {pod.namespace}/{pod.name} on node {node}"
                if pods.phase(pod) == "Failed":
                    self.api.event(owner, "Warning", "FailedDaemonPod", f"{found}, will try to kill it")
                else:
                    self.api.event(owner, "Normal", "SucceededDaemonPod", f"{found}, will try to delete it")
                self.delete_pod(owner, pod)
            record[node] = count + 1, now
        return min(waits, default=None)

    def _report(self, owner: Object, fleet: Fleet, history: History) -> None:
        fleet.refresh(self.pod_cache(owner), self._nodes)
        status = {
            "currentNumberScheduled": len(fleet["scheduled"]),
            "numberMisscheduled": len(fleet["misscheduled"]),
            "desiredNumberScheduled": len(fleet["desired"]),
            "numberReady": len(fleet["ready"]),
        }
        optional = omit_empty(
            observedGeneration=generation(owner),
            updatedNumberScheduled=len(fleet["updated"]),
            numberAvailable=len(fleet["available"]),
            numberUnavailable=len(fleet["desired"]) - len(fleet["available"]),
            collisionCount=history.collisions,
            conditions=status_of(owner).get("conditions"),
        )
        self.report(owner, status | optional)

    def _touch(self, uid: str, node: str) -> None:
        if (fleet := self._fleets.get(uid)) is not None:
            fleet.changed[node] = None

    def _note(self, pod: Object, owner: Json | None) -> None:
        super()._note(pod, owner)
        if owner is not None and owner["kind"] == self.kind:
            self._touch(owner["uid"], target_node(pod))

    def _on_node_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is not None and old.labels == new.labels and taints_of(old) == taints_of(new):
            return
        name = (new or old or EMPTY)["metadata"]["name"]
        for key, owner in self._objects.items():
            self._touch(owner.uid, name)
            if old is None or new is None or self._calls_for_action(owner, new):
                self.enqueue(key)

    def _calls_for_action(self, owner: Object, node: Object) -> bool:
        """A change to a node that neither adds nor removes a pod shows in the status only later, as in Kubernetes."""
        fleet, cache = self._fleets.get(owner.uid), self._pod_caches.get(owner.uid)
        if fleet is None or cache is None:
            return True
        fit = placement.fit(fleet.pod, node)
        if fit.may_start and node.name in fleet["misscheduled"]:
            return True  # Or else a node that has recovered might be left out of the counts for ever.
        return not fit.may_stay if cache.count(("node", node.name)) else fit.may_start


def _allowance(owner: Json, field: str, desired: int) -> int:
    strategy = owner["spec"]["updateStrategy"]
    amount = dig(strategy, ("rollingUpdate", field)) if strategy["type"] == "RollingUpdate" else 0
    return scaled(amount or 0, desired, round_up=True)
