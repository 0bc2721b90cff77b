import pytest

from harness import ApiError, PluginError, WaitTimeout, make
from harness.cluster import wiring_of
from tests.autoscaling.helpers import messages, node_names
from tests.descheduler.support import avoids, spreads

ANNOTATION = "cluster-autoscaler.kubernetes.io/"
SAFE = f"{ANNOTATION}safe-to-evict"
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}


def pending(cluster):
    return cluster.list("Pod", fields="status.phase=Pending")


def test_it_adds_as_many_nodes_as_the_pods_need_and_then_rests(cluster):
    cluster.node_group("pool", min_size=1, max_size=9, cpu=4)
    cluster.apply(make.deployment("web", 7, cpu=2))
    cluster.advance("129s")
    assert node_names(cluster) == ["pool-0"]
    cluster.advance("1s")
    assert node_names(cluster) == ["pool-0", "pool-1", "pool-2", "pool-3"]
    assert set(messages(cluster, "TriggeredScaleUp")) == {"pod triggered scale-up: [{pool 1->4 (max: 9)}]"}
    cluster.advance("10m")
    assert pending(cluster) == []
    assert wiring_of(cluster).runtime.loop.next_due is None


def test_daemons_take_their_part_of_each_new_node(cluster):
    limited = {"containers": [{"name": "a", "image": "a", "resources": {"limits": {"cpu": "1"}}}]}
    cluster.node_group("pool", max_size=9, cpu=4)
    cluster.apply(make.daemon_set("logs", spec=limited), make.deployment("web", 3, cpu=2))
    cluster.advance("10s")
    assert len(cluster.actions.where("autoscaler.scale_up").assert_once().nodes) == 3


def test_it_picks_the_group_that_fits_with_the_least_waste(cluster):
    cluster.node_group("large", max_size=3, cpu=32)
    cluster.node_group("tainted", max_size=3, cpu=3, taints="spot")
    cluster.node_group("small", max_size=3, cpu=4)
    cluster.apply(make.pod("p", cpu=3))
    cluster.advance("3m")
    assert node_names(cluster) == ["small-0"]


def test_it_heeds_zones_spreading_and_anti_affinity(cluster):
    cluster.node_group("pool", min_size=1, max_size=9, zones=3)
    cluster.apply(make.pod("far", node_selector={"topology.kubernetes.io/zone": "zone-2"}))
    cluster.advance("3m")
    cluster.apply(make.deployment("db", 3, spec=avoids("db") | spreads("db")))
    cluster.advance("1h")
    assert [node.labels["topology.kubernetes.io/zone"][-1] for node in cluster.list("Node")] == ["0", "2", "1"]
    assert pending(cluster) == []


def test_it_says_why_a_pod_brings_no_node(cluster):
    cluster.node_group("full", min_size=1, max_size=1, cpu=1)
    cluster.node_group("small", max_size=3, cpu=2)
    cluster.apply(
        make.priority_class("spare", -11), make.pod("big", cpu=3), make.pod("spare", cpu=2, priority_class="spare")
    )
    why = "1 max node group size reached, 1 Insufficient cpu"
    with pytest.raises(WaitTimeout, match=f"the node autoscaler adds no node for default/big: {why}"):
        cluster.run_until(lambda: not pending(cluster), "10m")
    assert messages(cluster, "NotTriggerScaleUp") == [f"pod didn't trigger scale-up: {why}"]
    assert node_names(cluster) == ["full-0"]


def test_it_asks_the_schedulers_reactors_too(cluster):
    cluster.node_group("pool", max_size=3)
    veto = cluster.react("scheduler.filter", lambda action: False)
    cluster.apply(make.pod("p"))
    cluster.advance("10m")
    assert node_names(cluster) == []
    veto.remove()
    cluster.advance("3m")
    assert node_names(cluster) == ["pool-0"]


def test_a_stock_out_sends_it_to_the_next_group(cluster):
    cluster.node_group("spot", max_size=9, cpu=4)
    cluster.node_group("on-demand", max_size=9, cpu=4)
    cluster.react("autoscaler.scale_up", name="spot", returns=1)
    cluster.apply(make.deployment("web", 3, cpu=3))
    cluster.advance("140s")
    assert node_names(cluster) == ["on-demand-0", "on-demand-1", "spot-0"]


def test_a_group_that_fails_backs_off_for_longer_each_time(cluster):
    cluster.node_group("pool", max_size=9)
    cluster.react("autoscaler.scale_up", raises=PluginError("no capacity"), times=3)
    cluster.apply(make.pod("p"))
    start = cluster.now
    cluster.run_until(lambda: not pending(cluster))
    assert [(it.time - start).seconds for it in cluster.actions.where("autoscaler.scale_up")] == [10, 310, 910, 2110]


@pytest.mark.parametrize(("delay", "node", "minutes"), [("9m", "pool-0", 9), ("1h", "pool-1", 15 + 5 + 2)])
def test_a_slow_node_is_waited_for_until_it_is_given_up(cluster, delay, node, minutes):
    cluster.node_group("pool", max_size=9)
    cluster.react("autoscaler.start_node", returns=delay, times=1)
    cluster.apply(make.pod("p"))
    start = cluster.now
    cluster.run_until(lambda: not pending(cluster))
    assert (node_names(cluster), (cluster.now - start).seconds) == ([node], minutes * 60 + 10)


