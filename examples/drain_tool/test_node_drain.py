"""The tool sleeps between its rounds. Under `freeze_time` that moves the cluster's clock, and takes no time."""

import pytest
from kubernetes import client
from node_drain import drain

from harness import ApiError, make


@pytest.fixture(autouse=True)
def workloads(cluster):
    cluster.apply(make.nodes(2), make.deployment("web", replicas=4), make.daemon_set("agent"))
    cluster.settle()
    with cluster.freeze_time():
        yield


def apps_on(cluster, node):
    return sorted(pod.labels["app"] for pod in cluster.list("Pod", fields=f"spec.nodeName={node}"))


def test_pods_move_and_daemons_stay_despite_a_failed_eviction(cluster):
    cluster.react("api.evict", times=1, raises=ApiError(500))

    drain(client.CoreV1Api(), "node-0")

    assert apps_on(cluster, "node-0") == ["agent"]
    assert apps_on(cluster, "node-1") == ["agent", "web", "web", "web", "web"]


def test_it_waits_for_each_replacement_as_the_budget_demands(cluster):
    cluster.image("*", ready_after="1m")
    cluster.apply(make.disruption_budget("web", max_unavailable=1))

    drain(client.CoreV1Api(), "node-0")

    first, second, *_ = cluster.actions.where("api.evict", failed=False)
    assert (second.time - first.time).total_seconds() >= 60


def test_it_names_the_pods_that_a_budget_will_never_let_go(cluster):
    cluster.apply(make.disruption_budget("web", max_unavailable=0))
    with pytest.raises(TimeoutError, match="still on node-0: web-"):
        drain(client.CoreV1Api(), "node-0", timeout=60)


def test_it_gives_up_at_once_without_permission(cluster):
    cluster.react("api.evict", raises=ApiError(403))
    with pytest.raises(client.ApiException, match="Forbidden"):
        drain(client.CoreV1Api(), "node-0")
    cluster.actions.where("api.evict").assert_once()
