"""ReplicaCap: keep a node from holding too many pods of one app."""

from dataclasses import dataclass

from harness import ConfigError
from harness.scheduler import NodeInfo, NodeTable, PodInfo, Refusal, SchedulerPlugin, Status

# Not "unresolvable": evicting a peer makes room, so preemption should still consider the node.
TOO_MANY = Status.unschedulable("node(s) had too many pods of the same app")


@dataclass(frozen=True)
class ReplicaCap(SchedulerPlugin):
    max_per_node: int = 2

    def configured(self, args: dict) -> "ReplicaCap":
        if args.get("maxPerNode", 0) < 1:
            raise ConfigError(f"maxPerNode must be at least 1, got {args.get('maxPerNode')}")
        return ReplicaCap(args["maxPerNode"])

    def filter(self, pod: PodInfo, node: NodeInfo) -> Status | None:
        app = pod.labels.get("app")
        peers = sum(other.labels.get("app") == app for other in node.pods)
        return TOO_MANY if app and peers >= self.max_per_node else None


@dataclass(frozen=True)
class FastReplicaCap(SchedulerPlugin):
    """The same rule for all nodes at once, which pays off from a few hundred nodes on."""

    max_per_node: int = 2

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> list[Refusal]:
        app = pod.labels.get("app")
        return [(nodes.count_pods({"app": app}) >= self.max_per_node, TOO_MANY)] if app else []
