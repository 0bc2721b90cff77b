"""Manifests of claims, volumes and their classes."""

from harness import make

DRIVER = "disk.example.com"


def storage(kind, name, **content):
    return {"apiVersion": "storage.k8s.io/v1", "kind": kind, "metadata": {"name": name}, **content}


def storage_class(name, provisioner=DRIVER, mode="WaitForFirstConsumer", **content):
    return storage("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **content)


def claim(name, class_name, size=1, annotations=None, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": f"{size}Gi"}}, **spec}
    metadata = {"name": name, "namespace": "default", "annotations": annotations or {}}
    spec["storageClassName"] = class_name
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}


def volume(name, class_name, size=100, where=None, labels=None, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": f"{size}Gi"}, **spec}
    spec |= {"storageClassName": class_name, "csi": {"driver": DRIVER, "volumeHandle": name}}
    if where:
        term = {"matchExpressions": [{"key": where[0], "operator": "In", "values": [where[1]]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}


def user(name, claims, volumes=(), on=None, **spec):
    mounts = [{"name": one, "persistentVolumeClaim": {"claimName": one}} for one in claims]
    return make.pod(name, node=on, spec={"volumes": [*mounts, *volumes], **spec})
