"""When many nodes fail, the node controller evicts slowly or not at all."""

import pytest

from harness import Cluster, make
from tests.agent.helpers import taints


@pytest.fixture(params=[0, 1, 2])
def cluster(request):
    with Cluster(seed=request.param) as cluster:
        yield cluster


def fail(cluster, *numbers):
    for number in numbers:
        cluster.node(f"node-{number}").fail()


def evicting(cluster):
    return sum("unreachable:NoExecute" in taints(cluster, node.name) for node in cluster.list("Node"))


def counts(cluster, *steps):
    return [cluster.advance(step) or evicting(cluster) for step in steps]


def test_a_zone_has_one_node_tainted_every_ten_seconds(cluster):
    cluster.apply(make.nodes(6))
    fail(cluster, 0, 1, 2)

    assert counts(cluster, 49, 1, 9, 1, 10) == [0, 1, 1, 2, 3]


def test_each_zone_has_its_own_pace_and_one_that_is_all_down_is_given_up(cluster):
    cluster.apply(make.nodes(6, zones=2))
    fail(cluster, 0, 2, 4, 1)

    assert counts(cluster, 50, 10, 10) == [2, 3, 4]


def test_a_small_zone_that_is_mostly_down_evicts_nothing_until_enough_nodes_are_back(cluster):
    cluster.apply(make.nodes(4))
    fail(cluster, 0, 1, 2)
    assert counts(cluster, "1h") == [0]
    assert taints(cluster) == ["unreachable:NoSchedule"]

    cluster.node("node-2").recover()
    assert counts(cluster, 0, 10) == [1, 2]


def test_a_large_zone_that_is_mostly_down_slows_to_one_node_in_100_seconds(cluster):
    cluster.apply(make.nodes(51))
    fail(cluster, *range(29))

    assert counts(cluster, 50, 99, 1) == [1, 1, 2]


def test_when_the_last_node_fails_too_all_pods_are_let_off_until_one_is_back(cluster):
    cluster.apply(make.nodes(2), make.pod("web", node="node-0"))
    cluster.settle()
    fail(cluster, 0)
    assert counts(cluster, 100) == [1]

    fail(cluster, 1)
    assert counts(cluster, "1h") == [0]
    cluster.node("node-1").recover()
    cluster.advance(299)
    assert "deletionTimestamp" not in cluster.get("Pod", "web")["metadata"]
    cluster.advance(1)
    assert "deletionTimestamp" in cluster.get("Pod", "web")["metadata"]


def test_nodes_that_are_excluded_from_disruption_do_not_count(cluster):
    cluster.apply(make.nodes(3, labels={"node.kubernetes.io/exclude-disruption": ""}), make.node("kept"))
    fail(cluster, 0, 1, 2)

    assert counts(cluster, 70) == [3]


def test_a_fork_keeps_the_pace(cluster):
    cluster.apply(make.nodes(3))
    fail(cluster, 0, 1)
    cluster.advance(54)

    with cluster.fork() as fork:
        assert counts(fork, 5, 1) == [1, 2]
