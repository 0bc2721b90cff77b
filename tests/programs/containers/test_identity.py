"""Clients log in as they do in a pod, and their requests are the service account's."""

import os
import socket
import time
from pathlib import Path

import pytest
from kubernetes import client, config

from harness import Cluster, make
from harness.kopf import operator
from tests.programs.containers.helpers import exit_code, log, result_of, run

FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
ACCOUNT = "system:serviceaccount:ops:robot"
RIGHTS = """
apiVersion: v1
kind: ServiceAccount
metadata: {name: robot, namespace: ops}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: robot}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: robot, namespace: ops}]
"""


def official():
    config.load_incluster_config()
    client.CoreV1Api().list_namespaced_pod(Path(FOLDER, "namespace").read_text())


async def official_async():
    import kubernetes_asyncio

    kubernetes_asyncio.config.load_incluster_config()
    async with kubernetes_asyncio.client.ApiClient() as api:
        await kubernetes_asyncio.client.CoreV1Api(api).list_namespaced_pod("ops")


def with_kr8s():
    import kr8s

    list(kr8s.get("pods", namespace="ops"))


def with_lightkube():
    import lightkube
    from lightkube.resources.core_v1 import Pod

    list(lightkube.Client().list(Pod))


def with_requests():
    import requests

    headers = {"Authorization": f"Bearer {Path(FOLDER, 'token').read_text()}"}
    url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/api/v1/namespaces/ops/pods"
    requests.get(url, headers=headers, verify=f"{FOLDER}/ca.crt").raise_for_status()


def install(cluster, function, **spec):
    cluster.image("app:*", runs=function)
    spec = {"serviceAccountName": "robot", "restartPolicy": "Never", **spec}
    cluster.apply(make.node("a"), make.namespace("ops"), RIGHTS)
    cluster.apply(make.pod("app", namespace="ops", image="app:1", spec=spec))
    cluster.settle()


@pytest.mark.parametrize(
    ("library", "function"),
    [
        ("kubernetes", official),
        ("kubernetes_asyncio", official_async),
        ("kr8s", with_kr8s),
        ("lightkube", with_lightkube),
        ("requests", with_requests),
    ],
)
def test_a_client_finds_the_pods_account_and_namespace(cluster, library, function):
    pytest.importorskip(library)
    install(cluster, function)

    assert cluster.get("Pod", "app", "ops")["status"]["phase"] == "Succeeded"
    action = cluster.actions.where("api.list", actor="client", kind="Pod").assert_once()
    assert (action.user, action.namespace, action.program) == (ACCOUNT, "ops", "ops/app/main")


def test_a_kopf_operator_logs_in_works_and_stops_cleanly(cluster, tmp_path):
    (tmp_path / "labels.py").write_text(
        "import os, kopf\n"
        "OWNER = os.environ['HOSTNAME']\n"
        "@kopf.on.create('nodes')\n"
        "def label(patch, **_):\n"
        "    patch.metadata.labels['owner'] = OWNER\n"
    )
    install(cluster, operator(tmp_path / "labels.py"), activeDeadlineSeconds=60)
    cluster.advance("2m")

    assert cluster.get("Node", "a").labels["owner"] == "app"
    assert {action.user for action in cluster.actions.where(program="ops/app/*")} == {ACCOUNT}
    assert cluster.get("Pod", "app", "ops")["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 0
    assert "Handler 'label' succeeded" in client.CoreV1Api().read_namespaced_pod_log("app", "ops")


def test_a_missing_right_is_a_crash(cluster):
    run(cluster, official)

    assert exit_code(cluster) == 1
    assert 'system:serviceaccount:default:default\\" cannot list resource' in log(cluster).replace("\\\\", "\\")


def test_without_a_token_it_has_no_account(cluster):
    def main():
        with pytest.raises(config.ConfigException, match="token file does not exist"):
            config.load_incluster_config()
        with pytest.raises(client.ApiException) as refusal:
            client.CoreV1Api().list_namespaced_pod("default")
        return Path(FOLDER).exists(), "system:anonymous" in str(refusal.value)

    assert result_of(cluster, main, automountServiceAccountToken=False) == (False, True)


@pytest.mark.parametrize("is_named", [False, True])
def test_the_users_kubeconfig_is_out_of_sight_and_its_server_out_of_reach(tmp_path, monkeypatch, is_named):
    file = tmp_path / ("named" if is_named else ".kube/config")
    file.parent.mkdir(exist_ok=True)
    seen = []

    def main():
        seen.append((Path("~/.kube/config").expanduser().exists(), "KUBECONFIG" in os.environ))
        socket.create_connection(address).close()

    with socket.create_server(("127.0.0.1", 0)) as pretend_cluster, Cluster() as cluster:
        address = pretend_cluster.getsockname()
        file.write_text(f"clusters: [{{cluster: {{server: 'https://127.0.0.1:{address[1]}'}}}}]")
        cluster.image("app:*", runs=main)
        with monkeypatch.context() as patch:
            patch.setenv("HOME", str(tmp_path))
            patch.setenv("KUBECONFIG", str(tmp_path / "named"))
            with pytest.raises(ConnectionRefusedError, match="a real cluster"):
                run(cluster, main)

    assert seen == [(False, False)]


def test_a_containers_login_is_its_own(cluster):
    seen = {}

    def ask_later(name, log_in):
        log_in()
        time.sleep(5)
        seen[name] = client.AuthenticationV1Api().create_self_subject_review({}).status.user_info.username

    cluster.start(lambda: ask_later("program", config.load_kube_config), user="ann")
    cluster.apply(make.node("for-two"))
    for name in "ab":
        cluster.image(name, runs=lambda name=name: ask_later(name, config.load_incluster_config))
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        cluster.apply(account, make.pod(name, image=name, spec={"serviceAccountName": name}))
    cluster.advance(6)

    assert seen == {"program": "ann", "a": "system:serviceaccount:default:a", "b": "system:serviceaccount:default:b"}
