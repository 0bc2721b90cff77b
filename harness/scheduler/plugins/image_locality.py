"""ImageLocality: prefer nodes that have the pod's images, the more so if these are large and widespread."""

from __future__ import annotations

import numpy as np

from harness.scheduler.cache.columns import percent
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo
from harness.scheduler.framework.builtin import BuiltInPlugin

_MEBIBYTE = 1024**2
_LEAST = 23 * _MEBIBYTE
_MOST_PER_CONTAINER = 1000 * _MEBIBYTE

Holders = dict[str, dict[int, int]]
"""For each image, its size by the row of each node that has it."""


class ImageLocality(BuiltInPlugin):
    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int:
        holders = nodes.memo("images", lambda: _holders(nodes))
        if not holders:
            return 0
        spec = pod.object["spec"]
        images = tuple(_tagged(one.get("image", "")) for one in (*spec.get("initContainers", ()), *spec["containers"]))
        if not any(image in holders for image in images):
            return 0
        return nodes.memo(("image scores", images), lambda: _scores(images, holders, len(nodes)))


def _holders(nodes: NodeTable) -> Holders:
    holders: Holders = {}
    for row, node in enumerate(nodes.objects):
        for image in (node.get("status") or {}).get("images") or ():
            for name in image.get("names") or ():
                holders.setdefault(name, {})[row] = image.get("sizeBytes", 0)
    return holders


def _scores(images: tuple[str, ...], holders: Holders, total: int) -> Column:
    present = np.zeros(total)
    for image in images:
        if sizes := holders.get(image):
            present[list(sizes)] += np.floor(np.array(list(sizes.values()), float) * (len(sizes) / total))
    most = _MOST_PER_CONTAINER * len(images)
    return percent(present.clip(_LEAST, most) - _LEAST, np.array(most - _LEAST))


def _tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
