import pytest
from gang import Gang

from harness import make


@pytest.fixture(autouse=True)
def _gang(cluster):
    cluster.install(Gang(timeout=60))


def workers(name, count, size=None):
    labels = {"gang": name, "gang-size": str(size or count)}
    return [make.pod(f"{name}-{index}", cpu=4, labels=labels) for index in range(count)]


def running(cluster):
    return [pod.name for pod in cluster.list("Pod", fields="status.phase=Running")]


def test_no_member_is_bound_before_the_last_has_a_node(cluster):
    cluster.apply(make.nodes(3, cpu=4), workers("train", 3))
    cluster.settle()
    assert running(cluster) == ["train-0", "train-1", "train-2"]
    last_reserve = cluster.actions.where("scheduler.reserve")[-1]
    assert all(bind.index > last_reserve.index for bind in cluster.actions.where("scheduler.bind"))


def test_an_incomplete_gang_takes_no_room(cluster):
    cluster.apply(make.nodes(3, cpu=4), workers("train", 2, size=3))
    cluster.settle()
    cluster.actions.where("scheduler.reserve").assert_none()
    assert "the gang has only 2 of 3 pods" in cluster.explain("train-0").message

    cluster.apply(workers("train", 3)[2])
    cluster.settle()
    assert len(running(cluster)) == 3


def test_a_gang_that_is_too_big_waits_for_another_node(cluster):
    cluster.apply(make.nodes(2, cpu=4), workers("train", 3))
    cluster.advance("10m")
    assert running(cluster) == []

    cluster.apply(make.node("node-2", cpu=4))
    cluster.settle()
    assert len(running(cluster)) == 3


def test_a_gang_that_is_too_big_does_not_starve_a_smaller_one(cluster):
    cluster.apply(make.nodes(2, cpu=4), workers("big", 3), workers("small", 2))
    cluster.advance("10m")
    assert running(cluster) == ["small-0", "small-1"]
