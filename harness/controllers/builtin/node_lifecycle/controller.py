"""Node lifecycle: a silent node turns Unknown, a node's conditions become taints, and its pods go unready with it."""

from harness.api.indexers import by_node
from harness.controllers.builtin.node_lifecycle.no_execute_taints import NoExecuteTaints, is_for_trouble, trouble_of
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.retries import attempt_all
from harness.model import pods
from harness.model.conditions import condition_of, conditions_of, with_condition
from harness.model.frozen import EMPTY, replace
from harness.model.heartbeats import LEASE_NAMESPACE, is_silent
from harness.model.objects import Object
from harness.model.taints import taints_of

GRACE_SECONDS = 50
_Taint = tuple[str, str]

_HEARTBEAT_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure")
_UNSCHEDULABLE = "node.kubernetes.io/unschedulable", "NoSchedule"
_TAINTS: dict[tuple[str, str], list[_Taint]] = {
    finding: [(f"node.kubernetes.io/{key}", effect) for effect in effects]
    for finding, key, effects in (
        (("Ready", "False"), "not-ready", ("NoSchedule", "NoExecute")),
        (("Ready", "Unknown"), "unreachable", ("NoSchedule", "NoExecute")),
        (("MemoryPressure", "True"), "memory-pressure", ("NoSchedule",)),
        (("DiskPressure", "True"), "disk-pressure", ("NoSchedule",)),
        (("PIDPressure", "True"), "pid-pressure", ("NoSchedule",)),
        (("NetworkUnavailable", "True"), "network-unavailable", ("NoSchedule",)),
    )
}
_MANAGED = frozenset([_UNSCHEDULABLE, *(taint for taints in _TAINTS.values() for taint in taints)])


class NodeLifecycleController(BuiltInController):
    kind = "Node"
    name = "node-controller"

    def setup(self) -> None:
        self._leases = self.api.objects("Lease")
        self._fading: dict[str, None] = {}  # The silent nodes whose grace has yet to run out.
        self._no_execute = NoExecuteTaints(self.api)
        self.api.watch("Lease", self._on_lease)

    def reconcile(self, node: Object, /) -> float | None:
        patience = self._patience(node)
        if patience is not None and patience > 0:
            self._fading[node.name] = None
        elif patience is not None:
            node, patience = self._mark_unknown(node), None
            if node.name in self._fading:
                self._mark_all_overdue()
        self._mirror_conditions(node)
        if trouble_of(node):
            self._no_execute.notice(node)
            attempt_all(list(self.api.index("Pod", by_node)[node.name]), self._mark_unready)
        return patience

    def _on_lease(self, old: Object | None, new: Object | None) -> None:
        if new is not None and is_silent(new):
            self.enqueue(("", new.name))

    def _patience(self, node: Object) -> float | None:
        """How much longer a silent node keeps its conditions. `None` for a node that sends heartbeats."""
        lease = self._leases.get((LEASE_NAMESPACE, node.name))
        if lease is None or not is_silent(lease):
            return None
        last_heartbeat = (lease.get("spec") or EMPTY).get("renewTime")
        return GRACE_SECONDS - self.api.clock.since(last_heartbeat) if last_heartbeat else 0

    def _mark_all_overdue(self) -> None:
        """Nodes that failed together turn Unknown together, before anything is concluded from how many are down."""
        for name in list(self._fading):
            node = self.api.find("Node", name)
            patience = None if node is None else self._patience(node)
            if patience is None or patience <= 0:
                del self._fading[name]
                if node is not None and patience is not None:
                    self._mark_unknown(node)

    def _mark_unknown(self, node: Object) -> Object:
        conditions = conditions_of(node)
        unknown = {
            "status": "Unknown",
            "reason": "NodeStatusUnknown",
            "message": "Kubelet stopped posting node status.",
        }
        for type_ in _HEARTBEAT_CONDITIONS:
            known = condition_of(node, type_) or {"type": type_}
            conditions = with_condition(conditions, {**known, **unknown}, self.api.clock.timestamp)
        marked = self.api.set_status(node, replace(status_of(node), conditions=conditions))
        if marked is not node:
            self.api.event(node, "Normal", "NodeNotReady", f"Node {node.name} status is now: NodeNotReady")
        return marked

    def _mirror_conditions(self, node: Object) -> None:
        wanted = [taint for it in conditions_of(node) for taint in _TAINTS.get((it["type"], it["status"]), ())]
        if not any(map(is_for_trouble, taints_of(node))):
            # A node waits its turn for its first `NoExecute` taint, but swaps one for the other at once.
            wanted = [(key, effect) for key, effect in wanted if effect != "NoExecute"]
        if (node.get("spec") or EMPTY).get("unschedulable"):
            wanted.append(_UNSCHEDULABLE)
        present = {(taint["key"], taint["effect"]): taint for taint in taints_of(node)}
        kept = [taint for key, taint in present.items() if key in wanted or key not in _MANAGED]
        now = self.api.clock.timestamp
        added = [
            {"key": key, "effect": effect, "timeAdded": now} for key, effect in wanted if (key, effect) not in present
        ]
        if added or len(kept) != len(present):
            self.api.patch(node, {"spec": {"taints": [*kept, *added] or None}})

    def _mark_unready(self, pod: Object) -> None:
        ready = condition_of(pod, "Ready")
        if ready is not None and pods.is_ready(pod):
            conditions = with_condition(conditions_of(pod), {**ready, "status": "False"}, self.api.clock.timestamp)
            self.api.set_status(pod, replace(status_of(pod), conditions=conditions))
            self.api.event(pod, "Warning", "NodeNotReady", "Node is not ready")
