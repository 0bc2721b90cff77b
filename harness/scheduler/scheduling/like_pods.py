"""`LikePods`: what the scheduling cycle found for one pod, used again for the next of the same shape.

Most pods are judged node by node: what the plugins make of a node follows from that node, the pods on it, and a few
fields of the pod, its *shape*. So a pod is refused just as the last of its shape was, if nothing has changed since. And
if that one was placed, and there is room, only the scores by load can differ, on its node, and those of the default
spreading of a workload's pods. In any other case the cycle runs, so every answer is one that the plugins have given.

A default plugin that comes to read more of a pod, or more than one node, must be accounted for in `_shape_of`.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from harness.core.action import Action
from harness.model.pods import nominated_node
from harness.scheduler.cache.cache import Cache
from harness.scheduler.framework import NodeInfo, NodeTable
from harness.scheduler.plugins.resources_fit import NodeResourcesFit
from harness.scheduler.plugins.topology_spread import PodTopologySpread
from harness.scheduler.scheduling.attempt import Attempt
from harness.scheduler.scheduling.cycle import CycleResult, decide
from harness.scheduler.scheduling.scoring import Scores

Shape = tuple[Any, ...]

_SPREAD = PodTopologySpread.__name__


class LikePods:
    """Runs the scheduling cycle, unless its result is known from the pod before."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._shape: Shape | None = None
        self._last: CycleResult | None = None
        self._actions: Sequence[Action] = ()
        """Those of the cycle that gave the last result, less `score`, whose outcome is each pod's own."""
        self._revision = 0
        """The table's, for which the last result holds."""
        self._scores_by_load: dict[Hashable, dict[str, float]] = {}
        """Of the nodes that took a pod and had room for the next."""
        self._notes: dict[NodeInfo, Any] = {}

    def decide(self, attempt: Attempt, start: int) -> CycleResult:
        """As `cycle.decide`. If the result has scores, the pod must be assumed on the node that they choose."""
        shape = _shape_of(attempt, self._cache)
        if shape is None:
            self._last = None
            return decide(attempt, self._cache, start)
        if shape != self._shape:
            self._shape = shape
            self._last = None
            self._notes = {}
        last = self._last
        changes = self._cache.table.revision - self._revision
        if last is not None and changes == 0 and last.message is not None and last.nomination is None:
            return self._repeat(attempt, last, start)
        if last is not None and changes == 1 and last.scores is not None:
            return self._after_placement(attempt, last, last.scores, start)
        self._scores_by_load = {}
        return self._decide_anew(attempt, start)

    def _after_placement(self, attempt: Attempt, last: CycleResult, scores: Scores, start: int) -> CycleResult:
        """The last pod's coming to its node is the only change."""
        profile, nodes = attempt.profile, self._cache.table
        node = nodes.rows[scores.winner]
        load = node.load
        known, was_spread = self._scores_by_load.get(load), _SPREAD in scores.by_plugin
        if _is_spread(attempt, hard=False) != was_spread or (known is None and _lacks_room_anywhere(attempt, nodes)):
            outcome = self._decide_anew(attempt, start)
            if outcome.scores is not None and outcome.diagnosis.feasible[node.row]:
                self._scores_by_load[load] = outcome.scores.picked(node.row, profile.scoring_by_load)
            return outcome
        stale = [_SPREAD] if was_spread else []
        if known is None:
            stale += profile.scoring_by_load
        else:
            scores.change(node.row, known)
        if stale:
            scores.renew(attempt, stale, nodes, last.diagnosis.feasible)
        if known is None:
            self._scores_by_load[load] = scores.picked(node.row, profile.scoring_by_load)
        self._repeat(attempt, last, start)
        action = attempt.begin("score")
        action.nodes = scores.action.nodes
        scores.action = action
        return last

    def _decide_anew(self, attempt: Attempt, start: int) -> CycleResult:
        self._last = None
        outcome = decide(attempt, self._cache, start, self._notes)
        if outcome.scores is None or not self._cache.nominated:
            self._last = outcome
            self._actions = attempt.actions[:-1] if outcome.scores else attempt.actions[:]
            self._revision = self._cache.table.revision
        return outcome

    def _repeat(self, attempt: Attempt, last: CycleResult, start: int) -> CycleResult:
        attempt.repeat(self._actions)
        last.next_start = start
        self._revision = self._cache.table.revision
        return last


def _shape_of(attempt: Attempt, cache: Cache) -> Shape | None:
    """All that the default plugins read of a pod. `None` if it is not judged node by node, or not by them alone."""
    pod, profile = attempt.pod, attempt.profile
    spec = pod.object["spec"]
    if pod.terms or pod.volumes or pod.host_ports or "topologySpreadConstraints" in spec or "resourceClaims" in spec:
        return None
    if cache.table.placed.terms or (cache.nominated and any(other.terms for other in cache.nominated.values())):
        return None
    if not attempt.is_plain or profile.config.percentage is not None:
        return None
    if nominated_node(pod.object) or _is_spread(attempt, hard=True):
        return None
    return (
        profile,
        pod.requests,
        pod.incoming_requests,
        pod.priority,
        spec.get("preemptionPolicy"),
        spec.get("nodeSelector"),
        spec.get("affinity"),
        spec.get("tolerations"),
        [container.get("image") for container in (*spec.get("initContainers", ()), *spec["containers"])],
    )


def _lacks_room_anywhere(attempt: Attempt, nodes: NodeTable) -> bool:
    plugin = attempt.profile.plugins.get(NodeResourcesFit.__name__)
    return isinstance(plugin, NodeResourcesFit) and bool(plugin.filter_nodes(attempt.pod, nodes))


def _is_spread(attempt: Attempt, *, hard: bool) -> bool:
    """Whether the profile's default constraints apply to the pod."""
    plugin = attempt.profile.plugins.get(_SPREAD)
    return isinstance(plugin, PodTopologySpread) and bool(plugin.constraints.find(attempt.pod, hard=hard))
