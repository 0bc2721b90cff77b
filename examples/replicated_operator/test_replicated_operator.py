"""Two replicas of an unchanged operator, inside the manifests that it ships with."""

from pathlib import Path

import pytest
from kubernetes import client

from harness import make

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def installed(cluster):
    cluster.image("example.com/backup-operator:*", runs=f"{HERE}/backup_operator.py:main")
    cluster.apply(make.nodes(3), HERE / "backup_operator.yaml")

    def no_backup_has_two_jobs():
        backups = [job.labels["backup"] for job in cluster.list("Job")]
        return len(backups) == len(set(backups))

    cluster.always(no_backup_has_two_jobs)
    cluster.settle()


def leader(cluster):
    return cluster.get("Lease", "backup-operator", "ops")["spec"].get("holderIdentity")


def back_up(cluster, name):
    """Ask for a backup, and return the pod that has started it."""
    cluster.apply({"apiVersion": "example.com/v1", "kind": "Backup", "metadata": {"name": name, "namespace": "ops"}})
    cluster.run_until(lambda: "status" in cluster.get("Backup", name, "ops"))
    return cluster.get("Backup", name, "ops")["status"]["startedBy"]


@pytest.mark.seed_sweep(3)
def test_the_other_replica_takes_over_when_the_leaders_node_fails(cluster):
    first = back_up(cluster, "monday")
    node = cluster.node(cluster.get("Pod", first, "ops")["spec"]["nodeName"])

    node.fail()
    failed = cluster.now
    second = back_up(cluster, "tuesday")

    assert second != first
    assert (cluster.now - failed).total_seconds() == 15  # When the Lease ran out.

    node.recover()
    assert back_up(cluster, "wednesday") == second
    assert len(cluster.list("Job")) == 3
    # The old leader crashed while it was cut off, and came back as a follower.
    last_run = client.CoreV1Api().read_namespaced_pod_log(first, "ops", previous=True)
    assert last_run.startswith("INFO started the backup monday\n")
    assert "MaxRetryError" in last_run


def test_a_leader_that_is_evicted_hands_over_without_waiting_for_the_lease(cluster):
    first = leader(cluster)

    cluster.node(cluster.get("Pod", first, "ops")["spec"]["nodeName"]).drain()
    cluster.advance(5)

    assert leader(cluster) not in (first, None)


def test_without_the_election_work_is_done_twice(cluster):
    cluster.apply((HERE / "backup_operator.yaml").read_text().replace("[--leader-elect]", "[]"))
    cluster.settle()

    with pytest.raises(AssertionError, match="no_backup_has_two_jobs"):
        back_up(cluster, "monday")
