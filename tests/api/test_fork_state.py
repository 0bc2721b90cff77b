import pytest

from harness import Cluster, make
from harness.api.kinds import Kinds


def whole_store(cluster):
    return {kind.resource: cluster.list(kind.resource) for kind in Kinds() if kind.kind != "Event"}


def test_a_forks_whole_store_equals_the_originals(cluster):
    cluster.apply(make.nodes(2), make.namespace("team"), make.deployment("web", 2, namespace="team"))
    cluster.settle()
    for namespace in ("default", "team"):
        cluster.patch("ServiceAccount", "default", {"imagePullSecrets": [{"name": "registry"}]}, namespace=namespace)
        cluster.patch("ConfigMap", "kube-root-ca.crt", {"data": {"ca.crt": "ours"}}, namespace=namespace)
    cluster.settle()

    fork = cluster.fork()
    assert whole_store(fork) == whole_store(cluster)
    fork.settle()
    assert whole_store(fork) == whole_store(cluster)


def test_a_fork_completes_a_namespace_that_the_original_had_not_got_to(cluster):
    cluster.apply(make.namespace("team"))
    fork = cluster.fork()
    assert fork.list("ServiceAccount", namespace="team") == []
    fork.settle()
    assert [account.name for account in fork.list("ServiceAccount", namespace="team")] == ["default"]


@pytest.mark.parametrize(("controllers", "accounts"), [(True, 4), ({"-serviceaccount"}, 0), (False, 0)])
def test_the_first_namespaces_have_accounts_if_that_controller_runs(controllers, accounts):
    with Cluster(controllers=controllers) as cluster:
        assert (len(cluster.list("ServiceAccount")), list(cluster.actions)) == (accounts, [])


def test_the_same_write_gives_the_same_object_in_a_fork(cluster):
    cluster.apply(make.nodes(2), make.deployment("web", 2))
    cluster.settle()
    fork = cluster.fork()
    assert fork.apply(make.service("web")) == cluster.apply(make.service("web"))
