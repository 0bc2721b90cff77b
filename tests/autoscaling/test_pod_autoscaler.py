"""The autoscaler among the other components. Its arithmetic is checked in tests/conformance/test_autoscaler.py."""

import pytest

from harness import ApiError, Cluster, WaitTimeout, make
from harness.cluster import wiring_of
from tests.autoscaling.helpers import autoscaler, messages, replicas


@pytest.fixture(autouse=True)
def web(cluster):
    cluster.apply(make.nodes(2), make.deployment("web", 1, cpu="100m"))


def test_with_no_load_it_only_keeps_the_bounds(cluster):
    cluster.apply(autoscaler(least=3))
    cluster.settle()
    assert len(cluster.list("Pod")) == 3
    cluster.advance("1h")
    assert replicas(cluster) == 3
    assert wiring_of(cluster).runtime.loop.next_due is None


def test_a_wait_that_times_out_names_the_metric_that_is_missing(cluster):
    queue = {"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": 10}}
    cluster.apply(autoscaler(metrics=[{"type": "External", "external": queue}]))
    cluster.metric("qeueu", 50)
    with pytest.raises(WaitTimeout, match=r"the autoscaler default/web is stuck: .* could not find the metric queue"):
        cluster.run_until(lambda: replicas(cluster) == 5)


def test_it_can_be_switched_off():
    with Cluster(controllers={"-horizontal-pod-autoscaler"}) as cluster:
        cluster.apply(make.deployment("web", 1), autoscaler(least=3))
        cluster.advance("1m")
        assert replicas(cluster) == 1


def test_it_sleeps_under_steady_load_and_remembers_that_when_woken(cluster):
    cluster.apply(autoscaler())
    cluster.demand("web", cpu="300m")
    cluster.advance("20m")
    assert replicas(cluster) == 6
    assert wiring_of(cluster).runtime.loop.next_due is None
    cluster.advance("1d7s")
    cluster.demand("web", cpu="50m")
    cluster.advance("292s")
    assert replicas(cluster) == 6
    cluster.advance("1s")
    assert replicas(cluster) == 1


def test_a_function_of_time_keeps_it_awake(cluster):
    cluster.apply(autoscaler())
    cluster.demand("web", cpu=lambda seconds: "200m" if seconds > 3600 else "50m")
    cluster.advance("1h")
    assert replicas(cluster) == 1
    cluster.advance("15s")
    assert replicas(cluster) == 4


def test_it_wakes_for_a_target_that_comes_later(cluster):
    cluster.apply(autoscaler("api", least=2))
    cluster.advance("1h")
    cluster.apply(make.deployment("api", 1))
    cluster.advance("15s")
    assert replicas(cluster, "api") == 2


def test_a_shared_pods_metric_falls_as_pods_come(cluster):
    source = {"metric": {"name": "rps"}, "target": {"type": "AverageValue", "averageValue": "100"}}
    cluster.apply(autoscaler(metrics=[{"type": "Pods", "pods": source}]))
    cluster.metric("rps", 700, shared=True)
    cluster.advance("10m")
    assert replicas(cluster) == 7


def test_a_failed_rescale_is_reported_and_tried_again(cluster):
    fault = cluster.react("api.update", subresource="scale", raises=ApiError(503, "busy"))
    cluster.apply(autoscaler(least=2))
    cluster.advance("10m")
    assert messages(cluster, "FailedRescale")[0].startswith("New size: 2; reason: Current number of replicas below")
    fault.remove()
    cluster.advance("15s")
    assert replicas(cluster) == 2


@pytest.mark.parametrize("rest", ["1m", "1h"])
def test_a_fork_goes_on_as_its_original_does(cluster, rest):
    cluster.apply(autoscaler())
    cluster.demand("web", cpu="300m")
    cluster.advance(rest)
    with cluster.fork() as twin:
        for each in (cluster, twin):
            each.demand("web", cpu="50m")
            each.run_until(lambda each=each: replicas(each) == 1)
        assert twin.now == cluster.now


def test_an_autoscaler_that_is_deleted_scales_no_more(cluster):
    cluster.apply(autoscaler(least=3))
    cluster.delete("hpa", "web")
    cluster.advance("1m")
    assert replicas(cluster) == 1
