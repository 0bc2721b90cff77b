"""A cycle's report explains each eviction, and each candidate that stayed."""

import pytest

from harness import ApiError, NotSimulatedWarning, make
from tests.descheduler.support import LOW, PREFERRED, avoids, policy, prefers, running, spreads, sweep

pytestmark = pytest.mark.cluster(scheduler=False, controllers=False, agents=False)
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


@pytest.fixture
def cluster(cluster):
    cluster.load(make.nodes(2, zones=2, cpu=10))
    return cluster


def pair(**options):
    return [running("web-1", **options), running("web-2", **options)]


def kept(report):
    return {refusal.pod.partition("/")[2]: refusal.kept_by for refusal in report.refusals}


@pytest.mark.parametrize(
    ("plugins", "objects", "reason"),
    [
        ({"PodLifeTime": {"maxPodLifeTimeSeconds": 3600}}, [running("web-2")], "it is 24h old, over 1h"),
        (
            {"RemoveFailedPods": {}},
            [running("web-2", status={"phase": "Failed"})],
            "it has failed, and it is 24h old, at least 1h",
        ),
        (
            {"RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 5}},
            [running("web-2", status={"containerStatuses": [{"name": "main", "restartCount": 7}]})],
            "it has restarted 7 times, at least 5",
        ),
        (
            {"RemovePodsViolatingNodeTaints": {}},
            [running("web-2"), make.node("node-0", taints="team=db")],
            "it does not tolerate the taint team=db:NoSchedule",
        ),
        (
            {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [PREFERRED]}},
            [running("web-2", spec=prefers("kubernetes.io/hostname", "node-1"))],
            "its preferred node affinity weighs 0 on its node, and 100 on the best",
        ),
        (
            {"RemovePodsViolatingInterPodAntiAffinity": {}},
            pair(spec=avoids("web")),
            'it avoids "app=web", and shares kubernetes.io/hostname=node-0 with default/web-1',
        ),
        (
            {"RemoveDuplicates": {}},
            pair(),
            'node-0 has 2 of the 2 pods of the ReplicaSet "web"; over 2 nodes its share is 1',
        ),
        (
            {"RemovePodsViolatingTopologySpreadConstraint": {}},
            pair(spec=spreads("web")),
            'topology.kubernetes.io/zone=zone-0 has 2 pods of "app=web" and another domain 0, over maxSkew 1',
        ),
        (
            {"LowNodeUtilization": LOW},
            pair(cpu=4),
            "node-0 is at cpu 80%, over the target of cpu 50%; the pod takes cpu 40%",
        ),
        (
            {"HighNodeUtilization": {"thresholds": {"cpu": 20}}},
            [running("web-2", cpu=1), running("db-1", "node-1", cpu=5)],
            "node-0 is at cpu 10%, within the threshold of cpu 20%",
        ),
    ],
    ids=lambda value: "".join(value) if isinstance(value, dict) else "",
)
def test_each_strategy_gives_its_numbers(cluster, plugins, objects, reason):
    cluster.load(objects)

    (eviction,) = cluster.deschedule(policy(**plugins)).evictions

    assert (eviction.pod, eviction.node, eviction.profile) == ("default/web-2", "node-0", "default")
    assert ([eviction.strategy], eviction.reason) == (list(plugins), reason)


@pytest.mark.parametrize(
    ("evictor", "options", "kept_by", "reason"),
    [
        ({}, {"owner": None}, "BarePods", "it has no owner"),
        ({}, {"owner": None, "status": {"phase": "Failed"}}, "FailedBarePods", "has failed"),
        ({}, {"owner": "DaemonSet"}, "DaemonSetPods", 'the DaemonSet "web" owns it'),
        ({}, {"annotations": {"kubernetes.io/config.source": "file"}}, "StaticPods", "static"),
        ({}, {"spec": SCRATCH}, "PodsWithLocalStorage", 'the emptyDir volume "scratch"'),
        ({"priorityThreshold": {"value": 5}}, {"spec": {"priority": 9}}, "SystemCriticalPods", "9 is not below"),
        ({"ignorePvcPods": True}, {"spec": CLAIM}, "PodsWithPVC", '"data"'),
        ({"ignorePodsWithoutPDB": True}, {}, "PodsWithoutPDB", "no disruption budget"),
        ({"labelSelector": {"matchLabels": {"app": "db"}}}, {}, "labelSelector", '"app=db"'),
        ({"minReplicas": 3}, {}, "minReplicas", "has 1 of the 3 pods needed"),
        ({"minPodAge": "48h"}, {}, "minPodAge", "it started 24h ago, less than 48h"),
        ({"nodeFit": True}, {"cpu": 11}, "nodeFit", "it fits no other node (1 short of cpu)"),
    ],
)
def test_a_protected_candidate_is_put_down_to_its_protection(cluster, evictor, options, kept_by, reason):
    cluster.load(running("web-1", **options))

    report = cluster.deschedule(sweep(**evictor))

    assert (report.evicted, kept(report)) == ([], {"web-1": kept_by})
    assert reason in report.why("web-1")


