"""The official client, unchanged and in process."""

import json
import os
import socket

import pytest
import urllib3
import yaml
from kubernetes import client, config, dynamic, utils
from kubernetes.client.exceptions import ApiException

from harness import ApiError, Cluster, LostResponse, Unsupported, make

WIDGETS = yaml.safe_load("""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
    - {name: v1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
""")


def test_typed_calls_need_no_socket(cluster, core, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    body = client.V1ConfigMap(metadata=client.V1ObjectMeta(name="a"), data={"k": "v"})

    core.create_namespaced_config_map("default", body)
    core.patch_namespaced_config_map("a", "default", {"data": {"k": "w"}})

    assert core.read_namespaced_config_map("a", "default").data == {"k": "w"}
    core.delete_namespaced_config_map("a", "default")
    assert cluster.list("ConfigMap", fields="metadata.name=a") == []
    cluster.actions.where("api.*", actor="client").assert_order("api.create", "api.patch", "api.get", "api.delete")


def test_the_cluster_settles_after_the_response_is_fixed(cluster):
    cluster.apply(make.nodes(1))
    apps = client.AppsV1Api()

    created = apps.create_namespaced_deployment("default", make.deployment("web", replicas=2))

    assert created.status.ready_replicas is None
    assert apps.read_namespaced_deployment("web", "default").status.ready_replicas == 2


@pytest.mark.cluster(auto_settle=False)
def test_without_auto_settle_a_request_runs_no_component(cluster):
    client.AppsV1Api().create_namespaced_deployment("default", make.deployment("web"))
    assert cluster.list("ReplicaSet") == []


@pytest.mark.parametrize("load", [config.load_kube_config, config.load_incluster_config, config.load_config])
def test_each_way_of_loading_a_configuration_leads_to_the_cluster(cluster, load):
    cluster.apply(make.node("only"))
    load()
    assert [node.metadata.name for node in client.CoreV1Api().list_node().items] == ["only"]


def test_the_version_is_that_of_the_simulated_release(cluster):
    assert client.VersionApi().get_code().minor == "34"


@pytest.mark.cluster(scheduler=False)
def test_a_users_own_scheduler_creates_bindings(cluster, core):
    cluster.apply(make.node("a"), make.pod("web"))
    binding = {"metadata": {"name": "web"}, "target": {"kind": "Node", "name": "a"}}
    core.create_namespaced_binding("default", binding, _preload_content=False)
    assert cluster.get("Pod", "web")["status"]["phase"] == "Running"


def test_a_client_may_do_everything_unless_the_test_says_otherwise(cluster):
    question = {"spec": {"resourceAttributes": {"verb": "delete", "resource": "nodes"}}}
    cluster.react(
        "api.create", kind="SelfSubjectAccessReview", skip=1, returns={**question, "status": {"allowed": False}}
    )
    ask = client.AuthorizationV1Api().create_self_subject_access_review
    assert [ask(question).status.allowed for _ in range(2)] == [True, False]


def test_times_are_read_in_frozen_time(cluster, core):
    with cluster.freeze_time():
        assert core.read_namespace("default").metadata.creation_timestamp == cluster.now


def test_create_from_yaml(cluster, tmp_path):
    path = tmp_path / "app.yaml"
    path.write_text(yaml.safe_dump_all([make.deployment("web"), make.service("web")]))
    utils.create_from_yaml(client.ApiClient(), str(path))
    assert cluster.get("svc", "web")["spec"]["ports"][0]["port"] == 80


@pytest.mark.parametrize("scope", ["Namespaced", "Cluster"])
def test_the_dynamic_client_never_sees_another_tests_kinds(cluster, scope):
    cluster.apply({**WIDGETS, "spec": {**WIDGETS["spec"], "scope": scope}})

    widgets = dynamic.DynamicClient(client.ApiClient()).resources.get(api_version="example.com/v1", kind="Widget")
    widgets.create({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}}, namespace="default")

    assert widgets.namespaced == (scope == "Namespaced")
    assert [item.metadata.name for item in widgets.get().items] == ["a"]


def test_each_clusters_own_client_goes_to_it(cluster):
    with Cluster() as other:
        client.CoreV1Api(other.client()).create_node(make.node("there"))
        client.CoreV1Api().create_node(make.node("here"))
    assert [[node.name for node in each.list("Node")] for each in (cluster, other)] == [["here"], ["there"]]


def test_a_closed_clusters_client_is_refused(cluster):
    with Cluster() as other:
        core = client.CoreV1Api(other.client())
    with pytest.raises(urllib3.exceptions.ProtocolError, match="is closed"):
        core.list_node()


