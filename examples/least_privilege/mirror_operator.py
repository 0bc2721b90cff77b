"""A kopf operator that keeps a public copy of each ConfigMap with the label `mirror`."""

import kopf
from kubernetes import client

PUBLIC = "kube-public"


@kopf.on.create("configmaps", labels={"mirror": kopf.PRESENT})
def publish(name, body, **_):
    client.CoreV1Api().create_namespaced_config_map(PUBLIC, {"metadata": {"name": name}, "data": body["data"]})


@kopf.on.delete("configmaps", labels={"mirror": kopf.PRESENT})
def withdraw(name, **_):
    client.CoreV1Api().delete_namespaced_config_map(name, PUBLIC)
