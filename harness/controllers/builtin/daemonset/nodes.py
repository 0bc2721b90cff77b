"""`DaemonNodes`: how one DaemonSet stands on each node. Only nodes where something changed are assessed again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from harness.controllers.builtin.daemonset import placement
from harness.controllers.builtin.daemonset.placement import GENERATION, HASH, DaemonFit
from harness.controllers.framework.fields import by_age
from harness.controllers.framework.pod_cache import PodCache
from harness.model import pods
from harness.model.objects import Key, Object, is_terminating


@dataclass(slots=True)
class NodeAssessment:
    """What one node adds to the status, and what is to be done there."""

    marks: list[str] = field(default_factory=list)
    surplus: list[Object] = field(default_factory=list)
    """Pods to delete at once."""
    outdated: Object | None = None
    """The pod that a rolling update has yet to replace."""


class DaemonNodes:
    """The nodes of one DaemonSet by their marks, such as `nodes["empty"]`.

    | Marks | Meaning |
    |---|---|
    | desired, scheduled, misscheduled, ready, available, updated | The node counts in that number of the status |
    | empty, crowded, ended | It needs a pod; it has pods to delete; it has a pod that has ended |
    | waiting, broken | Its pod is outdated, and available; or unavailable, so that replacing it costs nothing |
    | busy | It uses up some of the rolling update's allowance |
    """

    def __init__(self, pod: Object, nodes: Iterable[str], *, surges: bool) -> None:
        self.pod = pod
        """What to create, once it is pinned to a node."""
        self.surges = surges
        self.changed = dict.fromkeys(nodes)
        self._assessments: dict[str, NodeAssessment] = {}
        self._marked: dict[str, dict[str, NodeAssessment]] = {}

    def __getitem__(self, mark: str) -> Mapping[str, NodeAssessment]:
        return self._marked.setdefault(mark, {})

    def refresh(self, cache: PodCache, nodes: Mapping[Key, Object]) -> None:
        """Assess the nodes that have changed."""
        changed = self.changed
        self.changed = {}
        for name in changed:
            for mark in self._assessments.pop(name, NodeAssessment()).marks:
                del self._marked[mark][name]
            assessment = self._assess(nodes.get(("", name)), sorted(cache["node", name].values(), key=by_age), cache)
            if assessment.surplus:
                assessment.marks.append("crowded")
            if assessment.marks:
                self._assessments[name] = assessment
            for mark in assessment.marks:
                self._marked.setdefault(mark, {})[name] = assessment

    def _is_current(self, pod: Object) -> bool:
        wanted = self.pod.labels
        return any(key in wanted and pod.labels.get(key) == wanted[key] for key in (HASH, GENERATION))

    def _assess(self, node: Object | None, present: list[Object], cache: PodCache) -> NodeAssessment:
        staying = [pod for pod in present if not is_terminating(pod)]
        if node is None:  # Bound pods are left to the pod collector.
            return NodeAssessment(surplus=[pod for pod in staying if not pods.node_name(pod)])
        fit = placement.fit(self.pod, node)
        assessment = NodeAssessment(self._status_marks(fit, present, cache))
        if not fit.may_stay:
            assessment.surplus = staying
            if present and not self.surges:
                assessment.marks.append("busy")
            return assessment
        running = [pod for pod in staying if not pods.is_finished(pod)]
        if len(running) < len(staying):
            assessment.marks.append("ended")
        if fit.may_start and not (staying if self.surges else present):
            assessment.marks.append("empty")
        new = next((pod for pod in running if self._is_current(pod)), None)
        old = next((pod for pod in running if not self._is_current(pod)), None)
        kept = running[:1]
        if self.surges and new and old:
            kept = [new] if new.name in cache["available"] or not pods.is_ready(old) else [new, old]
        assessment.surplus = [pod for pod in running if not any(pod is each for each in kept)]
        # A rolling update also takes the pod of a node where no new one may start, such as a tainted or a dead one.
        if fit.may_start or (present and not self.surges):
            self._mark_update(assessment, new, old, cache)
        return assessment

    def _status_marks(self, fit: DaemonFit, present: list[Object], cache: PodCache) -> list[str]:
        if not fit.may_start:
            return ["misscheduled"] if present else []
        if not present:
            return ["desired"]
        oldest = present[0]
        marks = {
            "ready": pods.is_ready(oldest),
            "available": oldest.name in cache["available"],
            "updated": self._is_current(oldest),
        }
        return ["desired", "scheduled", *(mark for mark, holds in marks.items() if holds)]

    def _mark_update(self, assessment: NodeAssessment, new: Object | None, old: Object | None, cache: PodCache) -> None:
        """Mark the node's part in a rolling update."""
        if old is not None and new is None:
            assessment.outdated = old
            assessment.marks.append("waiting" if old.name in cache["available"] else "broken")
        elif old is not None or (not self.surges and (new is None or new.name not in cache["available"])):
            assessment.marks.append("busy")
