"""Least privilege from tests."""

from contextlib import suppress

import pytest
import yaml
from kubernetes import client

from harness import WaitTimeout, make
from tests.access.helpers import ACCOUNT, RBAC, ROBOT, binding, granted, refusal, rule, who_am_i
from tests.suites import run_suite


def work(api_client):
    core, access = client.CoreV1Api(api_client), client.RbacAuthorizationV1Api(api_client)
    client.VersionApi(api_client).get_code()
    who_am_i(api_client)
    core.list_pod_for_all_namespaces()
    core.list_namespaced_pod("default")
    core.read_namespace("default")
    core.list_namespaced_secret("default")
    core.list_namespaced_config_map("default")
    client.AppsV1Api(api_client).patch_namespaced_deployment_scale("web", "default", {"spec": {"replicas": 2}})
    access.create_namespaced_role("kube-public", {"metadata": {"name": "a"}, "rules": [rule("get", "events")]})


@pytest.mark.cluster(authorization="audit")
def test_an_audit_lets_everything_through_and_notes_what_is_missing_and_unused(cluster):
    cluster.apply(make.deployment("web"), granted("jane", rule("list watch", "pods secrets"), namespace="default"))

    work(cluster.client(user="jane"))

    permissions = cluster.permissions("jane")
    assert permissions.missing == [
        ("create", RBAC, "roles", "kube-public"),
        ("get", "", "events", "kube-public"),
        ("get", "", "namespaces", ""),
        ("list", "", "configmaps", "default"),
        ("list", "", "pods", ""),
        ("patch", "apps", "deployments/scale", "default"),
    ]
    assert [(each.verb, each.resource) for each in permissions.unused] == [("watch", "pods"), ("watch", "secrets")]
    assert ["unused", "default", "(core)", "pods", "watch"] in map(str.split, str(permissions).splitlines())


def test_the_least_roles_allow_everything_and_no_more(cluster_factory):
    audited, enforcing = cluster_factory(authorization="audit"), cluster_factory()
    audited.apply(ACCOUNT, make.deployment("web"))
    work(audited.client(user=ROBOT))
    manifests = audited.permissions(ROBOT).manifests()

    enforcing.apply(ACCOUNT, make.deployment("web"), manifests)
    work(enforcing.client(user=ROBOT))

    assert enforcing.permissions(ROBOT).missing == enforcing.permissions(ROBOT).unused == []
    assert next(each["rules"] for each in manifests if each["kind"] == "Role") == [
        rule("list", "configmaps secrets"),
        rule("patch", "deployments/scale", "apps"),
    ]


def test_what_has_been_granted_since_is_no_longer_missing(cluster):
    refusal(client.CoreV1Api(cluster.client(user="jane")).list_node)
    assert cluster.permissions("jane").missing == [("list", "", "nodes", "")]
    cluster.apply(cluster.permissions("jane").manifests())
    assert cluster.permissions("jane").missing == []


def test_a_wildcard_counts_as_used_once_anything_needs_it(cluster):
    cluster.apply(granted("jane", rule("*", "pods nodes")))
    client.CoreV1Api(cluster.client(user="jane")).list_namespaced_pod("default")
    assert cluster.permissions("jane").unused == [("*", "", "nodes", "")]


def test_the_least_roles_keep_the_name_of_what_is_impersonated_or_bound(cluster):
    cluster.apply(binding("jane", "cluster-admin"))
    api_client = cluster.client(user="jane")
    body = {key: value for key, value in binding("john", "view", namespace="default").items() if key != "kind"}
    client.RbacAuthorizationV1Api(api_client).create_namespaced_role_binding("default", body)
    api_client.set_default_header("Impersonate-User", "john")
    with suppress(client.ApiException):
        client.CoreV1Api(api_client).list_node()

    assert [each["rules"] for each in cluster.permissions("jane").manifests()[::2]] == [
        [rule("impersonate", "users", resourceNames=["john"])],
        [rule("bind", "clusterroles", RBAC, resourceNames=["view"]), rule("create", "rolebindings", RBAC)],
    ]


def view_for_the_robot_of(namespace, where):
    subjects = [{"kind": "ServiceAccount", "name": "robot", "namespace": namespace}]
    return binding("robot", "view", namespace=where) | {"subjects": subjects}


@pytest.mark.parametrize(
    ("user", "bound", "remark"),
    [
        (ROBOT, view_for_the_robot_of("default", "kube-public"), 'allows it only in the namespace "kube-public"'),
        (ROBOT, view_for_the_robot_of("old", None), 'would allow it, but names the account in the namespace "old"'),
        ("default/robot", view_for_the_robot_of("default", None), f'is no ServiceAccount; did you mean "{ROBOT}"'),
        ("system:anonymous", view_for_the_robot_of("default", None), "this user has no credentials"),
    ],
)
def test_a_refusal_is_reported_with_the_slip_behind_it(cluster, user, bound, remark):
    cluster.apply(ACCOUNT, bound)
    refusal(client.CoreV1Api(cluster.client(user=user)).list_namespaced_pod, "default")
    with pytest.raises(WaitTimeout, match=remark):
        cluster.run_until(lambda: False, timeout="1s")


SUITE = """
import json
import ssl
from urllib.request import Request, urlopen

import pytest
from harness import Cluster

def get(cluster, user, path):
    server = cluster.serve()
    token = json.loads(cluster.kubeconfig(user).read_text())["users"][0]["user"]["token"]
    request = Request(server.url + path, headers={"Authorization": f"Bearer {token}"})
    urlopen(request, context=ssl.create_default_context(cafile=server.certificate_authority)).close()

@pytest.mark.cluster(authorization="audit")
@pytest.mark.parametrize("resource", ["pods", "nodes"])
def test_lists(cluster, resource):
    get(cluster, "jane", f"/api/v1/{resource}")

def test_with_a_cluster_of_its_own():
    with Cluster(authorization="audit") as cluster:
        get(cluster, "john", "/api/v1/namespaces/default/secrets")

def test_is_refused(cluster):
    get(cluster, "jane", "/apis/apps/v1/namespaces/default/deployments/web/scale")
"""


@pytest.mark.parametrize("workers", [0, 1])
def test_pytest_writes_the_least_roles_of_a_whole_run_and_reports_refusals(tmp_path, workers):
    options = {} if workers else {"python": None}
    suite = run_suite(
        tmp_path,
        "--kube-permissions=out/roles.yaml",
        f"-n{workers}",
        "-pno:faker",
        **options,
        test_roles_of_a_run=SUITE,
    )

    written = list(yaml.safe_load_all((tmp_path / "out/roles.yaml").read_text()))
    assert [(each["kind"], each["metadata"]["name"], each["rules"]) for each in written[::2]] == [
        ("ClusterRole", "jane:least", [rule("list", "nodes pods")]),
        ("Role", "jane:least", [rule("get", "deployments/scale", "apps")]),
        ("Role", "john:least", [rule("list", "secrets")]),
    ]
    assert "wrote the least roles of jane, john" in suite.output
    assert '{apiGroups: ["apps"], resources: ["deployments/scale"], verbs: ["get"]}' in suite.output


def test_a_run_that_is_cut_short_leaves_the_file_as_it_was(tmp_path):
    (tmp_path / "roles.yaml").write_text("earlier")
    suite = run_suite(tmp_path, "--kube-permissions=roles.yaml", "-x", python=None, test_cut="def test_a(): 1 / 0")
    assert (tmp_path / "roles.yaml").read_text() == "earlier"
    assert "was not written, since not all tests ran" in suite.output
