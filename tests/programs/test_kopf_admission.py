"""kopf's admission handlers, served in process."""

import asyncio
import socket
import threading
import time

import kopf
import pytest
from kubernetes import client

import harness
from harness import ApiError, NotSimulatedWarning, make
from harness.kopf import operator
from tests.access.helpers import binding
from tests.api.test_webhooks import configuration
from tests.kinds.manifests import manifest


@pytest.fixture
def registry():
    registry = kopf.OperatorRegistry()

    @kopf.on.startup(registry=registry)
    def configure(settings, **_):
        settings.admission.server = kopf.WebhookServer(port=9443, path="/hooks")
        settings.admission.managed = "auto.example.com"

    return registry


def start(cluster, registry, **options):
    program = cluster.start(operator(registry=registry), **options)
    cluster.advance(1)
    return program


@pytest.mark.parametrize("seed", [0, 1])
def test_a_handler_runs_on_the_operators_loop_whoever_asks(cluster_factory, registry, monkeypatch, seed):
    cluster, threads, untouched = cluster_factory(seed=seed), set(), {"own"}
    monkeypatch.setattr(socket.socket, "listen", lambda *_: pytest.fail("a port was opened"))

    @kopf.on.mutate("pods", registry=registry)
    async def count(patch, labels, **_):
        threads.add(threading.current_thread().name)
        patch.metadata.labels["seen"] = str(int(labels.get("seen", 0)) + 1)

    @kopf.on.event("pods", when=lambda name, **_: name in untouched, registry=registry)
    async def touch(name, patch, **_):
        untouched.remove(name)
        patch.metadata.labels["touched"] = "yes"

    start(cluster, registry, name="labeller")
    cluster.apply(make.pod("by-hand"), make.pod("own"), make.deployment("web", replicas=1))
    cluster.start(lambda: client.CoreV1Api().create_namespaced_pod("default", make.pod("other")))
    cluster.advance(10)

    assert [pod.labels["seen"] for pod in cluster.list("Pod")] == ["1", "1", "2", "1"]
    assert threads == {"labeller"}


def test_a_plain_handler_may_call_the_cluster_and_deny(cluster, registry):
    @kopf.on.validate("configmaps", registry=registry)
    def one_at_most(namespace, **_):
        time.sleep(2)
        if client.CoreV1Api().list_namespaced_config_map(namespace, label_selector="own").items:
            raise kopf.AdmissionError("one is enough", code=409)

    start(cluster, registry)
    cluster.apply(manifest("ConfigMap", "a", metadata={"labels": {"own": "yes"}}))
    with pytest.raises(ApiError, match=r"409.*denied the request: one is enough"):
        cluster.apply(manifest("ConfigMap", "b"))


def test_the_operators_other_writes_are_not_undone_with_a_denied_apply(cluster, registry):
    @kopf.on.validate("configmaps", registry=registry)
    async def deny(**_):
        await asyncio.sleep(1)
        raise kopf.AdmissionError("not today")

    @kopf.on.create("secrets", registry=registry)
    def mark(patch, **_):
        patch.metadata.labels["seen"] = "yes"

    start(cluster, registry)
    cluster.apply(manifest("Secret"))
    with pytest.raises(ApiError, match="not today"):
        cluster.apply(manifest("ConfigMap"))
    assert cluster.get("Secret", "a").labels == {}
    cluster.advance(1)
    assert cluster.get("Secret", "a").labels == {"seen": "yes"}


def test_a_handler_that_sleeps_too_long_times_out(cluster, registry):
    @kopf.on.validate("configmaps", registry=registry)
    async def slow(**_):
        await asyncio.sleep(3600)

    start(cluster, registry)
    with pytest.raises(ApiError, match="context deadline exceeded"):
        cluster.apply(manifest("ConfigMap"))


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_shipped_configuration_meets_its_failure_policy_while_the_operator_is_down(cluster, end):
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.admission.server = kopf.WebhookServer(port=9443)

    @kopf.on.validate("configmaps", id="check", registry=registry)
    def check(**_):
        raise kopf.AdmissionError("not today")

    program = cluster.start(operator(registry=registry, settings=settings))
    cluster.settle()
    cluster.apply(configuration(clientConfig={"service": {"namespace": "default", "name": "hook", "path": "/check"}}))
    getattr(program, end)()
    cluster.advance(10)
    with pytest.raises(ApiError, match="connection refused"):
        cluster.apply(manifest("ConfigMap"))

    program.restart()
    cluster.advance(1)
    with pytest.raises(ApiError, match="not today"):
        cluster.apply(manifest("ConfigMap"))


def test_a_replica_on_a_failed_node_does_not_answer(cluster, registry):
    @kopf.on.validate("configmaps", registry=registry)
    def tell_the_node(**_):
        raise kopf.AdmissionError(f"said on {harness.container().pod['spec']['nodeName']}")

    cluster.image("hook:*", runs=operator(registry=registry))
    cluster.apply(binding("system:serviceaccount:default:default", "cluster-admin"))
    for name in "ab":
        cluster.apply(make.node(name), make.pod(name, image="hook:1", node=name))
    cluster.advance(1)

    for failing, outcome in (("a", "said on b"), ("b", "context deadline exceeded")):
        cluster.node(failing).fail()
        with pytest.raises(ApiError, match=outcome):
            cluster.apply(manifest("ConfigMap"))


def test_a_shipped_path_that_names_no_handler_warns_with_the_paths_that_do(cluster, registry):
    kopf.on.validate("secrets", id="check", registry=registry)(lambda **_: None)
    start(cluster, registry)
    cluster.apply(configuration(clientConfig={"service": {"namespace": "default", "name": "hook", "path": "/judge"}}))

    with pytest.warns(NotSimulatedWarning, match="its path must be a handler's: /hooks/check"):
        cluster.apply(manifest("ConfigMap", "a"))
