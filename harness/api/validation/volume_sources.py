"""Checks of the volume sources that pods and persistent volumes both have. Of retired plugins, the main rules."""

from __future__ import annotations

import re

from harness.api.validation.causes import Causes, invalid, missing
from harness.api.validation.checks import Check, at_most_bytes, between, every, holds, one_of, required, struct
from harness.api.validation.names import dns_subdomain, no_backsteps
from harness.model.frozen import Json

_HOST_PATH_TYPES = ("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket")
_HOST_AND_PORT = "must be a host:port pair or multiple pairs separated by commas"

driver_name = every(required().check, at_most_bytes(63), lambda name: dns_subdomain(name.lower()))


def _needs(*keys: str, **more: Check) -> Check:
    return struct(**dict.fromkeys(keys, required()), **more)


def _fibre_channel(source: Json) -> Causes:
    if "targetWWNs" not in source and "wwids" not in source:
        return [missing("targetWWNs", "must specify either targetWWNs or wwids, but not both")]
    if "targetWWNs" in source and "wwids" in source:
        return [invalid("targetWWNs", source["targetWWNs"], "targetWWNs and wwids can not be specified simultaneously")]
    return [missing("lun", "lun is required if targetWWNs is specified")] * (
        "targetWWNs" in source and "lun" not in source
    )


def _one_dataset(source: Json) -> Causes:
    if len(source) > 1:
        return [invalid("", "resource", "datasetName and datasetUUID can not be specified simultaneously")]
    return [] if source else [missing("", "one of datasetName and datasetUUID is required")]


DISK_SOURCES: dict[str, Check] = {
    "hostPath": struct(path=required(no_backsteps), type=one_of(*_HOST_PATH_TYPES)),
    "gcePersistentDisk": _needs("pdName", partition=between(1, 255)),
    "awsElasticBlockStore": _needs("volumeID", partition=between(1, 255)),
    "nfs": struct(
        server=required(), path=required(holds(lambda path: path.startswith("/"), "must be an absolute path"))
    ),
    "iscsi": struct(
        targetPortal=required(),
        iqn=required(holds(re.compile("iqn|eui|naa").match, "must be valid format starting with iqn, eui, or naa")),
        lun=between(0, 255),
    ),
    "glusterfs": _needs("endpoints", "path"),
    "flocker": struct(_one_dataset, datasetName=holds(lambda name: "/" not in name, "must not contain '/'")),
    "rbd": _needs("monitors", "image"),
    "cinder": _needs("volumeID"),
    "cephfs": _needs("monitors"),
    "quobyte": struct(
        registry=required(holds(lambda pairs: ":" in pairs, _HOST_AND_PORT), detail=_HOST_AND_PORT), volume=required()
    ),
    "fc": _fibre_channel,
    "flexVolume": _needs("driver"),
    "azureFile": _needs("secretName", "shareName"),
    "vsphereVolume": _needs("volumePath"),
    "photonPersistentDisk": _needs("pdID"),
    "portworxVolume": _needs("volumeID"),
    "azureDisk": _needs("diskName", "diskURI"),
    "storageos": _needs("volumeName"),
    "scaleIO": _needs("gateway", "system", "volumeName"),
}
