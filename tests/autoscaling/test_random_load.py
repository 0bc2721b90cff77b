"""Random load, failures and workloads under both autoscalers."""

import random

import pytest

from harness import Cluster, make
from harness.cluster import wiring_of
from tests.autoscaling.helpers import autoscaler
from tests.descheduler.support import avoids, spreads

NAMES = ("plain", "apart", "spread")


def explanations(cluster):
    probes = [
        make.pod("probe", cpu=1, labels={"app": "spread"}, spec=spec) for spec in (spreads("spread"), avoids("apart"))
    ]
    return [(decision.scores, decision.rejected) for decision in map(cluster.explain, probes)]


@pytest.mark.parametrize("seed", range(3))
def test_the_cluster_comes_to_rest_with_room_for_every_pod(seed):
    rng = random.Random(seed)
    with Cluster(seed=seed) as cluster:
        cluster.node_group("small", min_size=3, max_size=4, cpu=4, zones=3)
        cluster.node_group("large", max_size=20, cpu=8, zones=3, starts_in="45s")
        cluster.apply(
            make.daemon_set("logs", cpu="200m", priority_class="system-node-critical"),
            make.disruption_budget("plain", max_unavailable=1),
        )
        for name, spec in zip(NAMES, ({}, avoids("apart"), spreads("spread")), strict=True):
            cluster.apply(make.deployment(name, cpu=rng.choice([1, 2]), spec=spec), autoscaler(name, most=8))
        cluster.always(lambda: len(cluster.list("Node", labels="kube-harness.io/node-group=small")) <= 4)
        for _ in range(8):
            cluster.demand(rng.choice(NAMES), cpu=rng.choice(["100m", 2, 9]))
            if rng.random() < 0.3:
                cluster.delete("Node", rng.choice(cluster.list("Node")).name)
            cluster.advance(rng.choice(["20s", "3m", "25m"]))
            with cluster.fork() as twin:  # Its scheduler has a new cache, in which nothing was ever simulated.
                assert explanations(twin) == explanations(cluster)

        cluster.advance("4h")

        assert cluster.list("Pod", fields="status.phase=Pending") == []
        assert wiring_of(cluster).runtime.loop.next_due is None
