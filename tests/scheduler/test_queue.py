"""The order of pods, backoff, and what wakes an unschedulable pod."""

import pytest

from harness import ApiError, Cluster, LostResponse, NotSettled, PluginError, make
from tests.scheduler.helpers import CLASSES, alone, attempts, away_from, condition_of, near, node_of, spread

pytestmark = alone


def test_higher_priority_goes_first_and_then_the_order_of_arrival(cluster):
    cluster.apply(CLASSES, make.node("n"), make.pod("b"), make.pod("a"), make.pod("c", priority_class="high"))
    cluster.settle()
    assert [action.name for action in cluster.actions.where("scheduler.bind")] == ["c", "b", "a"]


def test_a_gated_pod_is_not_tried_until_its_gates_are_gone(cluster):
    cluster.apply(make.node("n"), make.pod("p", spec={"schedulingGates": [{"name": "quota"}]}))
    cluster.settle()
    assert (attempts(cluster), condition_of(cluster, "p")["reason"]) == (0, "SchedulingGated")
    assert cluster.explain("p").message == "waiting for scheduling gates: [quota]"
    cluster.patch("Pod", "p", {"spec": {"schedulingGates": None}})
    cluster.settle()
    assert node_of(cluster, "p") == "n"


def test_a_pod_for_another_scheduler_is_left_alone(cluster):
    cluster.apply(make.node("n"), make.pod("p", spec={"schedulerName": "other"}))
    cluster.settle()
    assert (node_of(cluster, "p"), condition_of(cluster, "p")) == (None, None)
    assert '"other"' in cluster.explain("p").message


def test_errors_back_off_from_one_second_to_ten(cluster):
    cluster.react("scheduler.pre_bind", times=6, raises=PluginError("not yet"))
    cluster.apply(make.node("n"), make.pod("p"))
    start = cluster.now
    cluster.advance(30)
    assert condition_of(cluster, "p")["reason"] == "SchedulerError"
    cluster.advance(30)
    times = [(action.time - start).total_seconds() for action in cluster.actions.where("scheduler.pre_bind")]
    assert times == [0, 1, 3, 7, 15, 25, 35]
    assert node_of(cluster, "p") == "n"


@pytest.mark.cluster(scheduler_config={"podInitialBackoffSeconds": 4, "podMaxBackoffSeconds": 5})
def test_backoff_follows_the_configuration(cluster):
    cluster.react("api.bind", times=2, raises=ApiError(500))
    cluster.apply(make.node("n"), make.pod("p"))
    start = cluster.now
    cluster.run_until(lambda: node_of(cluster, "p"))
    assert (cluster.now - start).total_seconds() == 9


def test_a_binding_whose_answer_is_lost_still_counts_once(cluster):
    cluster.react("api.bind", name="a", raises=LostResponse())
    cluster.apply(make.node("n", cpu=2), make.pod("a", cpu=1), make.pod("b", cpu=1), make.pod("c", cpu=1))
    cluster.advance(60)
    assert [node_of(cluster, name) for name in "abc"] == ["n", "n", None]
    assert attempts(cluster, "a") == 1


def test_a_failure_to_report_is_made_up_for(cluster):
    cluster.react("api.update", subresource="status", times=1, raises=ApiError(500))
    cluster.apply(make.node("n", cpu=1), make.pod("p", cpu=2))
    cluster.advance(5)
    assert "Insufficient cpu" in condition_of(cluster, "p")["message"]


def test_unschedulable_pods_sleep_through_other_bindings_heartbeats_and_time(cluster):
    stuck = [
        make.pod("big", cpu=100),
        make.pod("picky", node_selector={"pool": "none"}),
        make.pod("lonely", spec=near("nobody")),
        make.pod("unspreadable", spec=spread("unspreadable", "rack")),
    ]
    cluster.apply(make.nodes(2), stuck)
    cluster.settle()
    cluster.apply([make.pod(f"web-{index}", labels={"app": "web"}) for index in range(5)])
    cluster.patch("Node", "node-0", {"metadata": {"annotations": {"seen": "now"}}})
    cluster.advance("24h")
    assert [attempts(cluster, pod["metadata"]["name"]) for pod in stuck] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"cpu": 2}, lambda cluster: cluster.delete("Pod", "old", grace_period=0)),
        ({"cpu": 2}, lambda cluster: cluster.patch("Pod", "old", {"status": {"phase": "Succeeded"}})),
        ({"cpu": 2}, lambda cluster: cluster.patch("Node", "n", {"status": {"allocatable": {"cpu": "3"}}})),
        ({"cpu": 9}, lambda cluster: cluster.apply(make.node("big"))),
        (
            {"node_selector": {"a": "b"}},
            lambda cluster: cluster.patch("Node", "n", {"metadata": {"labels": {"a": "b"}}}),
        ),
        ({"spec": near("db")}, lambda cluster: cluster.apply(make.pod("db", labels={"app": "db"}))),
        ({"spec": near("db")}, lambda cluster: cluster.patch("Pod", "old", {"metadata": {"labels": {"app": "db"}}})),
        ({"spec": away_from("old")}, lambda cluster: cluster.delete("Pod", "old", grace_period=0)),
        ({"labels": {"app": "foe"}}, lambda cluster: cluster.delete("Pod", "old", grace_period=0)),
        ({"labels": {"app": "foe"}}, lambda cluster: cluster.patch("Pod", "p", {"metadata": {"labels": None}})),
        (
            {"spec": near("old", namespaceSelector={"matchLabels": {"a": "b"}})},
            lambda cluster: cluster.patch("Namespace", "default", {"metadata": {"labels": {"a": "b"}}}),
        ),
    ],
)
def test_a_change_that_helps_gets_the_pod_bound_without_the_clock_moving(cluster, options, change):
    old = make.pod("old", cpu=1, labels={"app": "old"}, node="n", spec=away_from("foe"))
    cluster.apply(make.node("n", cpu=2), old, make.pod("p", **options))
    cluster.settle()
    assert node_of(cluster, "p") is None
    change(cluster)
    cluster.settle()
    assert node_of(cluster, "p") is not None


