"""The service account tokens that a container finds in its files."""

import time
from pathlib import Path

import pytest
from kubernetes import client, config

import harness
from tests.programs.containers.helpers import may_do_anything, result_of, run

FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
ACCOUNT = "system:serviceaccount:default:default"


def projected(folder, *others, **token):
    volume = {"name": "own", "projected": {"sources": [{"serviceAccountToken": {"path": "token", **token}}, *others]}}
    return {"container": {"volumeMounts": [{"name": "own", "mountPath": folder}]}, "volumes": [volume]}


def review(token, *audiences):
    return client.AuthenticationV1Api().create_token_review({"spec": {"token": token, "audiences": audiences}}).status


def test_the_usual_token_names_the_pod_and_ends_with_it(cluster):
    token = result_of(cluster, Path(FOLDER, "token").read_text)
    cluster.advance("30d")

    user = review(token).user
    assert user.username == ACCOUNT
    assert [user.extra[f"authentication.kubernetes.io/{noun}-name"] for noun in ("pod", "node")] == [["app"], ["a"]]

    cluster.delete("Pod", "app")
    cluster.settle()
    assert "has been invalidated" in review(token).error


def test_a_projected_token_is_only_for_its_audience(cluster):
    token = result_of(cluster, Path("/vault/token").read_text, **projected("/vault", audience="vault"))

    assert review(token, "vault").user.username == ACCOUNT
    assert "is invalid for the target audiences" in review(token).error


def test_a_token_that_is_kept_expires_while_its_file_is_renewed(cluster):
    tokens = []

    def main():
        for _ in range(2):
            tokens.append(Path("/own/token").read_text())
            time.sleep(700)

    run(cluster, main, **projected("/own", expirationSeconds=600))
    cluster.advance(700)

    assert "has expired" in review(tokens[0]).error
    assert review(tokens[1]).authenticated


def test_a_volume_of_the_pods_own_may_stand_in_the_usual_folder(cluster):
    def main():
        config.load_incluster_config()
        return list(harness.container().files), len(client.CoreV1Api().list_node().items)

    options = projected(FOLDER, {"configMap": {"name": "kube-root-ca.crt"}})

    found = result_of(cluster, main, *may_do_anything(), automountServiceAccountToken=False, **options)

    assert found == ([f"{FOLDER}/ca.crt", f"{FOLDER}/token"], 1)


def test_deleting_the_account_locks_its_running_pods_out(cluster):
    statuses = []

    def main():
        config.load_incluster_config()
        time.sleep(10)
        with pytest.raises(client.ApiException) as refusal:
            client.CoreV1Api().list_node()
        statuses.append(refusal.value.status)

    run(cluster, main, *may_do_anything())
    cluster.delete("ServiceAccount", "default")
    cluster.advance(10)

    assert statuses == [401]
