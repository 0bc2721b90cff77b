"""VolumeZone: a volume that is labelled with zones or regions ties its pod to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from harness.model.objects import Object
from harness.scheduler.framework import Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.plugins.volumes.claims import (
    VolumePlugin,
    claim_names,
    not_found,
    volume_name,
    waits_for_consumer,
)

_ELSEWHERE = Status.unresolvable("node(s) had no available volume zone")
_SUCCESSOR_OF_KEY = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("failure-domain.beta.kubernetes.io", "topology.kubernetes.io")
    for level in ("zone", "region")
}


class VolumeZone(VolumePlugin):
    def pre_filter(self, pod: PodInfo) -> Status | None:
        if not pod.volumes:
            return None
        return next((found for found in self._volumes(pod) if isinstance(found, Status)), None)

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        if not pod.volumes:
            return ()
        masks = [
            _within(nodes, key, volume.labels[key].split("__"))
            for volume in self._volumes(pod)
            if not isinstance(volume, Status)
            for key in _SUCCESSOR_OF_KEY
            if volume.labels.get(key)
        ]
        if not masks:
            return ()
        has_topology = np.logical_or.reduce([nodes.by_label(key).present for key in _SUCCESSOR_OF_KEY])
        return [(has_topology & ~np.logical_and.reduce(masks), _ELSEWHERE)]

    def _volumes(self, pod: PodInfo) -> Iterator[Object | Status]:
        """The volume of each claim that has one, or what is wrong."""
        for name, is_ephemeral in claim_names(pod):
            if is_ephemeral:
                continue
            if (claim := self.claim(pod, name)) is None:
                yield not_found("persistentvolumeclaim", name)
            elif bound := volume_name(claim):
                yield self.api.find("PersistentVolume", bound) or not_found("persistentvolume", bound)
            elif not waits_for_consumer(self.api, claim):
                yield Status.unresolvable("PersistentVolume had no name")


def _within(nodes: NodeTable, key: str, values: Sequence[str]) -> Mask:
    own, successor = nodes.by_label(key), nodes.by_label(_SUCCESSOR_OF_KEY[key])
    return np.where(own.present, own.among(values), successor.among(values))
