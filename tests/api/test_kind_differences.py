"""Where one kind differs from the rest, as kube-apiserver 1.34.3 showed."""

import base64
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from kubernetes import client

from harness import ApiError, make
from tests.api.helpers import conditions, definition, only_the_api, widget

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


def test_a_limit_range_needs_no_name(cluster, http):
    name = http("create", "/api/v1/namespaces/default/limitranges", {"spec": {}})["metadata"]["name"]
    assert len(name) == 36
    assert [each.name for each in cluster.list("LimitRange")] == [name]


def test_a_lease_takes_a_finalizer_with_no_domain(cluster):
    cluster.apply({"kind": "Lease", "metadata": {"name": "a", "finalizers": ["one"]}})
    assert cluster.patch("Lease", "a", {"metadata": {"finalizers": ["two"]}})["metadata"]["finalizers"] == ["two"]


def test_the_affinity_of_a_volume_may_only_leave_a_beta_label(cluster):
    def apply(key):
        terms = [{"matchExpressions": [{"key": key, "operator": "Exists"}]}]
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "/a"}}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        cluster.apply({"kind": "PersistentVolume", "metadata": {"name": "a"}, "spec": spec})

    apply("beta.kubernetes.io/os")
    with pytest.raises(ApiError, match="immutable"):
        apply("kubernetes.io/arch")
    apply("kubernetes.io/os")
    with pytest.raises(ApiError, match="immutable"):
        apply("beta.kubernetes.io/os")


def test_a_held_definition_says_that_its_objects_are_gone(cluster):
    held = definition()
    held["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.apply(held, widget("a"))

    cluster.delete("crd", "widgets.example.com")

    stored = cluster.get("crd", "widgets.example.com")
    assert conditions(stored)["Terminating"] == "InstanceDeletionCompleted"
    assert stored["metadata"]["finalizers"] == ["example.com/hold"]
    assert cluster.list("Widget") == []


def test_the_conditions_of_a_job_are_shared_only_by_one_who_applies_their_null_times(cluster, http):
    def apply(manager, **times):
        body = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}}
        body["status"] = {"conditions": [{"type": "Checked", "status": "True", **times}]}
        return http("apply", "/apis/batch/v1/namespaces/default/jobs/a/status", body, fieldManager=manager)

    cluster.apply(make.job("a"))
    first = apply("one")
    cluster.advance("1m")

    assert apply("one") == first
    with pytest.raises(ApiError, match='conflict with "one" with subresource "status"'):
        apply("two")
    shared = apply("two", lastProbeTime=None, lastTransitionTime=None)
    assert {"one", "two"} <= {entry["manager"] for entry in shared["metadata"]["managedFields"]}


@pytest.mark.parametrize("metadata", [{"creationTimestamp": True}, {"creationTimestamp": "x", "deletionTimestamp": 1}])
def test_an_apply_drops_unreadable_metadata_only_of_a_custom_resource(cluster, http, metadata):
    _, before = cluster.apply(definition(), widget("a"))
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", **metadata}}

    after = http(
        "apply", "/apis/example.com/v1/namespaces/default/widgets/a", widget("a", **metadata), fieldManager="m"
    )
    assert after["metadata"]["creationTimestamp"] == before["metadata"]["creationTimestamp"]
    with pytest.raises(ApiError, match="failed to convert new object"):
        http("apply", "/api/v1/namespaces/default/configmaps/a", config_map, fieldManager="m")


def key_pair(key, digest):
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "a")])
    day = datetime(2025, 1, 1, tzinfo=UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, day, day).sign(key, digest)
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem), key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def pem_block(name):
    return f"-----BEGIN {name}-----\nYWJj\n-----END {name}-----\n".encode()


