"""The DaemonSet controller: gives each suitable node its pod, and updates them a few nodes at a time."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import islice

from harness.controllers.builtin.daemonset import placement
from harness.controllers.builtin.daemonset.nodes import DaemonNodes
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
    """Creates and deletes daemon pods, going by the set's `DaemonNodes`."""

    kind = "DaemonSet"
    name = "daemonset-controller"

    def setup(self) -> None:
        self._daemon_nodes: dict[str, DaemonNodes] = {}
        self._failures: dict[str, dict[str, tuple[int, float]]] = {}
        """By set and node: how many pods have ended there, and when the last was deleted."""
        self._nodes = self.api.objects("Node")
        super().setup()
        self.api.watch("Node", self._on_node_change)

    def removed(self, owner: Object) -> None:
        super().removed(owner)
        self._daemon_nodes.pop(owner.uid, None)
        self._failures.pop(owner.uid, None)

    def basis(self, owner: Object) -> object:
        return min_ready_seconds(owner)

    def classify(self, owner: Object, pod: Object, cache: PodCache) -> Sequence[Hashable]:
        node = target_node(pod)
        self._mark_node_changed(owner.uid, node)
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
        daemon_nodes = self._nodes_of(owner, cache, digest)
        try:
            wait = self._clear_ended(owner, cache, daemon_nodes)
            self._manage_pods(owner, daemon_nodes)
            if owner["spec"]["updateStrategy"]["type"] == "RollingUpdate":
                daemon_nodes.refresh(self.pod_cache(owner), self._nodes)
                self._rolling_update(owner, daemon_nodes)
        except Failure:
            self._report(owner, daemon_nodes, history)
            raise
        self._report(owner, daemon_nodes, history)
        history.prune({digest, *(each for each in map(history.hash_of, history.revisions) if cache.count(each))})
        return soonest(wait, cache.next_review)

    def _restore_history(self, owner: Object, history: History, cache: PodCache) -> None:
        """Remake the revision of a dump's pods, if the dump lacks it, under the hash that they have."""
        template = owner["spec"]["template"]
        current = placement.template_generation(owner)
        if not history.revisions:
            hashes = (pod.labels.get(HASH) for pod in cache.pods.values() if pod.labels.get(GENERATION) == current)
            if (digest := next(hashes, None)) and history.is_free(digest):
                history.add(template, digest)

    def _nodes_of(self, owner: Object, cache: PodCache, digest: str) -> DaemonNodes:
        daemon_nodes = self._daemon_nodes.get(owner.uid)
        pod = placement.daemon_pod(owner, digest)
        surges = _allowance(owner, "maxSurge", 1) > 0
        if daemon_nodes is None or daemon_nodes.pod != pod or daemon_nodes.surges != surges:
            names = [*(name for _, name in self._nodes), *map(target_node, cache.pods.values())]
            daemon_nodes = self._daemon_nodes[owner.uid] = DaemonNodes(pod, names, surges=surges)
        daemon_nodes.refresh(cache, self._nodes)
        return daemon_nodes

    def _manage_pods(self, owner: Object, daemon_nodes: DaemonNodes) -> None:
        surplus = [pod for assessment in daemon_nodes["crowded"].values() for pod in assessment.surplus]
        attempt_all(surplus, partial(self.delete_pod, owner))
        self._create(owner, daemon_nodes, list(daemon_nodes["empty"]))

    def _rolling_update(self, owner: Object, daemon_nodes: DaemonNodes) -> None:
        desired = len(daemon_nodes["desired"])
        broken = daemon_nodes["broken"]
        if daemon_nodes.surges:
            room = _allowance(owner, "maxSurge", desired) - len(daemon_nodes["busy"])
            self._create(owner, daemon_nodes, [*broken, *islice(daemon_nodes["waiting"], max(room, 0))])
            return
        room = max(_allowance(owner, "maxUnavailable", desired), 1) - len(daemon_nodes["busy"]) - len(broken)
        chosen = [*broken.values(), *islice(daemon_nodes["waiting"].values(), max(room, 0))]
        attempt_all([each.outdated for each in chosen if each.outdated], partial(self.delete_pod, owner))

    def _create(self, owner: Object, daemon_nodes: DaemonNodes, nodes: list[str]) -> None:
        if nodes and self.may_create(owner):
            slow_start(nodes, lambda node: self.create_pod(owner, placement.pinned(daemon_nodes.pod, node)))

    def _clear_ended(self, owner: Object, cache: PodCache, daemon_nodes: DaemonNodes) -> float | None:
        """Delete pods that have ended, ever more slowly on a node that keeps failing them. Returns the next wait."""
        waits = []
        now = self.api.clock.elapsed
        for node in daemon_nodes["ended"]:
            record = self._failures.setdefault(owner.uid, {})
            count, last = record.get(node, (0, now))
            if now - last > 2 * FAILED_POD_BACKOFF.longest:
                count = 0
            if count and (wait := round(last + FAILED_POD_BACKOFF.delay(count) - now, 6)) > 0:
                waits.append(wait)
                continue
            for pod in [pod for pod in cache["node", node].values() if pods.is_finished(pod)]:
                place = f"{pod.namespace}/{pod.name} on node {node}"
                if pods.phase(pod) == "Failed":
                    message = f"Found failed daemon pod {place}, will try to kill it"
                    self.api.event(owner, "Warning", "FailedDaemonPod", message)
                else:
                    message = f"Found succeeded daemon pod {place}, will try to delete it"
                    self.api.event(owner, "Normal", "SucceededDaemonPod", message)
                self.delete_pod(owner, pod)
            record[node] = count + 1, now
        return min(waits, default=None)

    def _report(self, owner: Object, daemon_nodes: DaemonNodes, history: History) -> None:
        daemon_nodes.refresh(self.pod_cache(owner), self._nodes)
        status = {
            "currentNumberScheduled": len(daemon_nodes["scheduled"]),
            "numberMisscheduled": len(daemon_nodes["misscheduled"]),
            "desiredNumberScheduled": len(daemon_nodes["desired"]),
            "numberReady": len(daemon_nodes["ready"]),
        }
        optional = omit_empty(
            observedGeneration=generation(owner),
            updatedNumberScheduled=len(daemon_nodes["updated"]),
            numberAvailable=len(daemon_nodes["available"]),
            numberUnavailable=len(daemon_nodes["desired"]) - len(daemon_nodes["available"]),
            collisionCount=history.collisions,
            conditions=status_of(owner).get("conditions"),
        )
        self.report(owner, status | optional)

    def _mark_node_changed(self, uid: str, node: str) -> None:
        if (daemon_nodes := self._daemon_nodes.get(uid)) is not None:
            daemon_nodes.changed[node] = None

    def _enqueue_owner(self, pod: Object, owner: Json | None) -> None:
        super()._enqueue_owner(pod, owner)
        if owner is not None and owner["kind"] == self.kind:
            self._mark_node_changed(owner["uid"], target_node(pod))

    def _on_node_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is not None and old.labels == new.labels and taints_of(old) == taints_of(new):
            return
        name = (new or old or EMPTY)["metadata"]["name"]
        for key, owner in self._objects.items():
            self._mark_node_changed(owner.uid, name)
            if old is None or new is None or self._calls_for_action(owner, new):
                self.enqueue(key)

    def _calls_for_action(self, owner: Object, node: Object) -> bool:
        """Whether a node's change adds or removes a pod. Others show in the status only later, as in Kubernetes."""
        daemon_nodes = self._daemon_nodes.get(owner.uid)
        cache = self._pod_caches.get(owner.uid)
        if daemon_nodes is None or cache is None:
            return True
        fit = placement.fit(daemon_nodes.pod, node)
        if fit.may_start and node.name in daemon_nodes["misscheduled"]:
            return True  # Or else a node that has recovered might be left out of the counts for ever.
        return not fit.may_stay if cache.count(("node", node.name)) else fit.may_start


def _allowance(owner: Json, field: str, desired: int) -> int:
    strategy = owner["spec"]["updateStrategy"]
    amount = dig(strategy, ("rollingUpdate", field)) if strategy["type"] == "RollingUpdate" else 0
    return scaled(amount or 0, desired, round_up=True)
