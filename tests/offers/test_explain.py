"""`cluster.explain` for the pods of the offers scheduler."""

import pytest

from harness import make
from tests.offers.test_in_cluster import failure, notes, settled, task, where


@pytest.mark.parametrize(
    ("wishes", "expected"),
    [({}, "b"), ({"type": "stateless"}, "c"), ({"preferred_host": "d"}, "d")],
    ids=["batch", "stateless", "preferred"],
)
def test_it_names_the_node_that_the_pod_then_gets(cluster, wishes, expected):
    sizes = {"b": "1Gi", "c": "2Gi", "d": "3Gi"}
    cluster.apply([make.node(name, memory=size) for name, size in sizes.items()])
    cluster.apply(make.node("a", taints="repair:NoSchedule"), make.node("e", cpu=1))
    pod, before = task(annotations=notes(**wishes), cpu=2), len(cluster.actions)

    decision = cluster.explain(pod)

    assert (decision.feasible, decision.best, decision.message) == (["b", "c", "d"], [expected], None)
    assert decision.rejected == {"a": "mismatch_constraints", "e": "insufficient_offer_resources"}
    assert len(cluster.actions) == before
    settled(cluster, pod)
    assert where(cluster) == {"t": expected}


def test_its_message_is_the_one_that_the_pod_gets_at_its_deadline(cluster):
    settled(cluster, make.node("a", cpu=2), make.pod("other", cpu=1))
    settled(cluster, task(cpu=2))

    message = cluster.explain("t").message

    cluster.advance(501)
    assert failure(cluster) == [("Unschedulable", message)]


def test_a_bound_pod_does_not_count_against_itself(cluster):
    settled(cluster, make.node("a", cpu=2), task(cpu=2))

    assert cluster.explain("t").best == ["a"]


def test_a_bad_annotation_is_the_message(cluster):
    cluster.apply(make.node("a"))

    assert 'ports: invalid value "many"' in cluster.explain(task(annotations=notes(ports="many"))).message
