import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harness import ApiError, Cluster, Controller, NotSettled, WaitTimeout, make


@pytest.mark.parametrize("duration", [90, 90.0, timedelta(seconds=90), "90s", "1m30s", "1.5m", "90000ms"])
def test_a_duration_has_many_spellings(cluster, duration):
    before = cluster.now
    cluster.advance(duration)
    assert cluster.now - before == timedelta(seconds=90)


@pytest.mark.parametrize("duration", ["5", "5 minutes", "", -1, float("inf"), float("nan"), None, True])
def test_a_bad_duration_is_refused(cluster, duration):
    with pytest.raises((TypeError, ValueError), match="duration"):
        cluster.advance(duration)


def test_the_clock_starts_at_a_fixed_midnight_and_settle_leaves_it(cluster):
    cluster.apply(make.nodes(1), make.deployment("web"))
    cluster.settle()
    assert cluster.now == datetime(2025, 1, 1, tzinfo=UTC)


def test_a_start_needs_a_time_zone():
    with pytest.raises(ValueError, match="time zone"):
        Cluster(start=datetime(2030, 1, 1))


def test_the_tests_own_writes_run_no_component(cluster):
    cluster.apply(make.nodes(1), make.deployment("web"))
    assert {action.actor for action in cluster.actions} == {"test"}


def test_failed_writes_are_retried_with_a_doubling_backoff(cluster):
    start = cluster.now
    cluster.react("api.create", kind="Pod", times=3, raises=ApiError(500))
    cluster.apply(make.replica_set("web"))
    cluster.advance(1)
    delays = [(action.time - start).total_seconds() for action in cluster.actions.where("api.create", kind="Pod")]
    assert delays == [0, 0.005, 0.015, 0.035]


def test_run_until_stops_at_the_timer_that_makes_it_true(cluster):
    start = cluster.now
    cluster.image("*", runs_for="7m")
    cluster.apply(make.nodes(1), make.pod("task", spec={"restartPolicy": "Never"}))
    cluster.run_until(lambda: cluster.get("Pod", "task")["status"]["phase"] == "Succeeded")
    assert cluster.now - start == timedelta(minutes=7)


def test_run_until_names_the_predicate_that_never_held(cluster):
    def has_a_pod():
        return cluster.list("Pod")

    with pytest.raises(WaitTimeout, match=r"has_a_pod \(test_time.py:\d+\) did not hold within 30s .*seed 0"):
        cluster.run_until(has_a_pod, timeout=30)


async def unawaited():
    return False


@pytest.mark.parametrize("verb", ["run_until", "always"])
@pytest.mark.parametrize("predicate", [unawaited, lambda: (False for _ in range(1)), True])
def test_a_predicate_that_could_only_be_true_is_refused(cluster, verb, predicate):
    with pytest.raises(TypeError, match="predicate"):
        getattr(cluster, verb)(predicate)


def test_only_the_clusters_own_thread_moves_the_clock(cluster):
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="only the thread that made the cluster"):
        pool.submit(cluster.advance, 1).result()


def test_a_reaction_cannot_settle(cluster):
    cluster.react("scheduler.bind", lambda action: cluster.settle())
    cluster.apply(make.nodes(1), make.pod("a"))
    with pytest.raises(RuntimeError, match="can't settle"):
        cluster.settle()


@pytest.mark.parametrize("bystanders", [0, 500])
def test_a_fight_over_one_object_is_soon_named_however_large_the_cluster(cluster, bystanders):
    class Restless(Controller):
        kind = "ConfigMap"

        def reconcile(self, obj):
            if obj.name == "counter":
                self.api.patch(obj, {"data": {"n": str(int(obj["data"]["n"]) + 1)}})

    cluster.apply([make.config_map(f"other-{number}") for number in range(bystanders)])
    cluster.install(Restless())
    cluster.apply(make.config_map("counter", {"n": "0"}))
    with pytest.raises(NotSettled, match=r"(?s)did not come to rest.*api.patch +ConfigMap default/counter by Restless"):
        cluster.settle()
    assert len(cluster.actions) < 6000


def test_a_runaway_that_keeps_making_objects_is_stopped_too(cluster, monkeypatch):
    monkeypatch.setattr("harness.core.loop.BASE_CHANGES", 20)  # The real allowance takes seconds to use up.

    class Breeder(Controller):
        kind = "Secret"

        def reconcile(self, obj):
            for _ in range(2):
                self.api.create({"kind": "Secret", "metadata": {"generateName": "s-", "namespace": "default"}})

    cluster.install(Breeder())
    cluster.apply({"kind": "Secret", "metadata": {"name": "first"}})
    with pytest.raises(NotSettled, match="Secret"):
        cluster.settle()


@pytest.mark.cluster(pace=6000)
def test_with_a_pace_the_clock_runs_by_itself(cluster):
    ended = threading.Event()
    cluster.react(
        "api.update",
        lambda action: ended.set() if action.object["status"]["phase"] == "Succeeded" else None,
        kind="Pod",
    )
    cluster.image("*", runs_for="5m")
    cluster.apply(make.nodes(1), make.pod("task", spec={"restartPolicy": "Never"}))
    assert ended.wait(30)
    with pytest.raises(AssertionError, match="no exact replay"):
        cluster.actions.assert_none()


async def test_wait_for_lets_other_tasks_run_and_leaves_the_clock(cluster):
    async def operator():
        await asyncio.sleep(0.01)
        cluster.apply(make.config_map("done"))

    start, task = cluster.now, asyncio.create_task(operator())
    await cluster.wait_for(lambda: cluster.list("ConfigMap", fields="metadata.name=done"))
    assert task.done()
    assert cluster.now == start
    with pytest.raises(WaitTimeout, match="wall time"):
        await cluster.wait_for(lambda: False, timeout=0.01)
