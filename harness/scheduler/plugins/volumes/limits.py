"""NodeVolumeLimits: a CSI driver can attach only so many volumes to a node, as its CSINode says."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from harness.model.objects import Object
from harness.scheduler.cache.placed_pods import IN_TREE_DISKS
from harness.scheduler.framework import Column, NodeInfo, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.volumes.claims import VolumePlugin, claim_names, class_of, volume_name

Volume = tuple[str, str]
"""The driver, and what tells the volume from its others."""

_FULL = Status.unschedulable("node(s) exceed max volume count")
_SOURCE_OF_PROVISIONER = {
    "kubernetes.io/aws-ebs": "awsElasticBlockStore",
    "kubernetes.io/azure-disk": "azureDisk",
    "kubernetes.io/cinder": "cinder",
    "kubernetes.io/gce-pd": "gcePersistentDisk",
    "kubernetes.io/portworx-volume": "portworxVolume",
}


class NodeVolumeLimits(VolumePlugin):
    also_at = ("preFilter",)

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        if not pod.volumes or not self.api.objects("CSINode") or not (wanted := dict.fromkeys(self._volumes(pod))):
            return ()
        # Most nodes are too far from their limit for it to matter which volumes they have.
        at_most = nodes.counts(nodes.placed.attachable) + nodes.change_in(lambda other: len(other.volumes))
        for attachment in self.api.objects("VolumeAttachment").values():
            if node := self.handle.node(attachment["spec"]["nodeName"]):
                at_most[node.row] += 1
        full = []
        for driver in dict.fromkeys(driver for driver, _ in wanted):
            own = {volume for volume in wanted if volume[0] == driver}
            limits = self._limits(driver, nodes)
            for row in np.flatnonzero(at_most + len(own) > limits).tolist():
                used, attached = self._in_use(nodes[row], driver)
                if (new := own - used) and len(used | attached) + len(new) > limits[row]:
                    full.append(row)
        return [(nodes.mask_of(full), _FULL)]

    def hints(self, pod: PodInfo) -> Iterator[QueueingHint]:
        yield from super().hints(pod)
        yield QueueingHint(ClusterEvent.ROOM_FREED)

    @cached_property
    def _known_limits(self) -> dict[str, tuple[Sequence[NodeInfo], Column]]:
        """By driver, with the rows that they are for."""
        known: dict[str, tuple[Sequence[NodeInfo], Column]] = {}
        self.api.watch("CSINode", lambda old, new: known.clear())
        return known

    def _limits(self, driver: str, nodes: NodeTable) -> Column:
        rows, limits = self._known_limits.get(driver, (None, None))
        if limits is None or rows is not nodes.rows:
            limits = np.full(len(nodes), np.inf)
            for csi_node in self.api.objects("CSINode").values():
                for entry in csi_node["spec"].get("drivers") or ():
                    if entry["name"] == driver and (node := self.handle.node(csi_node.name)):
                        limits[node.row] = entry.get("allocatable", {}).get("count", np.inf)
            self._known_limits[driver] = (nodes.rows, limits)
        return limits

    def _in_use(self, node: NodeInfo, driver: str) -> tuple[set[Volume], set[Volume]]:
        """The driver's volumes that the node's pods use, and those that are attached, maybe for a pod that left."""
        used = {volume for pod in node.pods for volume in self._volumes(pod) if volume[0] == driver}
        attached = set()
        for attachment in self.api.index("VolumeAttachment", _by_node_and_driver)[node.name, driver]:
            volume = self.api.find("PersistentVolume", attachment["spec"]["source"].get("persistentVolumeName", ""))
            if volume is not None and "csi" in volume["spec"]:
                attached.add((driver, volume["spec"]["csi"]["volumeHandle"]))
        return used, attached

    def _volumes(self, pod: PodInfo) -> Iterator[Volume]:
        for inline in pod.volumes:
            self._warn_of_in_tree_disk(pod, inline)
        for name, _ in claim_names(pod):
            if (claim := self.claim(pod, name)) is None:
                continue
            if volume := self.api.find("PersistentVolume", volume_name(claim)):
                self._warn_of_in_tree_disk(pod, volume["spec"])
                if csi := volume["spec"].get("csi"):
                    yield csi["driver"], csi["volumeHandle"]
            elif storage_class := class_of(self.api, claim):
                self._warn_of_in_tree_disk(pod, [_SOURCE_OF_PROVISIONER.get(storage_class["provisioner"], "")])
                yield storage_class["provisioner"], f"yet to be made for {claim.namespace}/{name}"

    def _warn_of_in_tree_disk(self, pod: PodInfo, fields: Iterable[str]) -> None:
        for source in filter(IN_TREE_DISKS.__contains__, fields):
            driver = IN_TREE_DISKS[source]
            if np.isfinite(self._limits(driver, self.handle.nodes)).any():
                message = (
                    f"the pod {pod.namespace}/{pod.name} has an in-tree volume ({source}); that such volumes count "
                    f"toward the attach limit of {driver} is not simulated"
                )
                self.api.runtime.warn_once(f"in-tree {source}", message)


def _by_node_and_driver(attachment: Object) -> tuple[tuple[str, str]]:
    return ((attachment["spec"]["nodeName"], attachment["spec"]["attacher"]),)
