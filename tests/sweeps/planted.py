"""The examples of `examples/sweeps`, and for each planted bug a run that shows it."""

import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "sweeps"
RUNS = {
    "test_one_backup_is_started": "lost-response@create:Pod:1",
    "test_the_feature_is_enabled": "conflict@update:ConfigMap:1",
    "test_both_objects_are_made": "crash@create:Secret:1",
    "test_the_end_of_a_task_is_seen": "watch-end@watch:Pod:1",
    "test_no_lock_is_left": "error@patch:ConfigMap:1+error@delete:Secret:1",
    "test_two_copies_take_two_ports": "slow@a:patch:ConfigMap:1,wait=1",
    "test_an_app_has_one_worker": "stale@main:event:Pod:1,wait=2",
    "test_a_copy_goes_with_its_source": "disconnect@main:event:ConfigMap:1,wait=2",
    "test_a_new_owner_keeps_its_volume": "crash@main:create:PersistentVolumeClaim:2+stale@main:list:ConfigMap:4,wait=4",
    "test_server_and_client_share_a_password": "error@operator:create:Secret:2,wait=1",
    "test_a_deleted_database_is_unlisted": "disconnect@operator:event:Database:2,wait=2",
    "test_the_settings_are_replaced": "crash@operator:delete:ConfigMap:1,wait=1",
}


def copy_examples(folder):
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    return folder
