"""NodePorts: two pods on a node can't share a host port."""

from collections.abc import Iterable, Sequence

import numpy as np

from harness.scheduler.cache.pod_info import ANY_ADDRESS, HostPort
from harness.scheduler.framework import NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint

_TAKEN = Status.unschedulable("node(s) didn't have free ports for the requested pod ports")


class NodePorts(BuiltInPlugin):
    also_at = ("preFilter",)

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        wanted = pod.host_ports
        if not wanted:
            return ()
        clashes = nodes.change_in(lambda other: sum(_clash(one, used) for one in wanted for used in other.host_ports))
        for port in wanted:
            for address, users in nodes.placed.ports.get(port[:2], {}).items():
                if _clash(port, port._replace(address=address)):
                    clashes += nodes.counts(users)
        return [(np.greater(clashes, 0), _TAKEN)]

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        return [QueueingHint(ClusterEvent.NODE_ADDED), QueueingHint(ClusterEvent.ROOM_FREED)]


def _clash(one: HostPort, other: HostPort) -> bool:
    return one[:2] == other[:2] and (one.address == other.address or ANY_ADDRESS in (one.address, other.address))
