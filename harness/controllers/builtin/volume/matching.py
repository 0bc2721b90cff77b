"""Which volume suits a claim, and the annotations by which the two sides of a binding are marked."""

from collections.abc import Collection, Hashable
from fractions import Fraction

from harness.api import Api
from harness.controllers.framework.fields import status_of
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, is_terminating, key_of
from harness.model.quantity import parse_quantity
from harness.model.selectors import label_selector

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
ACTOR = "persistentvolume-controller"


def class_of(obj: Object) -> str:
    return obj.annotations.get("volume.beta.kubernetes.io/storage-class") or obj["spec"].get("storageClassName") or ""


def claim_ref(volume: Object) -> Json:
    return volume["spec"].get("claimRef") or EMPTY


def capacity(volume: Object) -> Fraction:
    return parse_quantity(dig(volume, ("spec", "capacity", "storage")) or 0)


def request(claim: Object) -> str:
    return dig(claim, ("spec", "resources", "requests", "storage")) or "0"


def is_reserved_for(volume: Object, claim: Object) -> bool:
    reference = claim_ref(volume)
    is_named = (reference.get("namespace"), reference.get("name")) == key_of(claim)
    return is_named and reference.get("uid", claim.uid) == claim.uid


def mismatch(volume: Object, claim: Object) -> str | None:
    """Why a volume can't serve a claim."""
    offered, wanted = volume["spec"], claim["spec"]
    if is_terminating(volume):
        return f'the volume is marked for deletion "{volume.name}"'
    if capacity(volume) < parse_quantity(request(claim)):
        return "requested PV is too small"
    if class_of(volume) != class_of(claim) and not is_reserved_for(volume, claim):
        return "storageClassName does not match"
    if offered.get("volumeAttributesClassName") != wanted.get("volumeAttributesClassName"):
        return "volumeAttributesClassName does not match"
    if offered.get("volumeMode", "Filesystem") != wanted.get("volumeMode", "Filesystem"):
        return "incompatible volumeMode"
    if not set(wanted.get("accessModes", ())) <= set(offered.get("accessModes", ())):
        return "incompatible accessMode"
    return None


def best_volume(api: Api, claim: Object, *, reserved_only: bool) -> Object | None:
    """The one that is reserved for the claim, or else the free one with the fewest access modes and the least room."""
    index = api.index("PersistentVolume", by_claim_or_class)
    for volume in index[key_of(claim)]:
        if is_reserved_for(volume, claim) and not mismatch(volume, claim):
            return volume
    selector = label_selector(claim["spec"].get("selector") or EMPTY)
    free = [
        volume
        for volume in (() if reserved_only else index[class_of(claim)])
        if status_of(volume).get("phase") in (None, "Pending", "Available")
        and selector.matches(volume.labels)
        and not mismatch(volume, claim)
    ]
    return min(free, key=lambda each: (len(each["spec"]["accessModes"]), capacity(each), each.name), default=None)


def by_claim_or_class(volume: Object) -> Collection[Hashable]:
    reference = claim_ref(volume)
    return [(reference.get("namespace"), reference.get("name")) if reference else class_of(volume)]
