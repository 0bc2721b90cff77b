"""`cluster.load`."""

import pytest

from harness import ApiError, Cluster, ManifestError, NotSimulatedWarning, make
from tests.api.helpers import CORE, definition, names, only_the_api, widget

pytestmark = only_the_api

IDENTITY = {"uid": "u-1", "resourceVersion": "4711", "creationTimestamp": "2020-01-01T00:00:00Z"}


def dumped(**more):
    pod = make.pod("a", node="node-0")
    return {**pod, "metadata": pod["metadata"] | IDENTITY, "status": {"phase": "Running"}, **more}


def test_identity_and_status_are_kept_and_later_versions_are_later(cluster):
    cluster.load(dumped())
    pod = cluster.get("Pod", "a")
    assert IDENTITY.items() <= pod["metadata"].items()
    assert pod["status"]["phase"] == "Running"
    assert int(cluster.apply(make.config_map("a"))[0]["metadata"]["resourceVersion"]) > 4711


def test_what_is_missing_is_filled_in_and_so_is_the_namespace(cluster):
    (pod,) = cluster.load(make.pod("a", namespace="team"))
    assert all(pod["metadata"][key] for key in IDENTITY)
    assert cluster.get("Namespace", "team")["status"]["phase"] == "Active"
    assert cluster.load(make.pod("a", namespace="team"))[0].uid == pod.uid


def test_an_object_with_another_uid_replaces_the_one_that_was_there(cluster, http):
    since = cluster.apply(make.pod("a"))[0]["metadata"]["resourceVersion"]
    cluster.load(dumped())
    assert [type_ for type_, _ in http.replay(f"{CORE}/pods", resourceVersion=since)] == ["DELETED", "ADDED"]


def test_a_dump_of_a_cluster_with_the_same_seed_shares_no_uid_with_new_objects(cluster):
    with Cluster() as other:
        dump = other.apply(make.config_map(f"old-{number}") for number in range(5))
    stored = cluster.load(dump) + cluster.apply(make.config_map(f"new-{number}") for number in range(5))
    assert len({obj.uid for obj in stored}) == 10


def test_a_dump_brings_its_custom_kinds_along(cluster):
    with Cluster() as other:
        other.apply(definition(), widget("a"))
        cluster.load(other.list("Widget"), other.list("CustomResourceDefinition"))
    assert names(cluster.list("Widget")) == ["a"]


def test_an_unknown_field_is_a_slip_unless_a_server_wrote_it(cluster):
    with pytest.raises(ApiError, match='unknown field "staus"; did you mean "status"'):
        cluster.load(make.config_map("a"), {**make.pod("a"), "staus": {}})
    assert cluster.list("ConfigMap") == []
    with pytest.warns(NotSimulatedWarning, match="field fromTheFuture"):
        cluster.load(dumped() | {"fromTheFuture": 1})


@pytest.mark.parametrize("metadata", [{}, {"name": "a", "resourceVersion": "x"}])
def test_an_object_needs_a_name_and_a_numeric_version(cluster, metadata):
    with pytest.raises(ManifestError, match=r"metadata\."):
        cluster.load({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


def test_a_dumped_custom_resource_without_its_definition_is_left_out(cluster):
    with pytest.warns(NotSimulatedWarning, match=r"Widget\.example\.com were not loaded"):
        assert names(cluster.load(widget("w", **IDENTITY), make.pod("a"))) == ["a"]
    with pytest.raises(ManifestError, match='no kind "Widget"'):
        cluster.load(widget("w"))


def test_what_no_component_could_work_with_is_refused(cluster):
    with pytest.raises(ApiError, match=r'Deployment.apps "web" is invalid: .*spec.selector: Required value'):
        cluster.load({**make.deployment("web"), "spec": {}})


@pytest.mark.parametrize(
    ("api_version", "kind"), [("v1", "ComponentStatus"), ("metrics.k8s.io/v1beta1", "NodeMetrics")]
)
def test_a_kind_that_is_not_served_is_left_out(cluster, api_version, kind):
    with pytest.warns(NotSimulatedWarning, match=f"{kind}.* were not loaded"):
        assert cluster.load({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}) == []


@pytest.mark.parametrize(
    ("api_version", "kind", "advice"),
    [
        ("cert-manager.io/v1", "Certificate", "; add its CustomResourceDefinition"),
        ("serving.knative.dev/v1", "Service", "; use v1 Service, or add its CustomResourceDefinition"),
        ("policy/v1beta1", "PodDisruptionBudget", "; use policy/v1 PodDisruptionBudget"),
        ("apps/v1", "Deploymnet", '; did you mean "Deployment"?'),
        ("resource.k8s.io/v1", "DeviceClass", ": kube-harness does not serve it, so leave it out"),
    ],
)
def test_an_unknown_kind_comes_with_advice(cluster, api_version, kind, advice):
    with pytest.raises(ManifestError) as error:
        cluster.apply({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}})
    assert str(error.value) == f'no kind "{kind}" in {api_version}{advice}'


def test_each_dropped_field_is_named(cluster):
    with pytest.warns(NotSimulatedWarning) as caught:
        cluster.load(dumped() | {"first": 1}, dumped() | {"second": 1})
    assert ["field first" in str(caught[0].message), "field second" in str(caught[1].message)] == [True, True]


def test_a_value_of_the_wrong_type_is_found_by_its_line(cluster, tmp_path):
    (tmp_path / "a.yaml").write_text("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  replicas: x")
    with pytest.raises(ApiError, match=r"a\.yaml:5"):
        cluster.load(tmp_path / "a.yaml")


def test_a_workload_that_would_make_pods_for_ever_is_refused(cluster):
    web = make.deployment("web")
    web["spec"]["selector"] = {"matchLabels": {"app": "other"}}
    with pytest.raises(ApiError, match="`selector` does not match template `labels`"):
        cluster.load(web)


def test_an_ephemeral_volume_needs_its_template(cluster):
    pod = make.pod("a")
    pod["spec"]["volumes"] = [{"name": "scratch", "ephemeral": {}}]
    with pytest.raises(ApiError, match=r"spec\.volumes\[0\]\.ephemeral\.volumeClaimTemplate: Required"):
        cluster.load(pod)


def test_plain_manifests_get_what_components_rely_on():
    service = {"kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
    with Cluster() as cluster:
        cluster.load(make.node("a"), make.job("report"), make.namespace("team"), make.deployment("web"), service)
        cluster.apply(make.config_map("left", namespace="team"))
        cluster.delete("Namespace", "team")
        cluster.settle()

        assert cluster.get("Job", "report")["status"]["succeeded"] == 1
        assert cluster.get("Deployment", "web")["status"]["observedGeneration"] >= 1
        assert cluster.get("Service", "web")["spec"]["clusterIP"].startswith("10.96.")
        assert cluster.list("ConfigMap", "team") == []
