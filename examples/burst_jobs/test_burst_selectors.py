"""Do our selectors send the overflow, and only the overflow, to the serverless provider?"""

from collections import Counter
from pathlib import Path

import pytest

from harness import PluginError, make

SELECTORS = Path(__file__).with_name("burst_selectors.yaml")


@pytest.fixture(autouse=True)
def nodes(cluster):
    cluster.apply(SELECTORS, make.node("own", cpu=4), make.virtual_node("virtual", vendor="aliyun"))


def workers(replicas, **labels):
    return make.deployment("workers", replicas, cpu=1, labels={"role": "worker", **labels})


def hosts(cluster, labels=None):
    return Counter(pod["spec"].get("nodeName", "pending") for pod in cluster.list("Pod", labels=labels))


def test_only_the_overflow_bursts_and_is_billed(cluster):
    cluster.apply(workers(7))
    cluster.settle()
    assert hosts(cluster) == {"own": 4, "virtual": 3}
    assert hosts(cluster, "billing=serverless") == {"virtual": 3}


def test_confidential_workers_wait_instead(cluster):
    cluster.apply(workers(7, data="confidential"))
    cluster.settle()
    assert hosts(cluster) == {"own": 4, "pending": 3}


def test_no_pod_reaches_the_provider_without_its_billing_label(cluster):
    cluster.react("policy.on_pod_scheduled", times=2, raises=PluginError("webhook down"))
    cluster.always(lambda: hosts(cluster, "!billing")["virtual"] == 0)
    cluster.apply(workers(7))
    cluster.advance("1m")
    assert hosts(cluster) == {"own": 4, "virtual": 3}
