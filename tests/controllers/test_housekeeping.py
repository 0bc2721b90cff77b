"""What the recorded scenarios can't show about collection, volumes, endpoints and quotas."""

import pytest

from harness import ApiError, Cluster, NotSimulatedWarning, make
from tests.conformance.controllers import manifests as m


def storage_class(provisioner="disk.example.com", **fields):
    return m.changed(m.local_class(), metadata={"name": "disk"}, provisioner=provisioner, **fields)


def owned_by(manifest, *owners):
    references = [
        {
            "apiVersion": owner["apiVersion"],
            "kind": owner.kind,
            "name": owner.name,
            "uid": owner.uid,
            "blockOwnerDeletion": True,
        }
        for owner in owners
    ]
    return m.changed(manifest, metadata={"ownerReferences": references})


def test_children_of_an_owner_that_a_dump_lacks_stay(cluster):
    source = Cluster(seed=1)
    source.apply(make.nodes(1), make.deployment("web", 2))
    source.settle()
    cluster.load(source.list("Node"), source.list("ReplicaSet"), source.list("Pod"))
    cluster.advance("1h")
    assert len(cluster.list("Pod")) == 2

    cluster.delete("ReplicaSet", cluster.list("ReplicaSet")[0].name)
    cluster.settle()
    assert cluster.list("Pod") == []


def test_foreground_deletion_gets_through_a_cycle(cluster):
    a, b = cluster.apply(make.config_map("a"), make.config_map("b"))
    cluster.apply(owned_by(make.config_map("a"), b), owned_by(make.config_map("b"), a))
    cluster.delete("ConfigMap", "a", propagation="Foreground")
    cluster.settle()

    assert [each.name for each in cluster.list("ConfigMap", "default")] == ["kube-root-ca.crt"]


def test_deleting_a_definition_collects_what_its_objects_owned(cluster):
    _, widget = cluster.apply(m.WIDGETS, m.widget("a"))
    cluster.apply(owned_by(make.pod("child"), widget))
    cluster.delete("crd", "widgets.example.com")
    cluster.settle()

    assert cluster.list("Pod") == []


def test_pods_of_a_deleted_node_are_replaced_after_a_minute(cluster):
    cluster.apply(make.node("a"), make.deployment("web"))
    cluster.settle()
    cluster.apply(make.node("b"))
    cluster.delete("Node", "a")
    cluster.advance(59)
    assert [pod["spec"]["nodeName"] for pod in cluster.list("Pod")] == ["a"]
    cluster.advance(1)
    assert [pod["spec"]["nodeName"] for pod in cluster.list("Pod")] == ["b"]


