"""Watches through the official client: whose time they wait in, and how they end."""

import json
import threading
from datetime import timedelta

import pytest
import urllib3
from kubernetes import client, watch
from kubernetes.client.exceptions import ApiException

from harness import Cluster, WaitTimeout, make
from harness.transport.rest import streams, watches

bare = pytest.mark.cluster(scheduler=False, controllers=False, agents=False)


def open_watch(core, **options):
    return core.list_namespaced_config_map("default", watch=True, _preload_content=False, **options)


def summary(response):
    return [(event["type"], event["object"]["metadata"].get("name")) for event in map(json.loads, response)]


def test_the_tests_thread_jumps_to_the_next_event(cluster, core):
    cluster.image("*", runs_for="20m")
    cluster.apply(make.node("n"), make.pod("task", spec={"restartPolicy": "Never"}))
    start = cluster.now

    events = watch.Watch().stream(core.list_namespaced_pod, "default", timeout_seconds=3600)
    next(event for event in events if event["object"].status.phase == "Succeeded")

    assert cluster.now - start == timedelta(minutes=20)


@bare
def test_it_jumps_no_further_than_the_requests_timeout(cluster, core):
    start = cluster.now
    assert list(watch.Watch().stream(core.list_node, timeout_seconds=900)) == []
    assert cluster.now - start == timedelta(seconds=900)


@bare
def test_the_clients_read_timeout_is_virtual_too(cluster, core):
    start = cluster.now
    with pytest.raises(urllib3.exceptions.ReadTimeoutError):
        list(watch.Watch().stream(core.list_node, _request_timeout=600))
    assert cluster.now - start == timedelta(seconds=600)


@bare
def test_with_no_timeout_and_no_timer_it_raises_instead_of_hanging(core):
    with pytest.raises(WaitTimeout, match=r"watch of nodes would wait for ever.*no timer is left"):
        list(watch.Watch().stream(core.list_node))


def test_timers_that_never_run_out_do_not_hang_it_either(cluster, core):
    cluster.apply(make.node("n"), make.cron_job("tick", "0 */6 * * *"))
    with pytest.raises(WaitTimeout, match="24h"):
        list(watch.Watch().stream(core.list_persistent_volume))


@pytest.mark.cluster(pace=1, scheduler=False, controllers=False, agents=False)
def test_with_a_pace_it_waits_for_other_threads(cluster, core):
    writer = threading.Timer(0.05, cluster.apply, [make.node("late")])
    writer.start()
    assert next(watch.Watch().stream(core.list_node, timeout_seconds=60))["object"].metadata.name == "late"
    writer.join()


@bare
def test_another_thread_waits_in_wall_time_and_leaves_the_clock(cluster, core, in_thread):
    start, response = cluster.now, open_watch(core, timeout_seconds=60)
    first = in_thread(lambda: json.loads(response.readline()))
    cluster.apply(make.config_map("a"))

    assert first()["type"] == "ADDED"
    assert cluster.now == start


@bare
def test_a_reaction_cannot_wait_on_a_watch():
    cluster = Cluster()
    core = client.CoreV1Api(cluster.client())
    cluster.react("api.get", lambda action: list(watch.Watch().stream(core.list_node)))
    with pytest.raises(RuntimeError, match="can't wait for the watch of nodes"):
        core.read_namespace("default")


STREAMED_LIST = {"send_initial_events": True, "resource_version_match": "NotOlderThan", "timeout_seconds": 1}


@bare
@pytest.mark.parametrize("version", [None, "0", "1"])
def test_initial_events_are_the_present_state_and_end_with_a_bookmark(cluster, core, version):
    for name in ("a", "gone", "b"):
        latest = core.create_namespaced_config_map("default", {"metadata": {"name": name}}).metadata.resource_version
    cluster.delete("ConfigMap", "gone")
    response = open_watch(core, resource_version=version, allow_watch_bookmarks=True, **STREAMED_LIST)
    cluster.delete("ConfigMap", "a")

    events = [(event["type"], event["object"]["metadata"]) for event in map(json.loads, response)]
    assert [(kind, metadata.get("name")) for kind, metadata in events[:4]] == [
        ("ADDED", "a"),
        ("ADDED", "b"),
        ("BOOKMARK", None),
        ("DELETED", "a"),
    ]
    assert events[2][1] == {
        "resourceVersion": str(int(latest) + 1),
        "annotations": {"k8s.io/initial-events-end": "true"},
    }


@bare
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("ADDED", "a")]),
        ({"send_initial_events": False}, []),
        ({"send_initial_events": False, "resource_version": "1"}, [("ADDED", "a")]),
        ({"resource_version": "99999"}, [("ERROR", None)]),
    ],
)
def test_where_a_watch_with_send_initial_events_starts(core, options, expected):
    core.create_namespaced_config_map("default", {"metadata": {"name": "a"}})

    assert summary(open_watch(core, **STREAMED_LIST | options)) == expected


