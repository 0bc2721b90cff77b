"""Removes the pods that no node will: those of a node that is gone or out of service, and too many finished ones."""

from __future__ import annotations

from harness.api import Api
from harness.api.indexers import by_node
from harness.controllers.framework.fields import generation, omit_empty, status_of
from harness.controllers.framework.retries import attempt_all
from harness.core.workqueue import WorkQueue
from harness.model import pods
from harness.model.conditions import conditions_of, holds, with_condition
from harness.model.objects import Key, Object, is_terminating, key_of
from harness.model.taints import taints_of

QUARANTINE = 60
"""Seconds that a missing node has to appear. The real collector waits for 40, and looks every 20."""
MOST_FINISHED = 12_500
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
_NODE_GONE = {
    "type": "DisruptionTarget",
    "status": "True",
    "lastProbeTime": None,
    "reason": "DeletionByPodGC",
    "message": "PodGC: node no longer exists",
}


class PodCollector:
    """Watches nodes and pods, and force-deletes the pods that nothing else would remove."""

    def start(self, api: Api) -> None:
        self._api = api.acting_as("pod-garbage-collector")
        self._nodes = api.objects("Node")
        self._pods = api.objects("Pod")
        self._missing_nodes = WorkQueue(api.loop, self._empty_node)
        self._garbage = WorkQueue(api.loop, self._collect)
        self._finished: dict[Key, None] = {}
        api.watch("Node", self._on_node_change)
        api.watch("Pod", self._on_pod_change)

    def _on_node_change(self, old: Object | None, new: Object | None) -> None:
        if new is None:
            if old is not None and self._pods_on(old.name):
                self._missing_nodes.add_after(old.name, QUARANTINE)
        elif old is None:
            self._missing_nodes.cancel_timer(new.name)
        elif _is_out_of_service(new):
            for pod in self._pods_on(new.name):
                self._on_pod_change(pod, pod)

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        if new is None:
            if old is not None:
                self._finished.pop(key_of(old), None)
            return
        node = pods.node_name(new)
        if node and ("", node) not in self._nodes:
            self._missing_nodes.add_after(node, QUARANTINE)
        if is_terminating(new):
            self._finished.pop(key_of(new), None)
            if self._is_abandoned(new):
                self._garbage.add(key_of(new))
        elif pods.is_finished(new):
            self._finished[key_of(new)] = None
            if len(self._finished) > MOST_FINISHED:
                oldest = next(iter(self._finished))
                del self._finished[oldest]
                self._garbage.add(oldest)

    def _is_abandoned(self, pod: Object) -> bool:
        """Whether a terminating pod has no node that would end it."""
        if pods.is_finished(pod) and not pod["metadata"].get("deletionGracePeriodSeconds"):
            return False
        node = self._nodes.get(("", pods.node_name(pod)))
        return not pods.node_name(pod) or (node is not None and _is_out_of_service(node))

    def _collect(self, key: Key) -> None:
        pod = self._pods.get(key)
        if pod is not None and (self._is_abandoned(pod) if is_terminating(pod) else pods.is_finished(pod)):
            self._remove(pod)

    def _empty_node(self, name: str) -> None:
        if ("", name) not in self._nodes:
            attempt_all(self._pods_on(name), lambda pod: self._remove(pod, is_disruption=True))
            self._missing_nodes.cancel_timer(name)  # Our own writes have started it again.

    def _remove(self, pod: Object, *, is_disruption: bool = False) -> None:
        if not pods.is_finished(pod):
            observed = omit_empty(observedGeneration=generation(pod))
            status = {**status_of(pod), **observed, "phase": "Failed"}
            if is_disruption:
                status["conditions"] = with_condition(
                    conditions_of(pod), _NODE_GONE | observed, self._api.clock.timestamp
                )
            pod = self._api.set_status(pod, status)
        if not is_terminating(pod) or pod["metadata"].get("deletionGracePeriodSeconds"):
            self._api.delete(pod, grace_period=0)

    def _pods_on(self, node: str) -> list[Object]:
        return list(self._api.index("Pod", by_node)[node])


def _is_out_of_service(node: Object) -> bool:
    return any(taint["key"] == _OUT_OF_SERVICE for taint in taints_of(node)) and not holds(node, "Ready")
