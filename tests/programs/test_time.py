"""Inside a program, all time is the cluster's."""

import asyncio
import queue
import random
import sched
import secrets
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

from harness import Cluster

LOCK = threading.Lock()
REENTRANT = threading.RLock()
POOL = ThreadPoolExecutor(2)


@dataclass
class Stamped:
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    tick: float = field(default_factory=time.monotonic)


def seconds_taken(cluster, function):
    start = cluster.now
    program = cluster.start(function)
    cluster.run_until(lambda: not program.is_running, timeout="1d")
    return (cluster.now - start).total_seconds()


def wait_for_an_item(items):
    with pytest.raises(queue.Empty):
        items.get(timeout=90)


def wait_for_a_condition():
    with (condition := threading.Condition()):
        assert not condition.wait_for(lambda: False, 90)


def join_a_sleeper():
    sleeper = threading.Thread(target=time.sleep, args=[3600], daemon=True)
    sleeper.start()
    sleeper.join(90)
    assert sleeper.is_alive()


def run_a_schedule():
    schedule = sched.scheduler()  # It took `time.monotonic` and `time.sleep` as defaults, long before the test.
    schedule.enter(90, 0, int)
    schedule.run()


async def time_out_a_sleep():
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(asyncio.sleep(3600), 90)


@pytest.mark.parametrize(
    "function",
    [
        lambda: time.sleep(90),
        lambda: threading.Event().wait(90),
        lambda: threading.Semaphore(0).acquire(timeout=90),
        lambda: threading.Timer(90, int).start(),
        lambda: wait_for_an_item(queue.Queue()),
        lambda: wait_for_an_item(queue.SimpleQueue()),
        lambda: POOL.submit(time.sleep, 90).result(),
        lambda: wait([POOL.submit(time.sleep, 30) for _ in range(6)]),
        lambda: asyncio.run(asyncio.sleep(90)),
        lambda: asyncio.to_thread(time.sleep, 90),
        wait_for_a_condition,
        join_a_sleeper,
        run_a_schedule,
        time_out_a_sleep,
    ],
)
def test_every_wait_takes_its_time_on_the_clock(cluster, function):
    assert seconds_taken(cluster, function) == 90


def test_every_clock_tells_the_clusters_time(cluster):
    def read():
        before, counter = Stamped(), time.perf_counter()
        time.sleep(90)
        after = Stamped()
        return after.at, time.time(), time.strftime("%Y"), after.tick - before.tick, time.perf_counter() - counter

    program = cluster.start(read)
    cluster.advance(90)

    assert program.result == (cluster.now, cluster.now.timestamp(), "2025", 90, 90)


def test_the_test_and_its_own_threads_keep_real_time(cluster):
    cluster.start(lambda: time.sleep(3600))
    cluster.advance(60)
    with ThreadPoolExecutor(1) as pool:
        for now in (datetime.now(UTC), pool.submit(datetime.now, UTC).result()):
            assert now > cluster.now + timedelta(days=365)


@pytest.mark.parametrize("lock", [LOCK, REENTRANT])
def test_a_lock_from_before_the_test_is_waited_for_on_the_clock(cluster, lock):
    def hold():
        with lock:
            time.sleep(30)

    assert seconds_taken(cluster, lambda: [threading.Thread(target=hold).start() for _ in range(3)]) == 90


async def test_a_program_runs_in_an_async_test_too(cluster):
    assert seconds_taken(cluster, lambda: asyncio.sleep(90)) == 90


def test_sleeping_out_a_tiny_remainder_ends(cluster):
    async def pedantic():
        loop = asyncio.get_running_loop()
        for _ in range(100):
            began = loop.time()
            while (left := 0.1 - (loop.time() - began)) > 0:
                await asyncio.sleep(left)

    assert seconds_taken(cluster, pedantic) == pytest.approx(10, abs=0.001)


def test_the_test_can_wake_a_program(cluster):
    inbox = queue.Queue()
    program = cluster.start(inbox.get)
    cluster.advance("1d")
    assert program.is_running

    inbox.put("hello")
    cluster.settle()
    assert program.result == "hello"


@pytest.mark.cluster(freeze_time=True)
def test_in_frozen_time_the_test_can_wait_for_a_program(cluster):
    start, outbox = cluster.now, queue.Queue()
    cluster.start(lambda: (time.sleep(600), outbox.put("done")))
    assert outbox.get() == "done"
    assert cluster.now - start == timedelta(minutes=10)


@pytest.mark.cluster(pace=100_000)
def test_a_pace_runs_programs_too(cluster):
    done = threading.Event()
    cluster.start(lambda: (time.sleep(600), done.set()))
    assert done.wait(60)


def test_chance_follows_the_seed():
    def draws(seed):
        with Cluster(seed=seed) as cluster:
            programs = [cluster.start(lambda: (random.random(), uuid.uuid4(), secrets.token_hex())) for _ in range(2)]
            random.random()
            cluster.settle()
            return [program.result for program in programs]

    first, second = draws(1)
    assert [first, second] == draws(1) != draws(2)
    assert not set(first) & set(second)


def test_no_thread_or_patch_outlives_the_cluster():
    def state():
        lock_type = type(threading.Lock())
        return threading.enumerate(), repr(time.sleep), lock_type.acquire, threading.Thread.join, datetime.isoformat

    async def busy():
        threading.Thread(target=threading.Event().wait).start()
        await asyncio.gather(asyncio.to_thread(time.sleep, 3600), asyncio.sleep(3600))

    before = state()
    with Cluster() as cluster:
        cluster.start(busy)
        cluster.advance(1)
        assert state() != before
    assert state() == before
