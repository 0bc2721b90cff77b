"""Stands in for the provisioner of every StorageClass."""

from __future__ import annotations

from harness.api import Api
from harness.controllers.builtin.volume.matching import request
from harness.controllers.framework.fields import omit_empty, reference_to
from harness.model.frozen import Json
from harness.model.objects import Object
from harness.model.storage import (
    PROVISIONED_BY,
    SELECTED_NODE,
    class_name,
)

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_PROVISIONER_KEYS = ("volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner")
_ZONE, _HOSTNAME = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
_CSI_DRIVERS = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/portworx-volume": "pxd.portworx.com",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}


def provision(api: Api, claim: Object, storage_class: Object | None) -> None:
    """Make a volume that is reserved for the claim, or say in an Event why not."""
    name = f"pvc-{claim.uid}"
    if storage_class is None:
        api.event(
            claim, "Warning", "ProvisioningFailed", f'storageclass.storage.k8s.io "{class_name(claim)}" not found'
        )
        return
    provisioner = _CSI_DRIVERS.get(storage_class["provisioner"], storage_class["provisioner"])
    node = api.find("Node", claim.annotations.get(SELECTED_NODE, ""))
    if provisioner == _NO_PROVISIONER:
        api.event(claim, "Warning", "ProvisioningFailed", f"no volume plugin matched name: {provisioner}")
    elif claim["spec"].get("selector"):
        api.event(claim, "Warning", "ProvisioningFailed", "claim Selector is not supported")
    elif node is None and SELECTED_NODE in claim.annotations:
        api.patch(claim, {"metadata": {"annotations": {SELECTED_NODE: None}}})  # The scheduler chooses again.
    elif api.find("PersistentVolume", name) is None:
        claim = api.patch(claim, {"metadata": {"annotations": dict.fromkeys(_PROVISIONER_KEYS, provisioner)}})
        terms = _topology(api, storage_class, provisioner, node)
        metadata = {"name": name, "annotations": {PROVISIONED_BY: provisioner}}
        spec = {**_spec(claim, storage_class), **_source(provisioner, name)}
        if terms:
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": terms}]}}
        api.create({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec})
        api.event(claim, "Normal", "ProvisioningSucceeded", f"Successfully provisioned volume {name}")


def _spec(claim: Object, storage_class: Object) -> Json:
    return omit_empty(
        capacity={"storage": request(claim)},
        accessModes=claim["spec"].get("accessModes"),
        claimRef=reference_to(claim),
        persistentVolumeReclaimPolicy=storage_class.get("reclaimPolicy", "Delete"),
        storageClassName=storage_class.name,
        mountOptions=storage_class.get("mountOptions"),
        volumeMode=claim["spec"].get("volumeMode"),
        volumeAttributesClassName=claim["spec"].get("volumeAttributesClassName"),
    )


def _is_csi(provisioner: str) -> bool:
    """A name with a slash, such as `rancher.io/local-path`, can't be a CSI driver's."""
    return "/" not in provisioner


def _source(provisioner: str, name: str) -> Json:
    if _is_csi(provisioner):
        return {"csi": {"driver": provisioner, "volumeHandle": name}}
    return {"hostPath": {"path": f"/var/lib/volumes/{name}", "type": "DirectoryOrCreate"}}


def _topology(api: Api, storage_class: Object, provisioner: str, node: Object | None) -> list[Json]:
    """Where the volume can be reached: around the selected node, or else in the first place that the class allows."""
    allowed = [term.get("matchLabelExpressions") or () for term in storage_class.get("allowedTopologies") or ()]
    place = {entry["key"]: entry["values"][0] for term in allowed[:1] for entry in term}
    if node is not None:
        drivers = (api.find("CSINode", node.name) or Object()).get("spec", {}).get("drivers") or ()
        keys = next((driver.get("topologyKeys") or () for driver in drivers if driver["name"] == provisioner), None)
        if keys is None:
            keys = list(place) or [_ZONE if _is_csi(provisioner) and _ZONE in node.labels else _HOSTNAME]
        place = {key: node.labels[key] for key in keys if key in node.labels}
    return [{"key": key, "operator": "In", "values": [value]} for key, value in place.items()]
