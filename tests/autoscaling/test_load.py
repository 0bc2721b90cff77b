import pytest
from kubernetes import client

from harness import make


def top(cluster, plural="pods", **query):
    api = client.CustomObjectsApi(cluster.client())
    items = api.list_cluster_custom_object("metrics.k8s.io", "v1beta1", plural, **query)["items"]
    if plural == "nodes":
        return {item["metadata"]["name"]: item["usage"] for item in items}
    return [[each["usage"]["cpu"] for each in item["containers"]] for item in items]


@pytest.fixture
def web(cluster):
    cluster.apply(make.nodes(1), make.deployment("web", 2, cpu="100m", memory="64Mi", image="web:1"))
    cluster.settle()


def test_containers_use_what_they_request_until_told_otherwise(cluster, web):
    assert top(cluster, "nodes") == {"node-0": {"cpu": "200m", "memory": "128Mi"}}
    cluster.image("web:*", usage={"cpu": "30m"})
    assert top(cluster, "nodes") == {"node-0": {"cpu": "60m", "memory": "128Mi"}}


def test_usage_leaves_the_rest_of_an_image_script_alone(cluster):
    cluster.image("web:*", starts_in="1m")
    cluster.image("web:*", usage={"cpu": "30m"})
    cluster.apply(make.nodes(1), make.pod("p", image="web:1"))
    cluster.advance("59s")
    assert top(cluster) == []
    cluster.advance("1s")
    assert top(cluster) == [["30m"]]


def test_ready_pods_share_a_demand_that_follows_the_clock(cluster, web):
    cluster.advance("1h")
    cluster.demand("web", cpu=lambda seconds: 0.1 + seconds / 300)
    cluster.advance("1m")
    assert top(cluster) == [["150m"], ["150m"]]
    cluster.pod(cluster.list("Pod")[0].name).set_ready(False)
    cluster.settle()
    assert top(cluster) == [["0"], ["300m"]]


def test_a_pods_share_is_split_as_its_requests_are(cluster):
    containers = [
        {"name": name, "image": "a", "resources": {"requests": {"cpu": cpu}}}
        for name, cpu in zip("ab", "31", strict=True)
    ]
    cluster.apply(make.nodes(1), make.daemon_set("logs", spec={"containers": containers}), make.pod("other"))
    cluster.demand("ds/logs", cpu="1001m")
    cluster.settle()
    assert top(cluster, label_selector="app=logs") == [["751m", "250m"]]


def test_a_node_that_is_lost_has_no_metrics(cluster, web):
    cluster.node("node-0").fail()
    cluster.advance("1m")
    assert (top(cluster), top(cluster, "nodes")) == ([], {})
    with pytest.raises(client.ApiException, match="Not Found"):
        client.CustomObjectsApi(cluster.client()).get_cluster_custom_object(
            "metrics.k8s.io", "v1beta1", "nodes", "node-0"
        )


def test_a_fork_has_the_load_and_then_its_own(cluster, web):
    cluster.demand("web", cpu=1)
    with cluster.fork() as twin:
        assert top(twin) == [["500m"], ["500m"]]
        twin.demand("web", cpu=2)
    assert top(cluster) == [["500m"], ["500m"]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda it: it.demand("wbe", cpu=1), 'no workload "wbe" in the namespace default; did you mean "web"'),
        (lambda it: it.demand("web", "shop", cpu=1), 'did you mean namespace="default"'),
        (lambda it: it.demand("web"), "demand needs cpu=, memory= or both"),
        (lambda it: it.demand("web", cpu=1, memory="1GB"), "demand of web for memory: '1GB' is not a quantity"),
        (lambda it: it.demand("web", cpu=lambda seconds: None), "after 0s: None is not a quantity"),
        (lambda it: it.demand("node/node-0", cpu=1), "Node node-0 has no selector of pods"),
        (lambda it: it.metric("queue", -1), 'metric "queue": must not be negative'),
        (lambda it: it.image("web:*", usage={"cpus": 1}), 'not "cpus"; did you mean "cpu"'),
        (lambda it: it.image("web:*", usage="1"), "usage is a dict"),
        (lambda it: it.image("web:*", usage={"cpu": 1}, start_in=1), 'no option "start_in"'),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cluster, web, mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(cluster)
    assert top(cluster) == [["100m"], ["100m"]]
