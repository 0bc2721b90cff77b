"""How a container that runs code starts, ends, and is stopped, cut off and restarted."""

import asyncio
import os
import signal
import sys
import threading
import time
from contextlib import suppress

import pytest
from kubernetes import client
from urllib3.exceptions import HTTPError

import harness
from harness import Cluster, NotSimulatedWarning, Stuck, WaitTimeout, make
from tests.programs.containers.helpers import exit_code, log, may_do_anything, pod, run, status

PROBE = {"readinessProbe": {"httpGet": {"port": 80}, "periodSeconds": 10, "failureThreshold": 1}}


def serve():
    time.sleep(10**9)


async def serve_async():
    await asyncio.sleep(10**9)


def poll(seen):
    def main():
        while True:
            try:
                client.CoreV1Api().get_api_resources()
                seen.append("answered")
            except (HTTPError, ConnectionError):
                seen.append("cut off")
            time.sleep(10)

    return main


@pytest.mark.parametrize(
    ("function", "code", "last_line"),
    [
        (lambda: None, 0, ""),
        (lambda: "a result", 0, ""),
        (lambda: 4, 4, ""),
        (sys.exit, 0, ""),
        (lambda: sys.exit(3), 3, ""),
        (lambda: sys.exit(-1), 255, ""),
        (lambda: sys.exit("no configuration"), 1, "no configuration"),
        (lambda: os._exit(0), 0, ""),
        (lambda: os._exit(9), 9, ""),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 137, ""),
        (lambda: 1 / 0, 1, "ZeroDivisionError: division by zero"),
    ],
)
def test_its_end_is_the_containers_exit(cluster, function, code, last_line):
    run(cluster, function)

    assert exit_code(cluster) == code
    assert log(cluster).rstrip().rpartition("\n")[2] == last_line
    assert cluster.get("Pod", "app")["status"]["phase"] == ("Failed" if code else "Succeeded")


def test_a_crash_backs_off_and_leaves_its_traceback_in_the_previous_log(cluster):
    starts = []

    def main():
        starts.append(time.time())
        print("attempt", len(starts))
        if len(starts) < 5:
            raise KeyError("DATABASE_URL")
        serve()

    run(cluster, main, restartPolicy="Always")
    cluster.advance("5m")

    assert [round(start - starts[0]) for start in starts] == [0, 0, 10, 30, 70]
    assert log(cluster) == "attempt 5\n"
    previous = log(cluster, previous=True)
    assert previous.startswith("attempt 4\nTraceback")
    assert previous.endswith("KeyError: 'DATABASE_URL'\n")
    assert "harness/programs" not in previous


def test_a_threads_exception_is_only_logged(cluster):
    def main():
        threading.Thread(target=lambda: 1 / 0, name="worker").start()
        serve()

    run(cluster, main)

    assert "Exception in thread worker:" in log(cluster)
    assert "running" in status(cluster)["state"]


def test_a_failed_assert_fails_the_test(cluster):
    def main():
        assert "MISSING" in os.environ

    with pytest.raises(AssertionError, match="MISSING") as failure:
        run(cluster, main)

    assert 'raised by the container "default/app/main"' in failure.value.__notes__[0]


def test_a_deadlock_fails_the_test(cluster):
    def main():
        lock = threading.Lock()
        with lock, lock:
            pass

    with pytest.raises(Stuck, match="default/app/main"):
        run(cluster, main)


@pytest.mark.parametrize("function", [serve, serve_async])
def test_code_without_a_handler_ends_at_sigterm(cluster, function):
    run(cluster, function, activeDeadlineSeconds=5)
    cluster.advance(5)

    assert exit_code(cluster) == 143


@pytest.mark.parametrize(("clean_up", "gone_after", "cleaned"), [(20, 20, True), (60, 30, False)])
def test_a_deleted_pod_has_its_grace_period(cluster, clean_up, gone_after, cleaned):
    done = []

    def main():
        stop = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        stop.wait()
        time.sleep(clean_up)
        done.append(True)

    run(cluster, main)
    deleted = cluster.now
    cluster.delete("Pod", "app")
    cluster.run_until(lambda: not cluster.list("Pod"))
    gone = cluster.now
    cluster.advance("5m")

    assert ((gone - deleted).total_seconds(), bool(done)) == (gone_after, cleaned)


