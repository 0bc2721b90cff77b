"""Operator code with bugs that a plain test misses, each followed by its mended version."""

import time

from kubernetes import client, watch
from kubernetes.client import ApiException

NAMESPACE = "default"
BACKUP = {"containers": [{"name": "main", "image": "backup:1"}]}


def retry(call, attempts=3):
    for _ in range(attempts - 1):
        try:
            return call()
        except ApiException as error:
            if error.status not in (409, 429, 500, 504):
                raise
    return call()


def create_unless_exists(create, body):
    def attempt():
        try:
            create(NAMESPACE, body)
        except ApiException as error:
            if error.status != 409:
                raise

    retry(attempt)


def start_backup_blindly(api):
    """If only the response was lost, the retry makes a second pod."""
    retry(lambda: api.create_namespaced_pod(NAMESPACE, {"metadata": {"generateName": "backup-"}, "spec": BACKUP}))


def start_backup(api):
    create_unless_exists(api.create_namespaced_pod, {"metadata": {"name": "backup-1"}, "spec": BACKUP})


def enable_with_stale_object(api):
    """After a conflict, the same version conflicts for ever."""
    settings = retry(lambda: api.read_namespaced_config_map("settings", NAMESPACE))
    settings.data["enabled"] = "true"
    retry(lambda: api.replace_namespaced_config_map("settings", NAMESPACE, settings))


def enable(api):
    def attempt():
        settings = api.read_namespaced_config_map("settings", NAMESPACE)
        settings.data["enabled"] = "true"
        api.replace_namespaced_config_map("settings", NAMESPACE, settings)

    retry(attempt)


def provision_once(api):
    """Takes the first object as proof of the second, which a crash between the two never makes."""
    if not retry(lambda: api.list_namespaced_secret(NAMESPACE)).items:
        provision(api)


def provision(api):
    create_unless_exists(api.create_namespaced_secret, {"metadata": {"name": "db"}})
    create_unless_exists(api.create_namespaced_config_map, {"metadata": {"name": "db"}})


def wait_without_listing_again(api, name):
    """Gives up when its one watch ends or expires."""
    pods = retry(lambda: api.list_namespaced_pod(NAMESPACE))
    return _has_succeeded(pods.items, name) or _watch_for_success(api, name, pods.metadata.resource_version)


def wait(api, name):
    for _ in range(5):
        try:
            if wait_without_listing_again(api, name):
                return True
        except ApiException as error:
            if error.status not in (410, 429, 500):
                raise
    return False


def _watch_for_success(api, name, version):
    events = watch.Watch().stream(api.list_namespaced_pod, NAMESPACE, resource_version=version, timeout_seconds=600)
    return _has_succeeded((event["object"] for event in events), name)


def _has_succeeded(pods, name):
    return any(pod.metadata.name == name and pod.status.phase == "Succeeded" for pod in pods)


def migrate_and_unlock_once(api):
    """Tidies up after a failure, but not if the tidying fails too."""
    create_unless_exists(api.create_namespaced_secret, {"metadata": {"name": "lock"}})
    try:
        api.patch_namespaced_config_map("schema", NAMESPACE, {"data": {"version": "2"}})
    except ApiException:
        api.delete_collection_namespaced_secret(NAMESPACE)
        raise
    retry(lambda: api.delete_collection_namespaced_secret(NAMESPACE))


def migrate(api):
    create_unless_exists(api.create_namespaced_secret, {"metadata": {"name": "lock"}})
    try:
        api.patch_namespaced_config_map("schema", NAMESPACE, {"data": {"version": "2"}})
    finally:
        retry(lambda: api.delete_collection_namespaced_secret(NAMESPACE))


def take_port_unchecked(owner, starts_after):
    """If its write is slow, another copy picks the same port meanwhile."""
    take_port(owner, starts_after, precondition=lambda ports: {})


def take_port(owner, starts_after, precondition=lambda ports: {"resourceVersion": ports.metadata.resource_version}):
    def attempt():
        ports = api.read_namespaced_config_map("ports", NAMESPACE)
        taken = ports.data or {}
        if owner not in taken:
            patch = {"metadata": precondition(ports), "data": {owner: str(8000 + len(taken))}}
            api.patch_namespaced_config_map("ports", NAMESPACE, patch)

    api = client.CoreV1Api()
    time.sleep(starts_after)
    retry(attempt)


def cordon_host_of(name):
    api = client.CoreV1Api()
    api.patch_node(api.read_namespaced_pod(name, NAMESPACE).spec.node_name, {"spec": {"unschedulable": True}})
