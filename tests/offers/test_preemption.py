"""The engine leaves alone the room that the default scheduler's preemption has made."""

import pytest

from harness import make

OFFERS = {"schedulerName": "offers"}
PORT = {"containers": [{"name": "main", "image": "app", "ports": [{"containerPort": 80, "hostPort": 80}]}]}


@pytest.mark.parametrize(("cpu", "spec"), [(1, {}), (None, PORT)], ids=["cpu", "host port"])
def test_a_preemptor_evicts_a_task_once(cluster, cpu, spec):
    cluster.apply(make.node("a", cpu=1), make.priority_class("high", 10))
    cluster.apply(make.replica_set("low", cpu=cpu, spec={**OFFERS, **spec}))
    cluster.advance(5)

    cluster.apply(make.pod("urgent", cpu=cpu, spec=spec, priority_class="high"))
    cluster.advance(60)

    cluster.actions.where("api.delete", actor="scheduler").assert_once()
    assert cluster.get("Pod", "urgent")["spec"]["nodeName"] == "a"


@pytest.fixture
def nominated(cluster):
    """One cpu of two is free, and a preemptor that needs both waits for its victim to stop."""
    cluster.image("slow", stops_in="1h")
    cluster.apply(make.node("a", cpu=2), make.priority_class("high", 10))
    cluster.apply(make.pod("victim", cpu=1, image="slow", spec={"terminationGracePeriodSeconds": 3600}))
    cluster.advance(5)
    cluster.apply(make.pod("urgent", cpu=2, priority_class="high"))
    cluster.settle()
    assert cluster.get("Pod", "urgent")["status"]["nominatedNodeName"] == "a"


@pytest.mark.usefixtures("nominated")
def test_a_dry_run_counts_nominated_pods(cluster):
    assert cluster.explain(make.pod("task", cpu=1, spec=OFFERS)).feasible == []


@pytest.mark.usefixtures("nominated")
def test_a_waiting_task_gets_the_room_when_the_nomination_ends(cluster):
    cluster.apply(make.pod("task", cpu=1, spec=OFFERS))
    cluster.advance("20m")
    assert "nodeName" not in cluster.get("Pod", "task")["spec"]

    cluster.delete("Pod", "urgent")
    cluster.settle()

    assert cluster.get("Pod", "task")["spec"]["nodeName"] == "a"
