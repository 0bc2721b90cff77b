"""The options of a log request, and following."""

from datetime import timedelta

import pytest
from kubernetes import watch
from kubernetes.client.exceptions import ApiException

from harness import make
from tests.conformance.check_api.connection import Exchange

LINES = [(0, "start"), (60, "middle"), (120, "end")]


@pytest.fixture
def task(cluster):
    cluster.image("*", logs=LINES, runs_for=180)
    cluster.apply(make.node("a"), make.pod("task", node="a", spec={"restartPolicy": "Never"}))
    cluster.settle()


@pytest.fixture
def read(core):
    def read(name="task", **options):
        return core.read_namespaced_pod_log(name, "default", _preload_content=False, **options).data.decode()

    return read


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "start\nmiddle\n"),
        ({"tail_lines": 1}, "middle\n"),
        ({"since_seconds": 45}, "middle\n"),
        ({"limit_bytes": 8}, "start\nmi"),
        ({"timestamps": True, "tail_lines": 1}, "2025-01-01T00:01:00.000000000Z middle\n"),
        ({"follow": True, "since_seconds": 1}, "end\n"),
        ({"follow": True, "limit_bytes": 15}, "start\nmiddle\nen"),
    ],
)
def test_options(cluster, task, read, options, expected):
    cluster.advance(90)
    assert read(**options) == expected


def test_following_moves_the_clock_to_each_line_and_ends_with_the_container(cluster, core, task):
    start = cluster.now
    lines = watch.Watch().stream(core.read_namespaced_pod_log, "task", "default")

    assert [((cluster.now - start).seconds, line) for line in lines] == LINES
    assert cluster.now - start == timedelta(seconds=180)


def test_a_follower_over_https_gets_lines_as_the_test_moves_the_clock(cluster, task, https):
    following = Exchange(https, "GET", "/api/v1/namespaces/default/pods/task/log?follow=true", None, None)
    cluster.advance(180)
    assert following.whole().body["text"] == "start\nmiddle\nend\n"


def test_following_ends_when_the_pod_is_deleted(cluster, core, task):
    response = core.read_namespaced_pod_log("task", "default", follow=True, _preload_content=False)
    assert response.readline() == b"start\n"
    cluster.delete("Pod", "task", grace_period=0)
    assert response.read() == b""


def test_a_reactor_gives_the_text(cluster, core):
    cluster.react("api.log", name="any", returns="scripted")
    assert core.read_namespaced_pod_log("any", "default") == "scripted"


def test_an_unbound_pod_has_an_empty_log(cluster, read):
    cluster.apply(make.pod("task"))
    assert read() == ""


def test_with_several_containers_one_must_be_named(cluster, core):
    cluster.apply(make.pod("two", spec={"containers": [{"name": name, "image": "i"} for name in "ab"]}))
    with pytest.raises(ApiException, match=r"choose one of: \[a b\]"):
        core.read_namespaced_pod_log("two", "default")


@pytest.mark.cluster(agents=False)
def test_without_agents_it_is_a_501(cluster, core):
    cluster.apply(make.pod("task", node="a"))
    with pytest.raises(ApiException, match="without agents has no logs"):
        core.read_namespaced_pod_log("task", "default")
