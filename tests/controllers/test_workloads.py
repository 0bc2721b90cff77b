"""What the recorded scenarios can't show about workloads: timing, order and Events."""

import math
from collections import Counter
from datetime import UTC, datetime

import pytest

from harness import ApiError, Cluster, make
from tests.conformance.controllers import manifests as m


def creation_times(cluster, kind="Pod"):
    start = cluster.actions[0].time
    return [(action.time - start).total_seconds() for action in cluster.actions.where("api.create", kind=kind)]


def conditions(obj):
    return {each["type"]: each.get("reason") for each in obj["status"]["conditions"]}


def test_failed_creations_are_retried_after_5_and_15_milliseconds(cluster):
    cluster.react("api.create", kind="Pod", times=2, raises=ApiError(500))
    cluster.apply(make.deployment("web", 3))
    cluster.advance(1)

    assert creation_times(cluster) == [0, 0.005, 0.015, 0.015, 0.015]


@pytest.mark.cluster(scheduler=False)
def test_a_slow_start_stops_after_the_batch_that_failed(cluster):
    cluster.react("api.create", kind="Pod", skip=3, raises=ApiError(403, "no room"))
    cluster.apply(make.deployment("web", 100))
    cluster.settle()

    cluster.actions.where("api.create", kind="Pod").assert_count(1 + 2 + 4)
    assert conditions(cluster.get("Deployment", "web"))["ReplicaFailure"] == "FailedCreate"
    assert [event["message"] for event in cluster.list("Event", fields="reason=FailedCreate")] == [
        "Error creating: no room"
    ]


def test_a_deployment_shrinks_on_the_most_crowded_node_first(cluster):
    cluster.apply(make.node("a"), make.deployment("web", 3))
    cluster.advance(10)
    cluster.patch("Node", "a", {"spec": {"unschedulable": True}})
    cluster.apply(make.node("b"), make.deployment("web", 4))
    cluster.advance(10)
    cluster.apply(make.deployment("web", 2))
    cluster.settle()

    assert Counter(pod["spec"]["nodeName"] for pod in cluster.list("Pod")) == {"a": 1, "b": 1}


def test_among_equals_the_youngest_pod_goes(cluster):
    cluster.apply(make.nodes(1), make.replica_set("web", 1))
    cluster.advance("1h")
    (oldest,) = cluster.list("Pod")
    for replicas in (3, 1):
        cluster.apply(make.replica_set("web", replicas))
        cluster.advance(5)

    assert [pod.name for pod in cluster.list("Pod")] == [oldest.name]


def test_the_progress_deadline_passes_after_ten_minutes_without_progress(cluster):
    cluster.apply(make.deployment("web"))
    cluster.advance(600)
    assert conditions(cluster.get("Deployment", "web"))["Progressing"] == "ReplicaSetUpdated"
    cluster.advance(1)
    assert conditions(cluster.get("Deployment", "web"))["Progressing"] == "ProgressDeadlineExceeded"


def test_min_ready_seconds_pace_a_rollout(cluster):
    cluster.apply(make.nodes(1), m.deployment(3, minReadySeconds=10, strategy=m.rolling(1, 0)))
    cluster.advance(100)
    cluster.apply(m.deployment(3, "app:2", minReadySeconds=10, strategy=m.rolling(1, 0)))
    cluster.advance(100)

    assert creation_times(cluster)[3:] == [100, 110, 120]


def test_recreate_waits_until_the_old_pods_are_gone(cluster):
    cluster.image("app:1", stops_in=20)
    for image in ("app:1", "app:2"):
        cluster.apply(make.nodes(1), m.deployment(1, image, strategy={"type": "Recreate"}))
        cluster.advance(100)

    assert creation_times(cluster) == [0, 120]


def test_a_stateful_set_starts_upwards_and_updates_downwards(cluster):
    cluster.image("app:*", ready_after=5)
    for image in ("app:1", "app:2"):
        cluster.apply(make.nodes(1), m.stateful_set(3, image))
        cluster.advance(100)

    assert [action.name[-1] for action in cluster.actions.where("api.create", kind="Pod")] == list("012210")
    assert creation_times(cluster) == [0, 5, 10, 100, 105, 110]


def test_a_daemon_that_its_node_keeps_refusing_backs_off(cluster):
    cluster.apply(make.node("a", cpu=1), make.daemon_set("big", cpu=2, node="a"))
    cluster.advance(10)

    assert creation_times(cluster) == [0, 0, 1, 3, 7]


def test_a_job_waits_longer_after_each_failure_and_then_gives_up(cluster):
    cluster.image("bad", exit_code=1)
    cluster.apply(make.nodes(1), m.job("bad"))
    cluster.advance("1h")

    assert creation_times(cluster) == [0, 10, 30, 70, 150, 310, 630]
    assert conditions(cluster.get("Job", "web"))["Failed"] == "BackoffLimitExceeded"


def test_a_suspension_restarts_the_deadline(cluster):
    cluster.image("long", runs_for=math.inf)
    cluster.apply(make.nodes(1), m.job("long", activeDeadlineSeconds=100))
    for suspend in (True, False):
        cluster.advance(90)
        cluster.patch("Job", "web", {"spec": {"suspend": suspend}})
    cluster.run_until(lambda: "Failed" in conditions(cluster.get("Job", "web")))

    assert (cluster.now - cluster.actions[0].time).total_seconds() == 280


