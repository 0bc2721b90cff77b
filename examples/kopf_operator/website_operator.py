"""A kopf operator that knows nothing of the harness.

Each Website gets a Deployment, an entry in a directory, a certificate that is renewed daily, and a health check.
"""

import time
from datetime import UTC, datetime

import kopf
from kubernetes import client

DIRECTORY = "websites"


@kopf.on.create("websites", backoff=30)
def deploy(name, namespace, spec, **_):
    labels = {"website": name}
    deployment = {
        "metadata": {"name": name},
        "spec": {
            "replicas": spec["replicas"],
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [{"name": "web", "image": spec["image"]}]},
            },
        },
    }
    kopf.append_owner_reference(deployment)
    apps = client.AppsV1Api()
    try:
        apps.create_namespaced_deployment(namespace, deployment)
    except client.ApiException as error:
        if error.status != 409:
            raise
        scale(name, namespace, new=spec["replicas"])  # An earlier attempt got this far, maybe with an older spec.
    while apps.read_namespaced_deployment(name, namespace).status.ready_replicas != spec["replicas"]:
        time.sleep(1)
    client.CoreV1Api().patch_namespaced_config_map(DIRECTORY, namespace, {"data": {name: spec["image"]}})
    return {"deployment": name}


@kopf.on.update("websites", field="spec.replicas")
def scale(name, namespace, new, **_):
    client.AppsV1Api().patch_namespaced_deployment_scale(name, namespace, {"spec": {"replicas": new}})


@kopf.on.delete("websites")
def unlist(name, namespace, **_):
    """Having this handler makes kopf hold each Website with a finalizer."""
    client.CoreV1Api().patch_namespaced_config_map(DIRECTORY, namespace, {"data": {name: None}})


@kopf.timer("websites", interval=24 * 3600)
async def certificate(**_):
    return {"renewed": datetime.now(UTC).date().isoformat()}


@kopf.daemon("websites", initial_delay=300)
def health(name, namespace, body, stopped, **_):
    """Looks every five minutes, and warns once of each outage."""
    was_up = True
    while not stopped:
        is_up = bool(client.AppsV1Api().read_namespaced_deployment(name, namespace).status.ready_replicas)
        if was_up and not is_up:
            kopf.warn(body, reason="Down", message="no replica is ready")
        was_up = is_up
        stopped.wait(300)
