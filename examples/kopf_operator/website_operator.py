"""A kopf operator that knows nothing of the harness: each Website gets a Deployment, and an entry in a directory."""

import kopf
from kubernetes import client

DIRECTORY = "websites"


@kopf.on.create("websites", backoff=0.1)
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
    client.CoreV1Api().patch_namespaced_config_map(DIRECTORY, namespace, {"data": {name: spec["image"]}})
    client.AppsV1Api().create_namespaced_deployment(namespace, deployment)
    return {"deployment": name}


@kopf.on.update("websites", field="spec.replicas")
def scale(name, namespace, new, **_):
    client.AppsV1Api().patch_namespaced_deployment_scale(name, namespace, {"spec": {"replicas": new}})


@kopf.on.delete("websites")
def unlist(name, namespace, **_):
    """Having this handler makes kopf hold each Website with a finalizer."""
    client.CoreV1Api().patch_namespaced_config_map(DIRECTORY, namespace, {"data": {name: None}})
