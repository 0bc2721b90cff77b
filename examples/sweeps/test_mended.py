"""The mended code passes under every fault and seed. `planted_bugs.py` has the same tests for the faulty code.

The five sweeps that take longest are in `mended_operators.py`.
"""

import informers
import pytest
import reconcilers
import stories
from kubernetes import client

from harness import make


@pytest.mark.fault_sweep
def test_one_backup_is_started(cluster):
    reconcilers.start_backup(client.CoreV1Api())
    assert len(cluster.list("Pod")) == 1


@pytest.mark.fault_sweep
def test_the_feature_is_enabled(cluster):
    cluster.apply(make.config_map("settings", {"enabled": "false"}))
    reconcilers.enable(client.CoreV1Api())
    assert cluster.get("ConfigMap", "settings")["data"] == {"enabled": "true"}


@pytest.mark.fault_sweep
def test_both_objects_are_made(cluster):
    cluster.run(reconcilers.provision, client.CoreV1Api())
    assert cluster.get("Secret", "db")
    assert cluster.get("ConfigMap", "db")


@pytest.mark.fault_sweep
def test_the_end_of_a_task_is_seen(cluster):
    cluster.image("*", runs_for="5m")
    cluster.apply(make.nodes(1), make.pod("task", spec={"restartPolicy": "Never"}))
    assert reconcilers.wait(client.CoreV1Api(), "task")


@pytest.mark.seed_sweep(10)
def test_the_pods_node_is_cordoned(cluster):
    cluster.apply(make.nodes(2), make.pod("noisy"))
    cluster.settle()
    reconcilers.cordon_host_of("noisy")
    host = cluster.get("Pod", "noisy")["spec"]["nodeName"]
    assert cluster.get("Node", host)["spec"].get("unschedulable")


@pytest.mark.fault_sweep(depth=2)
def test_no_lock_is_left(cluster):
    stories.no_lock_is_left(cluster, reconcilers.migrate)


@pytest.mark.fault_sweep
def test_two_copies_take_two_ports(cluster):
    stories.two_copies_take_two_ports(cluster, reconcilers.take_port)


@pytest.mark.fault_sweep
def test_an_app_has_one_worker(cluster):
    stories.an_app_has_one_worker(cluster, informers.NamedWorkers.main)
