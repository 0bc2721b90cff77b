import pytest

from harness import ConfigError, make
from tests.descheduler.support import LOW, policy, running

PROVIDED = {"metricsProviders": [{"source": "KubernetesMetrics"}]}
MEASURED = LOW | {"metricsUtilization": {"source": "KubernetesMetrics"}}


def test_utilisation_from_metrics_is_what_pods_use(cluster):
    cluster.apply(make.nodes(2, cpu=10))
    cluster.load([running(f"web-{number}", cpu="100m") for number in range(4)])
    cluster.image("*", usage={"cpu": 2})

    assert cluster.deschedule(policy(LowNodeUtilization=LOW)).evicted == []
    report = cluster.deschedule(policy(PROVIDED, LowNodeUtilization=MEASURED))

    assert len(report.evicted) == 2
    assert "node-0 is at cpu 80%" in report.evictions[0].reason


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (policy(LowNodeUtilization=MEASURED), "needs metricsProviders"),
        (policy(PROVIDED, LowNodeUtilization=LOW | {"metricsUtilization": {}}), "source: must be KubernetesMetrics"),
        (
            policy(PROVIDED, LowNodeUtilization=MEASURED | {key: {"example.com/gpu": 20} for key in LOW}),
            "example.com/gpu: has no metrics",
        ),
    ],
)
def test_metrics_that_cannot_be_had_refuse_the_policy(cluster, source, message):
    cluster.apply(make.nodes(2))
    with pytest.raises(ConfigError, match=message):
        cluster.deschedule(source)


@pytest.mark.parametrize("interval", [0, "30m"])
def test_what_if_names_a_node_that_keeps_coming_for_an_evicted_pod(cluster, interval):
    cluster.image("*", stops_in="20s")
    cluster.apply(make.node("busy", cpu=4), make.node("tiny", cpu=2), make.deployment("web", cpu=3))
    cluster.node_group("pool", max_size=2, cpu=4)
    cluster.settle()

    result = cluster.what_if(policy(LowNodeUtilization=LOW), cycles=4, interval=interval)

    (loop,) = result.loops
    assert "the node autoscaler keeps growing and shrinking the group pool for it (4 scale-ups" in loop.cause
    assert [node.name for node in cluster.list("Node")] == ["busy", "tiny"]


def test_what_if_names_a_loop_that_only_the_node_autoscaler_closes(cluster):
    cluster.image("*", stops_in="20s")
    cluster.node_group("pool", max_size=3, cpu=4, starts_in=0)
    cluster.apply(make.node("tiny", cpu=1), make.deployment("web", cpu=3))
    cluster.advance("1m")

    result = cluster.what_if(policy(PodLifeTime={"maxPodLifeTimeSeconds": 30}), cycles=3)

    assert [(move.from_node, move.to_node) for move in result.moves] == [
        (f"pool-{n}", f"pool-{n + 1}") for n in range(3)
    ]
    assert "the group pool for it (3 scale-ups, 3 nodes removed)" in str(result)


def test_what_if_sees_no_loop_where_the_two_agree(cluster):
    cluster.node_group("pool", min_size=3, max_size=3, cpu=4)
    cluster.apply(make.deployment("web", 3, cpu=1))
    cluster.settle()
    cluster.node_group("pool", max_size=3, cpu=4)

    result = cluster.what_if(policy(LowNodeUtilization=LOW))

    assert (result.converged, result.loops, len(result.after)) == (True, [], 1)
    assert "no scale-ups, 2 nodes removed (it began before the first cycle)" in result.notes[-1]