def test_marking_a_dead_node_out_of_service_frees_its_stateful_pod(cluster):
    cluster.apply(make.node("a"), make.stateful_set("db"))
    cluster.settle()
    cluster.apply(make.node("b"))
    cluster.node("a").fail()
    cluster.advance("1h")
    assert cluster.get("Pod", "db-0")["spec"]["nodeName"] == "a"

    taints = [
        *cluster.get("Node", "a")["spec"]["taints"],
        {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"},
    ]
    cluster.patch("Node", "a", {"spec": {"taints": taints}})
    cluster.settle()
    assert cluster.get("Pod", "db-0")["spec"]["nodeName"] == "b"


@pytest.mark.parametrize(
    ("provisioner", "key", "value"),
    [
        ("disk.example.com", "topology.kubernetes.io/zone", "zone-1"),
        ("rancher.io/local-path", "kubernetes.io/hostname", "node-1"),
    ],
)
def test_a_volume_is_provisioned_where_its_first_consumer_goes(cluster, provisioner, key, value):
    cluster.apply(make.nodes(2, zones=2), storage_class(provisioner), m.claim("data", storageClassName="disk"))
    cluster.settle()
    assert cluster.list("PersistentVolume") == []

    cluster.apply(m.changed(m.pod_using("data"), spec={"nodeSelector": {"kubernetes.io/hostname": "node-1"}}))
    cluster.settle()

    (term,) = cluster.list("PersistentVolume")[0]["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
    assert term["matchExpressions"] == [{"key": key, "operator": "In", "values": [value]}]
    assert cluster.get("Pod", "user")["status"]["phase"] == "Running"


@pytest.mark.parametrize(("policy", "left"), [("Delete", []), ("Retain", ["Released"])])
def test_a_provisioned_volume_is_reclaimed_by_its_class(cluster, policy, left):
    cluster.apply(
        storage_class(volumeBindingMode="Immediate", reclaimPolicy=policy), m.claim("a", storageClassName="disk")
    )
    cluster.settle()
    cluster.delete("pvc", "a")
    cluster.settle()

    assert [volume["status"]["phase"] for volume in cluster.list("pv")] == left


def test_recycling_warns(cluster):
    source = {"csi": None, "hostPath": {"path": "/data"}, "persistentVolumeReclaimPolicy": "Recycle"}
    volume = m.changed(m.volume("v", storageClassName=""), metadata={"name": "v"}, spec=source)
    cluster.apply(volume, m.claim("a", storageClassName=""))
    cluster.settle()
    cluster.delete("pvc", "a")
    with pytest.warns(NotSimulatedWarning, match="Recycle"):
        cluster.settle()


def test_a_waiting_claim_takes_a_later_default_class_and_can_grow(cluster):
    cluster.apply(m.claim("a", storageClassName=None))
    cluster.settle()
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    cluster.apply(m.changed(storage_class(volumeBindingMode="Immediate", allowVolumeExpansion=True), metadata=default))
    cluster.settle()
    cluster.patch("pvc", "a", {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    cluster.settle()

    assert cluster.get("pvc", "a")["status"]["capacity"] == {"storage": "2Gi"}


@pytest.mark.parametrize("kind", ["pv", "pvc"])
def test_half_a_binding_in_a_dump_stays_bound(cluster, kind):
    source = Cluster(seed=1)
    source.apply(storage_class(volumeBindingMode="Immediate"), m.claim("a", storageClassName="disk"))
    source.settle()
    cluster.load(source.list(kind))
    cluster.settle()

    assert [each["status"]["phase"] for each in cluster.list(kind)] == ["Bound"]


def test_slices_hold_a_hundred_endpoints_and_one_change_rewrites_one(cluster):
    cluster.apply(make.nodes(2), make.deployment("web", 120), make.service("web"))
    cluster.settle()
    assert sorted(len(each["endpoints"]) for each in cluster.list("EndpointSlice", "default")) == [20, 100]
    before = len(cluster.actions)

    cluster.pod(cluster.list("Pod")[0].name).set_ready(False)
    cluster.settle()

    cluster.actions[before:].where(kind="EndpointSlice").assert_once()


def test_a_quota_holds_within_the_apply_that_brings_it(cluster):
    with pytest.raises(ApiError, match="exceeded quota: web, requested: pods=1, used: pods=1, limited: pods=1"):
        cluster.apply(m.quota({"pods": "1"}), make.pod("a"), make.pod("b"))

    cluster.apply(m.quota({"pods": "1"}), make.pod("a"))
    cluster.settle()
    assert cluster.get("quota", "web")["status"]["used"] == {"pods": "1"}


def test_a_workload_over_quota_rests_and_goes_on_when_there_is_room(cluster):
    cluster.apply(make.nodes(1), m.quota({"pods": "1"}), make.deployment("web", 2))
    cluster.advance("1h")
    assert len(cluster.list("Pod")) == 1

    cluster.apply(m.quota({"pods": "2"}))
    cluster.advance(1000)
    assert cluster.get("Deployment", "web")["status"]["availableReplicas"] == 2


def test_an_attributes_class_outlives_the_claims_that_name_it(cluster):
    details = {"metadata": {"name": "fast"}, "driverName": "disk.example.com", "parameters": {"iops": "1"}}
    cluster.apply({"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttributesClass", **details})
    cluster.apply(m.claim("a", storageClassName="", volumeAttributesClassName="fast"))
    cluster.delete("VolumeAttributesClass", "fast")
    cluster.settle()
    assert len(cluster.list("VolumeAttributesClass")) == 1

    cluster.delete("pvc", "a")
    cluster.settle()
    assert cluster.list("VolumeAttributesClass") == []


def test_topology_hints_warn(cluster):
    cluster.apply(m.changed(m.service(), metadata={"annotations": {"service.kubernetes.io/topology-mode": "Auto"}}))
    with pytest.warns(NotSimulatedWarning, match="default/web gets no hints"):
        cluster.settle()


def test_an_owner_in_another_namespace_is_no_owner_and_an_event_says_so(cluster):
    (owner,) = cluster.apply(make.config_map("owner", {}, namespace="kube-system"))
    cluster.apply(owned_by(make.config_map("child", {}), owner))
    cluster.settle()

    cluster.actions.where("api.delete", name="child", actor="garbage-collector").assert_once()
    (event,) = cluster.list("Event", fields="reason=OwnerRefInvalidNamespace")
    assert event["message"].endswith('does not exist in namespace "default"')
