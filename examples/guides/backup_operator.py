import kopf
from kubernetes import client


@kopf.timer("configmaps", labels={"backup": "true"}, interval=3600)
def back_up(name, namespace, body, **_):
    api = client.CoreV1Api()
    copy = {"metadata": {"name": f"{name}-backup"}, "data": body["data"]}
    try:
        api.create_namespaced_config_map(namespace, copy)
    except client.ApiException as error:
        if error.status != 409:
            raise
        api.replace_namespaced_config_map(f"{name}-backup", namespace, copy)
