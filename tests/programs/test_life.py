"""Starting, stopping, killing and restarting."""

import asyncio
import contextlib
import functools
import gc
import os
import signal
import sys
import threading
import time
import warnings

import pytest
from kubernetes import client, watch

from harness import Cluster, Stopped, make
from tests.suites import run_suite


def record(name):
    client.CoreV1Api().create_namespaced_config_map("default", make.config_map(name))


def recorded(cluster):
    return [action.name for action in cluster.actions.where("api.create", kind="ConfigMap", actor="client")]


def plain():
    try:
        record("began")
        time.sleep(3600)
    finally:
        record("cleaned-up")


async def coroutine():
    try:
        record("began")
        await asyncio.sleep(3600)
    finally:
        await asyncio.to_thread(record, "cleaned-up")


def loop_inside():
    asyncio.run(coroutine())


def on_a_thread():
    threading.Thread(target=plain).start()


SHAPES = pytest.mark.parametrize("function", [plain, coroutine, loop_inside, on_a_thread])


def test_it_begins_at_the_next_settle_and_gives_its_result(cluster):
    program = cluster.start(lambda: len(client.CoreV1Api().list_namespace().items), name="counter")
    assert (program.is_running, program.result) == (True, None)

    cluster.settle()

    assert (program.is_running, program.result) == (False, 4)
    action = program.actions.assert_once()
    assert (action.point, action.actor, action.program) == ("api.list", "client", "counter")


def test_the_name_defaults_to_the_functions(cluster):
    names = [cluster.start(each).name for each in (plain, functools.partial(plain), coroutine)]
    assert names == ["plain", "plain-2", "coroutine"]


@SHAPES
def test_stop_lets_it_clean_up(cluster, function):
    program = cluster.start(function)
    cluster.settle()
    program.stop()
    assert (recorded(cluster), program.is_running) == (["began", "cleaned-up"], False)


@SHAPES
def test_after_a_kill_it_makes_no_request(cluster, function):
    program = cluster.start(function)
    cluster.settle()
    program.kill()
    cluster.advance("2h")
    assert (recorded(cluster), program.is_running) == (["began"], False)


def test_a_kill_also_ends_the_clean_up_of_a_dropped_generator(cluster):
    ended = []

    async def numbers():
        try:
            yield 1
        finally:
            try:
                while True:
                    with contextlib.suppress(asyncio.CancelledError):
                        await asyncio.sleep(60)
            except BaseException as error:
                ended.append(type(error).__name__)

    async def main():
        await anext(numbers())
        await asyncio.sleep(3600)

    program = cluster.start(main)
    cluster.settle()
    program.kill()
    assert ended == ["Killed"]  # And not later, by the collector.


def test_a_kill_leaves_no_coroutine_to_warn_that_it_was_never_awaited(cluster):
    async def later(work):
        await asyncio.sleep(60)
        await work

    async def start_up(tasks):
        try:
            time.sleep(60)
        finally:
            tasks.pop().cancel()

    async def main():
        tasks = []
        tasks += [asyncio.create_task(start_up(tasks)), asyncio.create_task(later(asyncio.sleep(1)))]
        await tasks[0]

    program = cluster.start(main)
    cluster.settle()
    with warnings.catch_warnings(record=True, action="always") as caught:
        program.kill()
        gc.collect()
    assert [str(each.message) for each in caught if "never awaited" in str(each.message)] == []


@SHAPES
def test_closing_the_cluster_stops_it(function):
    with Cluster() as cluster:
        cluster.start(function)
        cluster.settle()
    assert recorded(cluster) == ["began", "cleaned-up"]


def test_stopped_gets_past_except_exception_and_clean_up_may_take_time(cluster):
    def stubborn():
        try:
            while True:
                with contextlib.suppress(Exception):
                    time.sleep(60)
        except Stopped:
            time.sleep(10)
            return "flushed"

    program = cluster.start(stubborn)
    cluster.settle()
    program.stop()
    assert program.is_running
    cluster.advance(10)
    assert program.result == "flushed"


