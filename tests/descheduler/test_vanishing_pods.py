"""A pod that is gone at once must not change what the filters say of those that were picked with it."""

import pytest

from harness import make
from tests.descheduler.support import LOW, policy, prefers, running

FAILED = {"phase": "Failed", "containerStatuses": [{"name": "main", "restartCount": 3}]}
WEB = ["default/web-0", "default/web-1", "default/web-2"]


@pytest.mark.parametrize(
    "strategy",
    [
        {"RemoveFailedPods": {}},
        {"PodLifeTime": {"maxPodLifeTimeSeconds": 60}},
        {"RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 1}},
    ],
    ids=lambda strategy: next(iter(strategy)),
)
def test_finished_siblings_all_count_towards_min_replicas(cluster, strategy):
    cluster.load(make.nodes(2), [running(f"web-{index}", status=FAILED) for index in range(3)])

    assert sorted(cluster.deschedule(policy(DefaultEvictor={"minReplicas": 3}, **strategy)).evicted) == WEB


@pytest.mark.parametrize(
    "strategy",
    [
        {"RemovePodsViolatingNodeTaints": {}},
        {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": ["preferredDuringSchedulingIgnoredDuringExecution"]}},
        {"LowNodeUtilization": LOW},
    ],
    ids=lambda strategy: next(iter(strategy)),
)
def test_so_do_siblings_that_get_no_grace_period(cluster, strategy):
    cluster.load(make.node("node-0", cpu=10, taints="repair:NoSchedule"), make.node("node-1", labels={"disk": "ssd"}))
    cluster.load(running("db-0", owner=None, cpu=6))
    cluster.load([running(f"web-{index}", cpu=1, spec=prefers("disk", "ssd")) for index in range(3)])

    report = cluster.deschedule(policy({"gracePeriodSeconds": 0}, DefaultEvictor={"minReplicas": 3}, **strategy))

    assert sorted(report.evicted) == WEB
