"""Each node that arrives has the real scheduler rewrite every pod that still waits, so the writes grow as a square."""

import time
from collections import Counter

import pytest

from harness import Cluster, make
from tests.real.realkube import RealKube

PODS = "/api/v1/namespaces/default/pods"


def waiting(pods):
    """How many pods without a node have each message."""
    unbound = [pod for pod in pods if "nodeName" not in pod["spec"]]
    return Counter(condition["message"] for pod in unbound for condition in pod["status"].get("conditions", ()))


def becomes(read, wanted):
    deadline = time.monotonic() + 30
    while (found := read()) != wanted and time.monotonic() < deadline:
        time.sleep(0.2)
    return found


@pytest.mark.parametrize(("size", "rewrites"), [(40, 60), (400, 7800)])
def test_each_node_changes_the_message_of_every_waiting_pod(size, rewrites):
    config = {"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1}
    pods = [make.pod(f"pod-{index}", cpu=1) for index in range(size)]
    seen = Counter()
    with RealKube(scheduler=True, scheduler_config=config) as kube, Cluster(controllers=False) as cluster:
        cluster.apply(pods)
        for pod in pods:
            assert kube.request("POST", PODS, pod)[0] == 201
        for node in make.nodes(size // 10, cpu=10):
            assert kube.request("POST", "/api/v1/nodes", node)[0] == 201
            cluster.apply(node)
            cluster.advance(20)
            ours = waiting(cluster.list("Pod"))
            assert becomes(lambda: waiting(kube.request("GET", PODS)[1]["items"]), ours) == ours
            assert seen.keys().isdisjoint(ours)
            seen += ours
    assert seen.total() == rewrites
