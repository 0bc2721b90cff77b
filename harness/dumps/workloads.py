"""Whose a pod is, and whether anything in the cluster would make it again."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from harness.api import Api
from harness.descheduler.pods import owners
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object, controller_of, full_name

_RECREATING = {
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "Job"),
    ("", "ReplicationController"),
}


class Workload(NamedTuple):
    """What a pod and its replacements have in common: their topmost owner."""

    kind: str
    name: str
    """`namespace/name`."""


def owner_reference(obj: Object) -> Json | None:
    return controller_of(obj) or next(iter(owners(obj)), None)


def owner_uid(pod: Object) -> str:
    return str((owner_reference(pod) or EMPTY).get("uid", ""))


def group_and_kind(reference: Json) -> tuple[str, str]:
    return reference.get("apiVersion", "").rpartition("/")[0], reference["kind"]


def built_in_owner(api: Api, pod: Object) -> Object | None:
    """The pod's owner, if it is stored and a built-in controller looks after it."""
    reference = owner_reference(pod)
    if reference is None or group_and_kind(reference) not in _RECREATING:
        return None
    owner = api.find(reference["kind"], reference["name"], pod.namespace)
    return owner if owner is not None and owner.uid == reference.get("uid") else None


def workload_of(api: Api, pod: Object) -> Workload:
    """The pod's owner, or the Deployment or CronJob behind that."""
    reference = owner_reference(pod)
    owner = built_in_owner(api, pod)
    if reference is None:
        return Workload("Pod", full_name(pod))
    if owner is not None and owner.kind in ("ReplicaSet", "Job"):
        reference = controller_of(owner) or reference
    return Workload(reference["kind"], f"{pod.namespace}/{reference['name']}")


def lacks_deployment(api: Api, pod: Object) -> bool:
    """Whether the pod's ReplicaSet is stored, but the Deployment behind that is not."""
    owner = built_in_owner(api, pod)
    parent = controller_of(owner) if owner is not None else None
    if parent is None or group_and_kind(parent) != ("apps", "Deployment"):
        return False
    return api.find("Deployment", parent["name"], pod.namespace) is None


def needs_stand_in(api: Api, pod: Object, reconciled: Collection[str]) -> bool:
    """`reconciled` are the kinds for which the user has installed a controller."""
    reference = owner_reference(pod)
    if reference is None or group_and_kind(reference) == ("", "Node") or built_in_owner(api, pod) is not None:
        return False
    kind = reference["kind"]
    return kind not in reconciled or api.find(kind, reference["name"], pod.namespace) is None
