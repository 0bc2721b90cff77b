"""The columns of volumes, claims, storage classes and CSI objects."""

from __future__ import annotations

from harness.model.storage import class_name
from harness.transport.tables.columns import AGE, NAME, UNSET, Cell, Column, Row, count, field, flag, joined, wide

_MODES = {"ReadWriteOnce": "RWO", "ReadOnlyMany": "ROX", "ReadWriteMany": "RWX", "ReadWriteOncePod": "RWOP"}


def _phase(row: Row) -> str:
    return "Terminating" if row.is_terminating else str(row.get("status.phase", ""))


def _modes(path: str) -> Cell:
    return lambda row: joined((short for mode, short in _MODES.items() if mode in row.each(path)), "")


def _once_bound(cell: Cell) -> Cell:
    return lambda row: cell(row) if row.get("spec.volumeName") else ""


def _class(row: Row) -> str:
    return class_name(row.object)


def _claim(row: Row) -> str:
    reference = row.get("spec.claimRef")
    return f"{reference.get('namespace', '')}/{reference.get('name', '')}" if reference else ""


def _class_name(row: Row) -> str:
    annotations = row.get("metadata.annotations", {})
    marks = (f"storageclass.{stage}kubernetes.io/is-default-class" for stage in ("", "beta."))
    is_default = any(annotations.get(mark) == "true" for mark in marks)
    return f"{row.get('metadata.name')}{' (default)' if is_default else ''}"


_CLASSES = (
    Column("StorageClass", _class),
    Column("VolumeAttributesClass", field("spec.volumeAttributesClassName", UNSET)),
)
_VOLUME_MODE = wide("VolumeMode", field("spec.volumeMode", UNSET))

COLUMNS = {
    "PersistentVolumeClaim": (
        NAME,
        Column("Status", _phase),
        Column("Volume", field("spec.volumeName")),
        Column("Capacity", _once_bound(field("status.capacity.storage", "0"))),
        Column("Access Modes", _once_bound(_modes("status.accessModes"))),
        *_CLASSES,
        AGE,
        _VOLUME_MODE,
    ),
    "PersistentVolume": (
        NAME,
        Column("Capacity", field("spec.capacity.storage", "0")),
        Column("Access Modes", _modes("spec.accessModes")),
        Column("Reclaim Policy", field("spec.persistentVolumeReclaimPolicy")),
        Column("Status", _phase),
        Column("Claim", _claim),
        *_CLASSES,
        Column("Reason", field("status.reason")),
        AGE,
        _VOLUME_MODE,
    ),
    "StorageClass": (
        Column("Name", _class_name, format="name"),
        Column("Provisioner", field("provisioner")),
        Column("ReclaimPolicy", field("reclaimPolicy", "Delete")),
        Column("VolumeBindingMode", field("volumeBindingMode", "Immediate")),
        Column("AllowVolumeExpansion", field("allowVolumeExpansion", False)),
        AGE,
    ),
    "CSIDriver": (
        NAME,
        flag("AttachRequired", "spec.attachRequired", True),
        flag("PodInfoOnMount", "spec.podInfoOnMount"),
        flag("StorageCapacity", "spec.storageCapacity"),
        Column("TokenRequests", lambda row: joined((t["audience"] for t in row.each("spec.tokenRequests")), UNSET)),
        flag("RequiresRepublish", "spec.requiresRepublish"),
        Column("Modes", lambda row: joined(row.each("spec.volumeLifecycleModes"))),
        AGE,
    ),
    "CSINode": (NAME, Column("Drivers", count("spec.drivers"), "integer"), AGE),
    "VolumeAttachment": (
        NAME,
        Column("Attacher", field("spec.attacher"), format="name"),
        Column("PV", field("spec.source.persistentVolumeName")),
        Column("Node", field("spec.nodeName")),
        flag("Attached", "status.attached"),
        AGE,
    ),
    "VolumeAttributesClass": (NAME, Column("DriverName", field("driverName")), AGE),
}