def test_a_server_address_may_have_a_path(cluster):
    behind_gateway = client.ApiClient(client.Configuration(host="https://127.0.0.1:1/k8s/clusters/c-1"))
    assert client.CoreV1Api(behind_gateway).read_namespace("default").status.phase == "Active"


def test_the_nth_call_fails_with_any_status(cluster, core):
    cluster.apply(make.config_map("a"))
    cluster.react("api.get", name="a", skip=1, times=1, raises=ApiError(403, "no"))

    core.read_namespaced_config_map("a", "default")
    with pytest.raises(ApiException) as refusal:
        core.read_namespaced_config_map("a", "default")
    core.read_namespaced_config_map("a", "default")

    assert (refusal.value.status, json.loads(refusal.value.body)["reason"]) == (403, "Forbidden")


def test_a_scripted_object_stands_in(cluster, core):
    cluster.react("api.get", kind="ConfigMap", returns=make.config_map("ghost", {"k": "v"}))
    assert core.read_namespaced_config_map("ghost", "default").data == {"k": "v"}


def test_a_write_whose_response_is_lost_is_stored(cluster, core):
    cluster.react("api.create", name="a", raises=LostResponse())
    with pytest.raises(ApiException, match="504"):
        core.create_namespaced_config_map("default", make.config_map("a"))
    assert cluster.get("cm", "a").name == "a"


def test_a_scripted_exception_reaches_the_caller_as_it_is(cluster, core):
    cluster.react("api.list", raises=LookupError("gone"))
    with pytest.raises(LookupError, match="gone"):
        core.list_node()


def test_retry_after_is_retried_in_silence_for_get_but_not_for_post(cluster, core):
    cluster.react("api.list", times=2, raises=ApiError(429, retry_after=3600))
    cluster.react("api.create", name="a", times=1, raises=ApiError(429, retry_after=3600))

    core.list_node()
    with pytest.raises(ApiException) as refusal:
        core.create_namespaced_config_map("default", make.config_map("a"))

    cluster.actions.where("api.list").assert_count(3)
    assert refusal.value.headers["Retry-After"] == "3600"


@pytest.mark.skipif(not hasattr(client.Configuration(), "client_go_retries"), reason="needs client 37")
def test_retries_in_the_manner_of_client_go_do_not_wait(cluster):
    configuration = client.Configuration()
    configuration.client_go_retries = True
    cluster.react("api.list", times=1, raises=ApiError(429, retry_after=3600))
    assert client.CoreV1Api(client.ApiClient(configuration)).list_namespace().items


def test_the_clients_own_retry_policy_is_honoured(cluster):
    configuration = client.Configuration()
    configuration.retries = urllib3.Retry(total=2, status_forcelist=[500], backoff_factor=1000)
    cluster.react("api.list", raises=ApiError(500))

    with pytest.raises(urllib3.exceptions.MaxRetryError):
        client.CoreV1Api(client.ApiClient(configuration)).list_node()

    cluster.actions.where("api.list").assert_count(3)


def test_an_assertion_that_the_users_code_swallows_still_fails_the_test():
    def run():
        with Cluster() as cluster:
            cluster.react("api.list", lambda action: pytest.fail("not this way"))
            with pytest.raises(pytest.fail.Exception):
                client.CoreV1Api().list_node()

    with pytest.raises(pytest.fail.Exception, match="not this way"):
        run()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
class TestForkedChild:
    @staticmethod
    def exit_code_of(work):
        if (child := os.fork()) == 0:
            code = 1
            try:
                work()
                code = 0
            finally:
                os._exit(code)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def test_it_is_pointed_to_the_kubeconfig_fixture(self, core):
        def work():
            with pytest.raises(Unsupported, match="kubeconfig"):
                core.list_node()

        assert self.exit_code_of(work) == 0

    def test_it_can_have_a_cluster_of_its_own(self, core):
        def work():
            with Cluster() as own:
                core.create_node(make.node("a"))
                assert own.list("Node")

        assert self.exit_code_of(work) == 0

    def test_with_that_fixture_it_reaches_the_parents_cluster(self, cluster, kubeconfig):
        def work():
            config.load_kube_config()
            client.CoreV1Api().create_node(make.node("from-child"))

        assert self.exit_code_of(work) == 0
        assert [node.name for node in cluster.list("Node")] == ["from-child"]


def test_a_client_may_impersonate(cluster):
    impersonating = client.ApiClient(header_name="Impersonate-User", header_value="jane")
    question = {"spec": {"resourceAttributes": {"verb": "delete", "resource": "nodes"}}}

    with pytest.raises(ApiException, match=r"jane.* cannot list resource"):
        client.CoreV1Api(impersonating).list_node()
    assert not client.AuthorizationV1Api(impersonating).create_self_subject_access_review(question).status.allowed
