"""The scheduler reports through `events.k8s.io`, so its Events lack the older fields."""

import json

from kubernetes import client

from harness import make


def test_an_event_has_a_time_and_an_action_and_its_repeats_are_a_series(cluster):
    cluster.apply(make.node("a"), make.pod("fits", cpu=1), make.pod("big", cpu=100))
    cluster.settle()
    tolerations = [*cluster.get("Pod", "big")["spec"]["tolerations"], {"key": "new", "operator": "Exists"}]
    cluster.patch("Pod", "big", {"spec": {"tolerations": tolerations}})
    cluster.advance(10)

    events = {event["reason"]: event for event in cluster.list("Event")}
    scheduled, failed = events["Scheduled"], events["FailedScheduling"]
    assert (scheduled["action"], failed["action"]) == ("Binding", "Scheduling")
    assert scheduled["eventTime"].endswith(".000000Z")
    assert not any(scheduled.get(key) for key in ("lastTimestamp", "firstTimestamp", "count", "series", "source"))
    assert failed["series"]["count"] == 2


def test_a_client_gets_the_times_that_an_event_lacks_as_nulls(cluster):
    cluster.apply(make.node("a"), make.pod("web"))
    cluster.settle()

    def by_reason(api):
        answer = api.list_namespaced_event("default", _preload_content=False)
        return {event["reason"]: event for event in json.loads(answer.data)["items"]}

    core, newer = by_reason(client.CoreV1Api()), by_reason(client.EventsV1Api())
    assert (core["Scheduled"]["firstTimestamp"], core["Scheduled"]["lastTimestamp"]) == (None, None)
    assert (core["Started"]["eventTime"], core["Started"]["lastTimestamp"]) == (None, "2025-01-01T00:00:00Z")
    assert (newer["Scheduled"]["deprecatedLastTimestamp"], newer["Started"]["eventTime"]) == (None, None)