def test_a_lost_node_is_replaced_up_to_the_minimum(cluster):
    cluster.node_group("pool", min_size=2, max_size=2)
    cluster.delete("Node", "pool-0")
    cluster.advance("3m")
    assert node_names(cluster) == ["pool-1", "pool-2"]


def lone_node(cluster, *workload):
    """A node of a group, with this workload on it, beside an empty node that belongs to no group."""
    cluster.node_group("pool", min_size=1, max_size=1, cpu=4)
    cluster.apply(workload)
    cluster.settle()
    cluster.apply(make.node("fixed", cpu=4))
    cluster.node_group("pool", max_size=1, cpu=4)


@pytest.mark.parametrize(
    "workload",
    [
        [make.deployment("web", 2, cpu="900m"), make.daemon_set("logs", spec=SCRATCH)],
        [make.deployment("web", 2), make.disruption_budget("web", max_unavailable=1)],
        [make.pod("web", annotations={SAFE: "true"}, spec=SCRATCH)],
        [make.deployment("web", annotations={f"{SAFE}-local-volumes": "other,scratch"}, spec=SCRATCH)],
        [make.deployment("web", spec={"volumes": [{"name": "v", "emptyDir": {"medium": "Memory"}}]})],
        [make.priority_class("spare", -11), make.pod("web", cpu=4, priority_class="spare")],
    ],
)
def test_a_node_goes_after_ten_unneeded_minutes(cluster, workload):
    lone_node(cluster, *workload)
    cluster.advance("10m")
    assert cluster.get("Node", "pool-0")["spec"]["taints"][0]["key"] == "DeletionCandidateOfClusterAutoscaler"
    cluster.advance("1m")
    assert node_names(cluster) == ["fixed"]
    assert pending(cluster) == []


@pytest.mark.parametrize(
    ("workload", "why"),
    [
        ([make.deployment("web", cpu=2)], "50% of it is requested"),
        ([make.pod("web")], "has no controller"),
        ([make.deployment("web", annotations={SAFE: "false"})], "is annotated"),
        ([make.deployment("web", spec=SCRATCH)], "has local storage, in its volume scratch"),
        ([make.deployment("dns", namespace="kube-system")], "is in kube-system"),
        ([make.deployment("web"), make.disruption_budget("web", min_available=1)], "PodDisruptionBudget web"),
        ([make.deployment("web", node_selector={"kube-harness.io/node-group": "pool"})], "fits on no other node"),
    ],
)
def test_a_node_stays_and_the_timeout_says_why(cluster, workload, why):
    lone_node(cluster, *workload)
    with pytest.raises(WaitTimeout, match=f"the node autoscaler keeps pool-0: .*{why}"):
        cluster.run_until(lambda: node_names(cluster) == ["fixed"])
    assert wiring_of(cluster).runtime.loop.next_due is None


def test_an_annotation_keeps_a_node(cluster):
    lone_node(cluster)
    cluster.patch("Node", "pool-0", {"metadata": {"annotations": {f"{ANNOTATION}scale-down-disabled": "true"}}})
    cluster.advance("1h")
    assert node_names(cluster) == ["fixed", "pool-0"]


def test_nodes_do_not_count_on_the_same_room(cluster):
    cluster.node_group("pool", min_size=5, max_size=5, cpu=10)
    cluster.apply(make.deployment("web", 5, cpu=4))
    cluster.settle()
    cluster.node_group("pool", max_size=5, cpu=10)
    cluster.advance("2h")
    assert len(node_names(cluster)) == 3
    cluster.actions.where("autoscaler.scale_up").assert_none()


def test_a_drain_that_is_refused_is_called_off_and_tried_later(cluster):
    lone_node(cluster, make.deployment("web"))
    refusal = cluster.react("api.evict", actor="cluster-autoscaler", raises=ApiError(429))
    cluster.advance("13m")
    assert "taints" not in cluster.get("Node", "pool-0")["spec"]
    assert "could not evict default/web-" in messages(cluster, "ScaleDownFailed")[0]
    refusal.remove()
    cluster.advance("10m")
    assert node_names(cluster) == ["fixed"]


def test_a_node_that_failed_goes_after_twenty_minutes(cluster):
    lone_node(cluster, make.deployment("web"))
    cluster.node("pool-0").fail()
    cluster.advance("20m")
    assert node_names(cluster) == ["fixed", "pool-0"]
    cluster.advance("1m")
    assert node_names(cluster) == ["fixed"]


def test_a_fork_has_the_groups_and_the_nodes_on_their_way(cluster):
    cluster.node_group("pool", max_size=3)
    cluster.apply(make.pod("p"))
    cluster.advance("1m")
    with cluster.fork() as twin:
        twin.advance("70s")
        assert (node_names(twin), node_names(cluster)) == (["pool-0"], [])
        twin.actions.where("autoscaler.scale_up").assert_none()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"min_size": 4}, "0 <= min_size <= max_size"),
        ({"starts_in": "1h"}, "starts_in is at most 15m"),
        ({"cpu": "lots"}, "cpu: 'lots' is not a quantity"),
        ({"cpus": 2}, 'no argument "cpus"; did you mean "cpu"'),
        ({"count": 2}, "in place of count"),
        ({"prefix": "Pool_A"}, "metadata.name"),
    ],
)
def test_a_bad_group_is_refused_whole(cluster, arguments, message):
    with pytest.raises((TypeError, ValueError, ApiError), match=message):
        cluster.node_group("pool", max_size=3, **arguments)
    cluster.apply(make.pod("p"))
    cluster.advance("5m")
    assert node_names(cluster) == []
