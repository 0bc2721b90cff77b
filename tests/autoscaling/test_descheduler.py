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
