"""Dumps as the manual says to make them."""

import json

from harness import Cluster, make

DOCUMENTED = ("Node", "Namespace", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "Service")
DOCUMENTED += ("pdb", "pvc", "pv", "StorageClass", "PriorityClass")


def dump_of(*sources):
    """The JSON that kubectl would print for a cluster in which these have settled."""
    with Cluster() as cluster:
        cluster.apply(*sources)
        cluster.advance("5m")
        items = [obj for kind in DOCUMENTED for obj in cluster.list(kind)]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)


def database(replicas=1, **options):
    """A StatefulSet that mounts a claim of the class `disk`."""
    made = make.stateful_set("db", replicas, **options)
    made["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "disk",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    made["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    return made


def with_one_disk(replicas=1):
    """A claim of the class `disk`, and a Deployment whose pods all mount it."""
    (template,) = database()["spec"]["volumeClaimTemplates"]
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    made = make.deployment("app", replicas, spec={"volumes": volumes})
    made["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    return [{"apiVersion": "v1", "kind": "PersistentVolumeClaim", **template}, made]


def disks(*zones, mode="WaitForFirstConsumer"):
    """The class `disk`, whose volumes are in one of these zones."""
    topologies = [{"matchLabelExpressions": [{"key": "topology.kubernetes.io/zone", "values": list(zones)}]}]
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "disk"},
        "provisioner": "disk.example.com",
        "volumeBindingMode": mode,
        "allowedTopologies": topologies,
    }
