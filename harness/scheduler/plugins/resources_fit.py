"""NodeResourcesFit: a pod needs room for its requests, and scores by how full it would leave a node."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from harness.model.labels import is_label_key
from harness.model.objects import Object
from harness.model.resources import allocatable
from harness.scheduler.config.fields import Fields
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.resource_strategies import Strategy

Needs = tuple[tuple[str, int], ...]

_TOO_MANY_PODS = Status.unschedulable("Too many pods")
_NEVER = Status.unresolvable()


@dataclass(frozen=True, slots=True)
class NodeResourcesFitArgs:
    ignored: frozenset[str]
    ignored_groups: frozenset[str]
    strategy: Strategy


class NodeResourcesFit(BuiltInPlugin):
    also_at = ("preFilter", "preScore")
    args: NodeResourcesFitArgs

    @staticmethod
    def parse_args(args: Fields) -> NodeResourcesFitArgs:
        args.only("ignoredResources", "ignoredResourceGroups", "scoringStrategy")
        for field in ("ignoredResources", "ignoredResourceGroups"):
            for index, name in enumerate(args.texts(field)):
                if not is_label_key(name) or ("/" in name and field == "ignoredResourceGroups"):
                    args.fail(f"{field}[{index}]", f'"{name}" is not a valid name here')
        ignored, groups = frozenset(args.texts("ignoredResources")), frozenset(args.texts("ignoredResourceGroups"))
        return NodeResourcesFitArgs(ignored, groups, Strategy.parse(args))

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        refusals = [(nodes.free("pods") < 1, _TOO_MANY_PODS)]
        for name, amount in pod.requests.items():
            if amount and not ("/" in name and self._ignores(name)):
                resource = nodes.resource(name)
                wanted = resource.bounded(amount)
                refusals.append((nodes.free(name) < wanted, _insufficient(name)))
                if wanted > resource.smallest:
                    refusals.append((resource.allocatable < wanted, _NEVER))
        return refusals

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int:
        return self.args.strategy.score(pod.incoming_requests, nodes)

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        needs = tuple((name, amount) for name, amount in pod.requests.items() if not self._ignores(name))
        grown = [
            QueueingHint(change, test=_could_hold, about=needs)
            for change in (ClusterEvent.NODE_ADDED, ClusterEvent.NODE_ROOM)
        ]
        return [QueueingHint(ClusterEvent.ROOM_FREED), *grown]

    def _ignores(self, name: str) -> bool:
        """Only an extended resource can be ignored."""
        group, slash, _ = name.partition("/")
        is_extended = slash and not group.endswith("kubernetes.io")
        return bool(is_extended) and (name in self.args.ignored or group in self.args.ignored_groups)


@lru_cache(maxsize=256)
def _insufficient(resource: str) -> Status:
    return Status.unschedulable(f"Insufficient {resource}")


def _could_hold(node: Object, needs: Needs) -> bool:
    room = allocatable(node)
    return all(amount <= room.get(name, 0) for name, amount in needs)
