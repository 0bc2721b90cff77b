"""Twelve tests that pass by themselves, and fail under their sweeps: pytest examples/sweeps/planted_bugs.py"""

import informers
import kopf_operators
import pytest
import reconcilers
import stories
from kubernetes import client

from harness import make


@pytest.mark.fault_sweep
def test_one_backup_is_started(cluster):
    reconcilers.start_backup_blindly(client.CoreV1Api())
    assert len(cluster.list("Pod")) == 1


@pytest.mark.fault_sweep
def test_the_feature_is_enabled(cluster):
    cluster.apply(make.config_map("settings", {"enabled": "false"}))
    reconcilers.enable_with_stale_object(client.CoreV1Api())
    assert cluster.get("ConfigMap", "settings")["data"] == {"enabled": "true"}


@pytest.mark.fault_sweep
def test_both_objects_are_made(cluster):
    cluster.run(reconcilers.provision_once, client.CoreV1Api())
    assert cluster.get("Secret", "db")
    assert cluster.get("ConfigMap", "db")


@pytest.mark.fault_sweep
def test_the_end_of_a_task_is_seen(cluster):
    cluster.image("*", runs_for="5m")
    cluster.apply(make.nodes(1), make.pod("task", spec={"restartPolicy": "Never"}))
    assert reconcilers.wait_without_listing_again(client.CoreV1Api(), "task")


@pytest.mark.fault_sweep(depth=2)
def test_no_lock_is_left(cluster):
    stories.no_lock_is_left(cluster, reconcilers.migrate_and_unlock_once)


@pytest.mark.fault_sweep
def test_two_copies_take_two_ports(cluster):
    stories.two_copies_take_two_ports(cluster, reconcilers.take_port_unchecked)


@pytest.mark.fault_sweep
def test_an_app_has_one_worker(cluster):
    stories.an_app_has_one_worker(cluster, informers.CountingWorkers.main)


@pytest.mark.fault_sweep
def test_a_copy_goes_with_its_source(cluster):
    stories.a_copy_goes_with_its_source(cluster, informers.ForgetfulMirror.main)


@pytest.mark.fault_sweep(depth=2)
def test_a_new_owner_keeps_its_volume(cluster):
    stories.a_new_owner_keeps_its_volume(cluster, informers.VolumesByName.main)


@pytest.mark.fault_sweep
def test_server_and_client_share_a_password(cluster):
    stories.server_and_client_share_a_password(cluster, kopf_operators.new_password_on_retry)


@pytest.mark.fault_sweep
def test_a_deleted_database_is_unlisted(cluster):
    stories.a_deleted_database_is_unlisted(cluster, kopf_operators.cleanup_on_event)


@pytest.mark.fault_sweep
def test_the_settings_are_replaced(cluster):
    stories.the_settings_are_replaced(cluster, kopf_operators.replace_what_exists)
