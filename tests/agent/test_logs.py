"""Scripted logs, read through the official client."""

import pytest
from kubernetes import client, stream

from tests.agent.helpers import NODE, run


def log(name="web", **options):
    response = client.CoreV1Api().read_namespaced_pod_log(name, "default", _preload_content=False, **options)
    if response.status != 200:
        raise client.ApiException(status=response.status, reason=response.read().decode())
    return response.read().decode()


def test_timed_lines_appear_when_they_are_due(cluster):
    cluster.image("web", logs=["booting", (10, "listening"), "ready", ("1m", "tick")])
    run(cluster)
    assert log() == "booting\n"

    cluster.advance(30)
    assert log() == "booting\nlistening\nready\n"
    assert log(tail_lines=1) == "ready\n"
    assert log(since_seconds=25) == "listening\nready\n"
    assert log(timestamps=True).startswith("2025-01-01T00:00:00.000000000Z booting\n2025-01-01T00:00:10.000000000Z l")


def test_lines_can_be_computed_from_the_pod(cluster):
    cluster.image("b", logs=lambda pod: f"I am {pod.name}\nat {pod['status']['podIP']}\n")
    run(cluster, containers=["a", "b"])

    assert log(container="a") == ""
    assert log(container="b") == "I am web\nat 10.244.0.2\n"


def test_follow_ends_when_the_container_does(cluster):
    cluster.image("web", runs_for="30m", logs={0: "start", "30m": "done", "31m": "never"})
    run(cluster, restartPolicy="Never")
    began = cluster.now

    assert log(follow=True) == "start\ndone\n"
    assert (cluster.now - began).total_seconds() == 1800


def test_previous_is_the_run_before(cluster):
    cluster.image("web", logs={0: "start", 5: "panic"})
    run(cluster)
    with pytest.raises(client.ApiException, match="previous terminated container"):
        log(previous=True)

    cluster.advance(5)
    cluster.pod("web").crash()
    cluster.settle()
    assert (log(), log(previous=True)) == ("start\n", "start\npanic\n")


@pytest.mark.parametrize(
    ("script", "why"), [({"starts_in": 9}, "ContainerCreating"), ({"pull_error": True}, "be pulled")]
)
def test_a_container_that_has_not_started_gets_400(cluster, script, why):
    cluster.image("web", **script)
    run(cluster)

    with pytest.raises(client.ApiException, match=why) as raised:
        log()
    assert raised.value.status == 400


def test_the_logs_on_a_failed_node_are_out_of_reach(cluster):
    run(cluster)
    cluster.node(NODE).fail()

    with pytest.raises(client.ApiException, match="error dialing backend"):
        log()


def test_each_line_has_a_later_timestamp(cluster):
    cluster.image("web", logs=["one", "two", "three"])
    run(cluster)

    log = client.CoreV1Api().read_namespaced_pod_log("web", "default", timestamps=True)

    stamps = [line.split()[0] for line in log.splitlines()]
    assert (len(stamps), stamps) == (3, sorted(set(stamps)))


def test_the_log_of_a_failed_pod_that_never_ran_says_terminated(cluster):
    cluster.image("web", pull_error=True)
    run(cluster, activeDeadlineSeconds=30)
    cluster.advance(60)

    with pytest.raises(client.ApiException, match="is terminated"):
        client.CoreV1Api().read_namespaced_pod_log("web", "default")


def test_exec_on_a_failed_node_fails_even_if_it_is_scripted(cluster):
    run(cluster)
    cluster.react("api.exec", returns="fine", optional=True)
    cluster.node("node-0").fail()

    with pytest.raises(client.ApiException, match="error dialing backend"):
        stream.stream(
            client.CoreV1Api().connect_get_namespaced_pod_exec, "web", "default", command=["true"], stdout=True
        )
