"""Pods whose one container runs a function."""

from kubernetes import client

from harness import make


def pod(name="app", container=None, **spec):
    manifest = make.pod(name, image="app:1", spec=spec)
    manifest["spec"]["containers"][0].update(container or {})
    return manifest


def run(cluster, function, *others, container=None, **spec):
    """Run the function once, in the pod `app`."""
    cluster.image("app:*", runs=function)
    cluster.apply(make.node("a"), *others, pod(container=container, **{"restartPolicy": "Never", **spec}))
    cluster.settle()


def result_of(cluster, function, *others, **options):
    results = []
    run(cluster, lambda: results.append(function()), *others, **options)
    assert results, log(cluster)
    return results[0]


def log(cluster, name="app", **options):
    answer = client.CoreV1Api(cluster.client()).read_namespaced_pod_log(
        name, "default", _preload_content=False, **options
    )
    return answer.data.decode()


def status(cluster, name="app"):
    return cluster.get("Pod", name)["status"]["containerStatuses"][0]


def exit_code(cluster, name="app"):
    return status(cluster, name)["state"]["terminated"]["exitCode"]


def secret(name, **data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}


def may_do_anything():
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    subject = {"kind": "ServiceAccount", "name": "default", "namespace": "default"}
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "all"}}
    return [head | {"roleRef": role, "subjects": [subject]}]
