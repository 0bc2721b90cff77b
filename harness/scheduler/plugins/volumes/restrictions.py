"""VolumeRestrictions: claims that only one pod may use, and disks that only one pod on a node may write to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.model.frozen import Json
from harness.scheduler.framework import NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import first_only
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.volumes.claims import VolumePlugin, claim_names, not_found

_DISK_IN_USE = Status.unschedulable("node(s) had no available disk")
_CLAIM_IN_USE = Status.unschedulable(
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)
_DISK_IDENTITY = {
    "gcePersistentDisk": ("pdName",),
    "awsElasticBlockStore": ("volumeID",),
    "iscsi": ("iqn",),
    "rbd": ("pool", "image"),
}


class VolumeRestrictions(VolumePlugin):
    def pre_filter(self, pod: PodInfo) -> Status | None:
        if not pod.volumes:
            return None
        for name, is_ephemeral in claim_names(pod):
            if not is_ephemeral and self.claim(pod, name) is None:
                return not_found("persistentvolumeclaim", name)
        return None

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        if not pod.volumes:
            return ()
        refusals: list[Refusal] = []
        if disks := [volume for volume in pod.volumes if not _DISK_IDENTITY.keys().isdisjoint(volume)]:
            taken = [node.row for node in nodes if any(_needs_any(other, disks) for other in node.pods)]
            refusals.append((nodes.mask_of(taken), _DISK_IN_USE))
        if exclusive := [
            name for name, is_ephemeral in claim_names(pod) if not is_ephemeral and self._is_exclusive(pod, name)
        ]:

            def uses(other: PodInfo) -> int:
                return sum(other.namespace == pod.namespace and name in exclusive for name, _ in claim_names(other))

            in_use = sum((pod.namespace, name) in nodes.placed.claims for name in exclusive)
            refusals.append((in_use + nodes.change_in(uses) > 0, _CLAIM_IN_USE))
        return first_only(refusals)

    def hints(self, pod: PodInfo) -> Iterator[QueueingHint]:
        yield from super().hints(pod)
        yield QueueingHint(ClusterEvent.ROOM_FREED)

    def _is_exclusive(self, pod: PodInfo, name: str) -> bool:
        claim = self.claim(pod, name)
        return claim is not None and "ReadWriteOncePod" in claim["spec"].get("accessModes", ())


def _needs_any(pod: PodInfo, disks: Sequence[Json]) -> bool:
    return any(_conflict(disk, volume) for volume in pod.volumes for disk in disks)


def _conflict(first: Json, second: Json) -> bool:
    for kind, identity in _DISK_IDENTITY.items():
        one, other = first.get(kind), second.get(kind)
        if one and other and all(one.get(field) == other.get(field) for field in identity):
            are_readers = kind != "awsElasticBlockStore" and one.get("readOnly") and other.get("readOnly")
            return not are_readers and (kind != "rbd" or not set(one["monitors"]).isdisjoint(other["monitors"]))
    return False
