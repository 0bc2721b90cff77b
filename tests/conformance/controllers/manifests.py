"""Short ways to write the scenarios' objects."""

from harness import make
from harness.model.frozen import freeze, merge, thaw
from tests.conformance.controllers.steps import HOLD, SHARED_NODES

WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}
SETTING = [WIDGETS, *make.nodes(SHARED_NODES, zones=["zone-a"], labels={"pool": "shared"}, pods=1000, cpu=1000)]


def changed(manifest, **changes):
    return thaw(merge(freeze(manifest), changes))


def held(manifest):
    return changed(manifest, metadata={"finalizers": [HOLD]})


def deployment(replicas, image="app:1", **spec):
    return changed(make.deployment("web", replicas, image=image), spec=spec)


def rolling(surge, unavailable):
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def replica_set(replicas, image="app:1", **spec):
    return changed(make.replica_set("web", replicas, image=image), spec=spec)


def replication_controller(replicas):
    spec = {"replicas": replicas, "template": replica_set(1)["spec"]["template"]}
    return {"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "web"}, "spec": spec}


def stateful_set(replicas, image="app:1", **spec):
    return changed(make.stateful_set("web", replicas, image=image), spec=spec)


def with_claims(replicas, **retention):
    """Its pods stay Pending, as nothing provisions their claims."""
    template = {"metadata": {"name": "data"}, "spec": claim("data")["spec"]}
    policies = {"podManagementPolicy": "Parallel", "persistentVolumeClaimRetentionPolicy": retention}
    return stateful_set(replicas, volumeClaimTemplates=[template], **policies)


def daemon_set(image="app:1", pool="shared", pod=None, **spec):
    own = {"nodeSelector": {"pool": pool}, "tolerations": [{"key": "private", "operator": "Exists"}], **(pod or {})}
    return changed(make.daemon_set("web", image=image), spec={"template": {"spec": own}, **spec})


def private_node(name):
    return make.node(f"$ns-{name}", labels={"pool": "$ns"}, taints=["private"])


def job(image, completions=1, parallelism=1, **spec):
    return changed(make.job("web", image=image), spec={"completions": completions, "parallelism": parallelism, **spec})


def cron_job(image, schedule="0 0 1 1 *", **spec):
    return changed(make.cron_job("web", schedule, image=image), spec=spec)


def pod(name, image="app:1", **spec):
    return changed(make.pod(name, image=image, labels={"app": "web"}), spec=spec)


def sized_pod(name, requests, limits=None):
    resources = {"requests": requests, "limits": limits or {}}
    return pod(name, containers=[{"name": "main", "image": "app:1", "resources": resources}])


def service(**spec):
    return changed(make.service("web"), spec=spec)


def budget(**spec):
    return changed(make.disruption_budget("web", min_available=0), spec={"minAvailable": None, **spec})


def quota(hard, **spec):
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "web"}, "spec": {"hard": hard, **spec}}


def widget(name):
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}}


def claim(name, size="1Gi", **spec):
    base = {"accessModes": ["ReadWriteOnce"], "storageClassName": "$ns", "resources": {"requests": {"storage": size}}}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": base | spec}


def volume(name, size="1Gi", **spec):
    source = {"csi": {"driver": "disk.example.com", "volumeHandle": name}}
    base = {"accessModes": ["ReadWriteOnce"], "storageClassName": "$ns", "capacity": {"storage": size}, **source}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"$ns-{name}"}, "spec": base | spec}


def local_class():
    policy = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "$ns"}, **policy}


def pod_using(name):
    return pod("user", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