def test_a_drain_stops_it(cluster):
    events = []

    def main():
        try:
            serve()
        except harness.Stopped:
            events.append("stopped")

    run(cluster, main)
    cluster.node("a").drain(force=True)

    assert events == ["stopped"]


def test_on_a_failed_node_it_runs_on_without_the_api(cluster):
    seen = []
    run(cluster, poll(seen))

    cluster.node("a").fail()
    cluster.advance(20)
    cluster.node("a").recover()
    cluster.advance(10)

    assert seen == ["answered", "cut off", "cut off", "answered"]


@pytest.mark.parametrize(
    ("strike", "code"),
    [(lambda cluster: cluster.node("a").reboot(), 255), (lambda cluster: cluster.pod("app").crash(7), 7)],
)
def test_it_is_killed_with_its_container_and_started_anew(cluster, strike, code):
    lives = []

    def main():
        lives.append("start")
        try:
            serve()
        finally:
            print("last words")

    run(cluster, main, restartPolicy="Always")
    strike(cluster)
    cluster.settle()

    assert (lives, status(cluster)["lastState"]["terminated"]["exitCode"]) == (["start", "start"], code)
    assert log(cluster, previous=True) == ""


@pytest.mark.fault_sweep(faults=["crash"])
def test_a_sweeps_crash_is_a_restart_by_the_agent(cluster):
    lives = []

    def main():
        lives.append("start")
        with suppress(client.ApiException):
            client.CoreV1Api().create_namespaced_config_map("default", make.config_map("made"))
        serve()

    run(cluster, main, *may_do_anything(), restartPolicy="Always")

    assert status(cluster)["restartCount"] == len(lives) - 1
    if len(lives) > 1:
        assert status(cluster)["lastState"]["terminated"]["exitCode"] == 137


def test_it_goes_with_its_node(cluster):
    seen = []
    run(cluster, poll(seen))

    cluster.delete("Node", "a")
    cluster.advance("1m")

    assert seen == ["answered"]


def test_a_failed_liveness_probe_stops_it(cluster):
    cluster.image("app:*", runs=serve, hangs_after=15)
    cluster.apply(make.node("a"), pod(container={"livenessProbe": {"tcpSocket": {"port": 80}}}))
    cluster.advance(45)

    assert status(cluster)["lastState"]["terminated"]["exitCode"] == 143


def test_an_ephemeral_container_runs_code_too(cluster):
    cluster.image("debug", runs=lambda: print("inside", os.environ["HOSTNAME"]))
    run(cluster, serve)

    patch = {"spec": {"ephemeralContainers": [{"name": "debug", "image": "debug"}]}}
    client.CoreV1Api().patch_namespaced_pod_ephemeralcontainers("app", "default", patch)
    cluster.settle()

    assert log(cluster, container="debug") == "inside app\n"


def test_a_job_is_retried_until_its_code_succeeds(cluster):
    attempts = []

    def main():
        attempts.append(os.environ["JOB_COMPLETION_INDEX"])
        time.sleep(60)
        sys.exit(len(attempts) < 3)

    cluster.image("app:*", runs=main)
    job = make.job("report", image="app:1")
    job["spec"]["completionMode"] = "Indexed"
    cluster.apply(make.node("a"), job)
    cluster.run_until(lambda: cluster.get("Job", "report")["status"].get("succeeded"))

    assert attempts == ["0", "0", "0"]


