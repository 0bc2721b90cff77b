import contextlib

import pytest

from harness import Cluster, make


def ready(cluster):
    return [
        pod
        for pod in cluster.list("Pod")
        if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
    ]


def test_a_passing_break_is_caught_though_the_end_state_is_fine(cluster):
    web = make.deployment("web", 2)
    web["spec"]["strategy"] = {"type": "Recreate"}
    cluster.apply(make.nodes(1), web)
    cluster.settle()
    cluster.always(lambda: len(ready(cluster)) >= 1, "one pod serves")
    cluster.patch("Deployment", "web", {"spec": {"template": {"metadata": {"annotations": {"v": "2"}}}}})
    with pytest.raises(
        AssertionError, match=r"one pod serves was broken by api.delete Pod default/web-\S+ .*by replicaset"
    ):
        cluster.settle()
    cluster.settle()
    assert len(ready(cluster)) == 2


@pytest.mark.parametrize("verb", ["apply", "load"])
def test_the_tests_own_write_raises_too(cluster, verb):
    cluster.always(lambda: not cluster.list("Pod"))
    with pytest.raises(AssertionError, match="Pod default/a"):
        getattr(cluster, verb)(make.pod("a"))


def test_an_invariant_must_hold_to_begin_with(cluster):
    with pytest.raises(AssertionError, match="does not hold to begin with"):
        cluster.always(lambda: cluster.list("Pod"))


def test_an_exception_in_the_predicate_is_no_failed_write(cluster):
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    cluster.always(lambda: cluster.get("Pod", "a"))
    cluster.delete("Pod", "a")
    with pytest.raises(AssertionError, match="raised NotFound"):
        cluster.settle()


def test_a_removed_invariant_is_not_checked(cluster):
    cluster.always(lambda: not cluster.list("Pod")).remove()
    assert cluster.apply(make.pod("a"))


def test_a_break_that_the_clients_code_swallows_is_kept():
    from kubernetes import client

    def swallow():
        with Cluster() as cluster:
            cluster.always(lambda: not cluster.list("Pod"))
            with contextlib.suppress(Exception):
                client.CoreV1Api().create_namespaced_pod("default", make.pod("a"))

    with pytest.raises(AssertionError, match=r"broken by api\.create Pod default/a by client"):
        swallow()
