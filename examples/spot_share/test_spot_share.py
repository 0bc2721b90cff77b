"""Does our placement policy keep 40% of the web pods on spot nodes, and what happens when those are full?"""

from collections import Counter
from pathlib import Path

import pytest

from harness import make

POLICY = Path(__file__).with_name("spot_share_policy.yaml")


@pytest.fixture(autouse=True)
def nodes(cluster):
    cluster.apply(
        POLICY, make.nodes(2, prefix="spot", cpu=4, labels={"capacity": "spot"}), make.nodes(2, prefix="regular")
    )


def scale(cluster, replicas):
    cluster.apply(make.deployment("web", replicas, cpu=1))
    cluster.settle()


def split(cluster):
    return Counter(pod["spec"].get("nodeName", "pending").partition("-")[0] for pod in cluster.list("Pod"))


def test_the_share_holds_as_the_workload_grows(cluster):
    scale(cluster, 10)
    assert split(cluster) == {"spot": 4, "regular": 6}
    scale(cluster, 20)
    assert split(cluster) == {"spot": 8, "regular": 12}


def test_strict_pods_wait_for_spot_capacity_and_explain_says_why(cluster):
    scale(cluster, 25)
    assert split(cluster) == {"spot": 8, "regular": 15, "pending": 2}

    rejected = cluster.explain(cluster.list("Pod", fields="spec.nodeName=")[0]).rejected
    assert (rejected["spot-0"].plugin, rejected["regular-0"].plugin) == ("NodeResourcesFit", "placementpolicy")


def test_best_effort_lets_the_waiting_pods_run_elsewhere(cluster):
    scale(cluster, 25)
    cluster.patch("PlacementPolicy", "web-on-spot", {"spec": {"enforcementMode": "BestEffort"}})
    cluster.settle()
    assert split(cluster) == {"spot": 8, "regular": 17}