@pytest.mark.parametrize(("container", "expected"), [(PROBE, [30, 40, 50]), ({}, [30, 40])])
def test_it_reports_its_readiness(cluster, container, expected):
    def main():
        for is_ready in (False, True, False):
            harness.container().set_ready(is_ready)
            time.sleep(25)
        serve()

    run(cluster, main, container=container)
    ready_at = []
    for second in range(0, 70, 10):
        if status(cluster)["ready"]:
            ready_at.append(second)
        cluster.advance(10)

    assert ready_at == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_version_that_crashes_at_its_start_never_replaces_the_old_one(seed):
    def broken():
        client.CoreV1Api().list_pod_for_all_namespaces()

    def deployment(image):
        manifest = make.deployment("web", image=image)
        manifest["spec"]["template"]["spec"]["containers"][0].update(PROBE)
        return manifest

    with Cluster(seed=seed) as cluster:
        cluster.image("app:1", runs=serve)
        cluster.image("app:2", runs=broken)
        cluster.apply(make.node("a"), deployment("app:1"))
        cluster.settle()
        (old,) = cluster.list("Pod")

        cluster.apply(deployment("app:2"))
        cluster.advance("1m")

        assert status(cluster, old.name)["ready"]


def test_in_a_fork_it_keeps_its_state_and_log_and_runs_nothing(cluster):
    seen = []

    def main():
        print("hello")
        harness.container().set_ready(False)
        poll(seen)()

    run(cluster, main, container=PROBE)
    with cluster.fork() as fork:
        fork.apply(pod("other"))
        fork.advance("1m")

        assert (log(fork), status(fork)["ready"], status(fork, "other")["ready"]) == ("hello\n", False, True)
    assert seen == ["answered"]


def test_a_fork_warns_of_work_that_it_skips_unless_it_is_given_the_code(cluster):
    done = []
    cluster.image("app:*", runs=lambda: done.append("original"))
    cluster.apply(make.node("a"))
    with cluster.fork() as fork:
        fork.apply(make.job("first", image="app:1"))
        with pytest.warns(NotSimulatedWarning, match="succeeds without running its code"):
            fork.settle()

        fork.image("app:*", runs=lambda: done.append("fork"))
        fork.apply(make.job("second", image="app:1"))
        fork.settle()

    assert done == ["fork"]


def test_a_loaded_pod_warns_that_it_runs_no_code(cluster):
    cluster.load(make.node("a"), pod(nodeName="a") | {"status": {"phase": "Running"}})

    with pytest.warns(NotSimulatedWarning, match="only from its next start"):
        cluster.image("app:*", runs=serve)


def test_the_same_seed_gives_the_same_run():
    def main():
        import random
        import uuid

        print(uuid.uuid4(), random.random(), os.environ["HOSTNAME"])
        time.sleep(random.uniform(1, 20))
        with suppress(client.ApiException):
            client.CoreV1Api().list_namespaced_pod("default")
        sys.exit(1)

    def story(seed):
        with Cluster(seed=seed) as cluster:
            cluster.image("app:*", runs=main)
            cluster.apply(make.nodes(2), make.deployment("web", 2, image="app:1"))
            cluster.advance("1m")
            logs = [log(cluster, it.name, previous=was) for it in cluster.list("Pod") for was in (False, True)]
            return [(it.time, it.point, it.name, it.program) for it in cluster.actions], logs

    assert story(3) == story(3) != story(4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"runs": 3}, TypeError, "runs= takes a function with no arguments, got 3"),
        ({"runs": lambda pod: None}, TypeError, "runs= calls lambda with no arguments"),
        ({"runs": "main"}, ValueError, "module:function"),
        ({"runs": "no_such_module:main"}, ModuleNotFoundError, "no_such_module"),
        ({"runs": serve, "exit_code": 1}, TypeError, "exit_code= can't go with runs="),
    ],
)
def test_bad_options_are_refused(cluster, options, error, message):
    with pytest.raises(error, match=message):
        cluster.image("app:*", **options)


def test_there_is_no_container_outside_one():
    with pytest.raises(RuntimeError, match="code that runs in a container"):
        harness.container()


def test_a_wait_that_times_out_says_that_the_code_came_after_its_containers(cluster):
    cluster.apply(make.node("a"), make.pod("late", image="late:1"))
    cluster.settle()
    cluster.image("late:*", runs=serve)
    with pytest.raises(WaitTimeout, match=r'the code of cluster.image\("late:\*"\) has not run'):
        cluster.run_until(lambda: False, "1m")

    cluster.pod("late").crash()
    with pytest.raises(WaitTimeout) as caught:
        cluster.run_until(lambda: False, "1m")
    assert "has not run" not in str(caught.value)
