"""The arguments that descheduler 0.35 and 0.36 add."""

import pytest

from harness import ConfigError, make
from tests.descheduler.support import policy, running, sweep

pytestmark = pytest.mark.cluster(scheduler=False, controllers=False, agents=False)


@pytest.fixture
def cluster(cluster):
    cluster.load(make.nodes(2))
    return cluster


@pytest.mark.parametrize(
    ("arguments", "evicted"),
    [
        ({"maxPodLifeTimeSeconds": 5, "ownerKinds": {"include": ["Job"]}}, ["task-1"]),
        ({"maxPodLifeTimeSeconds": 5, "ownerKinds": {"exclude": ["Job"]}}, ["killed-1", "web-1"]),
        ({"states": ["OOMKilled"]}, ["killed-1"]),
        ({"exitCodes": [137]}, ["killed-1"]),
        ({"exitCodes": [1], "states": ["OOMKilled"]}, []),
        ({"conditions": [{"type": "Ready", "status": "True"}]}, ["task-1", "web-1"]),
        ({"conditions": [{"type": "Ready", "minTimeSinceLastTransitionSeconds": 3600}]}, ["killed-1"]),
        ({"conditions": [{"type": "Ready", "minTimeSinceLastTransitionSeconds": 3601}]}, []),
    ],
)
def test_pod_life_time_evicts_what_meets_every_criterion(cluster, arguments, evicted):
    killed = {
        "containerStatuses": [{"name": "main", "state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}],
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2024-12-31T23:00:00Z"}],
    }
    task = running("task-1", owner="Job", api_version="batch/v1")
    cluster.load(running("web-1"), running("killed-1", status=killed), task)

    assert sorted(cluster.deschedule(policy(PodLifeTime=arguments)).evicted) == [f"default/{name}" for name in evicted]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ownerKinds": {"include": ["Job"], "exclude": ["Job"]}}, "only one of include and exclude"),
        ({"conditions": [{}]}, r"conditions\[0\]: needs a type"),
    ],
)
def test_criteria_that_say_nothing_or_disagree_are_refused(cluster, arguments, message):
    with pytest.raises(ConfigError, match=message):
        cluster.deschedule(policy(PodLifeTime={"maxPodLifeTimeSeconds": 5, **arguments}))


def test_the_evictor_keeps_to_namespaces_with_a_label(cluster):
    cluster.load(make.namespace("open", {"deschedule": "yes"}), running("a-1", namespace="open"), running("b-1"))

    report = cluster.deschedule(sweep(namespaceLabelSelector={"matchLabels": {"deschedule": "yes"}}))

    assert report.evicted == ["open/a-1"]
    assert [refusal.kept_by for refusal in report.refusals] == ["namespaceLabelSelector"]


def test_the_evictor_protects_only_the_claims_of_some_classes(cluster):
    for name in ("local", "network"):
        spec = {"storageClassName": name, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}
        cluster.load({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
        cluster.load(running(f"{name}-1", spec={"volumes": [volume]}))
    config = {"PodsWithPVC": {"protectedStorageClasses": [{"name": "local"}]}}

    report = cluster.deschedule(sweep(podProtections={"extraEnabled": ["PodsWithPVC"], "config": config}))

    assert report.evicted == ["default/network-1"]
