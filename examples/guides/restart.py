import time
from datetime import UTC, datetime

from kubernetes import client


def restart(name, timeout=600):
    apps = client.AppsV1Api()
    stamp = {"restarted-at": datetime.now(UTC).isoformat()}
    apps.patch_namespaced_deployment(name, "default", {"spec": {"template": {"metadata": {"annotations": stamp}}}})
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        deployment = apps.read_namespaced_deployment(name, "default")
        status = deployment.status
        if status.replicas == status.updated_replicas == status.ready_replicas == deployment.spec.replicas:
            return
        time.sleep(5)
    raise TimeoutError(f"{name} is not ready")
