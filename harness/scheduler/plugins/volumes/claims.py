"""Short questions about claims and volumes, and what the volume plugins have in common."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from harness.api import Api
from harness.model.frozen import Json
from harness.model.objects import Key, Object, key_of
from harness.model.storage import BIND_COMPLETED, class_name
from harness.scheduler.framework import PodInfo, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint


class VolumePlugin(BuiltInPlugin):
    """The base class of the plugins that look at a pod's claims."""

    @cached_property
    def api(self) -> Api:
        return self.handle.api

    def claim(self, pod: PodInfo, name: str) -> Object | None:
        return self.api.find("PersistentVolumeClaim", name, pod.namespace)

    def hints(self, pod: PodInfo) -> Iterator[QueueingHint]:
        claims = frozenset((pod.namespace, name) for name, _ in claim_names(pod))
        yield QueueingHint(ClusterEvent.STORAGE, test=_may_concern, about=claims)
        yield from map(QueueingHint, (ClusterEvent.NODE_ADDED, ClusterEvent.NODE_LABELS))


def claim_names(pod: PodInfo) -> Iterator[tuple[str, bool]]:
    """The name of each of the pod's claims, and whether that is an ephemeral one."""
    for volume in pod.volumes:
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"], False
        elif "ephemeral" in volume:
            yield f"{pod.name}-{volume['name']}", True


def not_found(kind: str, name: str) -> Status:
    return Status.unresolvable(f'{kind} "{name}" not found')


def class_of(api: Api, claim: Object) -> Object | None:
    return api.find("StorageClass", class_name(claim))


def waits_for_consumer(api: Api, claim: Object) -> bool:
    storage_class: Json = class_of(api, claim) or {}
    return storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"


def volume_name(claim: Object) -> str:
    return claim["spec"].get("volumeName") or ""


def is_bound(claim: Object) -> bool:
    return bool(volume_name(claim)) and BIND_COMPLETED in claim.annotations


def _may_concern(changed: Object, claims: frozenset[Key]) -> bool:
    return changed.kind != "PersistentVolumeClaim" or key_of(changed) in claims
