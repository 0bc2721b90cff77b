import asyncio
import contextlib
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from time import sleep
from unittest import mock

import pytest
import yaml
from kubernetes import client

from harness import Stuck, TimeBudgetExceeded, make
from tests.suites import run_suite

STORED = (time.sleep, datetime.now)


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
async def test_asyncios_own_timeouts_follow_the_clock(cluster):
    start = cluster.now
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(asyncio.sleep(3600), 30)
    assert await asyncio.wait_for(asyncio.sleep(60, "rested"), 3600) == "rested"
    assert cluster.now - start == timedelta(seconds=90)


@pytest.mark.cluster(freeze_time=True)
def test_timed_waits_follow_the_clock(cluster):
    start = cluster.now
    assert not threading.Event().wait(600)
    with pytest.raises(queue.Empty):
        queue.Queue().get(timeout=600)
    assert cluster.now - start == timedelta(minutes=20)


@pytest.mark.cluster(freeze_time=True)
def test_a_timeout_does_not_overtake_a_thread_that_is_about_to_answer(cluster):
    start, done = cluster.now, threading.Event()
    threading.Timer(0.05, done.set).start()
    assert done.wait(30)
    with ThreadPoolExecutor(1) as pool:
        assert [pool.submit(time.sleep, 0.01).result(30) for _ in range(3)] == [None] * 3
    assert cluster.now == start


@pytest.mark.cluster(freeze_time=True)
def test_a_timeout_that_overtakes_a_sleeping_thread_says_so(cluster):
    done = threading.Event()
    timer = threading.Timer(30, done.set)
    timer.start()
    assert not done.wait(10)
    with pytest.warns(match=f'timed out in frozen time while the thread "{timer.name}" was still asleep'):
        assert not done.wait(60)
    timer.cancel()


def test_nor_a_pool_that_is_older_than_the_test(cluster_factory):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        cluster = cluster_factory()
        with cluster.freeze_time():
            assert pool.submit(time.sleep, 0.05).result(30) is None


@pytest.fixture
def half_hour_pod(cluster):
    cluster.image("*", runs_for="30m", logs=["start", ("30m", "done")])
    cluster.apply(make.nodes(1), make.pod("p", spec={"restartPolicy": "Never"}))
    cluster.settle()


@pytest.mark.cluster(freeze_time=True)
async def test_a_coroutine_that_follows_a_log_moves_the_clock(cluster, half_hour_pod):
    from kubernetes_asyncio import client, config

    await config.load_kube_config()
    async with client.ApiClient() as api:
        options = {"follow": True, "_preload_content": False, "_request_timeout": 3600}
        log = await client.CoreV1Api(api).read_namespaced_pod_log("p", "default", **options)
        assert await log.content.read() == b"start\ndone\n"
    assert cluster.now.minute == 30


@pytest.mark.cluster(freeze_time=True)
def test_an_event_loop_on_another_thread_follows_the_clock(cluster, half_hour_pod):
    async def poll():
        while cluster.get("Pod", "p")["status"]["phase"] != "Succeeded":
            await asyncio.sleep(60)

    thread = threading.Thread(target=lambda: asyncio.run(poll()))
    thread.start()
    thread.join()
    assert (cluster.now.minute, cluster.now.second) == (30, 0)


def test_a_wait_that_only_wall_time_could_end_says_so(cluster_factory, monkeypatch):
    monkeypatch.setattr("harness.core.virtual_time.timekeeper.PATIENCE_SECONDS", 0.1)
    timer = threading.Timer(3600, int)

    def wait_for_the_timer():
        with cluster_factory() as cluster, cluster.freeze_time():
            timer.start()
            timer.join()

    with pytest.raises(Stuck, match="Plain threads keep wall time"):
        wait_for_the_timer()
    timer.cancel()


def test_local_time_is_right_in_every_zone(cluster, monkeypatch):
    with monkeypatch.context() as patch, cluster.freeze_time():
        patch.setenv("TZ", "EST5")
        time.tzset()
        local = datetime.now()
        assert (local.hour, local.astimezone()) == (19, cluster.now)
    time.tzset()


@pytest.mark.cluster(freeze_time=True)
def test_times_are_plain_datetimes(cluster):
    """So YAML takes them, and extension modules such as pandas', which check the class's size, can be imported."""
    assert type(datetime.now()) is type(cluster.now) is sys.modules["datetime"].datetime
    assert yaml.safe_dump(datetime.now(UTC)).startswith("2025-01-01")


@pytest.mark.cluster(freeze_time=True)
def test_a_function_that_was_stored_beforehand_follows_too(cluster):
    sleep, now = STORED
    sleep(3600)
    assert now(UTC) == cluster.now == datetime(2025, 1, 1, 1, tzinfo=UTC)


def test_an_inner_budget_counts(cluster_factory):
    def oversleep():
        with cluster_factory() as cluster, cluster.freeze_time("7d"), cluster.freeze_time("1m"):
            time.sleep(3600)

    with pytest.raises(TimeBudgetExceeded, match="budget of 60s"):
        oversleep()


async def test_the_budget_is_raised_in_the_test_and_not_out_of_its_loop(cluster_factory):
    async def oversleep():
        with cluster_factory() as cluster, cluster.freeze_time("1m"):
            await asyncio.gather(asyncio.sleep(3600))

    with pytest.raises(TimeBudgetExceeded):
        await oversleep()


async def test_a_sleep_that_outlasts_the_freeze_ends_in_wall_time(cluster):
    with cluster.freeze_time():
        nap = asyncio.create_task(asyncio.sleep(3600.01, "rested"))
        await asyncio.sleep(3600)
    assert await asyncio.wait_for(nap, 30) == "rested"


@pytest.mark.cluster(freeze_time=True)
async def test_the_clock_waits_for_a_call_on_another_thread(cluster):
    start, nap = cluster.now, asyncio.create_task(asyncio.sleep(60))
    await asyncio.to_thread(time.sleep, 0.02)
    assert cluster.now == start
    await nap


@pytest.mark.cluster(freeze_time=True)
async def test_the_clock_gives_up_on_a_thread_that_waits_for_it(cluster):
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