def test_a_finished_job_goes_with_its_pods_when_its_time_is_up(cluster):
    cluster.apply(make.nodes(1), m.job("app:1", ttlSecondsAfterFinished=60))
    cluster.advance(59)
    assert len(cluster.list("Pod")) == 1
    cluster.advance(1)
    assert cluster.list("Job") == cluster.list("Pod") == []


@pytest.mark.parametrize(
    ("schedule", "zone", "start", "runs"),
    [
        ("0 */30 * * *", None, (1, 1), ["01-02 00:00", "01-03 00:00", "01-04 00:00"]),
        ("@every 30h", None, (1, 1), ["01-02 06:00", "01-03 12:00"]),
        ("0 0 */3 * thu", None, (1, 1), ["01-02 00:00", "01-04 00:00"]),
        ("0 0 ? * fri", None, (1, 1), ["01-03 00:00"]),
        ("0 0 30 2 *", None, (2, 27), []),
        ("30 2 * * *", "Europe/Berlin", (3, 29), ["03-29 01:30", "03-31 00:30"]),
        ("30 2 * * *", "Europe/Berlin", (10, 25), ["10-25 00:30", "10-26 00:30", "10-26 01:30", "10-27 01:30"]),
    ],
)
def test_a_cron_job_runs_at_its_times(schedule, zone, start, runs):
    cluster = Cluster(start=datetime(2025, *start, tzinfo=UTC))
    cluster.apply(make.nodes(1), m.cron_job("app:1", schedule, timeZone=zone))
    cluster.advance("3d")

    assert [f"{action.time:%m-%d %H:%M}" for action in cluster.actions.where("api.create", kind="Job")] == runs


def test_a_forbidden_run_starts_late_when_the_one_before_ends(cluster):
    cluster.image("long", runs_for=90)
    cluster.apply(make.nodes(1), m.cron_job("long", "* * * * *", concurrencyPolicy="Forbid"))
    cluster.advance(250)

    assert creation_times(cluster, "Job") == [60, 150, 240]


def test_a_loaded_stateful_set_without_revisions_scales_without_rolling(cluster):
    cluster.apply(make.nodes(1), make.stateful_set("db", 2))
    cluster.settle()
    dump = [obj.to_dict() for kind in ("Node", "StatefulSet", "Pod") for obj in cluster.list(kind)]
    dump[1]["status"] |= {"currentRevision": "db-foreign", "updateRevision": "db-foreign"}
    for pod in dump[2:]:
        pod["metadata"]["labels"]["controller-revision-hash"] = "db-foreign"
    copy = Cluster()
    copy.load(dump)
    copy.patch("StatefulSet", "db", {"spec": {"replicas": 3}})
    copy.settle()

    copy.actions.where("api.delete").assert_none()
    assert [pod.labels["controller-revision-hash"] for pod in copy.list("Pod")] == ["db-foreign"] * 3


@pytest.mark.parametrize("workload", [make.deployment, make.stateful_set])
def test_a_workload_whose_pods_are_refused_comes_to_rest(cluster, workload):
    cluster.apply(make.node("a", cpu=1), workload("big", cpu=2, node="a"))
    cluster.advance(10)

    assert creation_times(cluster) == [0, 0, 0, 0, 1, 3, 7]


def test_a_daemon_counts_again_when_its_node_loses_a_taint(cluster):
    cluster.apply(make.nodes(1), make.daemon_set("logs"))
    cluster.settle()
    cluster.patch("Node", "node-0", {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}})
    cluster.patch("DaemonSet", "logs", {"metadata": {"labels": {"seen": "again"}}})
    cluster.settle()
    assert cluster.get("DaemonSet", "logs")["status"]["numberMisscheduled"] == 1

    cluster.patch("Node", "node-0", {"spec": {"taints": None}})
    cluster.settle()

    status = cluster.get("DaemonSet", "logs")["status"]
    assert (status["numberMisscheduled"], status["numberReady"]) == (0, 1)


def daemon_images(cluster):
    staying = [pod for pod in cluster.list("Pod") if "deletionTimestamp" not in pod["metadata"]]
    return {pod["spec"]["nodeName"]: pod["spec"]["containers"][0]["image"] for pod in staying}


def test_a_dead_node_blocks_a_daemon_sets_rollout():
    with Cluster() as cluster:
        cluster.apply(make.nodes(3), make.daemon_set("agent", image="agent:1"))
        cluster.settle()
        cluster.node("node-0").fail()
        cluster.advance("70s")
        cluster.apply(make.daemon_set("agent", image="agent:2"))
        cluster.advance("1h")

        assert daemon_images(cluster) == {"node-1": "agent:1", "node-2": "agent:1"}


def test_a_daemon_sets_rollout_takes_the_pod_of_a_tainted_node():
    with Cluster() as cluster:
        cluster.apply(make.nodes(2), make.daemon_set("agent", image="agent:1"))
        cluster.settle()
        cluster.patch("Node", "node-0", {"spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}})
        cluster.apply(make.daemon_set("agent", image="agent:2"))
        cluster.advance(10)

        assert daemon_images(cluster) == {"node-1": "agent:2"}
