"""The operator runs inside the cluster, on its clock, so these are plain tests that never wait."""

from pathlib import Path

import pytest

from harness import ApiError, make
from harness.kopf import operator

HERE = Path(__file__).parent
BLOG = {
    "apiVersion": "example.com/v1",
    "kind": "Website",
    "metadata": {"name": "blog"},
    "spec": {"image": "blog:1", "replicas": 2},
}


@pytest.fixture(autouse=True)
def program(cluster):
    cluster.apply(HERE / "website_crd.yaml", make.nodes(2), make.config_map("websites"), BLOG)
    return cluster.start(operator(HERE / "website_operator.py"))


def running_pods(cluster):
    return len(cluster.list("Pod", labels="website=blog", fields="status.phase=Running"))


def is_listed(cluster):
    return "blog" in cluster.get("ConfigMap", "websites").get("data", {})


def test_a_website_is_deployed_and_scaled(cluster):
    cluster.run_until(lambda: is_listed(cluster))
    assert running_pods(cluster) == 2

    cluster.patch("Website", "blog", {"spec": {"replicas": 5}})
    cluster.run_until(lambda: running_pods(cluster) == 5)


def test_a_failed_create_is_retried_after_its_backoff(cluster, program):
    cluster.react("api.create", kind="Deployment", times=1, raises=ApiError(500))

    cluster.run_until(lambda: is_listed(cluster))

    failed, retried = program.actions.where("api.create", kind="Deployment")
    assert round((retried.time - failed.time).total_seconds()) == 30


def test_a_restart_in_the_middle_of_a_handler_loses_nothing(cluster, program):
    cluster.image("blog:*", starts_in="40s")
    cluster.advance("20s")  # The handler has made the Deployment, and waits for its pods.
    assert not is_listed(cluster)

    program.restart()

    cluster.run_until(lambda: is_listed(cluster))
    assert [action.failed for action in program.actions.where("api.create", kind="Deployment")] == [False, True]


def test_the_timer_renews_the_certificate_daily(cluster):
    cluster.advance("1d1m")
    assert cluster.get("Website", "blog")["status"]["certificate"] == {"renewed": "2025-01-02"}


def test_the_daemon_warns_once_of_an_outage(cluster):
    cluster.advance("10m")
    cluster.node("node-0").fail()
    cluster.node("node-1").fail()

    cluster.advance("1h")

    assert [event["message"] for event in cluster.list("Event", fields="reason=Down")] == ["no replica is ready"]


def test_the_finalizer_holds_a_website_until_it_is_unlisted(cluster, program):
    cluster.advance("1m")
    assert is_listed(cluster)
    program.stop()

    cluster.delete("Website", "blog")
    cluster.advance("1h")
    assert cluster.list("Website")

    program.restart()
    cluster.run_until(lambda: not cluster.list("Website"))
    assert not is_listed(cluster)
    assert not cluster.list("Deployment")  # The garbage collector follows the owner reference.
