"""Checks of a pod's volumes, and of how its containers mount them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, not_found, under
from harness.api.validation.checks import (
    Check,
    between,
    each,
    each_unindexed,
    one_member,
    one_of,
    refused,
    repeats,
    required,
    struct,
)
from harness.api.validation.containers import VOLUME_FIELDS, field_reference, resource_reference
from harness.api.validation.metadata import template_metadata
from harness.api.validation.names import dns_label, dns_subdomain, file_in_volume, no_backsteps, relative_path
from harness.core.loading import deferred, load
from harness.model.frozen import EMPTY, Json, derived

_DISKS = "harness.api.validation.volume_sources"
"""The rules for storage are many, and most pods need none of them."""
claim_spec: Check = deferred("harness.api.validation.storage:claim_spec")

_mode = between(0, 0o777, "must be a number between 0 and 0777 (octal), both inclusive")
_items = each(struct(key=required(), path=required(file_in_volume), mode=_mode))


def _one_reference(file: Json) -> Iterator[Cause]:
    if "fieldRef" in file:
        yield from under("fieldRef", field_reference(VOLUME_FIELDS)(file["fieldRef"]))
        if "resourceFieldRef" in file:
            yield invalid("", "resource", "fieldRef and resourceFieldRef can not be specified simultaneously")
    elif "resourceFieldRef" not in file:
        yield missing("", "one of fieldRef and resourceFieldRef is required")
    elif "containerName" not in file["resourceFieldRef"]:
        yield missing("resourceFieldRef.containerName")
    else:
        yield from under("resourceFieldRef", resource_reference(file["resourceFieldRef"]))


_downward_file = struct(_one_reference, path=required(file_in_volume), mode=_mode)


def _downward_files(source: Json) -> Causes:
    return each_unindexed(_downward_file)(source.get("items", ()))


def _token(projection: Json) -> Iterator[Cause]:
    seconds = projection["expirationSeconds"]
    if not 600 <= seconds <= 2**32:
        bound = "less than 10 minutes" if seconds < 600 else "larger than 2^32 seconds"
        yield invalid("expirationSeconds", seconds, f"may not specify a duration {bound}")


def _projections(projected: Json) -> Iterator[Cause]:
    paths = []
    for index, source in enumerate(projected.get("sources", ())):
        if len(source) > 1:
            yield forbidden(f"sources[{index}]", "may not specify more than 1 volume type per source")
        if source.get("serviceAccountToken", EMPTY).get("path") == "":
            yield missing("path")
        paths += [(item["path"], part.get("name")) for part in source.values() for item in part.get("items", ())]
    for index, path in repeats([path for path, _ in paths]):
        if path:
            yield invalid("", paths[index][1] or path, "conflicting duplicate paths")


_named_items = struct(name=required(), items=_items)
_projection = struct(
    secret=_named_items, configMap=_named_items, downwardAPI=_downward_files, serviceAccountToken=_token
)
_SOURCES: dict[str, Check] = {
    "emptyDir": struct(
        sizeLimit=lambda size: (
            [forbidden("", "SizeLimit field must be a valid resource quantity")] * size.startswith("-")
        )
    ),
    "gitRepo": struct(repository=required(), directory=relative_path),
    "secret": struct(secretName=required(), defaultMode=_mode, items=_items),
    "persistentVolumeClaim": struct(claimName=required()),
    "downwardAPI": struct(_downward_files, defaultMode=_mode),
    "configMap": struct(_named_items, defaultMode=_mode),
    "projected": struct(_projections, defaultMode=_mode, sources=each(_projection)),
    "csi": struct(driver=deferred(f"{_DISKS}:driver_name"), nodePublishSecretRef=struct(name=required(dns_subdomain))),
    "ephemeral": struct(
        volumeClaimTemplate=required(
            struct(
                metadata=struct(
                    template_metadata,
                    **dict.fromkeys(
                        ("name", "generateName", "namespace", "finalizers", "ownerReferences"), refused("cannot be set")
                    ),
                ),
                spec=claim_spec,
            )
        )
    ),
}
_PRECEDENCE = """emptyDir hostPath gitRepo gcePersistentDisk awsElasticBlockStore secret nfs iscsi glusterfs flocker
    persistentVolumeClaim rbd cinder cephfs quobyte downwardAPI fc flexVolume configMap azureFile vsphereVolume
    photonPersistentDisk portworxVolume azureDisk storageos projected scaleIO csi ephemeral"""
"""Of several sources in one volume, the real server accepts the one that comes first here."""


def _disk(key: str) -> Check:
    return lambda source: load(_DISKS).DISK_SOURCES[key](source)


_source = one_member("volume type", **{key: _SOURCES.get(key) or _disk(key) for key in _PRECEDENCE.split()})
_volume = struct(_source, name=required(dns_label))


@derived
def _verdict(volumes: list[Json]) -> tuple[list[Cause], Mapping[str, Json]]:
    causes: list[Cause] = []
    usable: dict[str, Json] = {}
    for index, volume in enumerate(volumes):
        found = [*_volume(volume), *([duplicate("name", volume["name"])] if volume["name"] in usable else ())]
        causes += under(f"[{index}]", found)
        if not found:
            usable[volume["name"]] = volume
    return causes, usable


def volumes(value: list[Json]) -> Causes:
    return _verdict(value)[0]


def mounts(container: Json, spec: Json) -> Iterator[Cause]:
    """A mount of an invalid volume is reported too, as if the volume were missing."""
    usable = _verdict(spec["volumes"])[1] if "volumes" in spec else EMPTY
    mounted, devices = container.get("volumeMounts", ()), container.get("volumeDevices", ())
    for index, mount in enumerate(mounted):
        yield from under(f"volumeMounts[{index}]", _mount(mount, usable, devices))
        yield from under("volumeMounts", _mount_options(mount, container))
    for index, path in repeats([mount["mountPath"] for mount in mounted]):
        yield invalid(f"volumeMounts[{index}].mountPath", path, "must be unique")
    for index, device in enumerate(devices):
        yield from under(f"volumeDevices[{index}]", _device(device, usable, mounted))
    for key in ("name", "devicePath"):
        for index, value in repeats([device[key] for device in devices]):
            yield invalid(f"volumeDevices[{index}].{key}", value, "must be unique")


def _mount(mount: Json, usable: Json, devices: list[Json]) -> Iterator[Cause]:
    yield from (missing(key) for key in ("name", "mountPath") if not mount[key])
    if mount["name"] not in usable:
        yield not_found("name", mount["name"])
    if any(device["name"] == mount["name"] for device in devices):
        yield invalid("name", mount["name"], "must not already exist in volumeDevices")
    if any(device["devicePath"] == mount["mountPath"] for device in devices):
        yield invalid("mountPath", mount["mountPath"], "must not already exist as a path in volumeDevices")
    if "subPath" in mount and "subPathExpr" in mount:
        yield invalid("subPathExpr", mount["subPathExpr"], "subPathExpr and subPath are mutually exclusive")


_mount_fields = struct(
    subPath=relative_path,
    subPathExpr=relative_path,
    mountPropagation=one_of("Bidirectional", "HostToContainer", "None"),
    recursiveReadOnly=one_of("Disabled", "Enabled", "IfPossible"),
)


def _mount_options(mount: Json, container: Json) -> Iterator[Cause]:
    yield from _mount_fields(mount)
    propagation = mount.get("mountPropagation", "None")
    if propagation == "Bidirectional" and not container.get("securityContext", EMPTY).get("privileged"):
        yield forbidden(
            "mountPropagation", "Bidirectional mount propagation is available only to privileged containers"
        )
    if mount.get("recursiveReadOnly") in ("Enabled", "IfPossible"):
        if not mount.get("readOnly"):
            yield forbidden("recursiveReadOnly", "may only be specified when readOnly is true")
        if propagation != "None":
            yield forbidden("recursiveReadOnly", "may only be specified when mountPropagation is None or not specified")


def _device(device: Json, usable: Json, mounted: list[Json]) -> Iterator[Cause]:
    name, path = device["name"], device["devicePath"]
    yield from (missing(key) for key in ("name", "devicePath") if not device[key])
    if name not in usable:
        yield not_found("name", name)
    elif "persistentVolumeClaim" not in usable[name] and "ephemeral" not in usable[name]:
        yield invalid(
            "name", name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode"
        )
    if no_backsteps(path):
        yield invalid("devicePath", path, "can not contain backsteps ('..')")
    if any(mount["name"] == name for mount in mounted):
        yield invalid("name", name, "must not already exist in volumeMounts")
    if any(mount["mountPath"] == path for mount in mounted):
        yield invalid("devicePath", path, "must not already exist as a path in volumeMounts")
