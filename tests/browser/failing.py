"""Tests that fail as a user's would. The browser tests look at their pages."""

import contextlib
from pathlib import Path

import pytest
from kubernetes import client, watch

from harness import ApiError, LostResponse, Status, make
from harness.kopf import operator

WEBSITES = Path(__file__).parents[2] / "examples/kopf_operator"
BLOG = {
    "apiVersion": "example.com/v1",
    "kind": "Website",
    "metadata": {"name": "blog"},
    "spec": {"image": "blog:1", "replicas": 2},
}


def test_a_new_image_is_listed(cluster):
    cluster.apply(WEBSITES / "website_crd.yaml", make.nodes(3), make.config_map("websites"), BLOG)
    cluster.react("api.create", kind="Deployment", times=1, raises=ApiError(500))
    program = cluster.start(operator(WEBSITES / "website_operator.py"))
    cluster.advance("2m")
    cluster.patch("Website", "blog", {"spec": {"replicas": 3}})
    cluster.advance("1m")
    cluster.node("node-1").fail()
    program.disconnect()
    cluster.advance("1m")
    program.reconnect()
    cluster.advance("7m")
    program.kill()
    cluster.patch("Website", "blog", {"spec": {"image": "blog:2"}})
    cluster.advance("1m")
    program.restart()
    cluster.advance("5m")
    assert cluster.get("ConfigMap", "websites")["data"] == {"blog": "blog:2"}


@pytest.mark.fault_sweep(faults=["conflict", "watch-end"])
def test_sweep(cluster):
    cluster.apply(make.config_map("settings", {"enabled": "no"}))
    core = client.CoreV1Api()
    events = list(watch.Watch().stream(core.list_namespaced_config_map, "default", timeout_seconds=1))
    assert events
    settings = core.read_namespaced_config_map("settings", "default")
    settings.data["enabled"] = "yes"
    core.replace_namespaced_config_map("settings", "default", settings)


def test_large(cluster):
    cluster.react("api.create", kind="Pod", times=2, raises=ApiError(500))
    cluster.apply(make.nodes(200), make.deployment("web", 200))
    cluster.advance("1m")
    cluster.apply(make.deployment("api", 900), make.deployment("web-cache", 900))
    cluster.advance("1m")
    assert len(cluster.actions) < 38_000


def test_one_of_many_nodes_fails(cluster):
    cluster.apply(make.nodes(60), make.deployment("web", 3), make.pod("db", spec={"nodeName": "node-42"}))
    cluster.advance("1m")
    cluster.node("node-42").fail()
    cluster.advance("2m")
    assert not cluster.list("Pod")


def test_requests(cluster):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"key": "hunter22"}}
    cluster.apply(make.nodes(1), make.pod("kept"), make.config_map("settings", {"colour": "red"}), secret)
    cluster.image("job", runs_for="1s")
    cluster.apply(make.pod("done", image="job", spec={"restartPolicy": "Never"}))
    cluster.advance("3m30s")
    core = client.CoreV1Api()
    for colour in ("blue", "blue"):
        core.patch_namespaced_config_map("settings", "default", {"data": {"colour": colour}})
    core.patch_namespaced_config_map("settings", "default", {"data": {"colour": "green"}}, dry_run="All")
    about = {"kind": "ConfigMap", "namespace": "default", "name": "settings"}
    event = {"metadata": {"name": "e"}, "involvedObject": about, "type": "Warning", "reason": "Odd", "message": "hm"}
    core.create_namespaced_event("default", event)
    core.create_namespaced_pod("default", make.pod("never"), dry_run="All")
    core.delete_namespaced_pod("kept", "default", dry_run="All")
    core.create_namespaced_pod_eviction("kept", "default", {"metadata": {"name": "kept"}}, dry_run="All")
    core.patch_node("node-0", {"spec": {"unschedulable": True}}, dry_run="All")
    cluster.react("api.delete", raises=LostResponse())
    with contextlib.suppress(client.ApiException):
        core.delete_namespaced_pod("done", "default")
    assert not cluster.list("Pod")


def test_pods(cluster):
    cluster.apply(make.node("small", cpu=1), make.node("tainted", taints=["team=ml:NoSchedule"]))
    cluster.apply(make.node("big", cpu=16), make.node("middling", cpu=3), make.pod("heavy", cpu=2))
    mounts = make.pod("mounts", spec={"nodeName": "middling", "volumes": [{"name": "v", "configMap": {"name": "ini"}}]})
    mounts["spec"]["containers"][0]["volumeMounts"] = [{"name": "v", "mountPath": "/v"}]
    reads = make.pod("reads", spec={"nodeName": "middling"})
    reads["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "keys"}}]
    cluster.apply(mounts, reads, make.pod("light", spec={"nodeName": "small"}))
    cluster.advance("1h")
    cluster.pod("heavy").crash(3)
    cluster.advance("1m")
    cluster.node("big").reboot()
    cluster.node("small").pressure("memory", evict=1)
    cluster.advance("1m")
    assert not cluster.list("Pod")


def test_fork(cluster):
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.advance("10m")
    fork = cluster.fork()
    fork.advance("30s")
    fork.node("node-0").fail()
    fork.advance("2m")
    assert not fork.list("Pod")


def test_markup(cluster):
    markup = "</script><img src=x onerror=alert(1)>"
    cluster.react("scheduler.filter", returns=Status.unschedulable(markup))
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    raise AssertionError(markup)


def test_empty(cluster):
    assert cluster.list("Pod")