def test_a_handler_for_sigterm_is_called(cluster):
    def blocking():
        stopping = threading.Event()
        signal.signal(signal.SIGTERM, lambda number, frame: stopping.set())
        return stopping.wait()

    async def asynchronous():
        stopping = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
        return await stopping.wait()

    before = signal.getsignal(signal.SIGTERM)
    for function in (blocking, asynchronous):
        program = cluster.start(function)
        cluster.settle()
        program.stop()
        assert program.result is True
    assert signal.getsignal(signal.SIGTERM) is before


@pytest.mark.parametrize(
    "die",
    [
        lambda: os._exit(3),
        lambda: sys.exit(3),
        lambda: os.kill(os.getpid(), signal.SIGKILL),
        lambda: signal.pthread_kill(threading.get_ident(), signal.SIGKILL),
    ],
)
def test_a_program_that_ends_its_process_ends_only_itself(cluster, die):
    cluster.start(die, name="quitter")
    with pytest.raises(RuntimeError, match=r'SystemExit\((3|137)\) ended the program "quitter"'):
        cluster.settle()


def test_a_reaction_can_kill_it_between_two_writes(cluster):
    program = cluster.start(lambda: [record(name) for name in "abc"])
    cluster.react("api.create", lambda action: program.kill(), name="b", program="lambda")
    cluster.settle()
    assert [each.name for each in cluster.list("ConfigMap", "default")] == ["a", "b", "kube-root-ca.crt"]


def test_restart_calls_the_function_anew(cluster):
    lives = []
    program = cluster.start(lambda: (lives.append(cluster.now), time.sleep(3600)))
    cluster.advance(5)
    program.restart()
    cluster.settle()
    assert [life.second for life in lives] == [0, 5]
    assert program.is_running


def test_an_exception_fails_the_test_with_its_traceback(cluster):
    def faulty():
        time.sleep(5)
        return {}["missing"]

    program = cluster.start(faulty)
    with pytest.raises(KeyError, match=r'raised by the program "faulty" \(seed 0, clock \+5s\)') as failure:
        cluster.advance(60)
    assert failure.traceback[-1].name == "faulty"
    assert not program.is_running


def test_so_does_one_that_ends_a_thread(cluster):
    cluster.start(lambda: threading.Thread(target=lambda: 1 / 0, name="informer").start(), name="tool")
    with pytest.raises(ZeroDivisionError, match='the thread "informer" of the program "tool"'):
        cluster.settle()


def test_with_restarts_it_is_called_again_after_a_backoff(cluster):
    start, lives = cluster.now, []

    def crashing():
        lives.append((cluster.now - start).total_seconds())
        raise ConnectionError

    program = cluster.start(crashing, restarts=True)
    cluster.advance("20m")
    assert lives == [0, 10, 30, 70, 150, 310, 610, 910]

    program.stop()
    cluster.advance("1h")
    assert len(lives) == 8


def test_a_failed_assert_is_not_restarted_away(cluster):
    def checking():
        assert cluster.list("Node")

    cluster.start(checking, restarts=True)
    with pytest.raises(AssertionError):
        cluster.settle()


def test_a_broken_invariant_fails_the_test_even_if_the_program_swallows_it(cluster):
    def careless():
        with contextlib.suppress(Exception):
            record("forbidden")

    cluster.always(lambda: not cluster.list("ConfigMap", fields="metadata.name=forbidden"))
    cluster.start(careless)
    with pytest.raises(AssertionError, match=r"was broken by api.create ConfigMap default/forbidden by careless"):
        cluster.settle()


def test_disconnect_breaks_its_watch_and_refuses_its_requests(cluster):
    seen = []

    def watcher():
        while True:
            try:
                seen.extend(event["object"].metadata.name for event in watch.Watch().stream(api.list_node))
            except Exception as error:
                seen.append(type(error).__name__)
                time.sleep(10)

    api = client.CoreV1Api()
    program = cluster.start(watcher)
    cluster.settle()

    program.disconnect()
    cluster.apply(make.node("a"))
    cluster.advance(15)
    assert api.list_node().items  # Others are not affected.
    program.reconnect()
    cluster.advance(5)

    assert seen == ["ProtocolError", "MaxRetryError", "a"]


