"""`Remover`: waits out the time for which a node must be unneeded, drains it and deletes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from harness.api import Api
from harness.api.indexers import by_node
from harness.autoscaling.nodes.groups import GROUP_LABEL
from harness.core.action import Action
from harness.core.errors import Failure
from harness.model.conditions import holds
from harness.model.objects import Object, full_name, is_terminating
from harness.model.pods import belongs_to_node, is_finished
from harness.model.taints import taints_of

UNNEEDED_TIME = 10 * 60
UNREADY_TIME = 20 * 60
DELAY_AFTER_ADD = 10 * 60
DELAY_AFTER_FAILURE = 3 * 60
MAX_EVICTION_TIME = 2 * 60
MAX_GRACE_PERIOD = 10 * 60
MAX_PARALLEL = 10
"""Of nodes that go in one scan. Only one node at a time is drained."""

_CANDIDATE = ("DeletionCandidateOfClusterAutoscaler", "PreferNoSchedule")
_TO_BE_DELETED = ("ToBeDeletedByClusterAutoscaler", "NoSchedule")


class Remover:
    """The nodes that are on their way out. Times are seconds on the cluster's clock."""

    def __init__(self) -> None:
        self.unneeded_since: dict[str, float] = {}
        self.draining_since: dict[str, float] = {}
        self.paused_until = 0.0
        self.on_removal: list[Callable[[str, str], object]] = []
        """Called with the names of a group and of a node of it that has been deleted."""

    def start(self, api: Api) -> None:
        self._api = api
        self._pods_on = api.index("Pod", by_node)

    def fork(self) -> Remover:
        twin = Remover()
        twin.unneeded_since = dict(self.unneeded_since)
        twin.draining_since = dict(self.draining_since)
        twin.paused_until = self.paused_until
        return twin

    def pause(self, length: float) -> None:
        self.paused_until = max(self.paused_until, self._api.clock.elapsed + length)

    def act(self, unneeded: Sequence[Object], members: Sequence[Object]) -> float:
        """Do what is due, and return when there will be more to do."""
        now = self._api.clock.elapsed
        self.unneeded_since = {node.name: self.unneeded_since.get(node.name, now) for node in unneeded}
        for name in list(self.draining_since):
            self._drain(name)
        begun = 0
        for node in unneeded:
            may_begin = not self.draining_since or not self._pods_to_evict(node.name)
            if self._due(node) <= now and begun < MAX_PARALLEL and may_begin:
                begun += 1
                self._begin(node)
        is_tainted = [self._sync_taints(node.name) for node in members]
        if self.draining_since or not all(is_tainted):
            return now
        if self.unneeded_since and now < self.paused_until:
            return self.paused_until
        return min((self._due(node) for node in unneeded if node.name in self.unneeded_since), default=math.inf)

    def _due(self, node: Object) -> float:
        wait = UNNEEDED_TIME if holds(node, "Ready") else UNREADY_TIME
        return max(self.unneeded_since[node.name] + wait, self.paused_until)

    def _begin(self, node: Object) -> None:
        group = node.labels[GROUP_LABEL]
        action = Action("autoscaler.scale_down", self._api.actor, name=group, object=node, node=node.name)
        try:
            self._api.reactors.step(action, partial(self._set_taint, node, _TO_BE_DELETED))
        except Failure as failure:
            self._fail(node, str(failure))
            return
        del self.unneeded_since[node.name]
        self.draining_since[node.name] = self._api.clock.elapsed
        self._api.event(node, "Normal", "ScaleDown", "marked the node as toBeDeleted/unschedulable")
        self._drain(node.name)

    def _drain(self, name: str) -> None:
        node = self._api.find("Node", name)
        if node is None or GROUP_LABEL not in node.labels:
            del self.draining_since[name]
            return
        waited = self._api.clock.elapsed - self.draining_since[name]
        refusals = [refusal for pod in self._pods_to_evict(name) if (refusal := self._evict(pod))]
        if refusals and waited >= MAX_EVICTION_TIME:
            self._fail(node, refusals[0])
        elif not self._pods_to_evict(name):
            try:
                self._api.delete(node)
            except Failure as failure:
                self._fail(node, str(failure))
                return
            del self.draining_since[name]
            for listener in self.on_removal:
                listener(node.labels[GROUP_LABEL], name)

    def _pods_to_evict(self, name: str) -> list[Object]:
        """A pod that has outstayed its grace period is not waited for."""

        def is_overdue(pod: Object) -> bool:
            return is_terminating(pod) and self._api.clock.since(pod["metadata"]["deletionTimestamp"]) > 0

        return [pod for pod in self._pods_on[name] if not (belongs_to_node(pod) or is_finished(pod) or is_overdue(pod))]

    def _evict(self, pod: Object) -> str | None:
        """The refusal, if there is one."""
        if not is_terminating(pod):
            grace_period = min(pod["spec"].get("terminationGracePeriodSeconds", 30), MAX_GRACE_PERIOD)
            try:
                self._api.evict(pod, grace_period=grace_period)
            except Failure as failure:
                return f"could not evict {full_name(pod)}: {failure}"
            self._api.event(pod, "Normal", "ScaleDown", "deleting pod for node scale down")
        return None

    def _fail(self, node: Object, problem: str) -> None:
        self.draining_since.pop(node.name, None)
        self.pause(DELAY_AFTER_FAILURE)
        self._api.event(node, "Warning", "ScaleDownFailed", f"failed to remove the node: {problem}")

    def _sync_taints(self, name: str) -> bool:
        """False if that failed. The scheduler is told to avoid unneeded nodes only while they may be removed."""
        node = self._api.find("Node", name)
        is_candidate = name in self.unneeded_since and self._api.clock.elapsed >= self.paused_until
        wanted = _TO_BE_DELETED if name in self.draining_since else None
        with suppress(Failure):
            if node is not None and not is_terminating(node):
                self._set_taint(node, _CANDIDATE if is_candidate else wanted)
            return True
        return False

    def _set_taint(self, node: Object, wanted: tuple[str, str] | None) -> None:
        """Leave the node with this one of the autoscaler's taints, or with none."""
        own = [taint for taint in taints_of(node) if taint["key"] in (_CANDIDATE[0], _TO_BE_DELETED[0])]
        if [(taint["key"], taint["effect"]) for taint in own] != ([wanted] if wanted else []):
            taints = [taint for taint in taints_of(node) if taint not in own]
            if wanted is not None:
                key, effect = wanted
                taints.append({"key": key, "value": str(int(self._api.clock.now.timestamp())), "effect": effect})
            self._api.patch(node, {"spec": {"taints": taints or None}})
