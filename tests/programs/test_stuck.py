"""A program never hangs its test."""

import asyncio
import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from kubernetes import client

from harness import Stuck, WaitTimeout


def test_spinning(impatient, cluster):
    def spinner():
        while True:
            pass

    cluster.start(spinner)
    with pytest.raises(Stuck, match=r'(?s)the program "spinner" spins.*test_stuck.py", line \d+, in spinner'):
        cluster.settle()
    assert "spinner" not in [thread.name for thread in threading.enumerate()]


def test_blocking_on_a_real_socket(impatient, cluster):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        cluster.start(lambda: ours.recv(1), name="reader")
        with pytest.raises(Stuck, match=r'(?s)"reader" has been blocked.*ours.recv\(1\)'):
            cluster.settle()


async def only_yields():
    while True:
        await asyncio.sleep(0)


def polls_with_no_pause():
    while not client.CoreV1Api().list_node().items:
        pass


@pytest.mark.parametrize("function", [only_yields, polls_with_no_pause])
def test_working_for_ever_at_one_instant(cluster, monkeypatch, function):
    monkeypatch.setattr("harness.programs.turns.BASE_TURNS", 100)
    monkeypatch.setattr("harness.programs.turns.TURNS_PER_OBJECT", 0)
    cluster.start(function)
    with pytest.raises(Stuck, match=f'"{function.__name__}" keeps working while no time passes'):
        cluster.settle()


def test_much_work_at_one_instant_is_not_a_runaway(cluster):
    program = cluster.start(lambda: [time.sleep(0) for _ in range(3000)])
    cluster.settle()
    assert len(program.result) == 3000


def test_two_locks_taken_in_opposite_orders(cluster):
    def take(first, second):
        with first:
            time.sleep(1)
            with second:
                pass

    def tangle():
        a, b = threading.Lock(), threading.RLock()
        threading.Thread(target=take, args=(a, b), name="left").start()
        threading.Thread(target=take, args=(b, a), name="right").start()
        while True:
            time.sleep(60)

    cluster.start(tangle)
    with pytest.raises(Stuck, match=r'(?s)"tangle" is deadlocked.*thread "left".*with second.*thread "right"'):
        cluster.advance(5)


def test_a_job_that_waits_for_its_own_pool(cluster):
    pool = ThreadPoolExecutor(1)
    cluster.start(lambda: pool.submit(lambda: pool.submit(int).result()).result())
    with pytest.raises(Stuck, match="deadlocked"):
        cluster.settle()


def test_the_test_blocks_on_a_program_that_it_does_not_let_run(impatient, cluster):
    done = threading.Event()
    cluster.start(done.set)
    with pytest.raises(Stuck, match="its programs don't run meanwhile"):
        done.wait()


def test_a_timeout_says_where_the_programs_wait(cluster):
    cluster.start(lambda: threading.Event().wait(), name="idle")
    with pytest.raises(WaitTimeout, match=r'(?s)thread "idle".*Event\(\).wait\(\)'):
        cluster.run_until(lambda: False)


def test_a_program_cannot_move_the_clock_itself(cluster):
    cluster.start(cluster.settle)
    with pytest.raises(RuntimeError, match=r"a program.* can't settle the cluster"):
        cluster.settle()


def test_one_that_swallows_everything_can_still_be_killed(cluster):
    def immortal():
        while True:
            with contextlib.suppress(BaseException):
                time.sleep(1)

    program = cluster.start(immortal)
    cluster.settle()
    program.kill()
    assert not program.is_running
