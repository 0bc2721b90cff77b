"""Defaults of volumes, claims and the storage kinds."""

from __future__ import annotations

from harness.api.defaults.common import Defaults, in_thousandths
from harness.model.frozen import FrozenList

_RBD = ({"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},)
_ISCSI = ({"iscsiInterface": "default"},)
_SCALE_IO = ({"storageMode": "ThinProvisioned", "fsType": "xfs"},)

DEFAULTS: Defaults = {
    "core.v1.PersistentVolumeSpec": (
        {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
        in_thousandths("capacity"),
    ),
    "core.v1.PersistentVolumeStatus": ({"phase": "Pending"},),
    "core.v1.PersistentVolumeClaimSpec": ({"volumeMode": "Filesystem"},),
    "core.v1.PersistentVolumeClaimStatus": ({"phase": "Pending"}, in_thousandths("capacity", "allocatedResources")),
    "core.v1.VolumeResourceRequirements": (in_thousandths("limits", "requests"),),
    "core.v1.HostPathVolumeSource": ({"type": ""},),
    "core.v1.RBDVolumeSource": _RBD,
    "core.v1.RBDPersistentVolumeSource": _RBD,
    "core.v1.ISCSIVolumeSource": _ISCSI,
    "core.v1.ISCSIPersistentVolumeSource": _ISCSI,
    "core.v1.ScaleIOVolumeSource": _SCALE_IO,
    "core.v1.ScaleIOPersistentVolumeSource": _SCALE_IO,
    "core.v1.AzureDiskVolumeSource": (
        {"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": False, "kind": "Shared"},
    ),
    "storage.v1.StorageClass": ({"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},),
    "storage.v1.CSIDriverSpec": (
        {
            "attachRequired": True,
            "podInfoOnMount": False,
            "volumeLifecycleModes": FrozenList(["Persistent"]),
            "storageCapacity": False,
            "fsGroupPolicy": "ReadWriteOnceWithFSType",
            "requiresRepublish": False,
            "seLinuxMount": False,
        },
    ),
}
