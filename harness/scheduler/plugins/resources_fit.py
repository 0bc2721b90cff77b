"""NodeResourcesFit: a pod needs room for its requests, and scores by how full it would leave a node."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from harness.model.decoding import FieldError
from harness.model.labels import is_label_key
from harness.model.objects import Object
from harness.model.resources import allocatable
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.resource_strategies import ScoringStrategy

Needs = tuple[tuple[str, int], ...]

_TOO_MANY_PODS = Status.unschedulable("Too many pods")
_NEVER = Status.unresolvable()


@dataclass(frozen=True)
class NodeResourcesFitArgs:
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    scoring_strategy: ScoringStrategy = field(default=ScoringStrategy("LeastAllocated"))

    def __post_init__(self) -> None:
        for index, name in enumerate(self.ignored_resources):
            if not is_label_key(name):
                raise FieldError(f"ignoredResources[{index}]", f'"{name}" is not a valid name here')
        for index, name in enumerate(self.ignored_resource_groups):
            if "/" in name or not is_label_key(name):
                raise FieldError(f"ignoredResourceGroups[{index}]", f'"{name}" is not a valid name here')


class NodeResourcesFit(BuiltInPlugin):
    also_at = ("preFilter", "preScore")
    scores_by_load = True
    Args = NodeResourcesFitArgs
    args: NodeResourcesFitArgs

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        refusals: list[Refusal] = []
        if nodes.may_lack("pods", 1):
            refusals.append((nodes.free("pods") < 1, _TOO_MANY_PODS))
        for name, amount in pod.requests.items():
            if amount and not ("/" in name and self._ignores(name)) and nodes.may_lack(name, amount):
                resource = nodes.resource(name)
                wanted = resource.bounded(amount)
                refusals.append((nodes.free(name) < wanted, _insufficient(name)))
                if wanted > resource.smallest:
                    refusals.append((resource.allocatable < wanted, _NEVER))
        return refusals

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int:
        return self.args.scoring_strategy.score(pod.incoming_requests, nodes)

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        needs = tuple((name, amount) for name, amount in pod.requests.items() if not self._ignores(name))
        return [
            QueueingHint(ClusterEvent.ROOM_FREED),
            QueueingHint(ClusterEvent.NODE_ADDED, test=_could_hold, about=needs),
            QueueingHint(ClusterEvent.NODE_ROOM, test=_could_hold, about=needs),
        ]

    def _ignores(self, name: str) -> bool:
        """Only an extended resource can be ignored."""
        group, slash, _ = name.partition("/")
        if not slash or group.endswith("kubernetes.io"):
            return False
        return name in self.args.ignored_resources or group in self.args.ignored_resource_groups


@lru_cache(maxsize=256)
def _insufficient(resource: str) -> Status:
    return Status.unschedulable(f"Insufficient {resource}")


def _could_hold(node: Object, needs: Needs) -> bool:
    room = allocatable(node)
    return all(amount <= room.get(name, 0) for name, amount in needs)
