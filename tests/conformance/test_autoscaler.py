"""The HorizontalPodAutoscaler against kube-controller-manager: replicas, status and conditions after every sync."""

import gzip
import json
import re
from pathlib import Path

import pytest

from harness import Cluster, make
from tests.conformance.autoscaler.player import Player
from tests.conformance.autoscaler.stories import STORIES

RECORDED = gzip.decompress((Path(__file__).parent / "cases/autoscaler.json.gz").read_bytes()).decode()
# The real controller lists rival autoscalers in a random order.
ANSWERS = json.loads(re.sub(r"HPAs: \[(.*?)\]", lambda it: f"HPAs: [{' '.join(sorted(it[1].split()))}]", RECORDED))


class HarnessSide:
    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace
        self.create = cluster.apply
        self.metric = cluster.metric

    def now(self):
        return self.cluster.now

    def get(self, kind, name):
        return self.cluster.get(kind, name, self.namespace)

    def patch(self, kind, name, changes):
        self.cluster.patch(kind, name, changes, self.namespace)

    def delete(self, kind, name):
        self.cluster.delete(kind, name, self.namespace)

    def events(self):
        return self.cluster.list("Event", self.namespace)

    def demand(self, **totals):
        self.cluster.demand("web", self.namespace, **totals)

    def usage(self, image, **amounts):
        self.cluster.image(image, usage=amounts)


@pytest.mark.parametrize("name", STORIES)
def test_each_sync_is_that_of_the_real_controller(name):
    only = {"controllers": {"horizontal-pod-autoscaler"}, "admission": {"-ServiceAccount"}}
    with Cluster(scheduler=False, agents=False, **only) as cluster:
        cluster.apply(make.namespace(name))
        player = Player(HarnessSide(cluster, name), STORIES[name])
        player.begin()
        cluster.advance(6)
        for sync, expected in enumerate(ANSWERS[name]["syncs"], 1):
            cluster.advance(15)
            assert player.snapshot() == expected, f"after sync {sync}"
            player.follow_replicas()
            player.act(sync)
        assert player.events() == sorted({tuple(event) for event in ANSWERS[name]["events"]})