def test_a_change_that_wakes_nobody_upstream_is_found_by_the_sweep_after_five_minutes(cluster):
    web = {"labels": {"app": "web"}, "cpu": 1}
    cluster.apply(make.node("a", zone="a"), make.node("full", cpu=0, zone="b"), make.pod("old", node="a", **web))
    cluster.apply(make.pod("p", spec=spread("web"), **web))
    cluster.settle()
    cluster.delete("Pod", "old")
    cluster.advance(299)
    assert node_of(cluster, "p") is None
    cluster.advance(1)
    assert node_of(cluster, "p") == "a"


def test_the_first_node_ends_the_wait_for_any(cluster):
    cluster.apply(make.pod("p"))
    cluster.settle()
    assert condition_of(cluster, "p")["message"] == "no nodes available to schedule pods"
    cluster.apply(make.node("n"))
    cluster.settle()
    assert node_of(cluster, "p") == "n"


def test_a_node_that_is_added_during_the_attempt_is_not_missed(cluster):
    def scale_up(action):
        cluster.apply(make.node("big"))

    cluster.react("scheduler.post_filter", scale_up, times=1)
    cluster.apply(make.node("small", cpu=1), make.pod("p", cpu=2))
    cluster.settle()
    assert node_of(cluster, "p") == "big"


def test_a_vetoed_pod_is_tried_again_when_the_veto_ends(cluster):
    veto = cluster.react("scheduler.filter", name="a", returns=False)
    cluster.react("scheduler.filter", name="b", times=1, returns=False)
    cluster.apply(make.node("n"), make.pod("a"), make.pod("b"))
    cluster.settle()
    assert (node_of(cluster, "a"), node_of(cluster, "b")) == (None, "n")
    veto.remove()
    cluster.settle()
    assert node_of(cluster, "a") == "n"


def test_vetoed_pods_do_not_keep_each_other_awake(cluster):
    cluster.react("scheduler.permit", returns=False)
    cluster.apply(make.node("n"), make.pod("a"), make.pod("b"))
    cluster.advance("1h")
    assert attempts(cluster) == 2


def test_pods_that_do_wake_each_other_for_ever_are_reported(cluster):
    def meddle(action):
        cluster.patch("Node", "n", {"metadata": {"annotations": {"at": str(action.index)}}})
        return False

    cluster.react("scheduler.pre_filter", meddle)
    cluster.apply(make.node("n"), make.pod("p"))
    with pytest.raises(NotSettled, match="pre_filter"):
        cluster.settle()


@pytest.mark.parametrize("point", ["pre_enqueue", "filter", "reserve", "bind"])
def test_a_test_that_catches_its_own_error_loses_no_pod_and_no_room(cluster, point):
    cluster.react(f"scheduler.{point}", lambda action: 1 / 0, times=1)
    cluster.apply(make.node("n", cpu=2), make.pod("a", cpu=1), make.pod("b", cpu=1))
    with pytest.raises(ZeroDivisionError):
        cluster.settle()
    cluster.settle()
    assert node_of(cluster, "a") == node_of(cluster, "b") == "n"


def test_a_pod_that_takes_the_name_of_an_unschedulable_one_is_a_new_pod(cluster):
    cluster.apply(make.node("n", cpu=1), make.pod("p", cpu=2))
    cluster.settle()
    cluster.delete("Pod", "p")
    cluster.apply(make.pod("p", cpu=1))
    cluster.settle()
    assert node_of(cluster, "p") == "n"


def test_the_seed_alone_breaks_ties():
    def placement(seed):
        cluster = Cluster(seed=seed, controllers=False, agents=False)
        cluster.apply(make.nodes(20), [make.pod(f"p-{index}") for index in range(5)])
        cluster.settle()
        return [pod["spec"]["nodeName"] for pod in cluster.list("Pod")]

    assert placement(1) == placement(1) != placement(2)
