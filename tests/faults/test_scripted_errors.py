"""An error that is scripted with only a code looks like the one that the server makes for the same request."""

import json

import pytest
from kubernetes import client

from harness import ApiError, LostResponse, make

SETTINGS = make.config_map("settings")
OUTDATED = {"metadata": {"name": "settings", "resourceVersion": "1"}}


def answer(call):
    with pytest.raises(client.ApiException) as raised:
        call()
    return raised.value


@pytest.mark.parametrize(
    ("user", "request_of"),
    [
        (None, lambda api: api.create_namespaced_config_map("default", SETTINGS)),
        (None, lambda api: api.replace_namespaced_config_map("settings", "default", OUTDATED)),
        (None, lambda api: api.patch_namespaced_config_map("settings", "default", OUTDATED)),
        (None, lambda api: api.read_namespaced_config_map("absent", "default")),
        (None, lambda api: api.create_namespaced_config_map("absent", {"metadata": {"name": "a"}})),
        ("eve", lambda api: api.create_namespaced_config_map("default", SETTINGS)),
        ("eve", lambda api: api.read_namespaced_config_map("settings", "default")),
        ("eve", lambda api: api.list_node()),
    ],
)
def test_it_equals_the_servers_own(cluster, user, request_of):
    cluster.apply(SETTINGS)
    api = client.CoreV1Api(cluster.client(user=user))
    own = answer(lambda: request_of(api))
    if user:
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
        binding = {"metadata": {"name": user}, "roleRef": role, "subjects": [{"kind": "User", "name": user}]}
        cluster.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", **binding})

    cluster.react("api.*", actor="client", raises=ApiError(own.status))

    assert json.loads(answer(lambda: request_of(api)).body) == json.loads(own.body)


def create():
    client.CoreV1Api().create_namespaced_config_map("default", SETTINGS)


def test_throttling_is_plain_text(cluster):
    cluster.react("api.create", raises=ApiError(429, retry_after=3))
    error = answer(create)
    assert error.body == "Too many requests, please try again later.\n"
    assert (error.headers["Content-Type"], error.headers["Retry-After"]) == ("text/plain; charset=utf-8", "3")


def test_but_a_refused_eviction_is_a_status(cluster):
    cluster.apply(make.pod("a"))
    cluster.react("api.evict", raises=ApiError(429))
    error = answer(
        lambda: client.CoreV1Api().create_namespaced_pod_eviction("a", "default", {"metadata": {"name": "a"}})
    )
    assert "disruption budget" in json.loads(error.body)["message"]


@pytest.mark.parametrize(
    ("scripted", "reason", "message"),
    [
        (ApiError(504), "Timeout", "Timeout: request did not complete within the allotted timeout"),
        (LostResponse(), "Timeout", "Timeout: request did not complete within the allotted timeout"),
        (ApiError(409, "mine"), "Conflict", "mine"),
        (ApiError(429, "mine"), "TooManyRequests", "mine"),
        (ApiError(409, reason="Conflict"), "Conflict", "Operation cannot be fulfilled on configmaps"),
    ],
)
def test_timeouts_and_what_the_test_words_itself(cluster, scripted, reason, message):
    cluster.react("api.create", raises=scripted)
    status = json.loads(answer(create).body)
    assert status["reason"] == reason
    assert status["message"].startswith(message)