@bare
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resource_version_match": None}, "requires setting resourceVersionMatch to NotOlderThan"),
        ({"resource_version_match": "Exact"}, "Unsupported value"),
        ({"send_initial_events": None}, "forbidden for watch unless sendInitialEvents is provided"),
        ({"_continue": "abc"}, "forbidden when continue is provided"),
    ],
)
def test_send_initial_events_goes_only_with_not_older_than(core, options, message):
    with pytest.raises(ApiException, match=message):
        list(watch.Watch().stream(core.list_namespaced_config_map, "default", **STREAMED_LIST | options))


@bare
def test_bookmarks_come_each_minute_to_those_who_ask(cluster, core):
    response = open_watch(core, timeout_seconds=150, allow_watch_bookmarks=True)
    latest = cluster.apply(make.node("elsewhere"))[0]["metadata"]["resourceVersion"]

    events = [json.loads(line) for line in response]

    assert [(each["type"], each["object"]["metadata"]["resourceVersion"]) for each in events] == [
        ("BOOKMARK", latest)
    ] * 3


@bare
def test_an_ended_watch_resumes_and_misses_nothing(cluster, core):
    cluster.apply(make.node("a"))
    events = watch.Watch().stream(core.list_node)
    next(events)

    assert (cluster.end_watches("Pod"), cluster.end_watches("no")) == (0, 1)
    cluster.apply(make.node("b"))

    assert next(events)["object"].metadata.name == "b"
    cluster.actions.where("api.watch").assert_count(2)


@bare
def test_an_expired_watch_must_list_again(cluster, core):
    cluster.apply(make.node("a"))
    events = watch.Watch().stream(core.list_node)
    next(events)

    cluster.expire_watches()

    with pytest.raises(ApiException, match="410"):
        next(events)
    version = core.list_node().metadata.resource_version
    assert list(watch.Watch().stream(core.list_node, resource_version=version, timeout_seconds=1)) == []


@bare
def test_a_watcher_that_falls_behind_is_cut_off_after_what_it_was_sent(cluster, core, monkeypatch):
    monkeypatch.setattr(watches, "MAX_BACKLOG", 2)
    response = open_watch(core)
    cluster.apply([make.config_map(name) for name in "abcd"])
    assert summary(response) == [("ADDED", "a"), ("ADDED", "b")]


@bare
def test_a_closed_watch_is_no_longer_open(cluster, core):
    open_watch(core).close()
    assert cluster.end_watches() == 0


def test_teardown_ends_a_threads_watch_without_an_error(in_thread):
    watching = threading.Event()

    def observe():
        return [watching.set() for _ in watch.Watch().stream(client.CoreV1Api().list_node)]

    with Cluster() as cluster:
        cluster.apply(make.node("a"))
        result = in_thread(observe)
        assert watching.wait(30)
    assert len(result()) >= 1


@bare
def test_eight_writers_lose_no_update_and_a_watcher_sees_each_version_once(cluster, core, in_thread):
    writers, rounds = 8, 15
    cluster.apply(make.config_map("counter", {"n": "0"}))
    response = open_watch(core)
    seen = in_thread(lambda: [json.loads(line)["object"] for line in response])
    all_have_read = threading.Barrier(writers)

    def increment(wait=lambda: None):
        counter = core.read_namespaced_config_map("counter", "default")
        wait()
        counter.data["n"] = str(int(counter.data["n"]) + 1)
        try:
            core.replace_namespaced_config_map("counter", "default", counter)
        except ApiException as error:
            if error.status != 409:
                raise
            increment()

    for done in [in_thread(lambda: [increment(all_have_read.wait) for _ in range(rounds)]) for _ in range(writers)]:
        done()
    cluster.end_watches()

    assert [int(obj["data"]["n"]) for obj in seen()] == list(range(writers * rounds + 1))
    assert len(cluster.actions.where("api.update", failed=True)) >= (writers - 1) * rounds


@bare
def test_a_watch_that_always_has_news_still_ends_at_its_timeout(cluster, core):
    cluster.apply(make.config_map("a"))
    seen = 0

    for _ in watch.Watch().stream(core.list_namespaced_config_map, "default", timeout_seconds=10):
        seen += 1
        cluster.patch("ConfigMap", "a", {"data": {"seen": str(seen)}})
        cluster.advance(4)

    assert seen == 4


@bare
def test_a_reader_that_triggers_itself_fails_and_does_not_hang(cluster, core, monkeypatch):
    monkeypatch.setattr(streams, "MOST_READS_AT_ONCE", 20)
    cluster.apply(make.config_map("a"))

    def operator():
        for count, _ in enumerate(watch.Watch().stream(core.list_namespaced_config_map, "default", timeout_seconds=10)):
            core.patch_namespaced_config_map("a", "default", {"data": {"seen": str(count)}})

    with pytest.raises(WaitTimeout, match="a write that causes the next"):
        operator()


@bare
def test_expiring_one_kind_leaves_the_history_of_others(cluster, core):
    since = {"resource_version": core.list_node().metadata.resource_version, "timeout_seconds": 1}
    cluster.apply(make.node("a"))

    cluster.expire_watches("Pod")

    assert [event["type"] for event in watch.Watch().stream(core.list_node, **since)] == ["ADDED"]
    with pytest.raises(ApiException, match="410"):
        list(watch.Watch().stream(core.list_pod_for_all_namespaces, **since))
