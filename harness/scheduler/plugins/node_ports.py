"""NodePorts: two pods on a node can't share a host port."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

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

        def conflicts_with(other: PodInfo) -> int:
            return sum(port.conflicts_with(used) for port in wanted for used in other.host_ports)

        conflicts = nodes.change_in(conflicts_with)
        for port in wanted:
            for address, users in nodes.placed.ports.get((port.protocol, port.port), {}).items():
                if port.conflicts_with(port._replace(address=address)):
                    conflicts += nodes.counts(users)
        return [(np.greater(conflicts, 0), _TAKEN)]

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        return [QueueingHint(ClusterEvent.NODE_ADDED), QueueingHint(ClusterEvent.ROOM_FREED)]
