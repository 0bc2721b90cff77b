"""Where one kind differs from the rest, as kube-apiserver 1.34.3 showed."""

import pytest
from kubernetes import client

from harness import ApiError, make
from tests.api.helpers import only_the_api

pytestmark = only_the_api


@pytest.mark.parametrize(
    ("kind", "field"),
    [("Node", "metadata.namespace"), ("Namespace", "metadata.namespace"), ("ReplicaSet", "status.replicas")],
)
def test_a_field_that_only_similar_kinds_can_be_selected_by(cluster, kind, field):
    with pytest.raises(ApiError, match=field):
        cluster.list(kind, fields=f"{field}=")


def test_the_data_of_a_revision_is_owned_as_a_whole(cluster):
    head = {"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "a"}}
    (revision,) = cluster.apply({**head, "revision": 1, "data": {"spec": {"a": 1}}})
    assert revision["metadata"]["managedFields"][0]["fieldsV1"]["f:data"] == {}


def test_labels_sent_to_the_status_of_an_attachment_change_nothing(cluster):
    spec = {"attacher": "example.com", "nodeName": "a", "source": {"persistentVolumeName": "a"}}
    (before,) = cluster.apply({"kind": "VolumeAttachment", "metadata": {"name": "a"}, "spec": spec})
    client.StorageV1Api().patch_volume_attachment_status("a", {"metadata": {"labels": {"a": "b"}}})
    assert cluster.get("VolumeAttachment", "a") == before


def test_a_status_write_keeps_the_template_generation_of_a_daemon_set(cluster):
    spec = {key: make.deployment("a")["spec"][key] for key in ("selector", "template")}
    (before,) = cluster.apply({"kind": "DaemonSet", "metadata": {"name": "a"}, "spec": spec})
    client.AppsV1Api().patch_namespaced_daemon_set_status("a", "default", {"metadata": {"annotations": None}})
    assert cluster.get("DaemonSet", "a").annotations == before.annotations


def test_a_namespace_words_a_failed_precondition_in_its_own_way(cluster):
    cluster.apply(make.namespace("a"))
    with pytest.raises(client.ApiException, match="Precondition failed: UID in precondition: other"):
        client.CoreV1Api().delete_namespace("a", body={"preconditions": {"uid": "other"}})
