"""An endless tool that deletes finished Jobs once they are two days old. It knows nothing of the harness."""

import time
from datetime import UTC, datetime, timedelta

from kubernetes import client, config

KEEP_FOR = timedelta(days=2)


def main():
    config.load_kube_config()
    batch = client.BatchV1Api()
    while True:
        for job in batch.list_job_for_all_namespaces().items:
            finished = job.status.completion_time
            if finished is not None and datetime.now(UTC) - finished >= KEEP_FOR:
                batch.delete_namespaced_job(job.metadata.name, job.metadata.namespace, propagation_policy="Background")
        time.sleep(3600)
