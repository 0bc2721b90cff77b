"""Preemption from start to end. The recordings cover the choice of victims."""

import pytest

from harness import ApiError, SchedulerPlugin, Status, make
from tests.scheduler.helpers import CLASSES, alone, condition_of, node_of


@pytest.fixture
def full(cluster):
    """One node, filled by the pod `victim`."""
    cluster.apply(CLASSES, make.node("n", cpu=2), make.pod("victim", cpu=2, priority_class="low"))
    cluster.settle()
    return cluster


def is_terminating(cluster, name):
    return "deletionTimestamp" in cluster.get("Pod", name)["metadata"]


def test_the_victim_is_told_why_and_the_pod_takes_its_place(full):
    full.apply(make.pod("p", cpu=2, priority_class="high"))
    full.run_until(lambda: node_of(full, "p") == "n")
    last_seen = full.actions.where("api.delete", actor="scheduler", name="victim").assert_once().object
    assert "PreemptionByScheduler" in [condition.get("reason") for condition in last_seen["status"]["conditions"]]
    assert "Preempted" in [event["reason"] for event in full.list("Event")]


@alone
def test_the_room_is_held_against_pods_of_no_higher_priority(full):
    full.apply(make.pod("p", cpu=2, priority_class="high"))
    full.settle()
    full.delete("Pod", "victim", grace_period=0)
    full.apply(make.pod("equal", cpu=1, priority_class="high"))
    full.settle()
    assert (node_of(full, "p"), node_of(full, "equal")) == ("n", None)


@alone
def test_a_more_important_pod_takes_over_the_nomination(full):
    for name in ("medium", "high"):
        full.apply(make.pod(name, cpu=2, priority_class=name))
        full.settle()
    assert [pod["status"].get("nominatedNodeName") for pod in full.list("Pod")] == ["n", None, None]


@alone
def test_no_second_victim_is_taken_while_the_first_terminates(full):
    full.apply(make.pod("p", cpu=2, priority_class="high"))
    full.settle()
    full.apply(make.node("other", cpu=2), make.pod("spared", cpu=2, node="other"))
    full.settle()
    assert condition_of(full, "p")["message"].endswith("not eligible due to a terminating pod on the nominated node.")
    assert (is_terminating(full, "spared"), full.get("Pod", "p")["status"]["nominatedNodeName"]) == (False, "n")


@alone
def test_nobody_is_evicted_from_a_node_that_a_reactor_would_refuse(full):
    full.react("scheduler.filter", returns=False)
    full.apply(make.pod("p", cpu=2, priority_class="high"))
    full.settle()
    assert not is_terminating(full, "victim")


@alone
def test_a_failed_eviction_is_tried_again(full):
    full.react("api.delete", times=1, raises=ApiError(500))
    full.apply(make.pod("p", cpu=2, priority_class="high"))
    full.advance(1)
    assert is_terminating(full, "victim")


@alone
def test_a_pod_that_waits_at_permit_is_turned_away_and_not_deleted(cluster):
    class Hold(SchedulerPlugin):
        def permit(self, pod, node):
            return Status.wait(60) if pod.name == "held" else None

    cluster.install(Hold())
    cluster.apply(CLASSES, make.node("n", cpu=1), make.pod("held", cpu=1))
    cluster.settle()
    cluster.apply(make.pod("p", cpu=1, priority_class="high"))
    cluster.settle()
    assert (node_of(cluster, "p"), node_of(cluster, "held"), is_terminating(cluster, "held")) == ("n", None, False)