@pytest.mark.parametrize("limit", ["Total", "PerNode", "PerNamespace"])
def test_every_candidate_behind_a_limit_is_listed(cluster, limit):
    cluster.load(pair(), running("web-3"))

    report = cluster.deschedule(sweep({f"maxNoOfPodsToEvict{limit}": 1}))

    assert report.evicted == ["default/web-1"]
    assert kept(report) == dict.fromkeys(["web-2", "web-3"], f"maxNoOfPodsToEvict{limit}")


def test_the_report_prints_a_line_for_each_decision_and_names_the_budget(cluster):
    counts = {"currentHealthy": 2, "desiredHealthy": 1, "disruptionsAllowed": 1, "expectedPods": 2}
    cluster.load(pair(), make.disruption_budget("web", min_available=1) | {"status": counts})

    report = cluster.deschedule(sweep())

    assert str(report).splitlines() == [
        "1 evicted, 1 kept",
        "  evicted default/web-1 from node-0 by PodLifeTime: it is 24h old, over 0s",
        "  kept default/web-2 on node-0 from PodLifeTime by PodDisruptionBudget: "
        'the budget "web" allows no more disruptions (it wants 1 of 2 pods healthy)',
    ]
    assert report.why("shop/cart") == "no strategy picked shop/cart"


@pytest.mark.parametrize(
    ("args", "taints", "kept_by"),
    [
        ({"evictionLimits": {"node": 0}}, None, "evictionLimits.node"),
        ({"evictableNamespaces": {"exclude": ["default"]}}, None, "evictableNamespaces"),
        ({}, "spot:PreferNoSchedule", "taints"),
    ],
)
def test_a_strategys_own_obstacles_are_reported(cluster, args, taints, kept_by):
    cluster.load(make.node("node-1", taints=taints), running("web-1", cpu=4), running("db-1", cpu=4, spec=SCRATCH))

    report = cluster.deschedule(policy(LowNodeUtilization=LOW | args))

    assert kept(report) == {"web-1": kept_by, "db-1": "PodsWithLocalStorage"}


@pytest.mark.parametrize("strategy", ["RemoveDuplicates", "RemovePodsViolatingTopologySpreadConstraint"])
def test_pods_that_a_strategy_does_not_count_are_reported_where_they_would_have_mattered(cluster, strategy):
    cluster.load(pair(spec=SCRATCH | spreads("web")), running("db-1", spec=SCRATCH | spreads("db")))

    stayed = kept(cluster.deschedule(policy(**{strategy: {}})))

    assert stayed["web-2"] == "PodsWithLocalStorage"
    assert "db-1" not in stayed


def test_a_cycle_or_a_strategy_with_nothing_to_do_says_why(cluster):
    assert cluster.deschedule(policy(LowNodeUtilization=LOW)).notes == [
        "LowNodeUtilization: no node is above its target (cpu 50%)"
    ]
    cluster.delete("Node", "node-1")
    assert cluster.deschedule(sweep()).notes == ["the cycle is skipped: it needs two ready nodes, and found 1"]


def test_a_failed_eviction_is_reported_and_does_not_count_against_a_limit(cluster):
    cluster.load(pair())
    cluster.react("api.evict", actor="descheduler", times=1, raises=ApiError(500))

    report = cluster.deschedule(sweep({"maxNoOfPodsToEvictTotal": 1, "evictionFailureEventNotification": True}))

    assert (report.evicted, kept(report)) == (["default/web-2"], {"web-1": "api.evict"})
    assert [(event["type"], event["reason"]) for event in cluster.list("Event")] == [
        ("Warning", "EvictionFailed"),
        ("Normal", "PodLifeTime"),
    ]


def test_a_pod_that_two_strategies_pick_is_evicted_once(cluster):
    cluster.load(make.node("node-0", taints="repair"), running("web-1"))

    report = cluster.deschedule(policy(RemovePodsViolatingNodeTaints={}, PodLifeTime={"maxPodLifeTimeSeconds": 0}))

    assert (report.evicted, report.refusals) == (["default/web-1"], [])


def test_a_sidecar_counts_as_an_init_container_as_it_does_upstream(cluster):
    sidecar = {"name": "proxy", "image": "p", "restartPolicy": "Always", "resources": {"requests": {"cpu": "4"}}}
    cluster.load(running("web-1", cpu=4, spec={"initContainers": [sidecar]}))

    assert cluster.deschedule(policy(LowNodeUtilization=LOW)).evicted == []


def test_a_pod_that_goes_at_once_makes_room_for_the_next(cluster):
    cluster.load(running("a-1", "node-1", cpu=4), running("b-1", cpu=3), running("c-1", "node-1", cpu=4, owner=None))
    twice = sweep(nodeFit=True)
    twice["profiles"] *= 2

    assert cluster.fork().deschedule(twice).evicted == ["default/a-1"]
    assert cluster.deschedule(twice | {"gracePeriodSeconds": 0}).evicted == ["default/a-1", "default/b-1"]


def test_a_pod_from_after_the_clusters_time_gets_a_warning(cluster):
    pod = running("web-1")
    pod["metadata"]["creationTimestamp"] = "2030-01-01T00:00:00Z"
    cluster.load(pod)

    with pytest.warns(NotSimulatedWarning, match="default/web-1 is newer than the clock"):
        assert cluster.deschedule(sweep()).evicted == []
