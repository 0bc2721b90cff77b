"""NodeUnschedulable and TaintToleration: keep pods off the nodes that do not want them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from harness.model.frozen import Json, derived
from harness.model.nodes import CORDON_TAINT, is_cordoned
from harness.model.objects import Object
from harness.model.partition import Partition
from harness.model.taints import HARD_EFFECTS, taints_of, tolerations_of, untolerated
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.scaling import share_of_highest

Shape = tuple[tuple[tuple[str, str], ...], ...]
"""Taints or tolerations in a form that can be a key."""

_CORDONED = Status.unresolvable("node(s) were unschedulable")
_TAINTED = Status.unresolvable("node(s) had untolerated taint(s)")


class NodeUnschedulable(BuiltInPlugin):
    """Refuses cordoned nodes, unless the pod tolerates the cordon."""

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        cordoned = nodes.memo("cordoned", lambda: _if_any(nodes.column(is_cordoned, is_cordoned)))
        if cordoned is None or not untolerated([CORDON_TAINT], tolerations_of(pod.object)):
            return ()
        return [(cordoned, _CORDONED)]

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        return [QueueingHint(ClusterEvent.NODE_ADDED, test=_is_open)]


class TaintToleration(BuiltInPlugin):
    """Refuses nodes with a taint that the pod does not tolerate, and scores down for `PreferNoSchedule`."""

    weight = 3
    also_at = ("preScore",)

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        counts = count_untolerated(pod, nodes, HARD_EFFECTS)
        return () if counts is None else [(counts > 0, _TAINTED)]

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int:
        counts = count_untolerated(pod, nodes, ("PreferNoSchedule",))
        return 100 if counts is None else 100 - share_of_highest(counts, feasible)

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        return [QueueingHint(ClusterEvent.NODE_ADDED, test=_is_tolerated, about=_shape(tolerations_of(pod.object)))]


def count_untolerated(pod: PodInfo, nodes: NodeTable, effects: tuple[str, ...]) -> Column | None:
    """How many taints with these effects the pod does not tolerate on each node; `None` if there is none at all."""
    by_taints = nodes.memo("taints", lambda: Partition(_shape(taints_of(node)) or None for node in nodes.objects))
    if len(by_taints.groups) == 1:
        return None
    shape = _shape(tolerations_of(pod.object))
    return nodes.memo(
        (effects, shape), lambda: _if_any(by_taints.map(lambda taints: _count(taints or (), shape, effects), float))
    )


@derived
def _shape(entries: Sequence[Json]) -> Shape:
    fields = ("key", "operator", "value", "effect")
    return tuple(tuple((field, entry[field]) for field in fields if field in entry) for entry in entries)


def _count(taints: Shape, tolerations: Shape, effects: Collection[str]) -> int:
    return len(untolerated([*map(dict, taints)], [*map(dict, tolerations)], effects))


def _if_any(column: Column) -> Column | None:
    return column if column.any() else None


def _is_open(node: Object, _: None) -> bool:
    return not is_cordoned(node)


def _is_tolerated(node: Object, tolerations: Shape) -> bool:
    return not _count(_shape(taints_of(node)), tolerations, HARD_EFFECTS)