CERTIFICATE, KEY = key_pair(ec.derive_private_key(1, ec.SECP256R1()), hashes.SHA256())
_, OTHER_KEY = key_pair(ec.derive_private_key(2, ec.SECP256R1()), hashes.SHA256())
_, EDWARDS_KEY = key_pair(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)), None)
TLS_WARNINGS = {
    "": (CERTIFICATE, CERTIFICATE + KEY),
    "tls: failed to find any PEM data in certificate input": (b"a", KEY),
    "tls: failed to find any PEM data in key input": (CERTIFICATE, b""),
    "PEM inputs may have been switched": (KEY, CERTIFICATE),
    "tls: found a certificate rather than a key in the PEM for the private key": (CERTIFICATE, CERTIFICATE),
    "in certificate input after skipping PEM blocks of the following types: [X]": (pem_block("X"), KEY),
    "in key input after skipping PEM blocks of the following types: [X]": (CERTIFICATE, pem_block("X")),
    "x509: malformed certificate": (pem_block("CERTIFICATE"), KEY),
    "tls: failed to parse private key": (CERTIFICATE, pem_block("PRIVATE KEY")),
    "tls: private key does not match public key": (CERTIFICATE, OTHER_KEY),
    "tls: private key type does not match public key type": (CERTIFICATE, EDWARDS_KEY),
}


@pytest.mark.parametrize("ending", TLS_WARNINGS)
def test_a_tls_secret_that_is_no_key_pair_is_stored_with_a_warning(http, ending):
    certificate, key = (base64.b64encode(part).decode() for part in TLS_WARNINGS[ending])
    secret = {"metadata": {"name": "a"}, "type": "kubernetes.io/tls", "data": {"tls.crt": certificate, "tls.key": key}}

    http("create", "/api/v1/namespaces/default/secrets", secret)

    assert [warning.endswith(ending) for warning in http.warnings] == ([True] if ending else [])


@pytest.mark.parametrize(
    ("status", "fault"),
    [
        ({"allocatedResources": {"gpu": "1"}}, 'Unsupported value: "gpu": supported values: "storage"'),
        ({"allocatedResourceStatuses": {"storage": "Growing"}}, 'supported values: "ControllerResizeInProgress"'),
        ({"allocatedResourceStatuses": {"a b": "NodeResizePending"}}, 'Invalid value: "a b"'),
    ],
)
def test_the_resize_status_of_a_claim_names_known_resources_and_states(cluster, status, fault):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    cluster.apply({"kind": "PersistentVolumeClaim", "metadata": {"name": "a"}, "spec": spec})
    allowed = {
        "allocatedResources": {"example.com/iops": "1"},
        "allocatedResourceStatuses": {"storage": "NodeResizePending"},
    }
    cluster.patch("pvc", "a", {"status": allowed})

    with pytest.raises(ApiError, match=fault):
        cluster.patch("pvc", "a", {"status": status})


@pytest.mark.parametrize(
    "field",
    [
        {"x-kubernetes-int-or-string": True, "anyOf": [{"type": "integer", "example": 80}, {"type": "string"}]},
        {"type": "object", "additionalProperties": {"type": "integer", "default": "none"}},
    ],
)
def test_a_schema_that_the_real_server_does_not_look_into(cluster, field):
    (stored,) = cluster.apply(definition(field=field))
    assert conditions(cluster.get("crd", stored.name))["Established"] == "InitialNamesAccepted"


@pytest.mark.parametrize(
    ("kind", "prefix", "is_refused"), [("Secret", "A", True), ("Lease", "A", False), ("Lease", "a/", True)]
)
def test_only_some_kinds_check_a_changed_prefix_as_they_do_a_new_one(cluster, kind, prefix, is_refused):
    cluster.apply({"kind": kind, "metadata": {"name": "a"}})
    with pytest.raises(ApiError, match="generateName: Invalid value") if is_refused else nullcontext():
        cluster.patch(kind, "a", {"metadata": {"generateName": prefix}})
    assert ("generateName" in cluster.get(kind, "a")["metadata"]) is not is_refused


@pytest.mark.parametrize(
    ("limit", "accepted", "refused", "message"),
    [
        ({"multipleOf": 0.5}, 1.5, 1, "must be positive: 0"),
        ({"multipleOf": 1.5}, 1, 2.5, "a multiple of 1.5"),
        ({"minimum": 1.5}, 1, 1.25, "greater than or equal to 1.5"),
        ({"maximum": 1.5}, 1.5, 3, "less than or equal to 1$"),
    ],
)
def test_an_integer_is_held_to_the_whole_part_of_a_limit(cluster, limit, accepted, refused, message):
    cluster.apply(definition(ratio={"type": "number", **limit}), widget("a") | {"spec": {"ratio": accepted}})
    with pytest.raises(ApiError, match=message):
        cluster.apply(widget("b") | {"spec": {"ratio": refused}})
