"""`NodeNames`: numbers for new nodes."""

from __future__ import annotations

import re

from harness.cluster import Cluster, wiring_of

_NUMBERED = re.compile(r"(.+)-([0-9]+)")


class NodeNames:
    """Knows the highest number that each prefix has had, so that a new node never has the name of one that has gone."""

    def __init__(self) -> None:
        self._next: dict[str, int] = {}
        self._actions_read = 0

    def catch_up(self, cluster: Cluster) -> None:
        """Take in the names in the log, which also has those of the nodes that an autoscaler is waiting for."""
        log = wiring_of(cluster).runtime.log.entries
        actions = log[max(self._actions_read, log.dropped) :]
        self._actions_read = len(log)
        logged = {action.name if action.kind == "Node" else action.node: None for action in actions}
        for name in (*logged, *(node.name for node in cluster.list("Node"))):
            if name and (match := _NUMBERED.fullmatch(name)):
                self._next[match[1]] = max(self.next_number(match[1]), int(match[2]) + 1)

    def next_number(self, prefix: str) -> int:
        return self._next.get(prefix, 0)


def prefix_of(name: str) -> str:
    match = _NUMBERED.fullmatch(name)
    return match[1] if match else name
