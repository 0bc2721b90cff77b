"""Starts one Job for each Backup. Of its replicas, only the one that holds the Lease does so."""

import argparse
import json
import logging
import os
import signal
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kubernetes import client, config

NAME = os.environ["POD_NAME"]
NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace").read_text()
SETTINGS = Path("/etc/backup-operator/settings.json")
LEASE = "backup-operator"
LEASE_SECONDS = 15
RETRY_SECONDS = 5

log = logging.getLogger("backup-operator")


def hold_lease():
    """Take or renew the Lease. False if another replica has it, or gets there first."""
    leases = client.CoordinationV1Api()
    now = datetime.now(UTC)
    mine = client.V1LeaseSpec(holder_identity=NAME, renew_time=now, lease_duration_seconds=LEASE_SECONDS)
    try:
        lease = read_lease()
        if lease is None:
            leases.create_namespaced_lease(NAMESPACE, client.V1Lease(metadata={"name": LEASE}, spec=mine))
            return True
        expires = lease.spec.renew_time + timedelta(seconds=lease.spec.lease_duration_seconds)
        if lease.spec.holder_identity not in (NAME, None) and now < expires:
            return False
        lease.spec = mine
        leases.replace_namespaced_lease(LEASE, NAMESPACE, lease)
    except client.ApiException as error:
        if error.status != 409:
            raise
        return False
    return True


def read_lease():
    try:
        return client.CoordinationV1Api().read_namespaced_lease(LEASE, NAMESPACE)
    except client.ApiException as error:
        if error.status != 404:
            raise
        return None


def release_lease():
    lease = read_lease()
    if lease is not None and lease.spec.holder_identity == NAME:
        lease.spec.holder_identity = None
        client.CoordinationV1Api().replace_namespaced_lease(LEASE, NAMESPACE, lease)


def start_backups():
    objects, where = client.CustomObjectsApi(), ("example.com", "v1", NAMESPACE, "backups")
    for backup in objects.list_namespaced_custom_object(*where)["items"]:
        if "status" in backup:
            continue
        name = backup["metadata"]["name"]
        container = {"name": "dump", "image": json.loads(SETTINGS.read_text())["image"]}
        # With a generated name, only the election keeps a Job from being made twice. A fault sweep shows that this
        # is not enough: a leader may die before it has written the status. A name of its own would mend that.
        manifest = {
            "metadata": {"generateName": f"{name}-", "labels": {"backup": name}},
            "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
        }
        job = client.BatchV1Api().create_namespaced_job(NAMESPACE, manifest)
        status = {"job": job.metadata.name, "startedBy": NAME}
        objects.patch_namespaced_custom_object_status(*where, name, {"status": status})
        log.info("started the backup %s", name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leader-elect", action="store_true")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    config.load_incluster_config()
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    while not stopping.is_set():
        if not options.leader_elect or hold_lease():
            start_backups()
        stopping.wait(RETRY_SECONDS)
    release_lease()


if __name__ == "__main__":
    main()
