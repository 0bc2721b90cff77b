"""A placement policy, a virtual node and the descheduler together, through an outage of all spot nodes."""

from collections import Counter
from pathlib import Path

from harness import make

PLATFORM = Path(__file__).with_name("spot_to_virtual_platform.yaml")
BRING_HOME = Path(__file__).with_name("bring_home_policy.yaml")
SPOT_NODES = ["spot-0", "spot-1"]


def serving(cluster):
    """How many ready pods each kind of node has."""
    ready = [
        pod
        for pod in cluster.list("Pod")
        if any((each["type"], each["status"]) == ("Ready", "True") for each in pod["status"]["conditions"])
    ]
    return Counter(cluster.get("Node", pod["spec"]["nodeName"]).labels["capacity"] for pod in ready)


def test_the_spot_share_bursts_during_an_outage_and_comes_home_after_it(cluster):
    cluster.apply(
        make.nodes(2, prefix="spot", labels={"capacity": "spot"}),
        make.nodes(3, prefix="regular", labels={"capacity": "regular"}),
        make.virtual_node("virtual", vendor="aliyun", labels={"capacity": "virtual"}),
        PLATFORM,
    )
    cluster.settle()
    assert serving(cluster) == {"spot": 4, "regular": 6}

    for name in SPOT_NODES:
        cluster.node(name).fail()
    cluster.advance("10m")  # The nodes are noticed after 50 s, and their pods are replaced 5 minutes later.
    assert serving(cluster) == {"virtual": 4, "regular": 6}
    assert cluster.deschedule(BRING_HOME).evicted == []  # There is no home to go to yet.

    for name in SPOT_NODES:
        cluster.node(name).recover()
    cluster.advance("1m")
    assert len(cluster.deschedule(BRING_HOME).evicted) == 4
    cluster.advance("1m")
    assert serving(cluster) == {"spot": 4, "regular": 6}
    assert cluster.deschedule(BRING_HOME).evicted == []  # It has come to rest.
