import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from time import sleep
from unittest import mock

import pytest
from kubernetes import client

from harness import TimeBudgetExceeded, make
from tests.suites import run_suite


def test_a_loop_that_polls_for_minutes_ends_at_once_with_the_right_times(cluster):
    cluster.image("*", runs_for="15m")
    cluster.apply(make.nodes(1), make.pod("task", spec={"restartPolicy": "Never"}))
    with cluster.freeze_time():
        began, ticks, epoch = datetime.now(UTC), time.monotonic(), time.time()
        while cluster.get("Pod", "task")["status"]["phase"] != "Succeeded":
            sleep(10)
        assert datetime.now(UTC) == cluster.now == began + timedelta(minutes=15)
        assert time.monotonic() - ticks == pytest.approx(900)
        assert (epoch, time.time()) == (began.timestamp(), cluster.now.timestamp())


@pytest.mark.cluster(freeze_time=True)
def test_the_calendar_functions_tell_the_clusters_time(cluster):
    time.sleep(90)
    local = time.localtime(cluster.now.timestamp())
    assert time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()) == "2025-01-01T00:01:30Z"
    assert (time.localtime(), time.strftime("%c")) == (local, time.strftime("%c", local))
    assert time.ctime() == time.asctime() == time.asctime(local)
    assert time.gmtime(0).tm_year == 1970


def test_everything_is_real_again_afterwards(cluster):
    before = (time.time, time.sleep, time.monotonic, time.perf_counter, asyncio.sleep, sleep, datetime)
    with contextlib.suppress(KeyError), cluster.freeze_time():
        raise KeyError
    assert (time.time, time.sleep, time.monotonic, time.perf_counter, asyncio.sleep, sleep, datetime) == before


@pytest.mark.cluster(freeze_time=True)
def test_other_threads_keep_real_time(cluster):
    start = cluster.now
    with ThreadPoolExecutor(1) as pool:
        pool.submit(time.sleep, 0.001).result()
        assert pool.submit(time.time).result() > time.time() + 86400
    assert cluster.now == start


@pytest.mark.cluster(freeze_time=True)
async def test_tasks_that_sleep_together_wake_in_the_order_of_their_deadlines(cluster):
    start, woken = cluster.now, []

    async def nap(name, *lengths):
        for length in lengths:
            await asyncio.sleep(length)
            woken.append((name, (cluster.now - start).total_seconds()))

    await asyncio.gather(nap("slow", 300), nap("quick", 100, 100, 150))
    assert woken == [("quick", 100), ("quick", 200), ("slow", 300), ("quick", 350)]


@pytest.mark.cluster(freeze_time=True)
async def test_asyncios_own_timeouts_stay_real(cluster):
    start = cluster.now
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(asyncio.Event().wait(), 0.01)
    assert await asyncio.wait_for(asyncio.sleep(3600, "rested"), 30) == "rested"
    assert cluster.now - start == timedelta(hours=1)


@pytest.mark.cluster(freeze_time=True)
async def test_the_clock_waits_for_a_call_on_another_thread(cluster):
    start, nap = cluster.now, asyncio.create_task(asyncio.sleep(60))
    await asyncio.to_thread(time.sleep, 0.02)
    assert cluster.now == start
    await nap


@pytest.mark.cluster(freeze_time=True)
async def test_the_clock_gives_up_on_a_thread_that_waits_for_it(cluster, monkeypatch):
    monkeypatch.setattr("harness.core.virtual_time.sleeper._THREAD_PATIENCE", 0.01)
    rested = threading.Event()
    waiting = asyncio.create_task(asyncio.to_thread(rested.wait, 30))
    await asyncio.sleep(60)
    rested.set()
    assert await waiting


@pytest.mark.cluster(freeze_time=True)
async def test_asyncio_sleep_can_still_be_mocked(cluster):
    with mock.patch("asyncio.sleep") as mocked:
        await asyncio.sleep(5)
    mocked.assert_awaited_once_with(5)


@pytest.mark.cluster(freeze_time=True)
def test_a_lease_can_be_renewed_on_a_whole_second(cluster):
    lease = client.V1Lease(metadata={"name": "leader"}, spec=client.V1LeaseSpec(renew_time=datetime.now(UTC)))
    client.CoordinationV1Api().create_namespaced_lease("default", lease)
    assert cluster.get("Lease", "leader")["spec"]["renewTime"] == "2025-01-01T00:00:00.000000Z"
    assert datetime.now(UTC).isoformat() == cluster.now.isoformat()


@pytest.mark.cluster(freeze_time=True, pace=10)
def test_with_a_pace_sleeping_leaves_other_threads_time_to_act(cluster):
    threading.Timer(0.02, cluster.apply, [make.pod("late")]).start()
    time.sleep(3600)
    assert cluster.get("Pod", "late")


def test_sleeping_past_the_budget_gets_past_except_exception(cluster_factory):
    def wait_for_ever():
        with cluster_factory() as cluster, cluster.freeze_time(budget="1h"):
            cluster.apply(make.nodes(1), make.pod("forever"), make.pod("huge", cpu=100))
            while True:
                with contextlib.suppress(Exception):
                    time.sleep(60)

    with pytest.raises(TimeBudgetExceeded, match=r"(?s)budget of 1h.*forever: Running.*huge: Pending.*runs_for="):
        wait_for_ever()


def test_the_client_can_first_be_imported_in_frozen_time_and_pytest_keeps_its_own(tmp_path):
    suite = run_suite(
        tmp_path,
        "--timeout=100",
        "--durations=1",
        test_frozen="""
        import time, pytest
        from harness import make

        @pytest.mark.cluster(freeze_time="30d")
        def test_it(cluster):
            from kubernetes import client

            time.sleep(7 * 86400)
            cluster.apply(make.pod("a"))
            assert client.CoreV1Api().read_namespaced_pod("a", "default").metadata.creation_timestamp == cluster.now
        """,
    )
    assert suite.outcomes == {"test_it": "passed"}, suite.output
    assert "6048" not in suite.output
