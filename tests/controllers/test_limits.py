"""Workloads that ask for more pods than any machine could hold."""

import pytest
from kubernetes import client

from harness import Cluster, NotSettled, Unsupported, make

BILLIONS = 2**31 - 1
TOO_MANY = "default/big asks for 2,147,483,647 pods at once; kube-harness runs at most 500,000"


def replication_controller(name, replicas):
    manifest = make.replica_set(name, replicas)
    spec = {**manifest["spec"], "selector": manifest["spec"]["selector"]["matchLabels"]}
    return {**manifest, "apiVersion": "v1", "kind": "ReplicationController", "spec": spec}


def job(name, pods, **spec):
    manifest = make.job(name)
    manifest["spec"] |= {"parallelism": pods, "completions": pods, **spec}
    return manifest


def cron_job(name, pods):
    manifest = make.cron_job(name, "* * * * *")
    manifest["spec"]["jobTemplate"]["spec"] |= {"parallelism": pods, "completions": pods}
    return manifest


SCALABLE = [make.deployment, make.replica_set, make.stateful_set, replication_controller]
WORKLOADS = [*SCALABLE, job, cron_job]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_applying_one_is_refused_and_stores_nothing(cluster, workload):
    manifest = workload("big", BILLIONS)
    with pytest.raises(Unsupported, match=TOO_MANY):
        cluster.apply(manifest)
    assert cluster.list(manifest["kind"]) == []


@pytest.mark.parametrize("workload", WORKLOADS)
def test_the_largest_cluster_that_kubernetes_supports_is_within_the_limit(cluster, workload):
    [stored] = cluster.apply(workload("big", 150_000))
    assert stored.name == "big"


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_loaded_one_is_refused_by_its_controller_until_it_is_deleted(cluster, workload):
    [loaded] = cluster.load(workload("big", BILLIONS))
    with pytest.raises(Unsupported, match=TOO_MANY):
        cluster.settle()

    cluster.delete(loaded.kind, "big")
    cluster.settle()
    assert cluster.list("Pod") == []


@pytest.mark.parametrize("workload", SCALABLE)
def test_patching_or_scaling_one_up_is_refused(cluster, workload):
    [small] = cluster.apply(workload("big", 1))
    patch = {"spec": {"replicas": BILLIONS}}
    with pytest.raises(Unsupported, match=TOO_MANY):
        cluster.patch(small.kind, "big", patch)

    scale = {
        "Deployment": client.AppsV1Api().patch_namespaced_deployment_scale,
        "ReplicaSet": client.AppsV1Api().patch_namespaced_replica_set_scale,
        "StatefulSet": client.AppsV1Api().patch_namespaced_stateful_set_scale,
        "ReplicationController": client.CoreV1Api().patch_namespaced_replication_controller_scale,
    }[small.kind]
    with pytest.raises(client.ApiException, match=TOO_MANY) as refusal:
        scale("big", "default", patch)
    assert refusal.value.status == 501
    assert len(cluster.list("Pod")) == 1


def test_without_its_controller_one_is_only_stored():
    with Cluster(controllers=False) as cluster:
        [stored] = cluster.apply(make.deployment("big", BILLIONS))
    assert stored["spec"]["replicas"] == BILLIONS


def test_a_jobs_parallelism_counts_only_up_to_its_completions(cluster):
    cluster.apply(job("big", BILLIONS, completions=2))
    cluster.settle()
    assert len(cluster.list("Pod")) == 2


def test_an_indexed_job_costs_what_its_pods_do(cluster):
    policy = {"rules": [{"succeededIndexes": f"1-{BILLIONS - 1}", "succeededCount": 4}]}
    cluster.image("*", runs_for=5)
    cluster.apply(make.node("a"), job("big", 1, completions=BILLIONS, completionMode="Indexed", successPolicy=policy))
    cluster.advance("1m")

    status = cluster.get("Job", "big")["status"]
    assert (status["completedIndexes"], status["conditions"][-1]["type"]) == ("0-4", "Complete")


def test_billions_of_pods_that_take_no_time_are_a_runaway(cluster, monkeypatch):
    monkeypatch.setattr("harness.core.loop.BASE_CHANGES", 20)
    cluster.image("*", runs_for=0)
    cluster.apply(make.node("a"), job("big", 1, completions=BILLIONS))
    with pytest.raises(NotSettled, match="job-controller"):
        cluster.settle()
