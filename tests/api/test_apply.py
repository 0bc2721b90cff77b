"""`cluster.apply` and `cluster.patch`."""

import pytest

from harness import ApiError, ApiWarning, ManifestError, NotFound, make
from tests.api.helpers import definition, names, only_the_api, widget

pytestmark = only_the_api

WEB = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: web:1
          %s
"""


def containers(deployment):
    return deployment["spec"]["template"]["spec"]["containers"]


def test_a_field_that_is_no_longer_applied_goes_and_others_fields_stay(cluster):
    cluster.apply(make.config_map("a", {"old": "1", "kept": "1"}))
    cluster.patch("ConfigMap", "a", {"data": {"theirs": "1"}})

    cluster.apply(make.config_map("a", {"kept": "2"}))

    assert cluster.get("ConfigMap", "a")["data"] == {"kept": "2", "theirs": "1"}


def test_containers_merge_by_name(cluster):
    web = make.deployment("web")
    containers(web).append({"name": "old", "image": "old:1"})
    (stored,) = cluster.apply(web)
    injected = [*containers(stored), {"name": "proxy", "image": "proxy:1"}]
    cluster.patch("Deployment", "web", {"spec": {"template": {"spec": {"containers": injected}}}})

    (stored,) = cluster.apply(make.deployment("web", image="web:2"))

    assert [(each["name"], each["image"]) for each in containers(stored)] == [("main", "web:2"), ("proxy", "proxy:1")]


def test_a_new_strategy_takes_the_old_ones_defaults_away(cluster):
    web = make.deployment("web")
    cluster.apply(web)
    web["spec"]["strategy"] = {"type": "Recreate"}
    assert cluster.apply(web)[0]["spec"]["strategy"] == {"type": "Recreate"}


def test_one_port_can_be_applied_for_two_protocols(cluster):
    service = make.service("dns")
    service["spec"]["ports"] = [{"name": name.lower(), "port": 53, "protocol": name} for name in ("TCP", "UDP")]
    cluster.apply(service)
    assert [port["protocol"] for port in cluster.apply(service)[0]["spec"]["ports"]] == ["TCP", "UDP"]


@pytest.mark.parametrize(
    "manifest",
    [make.pod("a", cpu=0.5), make.node("a"), make.job("a"), make.service("a"), make.stateful_set("a"), definition()],
    ids=lambda manifest: manifest["kind"],
)
def test_applying_the_same_again_writes_nothing(cluster, manifest):
    cluster.apply(manifest)
    (before,) = cluster.list(manifest["kind"])
    assert cluster.apply(manifest)[0] is before


def test_an_object_that_was_read_can_be_changed_and_applied_unless_it_is_stale(cluster):
    read = cluster.apply(make.config_map("a", {"k": "1"}))[0].to_dict()
    read["data"]["k"] = "2"
    assert cluster.apply(read)[0]["data"] == {"k": "2"}
    with pytest.raises(ApiError, match="has been modified"):
        cluster.apply(read)


def test_what_others_need_is_applied_first_and_results_keep_their_order(cluster):
    stored = cluster.apply(widget("a", namespace="team"), definition(), make.namespace("team"))
    assert [obj.kind for obj in stored] == ["Widget", "CustomResourceDefinition", "Namespace"]


def test_a_failed_apply_leaves_no_object_action_or_kind(cluster):
    cluster.apply(make.config_map("a", {"k": "1"}))
    actions = len(cluster.actions)

    with pytest.raises(ApiError):
        cluster.apply(definition(), widget("a"), make.config_map("a"), make.config_map("Bad_Name"))

    assert cluster.get("ConfigMap", "a")["data"] == {"k": "1"}
    assert len(cluster.actions) == actions
    with pytest.raises(ValueError, match='no kind "Widget"'):
        cluster.list("Widget")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "imagePullPolcy: Never",
            r'16: Deployment "web": unknown field ".*\[0\].imagePullPolcy"; .* "imagePullPolicy"',
        ),
        ("imagePullPolicy: Rarely", r'16: Deployment.apps "web" is invalid: .*imagePullPolicy: Unsupported value'),
        ("args: yes", r'\d+: Deployment "web": .*containers.args of type \[\]string'),
    ],
)
def test_an_error_names_the_file_the_object_and_the_field(cluster, tmp_path, line, expected):
    path = tmp_path / "web.yaml"
    path.write_text(WEB % line)
    with pytest.raises(ApiError, match=f"web.yaml:{expected}"):
        cluster.apply(path)
    assert cluster.list("ConfigMap") == []


def test_a_misspelt_kind_or_namespace_gets_a_suggestion(cluster):
    with pytest.raises(ManifestError, match='did you mean "Deployment"'):
        cluster.apply({**make.deployment("web"), "kind": "Deploymnt"})
    with pytest.raises(NotFound, match='Pod "a": namespaces "defualt" not found; did you mean "default"'):
        cluster.apply(make.pod("a", namespace="defualt"))


@pytest.mark.parametrize("metadata", ["a", {"name": 1}, {"name": "a", "namespace": ["b"]}])
def test_malformed_metadata_is_named(cluster, metadata):
    with pytest.raises(ManifestError, match="metadata"):
        cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


def test_the_servers_warnings_become_pythons(cluster):
    with pytest.warns(ApiWarning, match="domain-qualified finalizer"):
        cluster.apply(definition(), widget("a", finalizers=["hold"]))


def test_a_patch_changes_spec_and_status_together_or_not_at_all(cluster):
    cluster.apply(make.deployment("web"))
    with pytest.raises(ApiError, match=r'unknown field "status\.replica"; did you mean "replicas"'):
        cluster.patch("Deployment", "web", {"spec": {"replicas": 5}, "status": {"replica": 2}})
    assert cluster.get("Deployment", "web")["spec"]["replicas"] == 1

    patched = cluster.patch("Deployment", "web", {"spec": {"replicas": 5}, "status": {"replicas": 2}})

    assert (patched["spec"]["replicas"], patched["status"]["replicas"]) == (5, 2)


def test_a_patch_does_not_rename(cluster):
    cluster.apply(make.config_map("a"))
    with pytest.raises(ApiError, match="does not match"):
        cluster.patch("ConfigMap", "a", {"metadata": {"name": "b"}})
    assert names(cluster.list("ConfigMap")) == ["a"]


def test_a_key_that_was_applied_as_a_number_is_taken_away(cluster):
    cluster.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: ports}, data: {80: web, 53: dns}}")
    (stored,) = cluster.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: ports}, data: {80: web}}")

    assert stored["data"] == {"80": "web"}


def test_a_bad_address_is_found_among_many_that_are_stored(cluster):
    addresses = [{"ip": f"10.0.0.{number}"} for number in range(1, 6)]
    head = {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "db"}}
    (stored,) = cluster.apply(head | {"subsets": [{"addresses": addresses}]})
    kept = stored["subsets"][0]["addresses"]

    for index in range(6):
        with pytest.raises(ApiError, match=rf"addresses\[{index}\].ip"):
            cluster.patch("Endpoints", "db", {"subsets": [{"addresses": [*kept[:index], {"ip": "no"}, *kept[index:]]}]})
