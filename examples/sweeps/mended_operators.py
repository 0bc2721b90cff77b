"""The rest of `test_mended.py`, with hundreds of runs: pytest examples/sweeps/mended_operators.py"""

import informers
import kopf_operators
import pytest
import stories


@pytest.mark.fault_sweep
def test_a_copy_goes_with_its_source(cluster):
    stories.a_copy_goes_with_its_source(cluster, informers.ThoroughMirror.main)


@pytest.mark.fault_sweep(depth=2)
def test_a_new_owner_keeps_its_volume(cluster):
    stories.a_new_owner_keeps_its_volume(cluster, informers.VolumesByUid.main)


@pytest.mark.fault_sweep
def test_server_and_client_share_a_password(cluster):
    stories.server_and_client_share_a_password(cluster, kopf_operators.one_password)


@pytest.mark.fault_sweep
def test_a_deleted_database_is_unlisted(cluster):
    stories.a_deleted_database_is_unlisted(cluster, kopf_operators.cleanup_with_finalizer)


@pytest.mark.fault_sweep
def test_the_settings_are_replaced(cluster):
    stories.the_settings_are_replaced(cluster, kopf_operators.replace_or_create)
