"""The scheduler reports through `events.k8s.io`, so its Events lack the older fields."""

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