def test_a_fork_has_no_programs_and_its_own_talk_to_it(cluster):
    cluster.start(plain)
    twin = cluster.fork()
    twin.start(functools.partial(record, "in-the-twin"))
    twin.settle()
    assert (recorded(cluster), recorded(twin)) == ([], ["in-the-twin"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"function": "main.py"}, "takes a function"),
        ({"function": record}, "calls record with no arguments.*'name'"),
        ({"function": lambda: (yield)}, "generator"),
        ({"function": plain, "name": 3}, "name is text"),
        ({"function": plain, "restarts": 3}, "True or False"),
    ],
)
def test_what_cannot_be_started(cluster, arguments, message):
    with pytest.raises(TypeError, match=message):
        cluster.start(**arguments)


def test_a_coroutine_in_place_of_its_function(cluster):
    with pytest.raises(TypeError, match=r"write start\(coroutine\)"):
        cluster.start(coroutine())


def test_an_alarm_is_the_programs_own_and_on_the_clock(cluster):
    alarm, set_handler = signal.alarm, signal.signal  # As if imported by name, before any cluster.
    rings = []

    def tool():
        set_handler(signal.SIGALRM, lambda *_: rings.append(cluster.now.minute))
        alarm(600)
        assert alarm(60) == 600
        signal.pause()
        signal.setitimer(signal.ITIMER_REAL, 60, 120)
        time.sleep(300)

    cluster.start(tool)
    cluster.advance("1h")
    assert rings[:3] == [1, 2, 4]
    assert max(rings) <= 6


def test_an_alarm_with_no_handler_ends_the_program(cluster):
    cluster.start(lambda: signal.alarm(5) or time.sleep(60))
    with pytest.raises(RuntimeError, match=r"SystemExit\(142\)"):
        cluster.advance(5)


def with_a_task_that_raises(error, lasts):
    async def fail():
        raise error

    async def operator():
        task = asyncio.create_task(fail())
        await asyncio.sleep(0)
        await asyncio.sleep(lasts)
        return task

    return operator


@pytest.mark.parametrize("lasts", [0, 60])
def test_a_failed_assert_in_a_task_that_nothing_awaits_fails_the_test(cluster, lasts):
    cluster.start(with_a_task_that_raises(AssertionError("too many"), lasts))
    with pytest.raises(AssertionError, match='too many\nraised by a task of the program "operator"'):
        cluster.settle()


def test_a_failed_tests_report_shows_the_task_that_has_died(tmp_path):
    test = """
        from tests.programs.test_life import with_a_task_that_raises

        def test_it(cluster):
            cluster.start(with_a_task_that_raises(KeyError("spec"), lasts=60))
            cluster.settle()
            assert False
        """
    suite = run_suite(tmp_path, python=None, test_dead_task=test)
    assert "+0s  operator  a task that nothing awaits has failed" in suite.output
    assert "KeyError: 'spec'" in suite.output


def test_a_thread_may_start_a_daemon_after_the_function_has_returned(cluster):
    def worker():
        time.sleep(1)
        threading.Thread(target=int, daemon=True).start()
        record("went-on")

    cluster.start(lambda: threading.Thread(target=worker).start())
    cluster.advance(1)
    assert cluster.get("ConfigMap", "went-on")


def test_a_crash_is_not_blamed_on_a_forgotten_settle(tmp_path):
    test = """
        def test_crash(cluster):
            cluster.start(lambda: 1 / 0)
            cluster.settle()

        def test_forgotten(cluster):
            assert cluster.start(lambda: 1).result
        """
    crash, forgotten = run_suite(tmp_path, python=None, test_hints=test).output.split("_ test_forgotten _")
    assert "ZeroDivisionError" in crash
    assert "did the test forget" not in crash
    assert "did the test forget" in forgotten
