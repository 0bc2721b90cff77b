"""Claims and volumes: their class and size, and whether a volume can serve a claim."""

from __future__ import annotations

from fractions import Fraction

from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, is_terminating, key_of
from harness.model.quantity import parse_quantity
from harness.model.selectors import Selector, label_selector

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
LEGACY_CLASS = "volume.beta.kubernetes.io/storage-class"


def class_name(claim_or_volume: Json) -> str:
    """The name of the storage class. The legacy annotation wins over the field, even if it is empty."""
    legacy: str | None = dig(claim_or_volume, ("metadata", "annotations", LEGACY_CLASS))
    if legacy is not None:
        return legacy
    return dig(claim_or_volume, ("spec", "storageClassName")) or ""


def capacity(volume: Json) -> Fraction:
    return parse_quantity(dig(volume, ("spec", "capacity", "storage")) or 0)


def requested_size(claim: Json) -> Fraction:
    return parse_quantity(dig(claim, ("spec", "resources", "requests", "storage")) or 0)


def claim_ref(volume: Json) -> Json:
    """The volume's reference to its claim; empty if it has none."""
    return volume["spec"].get("claimRef") or EMPTY


def is_reserved_for(volume: Object, claim: Object) -> bool:
    """Whether the volume names this claim. A reference without a uid means any claim of that name."""
    reference = claim_ref(volume)
    is_named = (reference.get("namespace"), reference.get("name")) == key_of(claim)
    return is_named and reference.get("uid", claim.uid) == claim.uid


def volume_selector(claim: Json) -> Selector:
    """Selects the volumes among which the claim may choose."""
    return label_selector(claim["spec"].get("selector") or EMPTY)


def mismatch(volume: Object, claim: Object, *, check_access_modes: bool = True) -> str | None:
    """Why a volume can't serve a claim, in the words of the binder's event; `None` if it can."""
    offered, wanted = volume["spec"], claim["spec"]
    if is_terminating(volume):
        return f'the volume is marked for deletion "{volume.name}"'
    if capacity(volume) < requested_size(claim):
        return "requested PV is too small"
    if class_name(volume) != class_name(claim) and not is_reserved_for(volume, claim):
        return "storageClassName does not match"
    if offered.get("volumeAttributesClassName", "") != wanted.get("volumeAttributesClassName", ""):
        return "volumeAttributesClassName does not match"
    if offered.get("volumeMode", "Filesystem") != wanted.get("volumeMode", "Filesystem"):
        return "incompatible volumeMode"
    if check_access_modes and not set(wanted.get("accessModes", ())) <= set(offered.get("accessModes", ())):
        return "incompatible accessMode"
    return None


def claim_name(pod: Json, volume: Json) -> str | None:
    """The claim behind one of a pod's volumes: the one that it names, or the one made for an ephemeral volume."""
    if "persistentVolumeClaim" in volume:
        name: str = volume["persistentVolumeClaim"]["claimName"]
        return name
    return f"{pod['metadata']['name']}-{volume['name']}" if "ephemeral" in volume else None
