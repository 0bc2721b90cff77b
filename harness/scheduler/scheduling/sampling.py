"""`percentageOfNodesToScore`: stop looking once enough feasible nodes are found."""

from __future__ import annotations

from itertools import zip_longest

import numpy as np

from harness.scheduler.framework import Column, Mask, NodeTable

FEWEST_NODES = 100
LOWEST_PERCENTAGE = 5


def sample(nodes: NodeTable, feasible: Mask, percentage: int, start: int) -> tuple[Mask, int]:
    """The first feasible nodes from `start` on, and where the next search starts. 0 adapts to the cluster's size."""
    total = len(nodes)
    percentage = percentage or max(LOWEST_PERCENTAGE, 50 - total // 125)
    wanted = max(FEWEST_NODES, total * percentage // 100)
    order = np.roll(nodes.memo("search order", lambda: _zone_by_zone(nodes)), -start)
    found = np.flatnonzero(feasible[order])
    if len(found) <= wanted:
        return feasible, start
    return nodes.mask_of(order[found[:wanted]].tolist()), (start + int(found[wanted])) % total


def _zone_by_zone(nodes: NodeTable) -> Column:
    """One node of each zone in turn, so that a sample covers them all."""
    zones: dict[tuple[object, object], list[int]] = {}
    for node in nodes.rows:
        zone = (node.labels.get("topology.kubernetes.io/region"), node.labels.get("topology.kubernetes.io/zone"))
        zones.setdefault(zone, []).append(node.row)
    return np.array([row for turn in zip_longest(*zones.values()) for row in turn if row is not None])
