"""Node lifecycle: a silent node turns Unknown, a node's conditions become taints, and its pods go unready with it."""

from __future__ import annotations

from harness.api import Api, Write
from harness.api.indexers import by_node
from harness.controllers.builtin.node_lifecycle.no_execute_taints import (
    NoExecuteTaints,
    is_not_ready_taint,
    not_ready_key,
)
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.retries import attempt_all
from harness.model import pods
from harness.model.conditions import condition_of, conditions_of, with_condition
from harness.model.frozen import EMPTY, replace
from harness.model.heartbeats import LEASE_NAMESPACE, is_silent
from harness.model.nodes import CORDON_TAINT, is_cordoned
from harness.model.objects import Object
from harness.model.taints import taints_of

GRACE_SECONDS = 50
_Taint = tuple[str, str]

_HEARTBEAT_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure")
_UNSCHEDULABLE = CORDON_TAINT["key"], CORDON_TAINT["effect"]
_NOT_READY = "node.kubernetes.io/not-ready"
_UNREACHABLE = "node.kubernetes.io/unreachable"
_TAINTS: dict[tuple[str, str], list[_Taint]] = {
    ("Ready", "False"): [(_NOT_READY, "NoSchedule"), (_NOT_READY, "NoExecute")],
    ("Ready", "Unknown"): [(_UNREACHABLE, "NoSchedule"), (_UNREACHABLE, "NoExecute")],
    ("MemoryPressure", "True"): [("node.kubernetes.io/memory-pressure", "NoSchedule")],
    ("DiskPressure", "True"): [("node.kubernetes.io/disk-pressure", "NoSchedule")],
    ("PIDPressure", "True"): [("node.kubernetes.io/pid-pressure", "NoSchedule")],
    ("NetworkUnavailable", "True"): [("node.kubernetes.io/network-unavailable", "NoSchedule")],
}
"""The keys and effects that stand for each type and status of a condition."""
_MANAGED = frozenset([_UNSCHEDULABLE, *(taint for taints in _TAINTS.values() for taint in taints)])


class NodeLifecycleController(BuiltInController):
    """Follows each node's Lease and conditions."""

    kind = "Node"
    name = "node-controller"

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        self._unannounced: list[tuple[Object, bool]] = []
        self.api.admit_as(None, "nodes", self._on_creation, mutating=False, operations=["CREATE"])
        self.api.informer("nodes").watch(self._on_removal, replay=False)

    def setup(self) -> None:
        self._leases = self.api.objects("Lease")
        self._in_grace: dict[str, None] = {}  # The silent nodes whose grace has yet to run out.
        self._no_execute = NoExecuteTaints(self.api)
        self.api.watch("Lease", self._on_lease)

    def reconcile(self, node: Object, /) -> float | None:
        grace_left = self._grace_left(node)
        if grace_left is not None and grace_left > 0:
            self._in_grace[node.name] = None
        elif grace_left is not None:
            node = self._mark_unknown(node)
            grace_left = None
            if node.name in self._in_grace:
                self._mark_all_overdue()
        self._mirror_conditions(node)
        if not_ready_key(node):
            self._no_execute.notice(node)
            attempt_all(list(self.api.index("Pod", by_node)[node.name]), self._mark_unready)
        return grace_left

    def _on_creation(self, write: Write) -> None:
        """An admission step, which a node that is loaded does not pass."""
        if not write.dry_run:
            self._announce_soon(write.new, is_added=True)

    def _on_removal(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None:
            self._announce_soon(old, is_added=False)

    def _announce_soon(self, node: Object, *, is_added: bool) -> None:
        if not self._unannounced:
            self.api.call_soon(self._announce)
        self._unannounced.append((node, is_added))

    def _announce(self) -> None:
        for node, is_added in self._unannounced:
            name = node.name
            if not is_added:
                self.api.event(
                    node, "Normal", "RemovingNode", f"Node {name} event: Removing Node {name} from Controller"
                )
            elif (stored := self._objects.get(("", name))) is not None and stored.uid == node.uid:
                message = f"Node {name} event: Registered Node {name} in Controller"
                self.api.event(stored, "Normal", "RegisteredNode", message)
        self._unannounced.clear()

    def _on_lease(self, old: Object | None, new: Object | None) -> None:
        if new is not None and is_silent(new):
            self.enqueue(("", new.name))

    def _grace_left(self, node: Object) -> float | None:
        """How much longer a silent node keeps its conditions. `None` for a node that sends heartbeats."""
        lease = self._leases.get((LEASE_NAMESPACE, node.name))
        if lease is None or not is_silent(lease):
            return None
        last_heartbeat = (lease.get("spec") or EMPTY).get("renewTime")
        return GRACE_SECONDS - self.api.clock.since(last_heartbeat) if last_heartbeat else 0

    def _mark_all_overdue(self) -> None:
        """Nodes that failed together turn Unknown together, before anything is concluded from how many are down."""
        for name in list(self._in_grace):
            node = self.api.find("Node", name)
            grace_left = None if node is None else self._grace_left(node)
            if grace_left is None or grace_left <= 0:
                del self._in_grace[name]
                if node is not None and grace_left is not None:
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
        if not any(map(is_not_ready_taint, taints_of(node))):
            # A node waits its turn for its first `NoExecute` taint, but swaps one for the other at once.
            wanted = [(key, effect) for key, effect in wanted if effect != "NoExecute"]
        if is_cordoned(node):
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
