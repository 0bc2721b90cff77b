"""Events that components report, and their expiry."""

import pytest

from harness import Cluster, make
from tests.api.helpers import CORE, only_the_api

pytestmark = only_the_api


@pytest.mark.parametrize("is_read_early", [False, True])
def test_a_repeated_report_raises_the_count(cluster, api, is_read_early):
    (pod,) = cluster.apply(make.pod("a"))
    api.event(pod, "Warning", "BackOff", "again")
    if is_read_early:
        assert len(cluster.list("Event")) == 1
    cluster.advance(90)
    api.event(pod, "Warning", "BackOff", "again")
    api.event(pod, "Warning", "BackOff", "another message")

    repeated, single = cluster.list("Event", fields="involvedObject.name=a")

    assert (repeated["count"], single["count"]) == (2, 1)
    assert (repeated["firstTimestamp"][-6:], repeated["lastTimestamp"][-6:]) == ("00:00Z", "01:30Z")


@pytest.mark.parametrize("is_read_early", [False, True])
def test_an_event_expires_an_hour_after_its_last_report(cluster, api, is_read_early):
    (pod,) = cluster.apply(make.pod("a"))
    if is_read_early:
        assert cluster.list("Event") == []
    api.event(pod, "Normal", "Once", "")
    api.event(pod, "Normal", "Twice", "")
    cluster.advance("30m")
    api.event(pod, "Normal", "Twice", "")

    cluster.advance("59m")
    assert [event["reason"] for event in cluster.list("Event")] == ["Twice"]
    cluster.advance("1m")
    assert cluster.list("Event") == []


def test_a_clients_event_expires_too_and_shows_in_both_groups(cluster, http):
    about = {"kind": "Pod", "name": "a", "namespace": "default"}
    http("create", f"{CORE}/events", {"metadata": {"name": "a"}, "involvedObject": about, "message": "hello"})

    (event,) = http("get", "/apis/events.k8s.io/v1/events", fieldSelector="regarding.name=a")["items"]

    assert (event["note"], event["regarding"]) == ("hello", about)
    cluster.advance("1h")
    assert cluster.list("Event") == []


def test_reading_events_early_changes_nothing_else():
    def run(reads_early):
        with Cluster() as cluster:
            if reads_early:
                cluster.list("Event")
            cluster.apply(make.nodes(2), make.deployment("old", replicas=2))
            cluster.advance("2h")
            cluster.apply(make.deployment("new", replicas=2))
            cluster.settle()
            return cluster.list("Pod"), cluster.list("Event")

    pods, events = run(reads_early=True)
    assert events
    assert (pods, events) == run(reads_early=False)


def test_a_dry_run_reports_nothing_and_uses_up_no_uid(cluster, api):
    with api.dry_run():
        tried = api.create(make.pod("a"))
        api.event(tried, "Normal", "Tried", "")
    assert cluster.list("Event") == []
    assert api.create(make.pod("a")).uid == tried.uid
