"""What the scheduler leaves in the action log and in Events, and how reactors steer it."""

import pytest

from harness import FakePlugin, PluginError, Status, make
from tests.scheduler.helpers import alone, condition_of, disabled, enabled, node_of, profile

pytestmark = alone


def test_every_point_records_one_action_for_a_pod(cluster):
    cluster.apply(make.nodes(3), make.node("tainted", taints="spot"), make.pod("p"))
    cluster.settle()
    points = "pre_enqueue pre_filter filter pre_score score reserve permit pre_bind bind post_bind"
    assert [action.point for action in cluster.actions.where("scheduler.*")] == [
        f"scheduler.{point}" for point in points.split()
    ]
    assert len(cluster.actions.where("scheduler.filter").assert_once().nodes) == 4
    score = cluster.actions.where("scheduler.score").assert_once()
    assert [node.name for node in score.nodes] == ["node-0", "node-1", "node-2"]
    assert (score.node, score.outcome) == (node_of(cluster, "p"), cluster.explain("p").scores[score.node])
    cluster.actions.where("api.bind", actor="scheduler", node=score.node).assert_once()


def test_a_failed_filter_carries_the_reasons(cluster):
    cluster.apply(make.nodes(2, cpu=1), make.pod("p", cpu=2))
    cluster.settle()
    action = cluster.actions.where("scheduler.filter", failed=True).assert_once()
    assert (action.plugin, str(action.outcome)) == ("NodeResourcesFit", "0/2 nodes are available: 2 Insufficient cpu.")


def test_events_tell_of_failure_and_success(cluster):
    cluster.apply(make.pod("p"))
    cluster.settle()
    cluster.apply(make.node("n"))
    cluster.settle()
    own = cluster.list("Event", fields="involvedObject.kind=Pod")
    events = [(event["reportingComponent"], event["reason"], event["message"]) for event in own]
    assert events == [
        ("default-scheduler", "FailedScheduling", "no nodes available to schedule pods"),
        ("default-scheduler", "Scheduled", "Successfully assigned default/p to n"),
    ]


def test_a_veto_shows_in_the_message_and_only_sees_the_nodes_that_are_left(cluster):
    veto = cluster.react("scheduler.filter", returns=Status.unschedulable("under repair"))
    cluster.apply(make.node("a"), make.node("b", taints="spot"), make.pod("p"))
    cluster.settle()
    assert [action.node for action in veto.actions] == ["a"]
    assert condition_of(cluster, "p")["message"].startswith(
        "0/2 nodes are available: 1 node(s) had untolerated taint(s), 1 under repair. "
    )


def test_a_fake_plugins_score_is_added_with_its_weight(cluster):
    fake = FakePlugin("taste")
    fake.add_reactor("scheduler.score", lambda action: 40 if action.node == "node-2" else None)
    cluster.install(fake, weight=2)
    cluster.apply(make.nodes(3), make.pod("p"))
    assert [scores["taste"] for scores in cluster.explain("p").scores.values()] == [0, 0, 80]
    cluster.settle()
    assert node_of(cluster, "p") == "node-2"


@pytest.mark.cluster(scheduler_config=profile(plugins={"filter": disabled("taste"), "multiPoint": enabled(taste=3)}))
def test_a_profile_can_weigh_and_disable_a_fake_plugin_by_its_name(cluster):
    fake = FakePlugin("taste")
    fake.add_reactor("scheduler.filter", lambda action: False)
    fake.add_reactor("scheduler.score", lambda action: 10)
    cluster.install(fake)
    cluster.apply(make.nodes(2))
    assert cluster.explain(make.pod("p")).scores["node-0"]["taste"] == 30


@pytest.mark.parametrize(
    "point", ["pre_filter", "filter", "pre_score", "score", "reserve", "permit", "pre_bind", "bind"]
)
def test_a_scripted_error_costs_one_attempt(cluster, point):
    cluster.react(f"scheduler.{point}", times=1, raises=PluginError("boom"))
    cluster.apply(make.nodes(2), make.pod("p"))
    cluster.settle()
    assert (node_of(cluster, "p"), condition_of(cluster, "p")["reason"]) == (None, "SchedulerError")
    assert "boom" in condition_of(cluster, "p")["message"]
    cluster.actions.where("scheduler.unreserve").assert_count(point in ("reserve", "permit", "pre_bind", "bind"))
    cluster.advance(1)
    assert node_of(cluster, "p") is not None


def test_a_reactor_can_hold_a_pod_at_permit(cluster):
    hold = cluster.react("scheduler.permit", returns=Status.wait("1m"))
    cluster.apply(make.node("n"), make.pod("p"))
    cluster.advance(59)
    assert node_of(cluster, "p") is None
    hold.actions[0].handle.waiting_pods[0].allow()
    cluster.settle()
    assert node_of(cluster, "p") == "n"
