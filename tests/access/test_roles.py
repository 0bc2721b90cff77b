"""The built-in roles, and aggregation. Single decisions are compared with a real server's in tests/conformance."""

import pytest
from kubernetes import client

from harness import Cluster, NotFound, make
from harness.model.frozen import thaw
from tests.access.helpers import RBAC, binding, refusal, rule

KINDS = ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
BUILT_IN = "kubernetes.io/bootstrapping"
WIDGETS = {
    "kind": "ClusterRole",
    "metadata": {"name": "widgets", "labels": {f"{RBAC}/aggregate-to-view": "true"}},
    "rules": [rule("list", "nodes")],
}


def built_in(cluster):
    return [obj for kind in KINDS for obj in cluster.list(kind, labels=BUILT_IN)]


def test_the_built_in_roles_are_there_from_the_start(cluster):
    cluster.advance("1h")
    assert cluster.get("ClusterRole", "view")["metadata"]["creationTimestamp"] == "2025-01-01T00:00:00Z"
    assert cluster.get("Role", "extension-apiserver-authentication-reader", "kube-system")
    assert "cluster-admin" in [each.metadata.name for each in client.RbacAuthorizationV1Api().list_cluster_role().items]


def test_a_list_with_no_selector_has_only_the_tests_own(cluster):
    cluster.apply(WIDGETS)
    cluster.settle()
    assert [obj.name for kind in KINDS for obj in cluster.list(kind)] == ["widgets"]
    assert len(cluster.list("ClusterRole", labels=BUILT_IN)) > 60


def test_looking_at_them_changes_nothing_else():
    def run(kinds):
        with Cluster(seed=3) as cluster:
            cluster.apply(make.nodes(3), make.deployment("web", 5))
            for kind in kinds:
                cluster.list(kind)
            cluster.settle()
            return str(cluster.actions), cluster.list("Pod")

    assert run(KINDS) == run(())


def test_a_fork_has_them_as_its_original_does(cluster):
    early = cluster.fork()
    cluster.delete("ClusterRole", "view")
    for role in cluster.list("Role", labels=BUILT_IN):
        cluster.delete("Role", role.name, role.namespace)
    late = cluster.fork()

    assert early.get("ClusterRole", "view")
    with pytest.raises(NotFound):
        late.get("ClusterRole", "view")
    assert built_in(late) == built_in(cluster)


@pytest.mark.parametrize("verb", ["apply", "load"])
def test_another_clusters_dump_of_them_takes_their_place(cluster, verb):
    dump = thaw(built_in(cluster.fork()))
    for number, obj in enumerate(dump, 100):
        obj["metadata"] |= {"uid": f"uid-{number}", "resourceVersion": str(number), "annotations": {"from": "dump"}}

    getattr(cluster, verb)(dump)
    cluster.settle()

    assert [obj.annotations["from"] for obj in built_in(cluster)] == ["dump"] * len(dump)


def test_a_part_joins_view_edit_and_admin_and_leaves_them_again(cluster):
    before = cluster.get("ClusterRole", "admin")["rules"]
    cluster.apply(WIDGETS, binding("jane", "admin"))
    core = client.CoreV1Api(cluster.client(user="jane"))

    assert core.list_node().items == []  # Before the controller has had its turn.
    for name in ("view", "edit", "admin"):
        assert rule("list", "nodes") in cluster.get("ClusterRole", name)["rules"]

    cluster.delete("ClusterRole", "widgets")
    assert "cannot list" in refusal(core.list_node)
    assert cluster.get("ClusterRole", "admin")["rules"] == before


def test_roles_that_all_gather_each_other_settle(cluster):
    gathering = {"clusterRoleSelectors": [{"matchLabels": {"ring": "a"}}]}
    for number in range(15):
        metadata = {"name": f"ring-{number}", "labels": {"ring": "a"}}
        content = {"aggregationRule": gathering} if number else {"rules": [rule("get", "pods")]}
        cluster.apply({"kind": "ClusterRole", "metadata": metadata, **content})
    cluster.settle()
    assert [role["rules"] for role in cluster.list("ClusterRole", labels="ring=a")] == [[rule("get", "pods")]] * 15

    cluster.delete("ClusterRole", "ring-0")
    cluster.settle()
    assert not any(role.get("rules") for role in cluster.list("ClusterRole", labels="ring=a"))
