"""Sweeps of programs: aiming, recovery, pairs, convergence, and what a sweep says when it has shown nothing."""

import re
import shlex

import pytest

from tests.suites import run_suite

USERS_TESTS = """
import itertools, secrets, threading, time, uuid
from contextlib import suppress
from datetime import UTC, datetime
import pytest
from kubernetes import client, watch
from harness import make

sweep = pytest.mark.fault_sweep
API = client.CoreV1Api

def create(name, **data):
    API().create_namespaced_config_map("default", make.config_map(name, data))

def ensure(name, **data):
    try:
        create(name, **data)
    except client.ApiException as error:
        if error.status != 409:
            raise

def ours(cluster):
    return [each.name for each in cluster.list("ConfigMap", "default") if each.name != "kube-root-ca.crt"]

@sweep
def test_dies_and_recovers(cluster):
    cluster.start(lambda: ensure("a"))
    cluster.settle()
    assert ours(cluster) == ["a"]

@sweep(faults="slow")
def test_a_timeout_is_extended(cluster):
    cluster.start(lambda: ensure("a"))
    cluster.run_until(lambda: ours(cluster), timeout="5s")

@pytest.mark.cluster(freeze_time=True)
@sweep(faults="slow")
def test_a_sleep_is_extended(cluster):
    cluster.start(lambda: ensure("a"))
    time.sleep(1)
    assert ours(cluster) == ["a"]

@sweep(faults="slow", recovery=0)
def test_too_slow(cluster):
    def main():
        ensure("a")
        time.sleep(5)
        ensure("b")
    cluster.start(main)
    cluster.advance("10s")
    assert ours(cluster) == ["a", "b"]

@sweep(faults="crash")
def test_crash_loop(cluster):
    cluster.start(lambda: create("a"), name="my tool")
    cluster.advance("1s")
    assert ours(cluster) == ["a"]

@sweep(faults="error")
def test_a_thread_dies(cluster):
    cluster.start(lambda: threading.Thread(target=ensure, args=["a"]).start())
    cluster.settle()

def run_in_a_pod(cluster, main, workload=None):
    cluster.image("tool", runs=main)
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": "default"}]
    cluster.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
                   "metadata": {"name": "all"}, "roleRef": role, "subjects": subjects})
    cluster.apply(make.node("a"), workload or make.pod("tool", image="tool", spec={"restartPolicy": "OnFailure"}))
    cluster.advance("1s")

@sweep(faults="crash")
def test_a_container(cluster):
    run_in_a_pod(cluster, lambda: ensure("a"))
    assert cluster.get("Pod", "tool")["status"]["phase"] == "Succeeded"

@sweep(faults="crash")
def test_a_container_in_a_crash_loop(cluster):
    run_in_a_pod(cluster, lambda: create("a"))

@sweep(faults="error")
def test_a_container_that_dies_anyway(cluster):
    run_in_a_pod(cluster, lambda: create("Bad name"))

@sweep(faults="error")
def test_a_pod_with_a_new_name_in_each_run(cluster, tmp_path):
    web = make.deployment("web", image="tool")
    web["spec"]["template"]["metadata"]["annotations"] = {"folder": str(tmp_path)}
    run_in_a_pod(cluster, lambda: (ensure("a"), time.sleep(86400)), web)
    assert not cluster.list("Pod")[0]["status"]["containerStatuses"][0]["restartCount"]

def notes_a_deletion(cluster, main):
    cluster.apply(make.pod("p"))
    cluster.start(main)
    cluster.advance("1m")
    cluster.delete("Pod", "p")
    cluster.advance("1m")
    assert ours(cluster) == ["gone"]

@sweep(faults="down")
def test_a_watcher_is_down(cluster):
    def main():
        for event in watch.Watch().stream(API().list_namespaced_pod, "default"):
            if event["type"] == "DELETED":
                ensure("gone")
    notes_a_deletion(cluster, main)

def polls(remembers):
    has_seen = not remembers
    while (pods := API().list_namespaced_pod("default").items) or not has_seen:
        has_seen |= bool(pods)
        time.sleep(25)
    ensure("gone")

@sweep(faults="down")
def test_a_poller_is_down(cluster):
    notes_a_deletion(cluster, lambda: polls(remembers=True))

@sweep(faults="down")
def test_nothing_to_forget(cluster):
    notes_a_deletion(cluster, lambda: polls(remembers=False))

@sweep(faults="disconnect", kinds="Job")
def test_a_state_that_the_cluster_ends(cluster):
    def main():
        for event in watch.Watch().stream(client.BatchV1Api().list_namespaced_job, "default"):
            if event["object"].status.succeeded:
                ensure("done")
    cluster.image("*", runs_for="1m")
    template = {"spec": make.pod("p", spec={"restartPolicy": "Never"})["spec"]}
    cluster.apply(make.node("a"), {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"},
                                   "spec": {"ttlSecondsAfterFinished": 120, "template": template}})
    cluster.start(main)
    cluster.advance("5m")
    assert ours(cluster) == ["done"]

@sweep(faults="error")
def test_a_drain_is_the_tests_own(cluster):
    cluster.apply(make.node("a"))
    cluster.start(lambda: ensure("a"))
    cluster.settle()
    cluster.node("a").drain()

@sweep(faults="slow")
def test_a_step_overtakes_the_program(cluster):
    cluster.start(lambda: ensure("a", by="program"))
    cluster.advance("1s")
    cluster.apply(make.config_map("a"))
    cluster.advance("1s")
    assert cluster.get("ConfigMap", "a").get("data")

def retries_after_a_minute():
    while True:
        with suppress(client.ApiException):
            return API().create_namespaced_secret("default", {"metadata": {"generateName": "one-"}})
        time.sleep(60)

@sweep(faults="lost-response")
def test_harm_after_the_last_wait(cluster):
    cluster.start(retries_after_a_minute)
    cluster.run_until(lambda: cluster.list("Secret"))
    assert len(cluster.list("Secret")) == 1

@sweep(faults="lost-response")
def test_true_only_for_a_time(cluster):
    cluster.image("*", runs_for="30s")
    cluster.apply(make.node("a"), make.pod("task", spec={"restartPolicy": "Never"}))
    cluster.start(lambda: ensure("a"))
    cluster.advance("10s")
    assert cluster.get("Pod", "task")["status"]["phase"] == "Running"

@sweep(faults="stale")
def test_reads_its_cache_after_its_write(cluster):
    def main():
        for _ in range(3):
            if not API().list_namespaced_secret("default", resource_version="0").items:
                API().create_namespaced_secret("default", {"metadata": {"generateName": "one-"}})
    cluster.start(main)
    cluster.settle()
    assert len(cluster.list("Secret")) == 1

@sweep(faults="error")
def test_polls(cluster):
    def main():
        while True:
            API().list_node()
            time.sleep(10)
    cluster.start(main)
    cluster.advance(190)

@sweep(faults="error", budget=2)
def test_distinct_first(cluster):
    for _ in range(5):
        with suppress(client.ApiException):
            API().list_node()
    create("a")

@sweep(faults="error", depth=2, budget=2)
def test_shrinks(cluster):
    with suppress(client.ApiException):
        API().list_node()
    create("a")

@sweep(faults="error", depth=2)
def test_needs_two(cluster):
    try:
        create("a")
    except client.ApiException:
        create("a")

@sweep(faults="error", depth=2, acceptable=client.ApiException)
def test_a_second_fault_follows_an_acceptable_end(cluster):
    try:
        create("a")
    except client.ApiException:
        API().list_node()
        raise

@sweep(faults="conflict")
def test_a_conflict_on_a_scale(cluster):
    cluster.apply(make.deployment("web"))
    cluster.settle()
    scale = client.AppsV1Api().read_namespaced_deployment_scale("web", "default")
    client.AppsV1Api().replace_namespaced_deployment_scale("web", "default", scale)

@sweep(faults=["slow", "disconnect"])
def test_plain_code_on_request(cluster):
    create("a")

def careless():
    for attempt in range(2):
        with suppress(client.ApiException):
            API().create_namespaced_secret("default", {"metadata": {"generateName": "leak-"}})
            break
    with suppress(client.ApiException):
        create("note", attempts=str(attempt))

@sweep(faults=["error", "lost-response"], converges=True)
def test_diverges(cluster):
    cluster.start(careless)

@sweep(faults="error", kinds="Secret", converges=True, ignore="ConfigMap:data.attempts")
def test_ignored(cluster):
    cluster.start(careless)

@sweep(faults=["error", "slow"], converges=True)
def test_chance_and_times_do_not_count(cluster):
    def main():
        pod = API().create_namespaced_pod("default", {**make.pod(""), "metadata": {"generateName": "p-"}})
        body = {"pod": pod.metadata.name, "uid": pod.metadata.uid, "password": secrets.token_hex(8)}
        body |= {"at": f"since {datetime.now(UTC)}", "epoch": str(time.time())}
        while True:
            with suppress(client.ApiException):
                return create(f"run-{uuid.uuid4().hex[:6]}", **body)
    cluster.apply(make.nodes(2), make.deployment("web"))
    cluster.start(main)

def flaky(**arguments):
    def decorate(body):
        count = itertools.count()
        def test(cluster):
            body(next(count))
        return sweep(faults="error", acceptable=client.ApiException, **arguments)(test)
    return decorate

@flaky()
def test_fails_at_first(run):
    create("a")
    assert run

@flaky()
def test_fails_now_and_then(run):
    with suppress(client.ApiException):
        create("a")
    assert run % 2 == 0

@flaky(converges=True)
def test_ends_differently(run):
    create("a", run=str(run))

@flaky()
def test_nothing_strikes(run):
    if run == 0:
        create("a")

@flaky()
def test_one_never_strikes(run):
    if run == 0:
        API().list_node()
    create("a")

@sweep(faults="stale")
def test_stale_without_a_program(cluster):
    create("a")

@sweep
def test_a_program_that_never_ran(cluster):
    cluster.start(lambda: create("a"))

@sweep(verbs="replace")
def test_a_clients_verb(): pass

@sweep(faults=None, recovery="soon")
def test_recovery(): pass

@sweep(depth=3)
def test_depth(): pass

@sweep(ignore="status")
def test_ignore_alone(): pass
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("suite")


@pytest.fixture(scope="module")
def suite(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pytest_kube_harness.progress.QUIET_SECONDS", 0)
        return run_suite(folder, "--tb=native", python=None, test_users=USERS_TESTS)


@pytest.mark.parametrize(
    ("test", "headline"),
    [
        ("test_dies_and_recovers", "7 runs, 6 faults struck"),
        ("test_a_timeout_is_extended", "2 runs, 1 fault struck"),
        ("test_a_sleep_is_extended", "2 runs, 1 fault struck"),
        ("test_a_container", "2 runs, 1 fault struck"),
        ("test_a_container_that_dies_anyway", "3 runs, 2 faults struck"),
        ("test_true_only_for_a_time", "2 runs, 1 fault struck"),
        ("test_nothing_to_forget", "2 runs, 1 fault struck"),
        ("test_a_drain_is_the_tests_own", "2 runs, 1 fault struck"),
        ("test_polls", "3 runs, 2 faults struck, 18 repeated requests left out"),
        ("test_plain_code_on_request", "3 runs, 2 faults struck"),
        ("test_a_second_fault_follows_an_acceptable_end", "3 runs, 2 raised an acceptable exception, 3 faults struck"),
        ("test_ignored", "2 runs, 1 fault struck"),
        ("test_chance_and_times_do_not_count", "5 runs, 4 faults struck"),
        ("test_one_never_strikes", "3 runs, 1 raised an acceptable exception, 1 fault struck, 1 never struck (error@"),
    ],
)
def test_a_sweep_that_passes_says_what_it_did(suite, test, headline):
    assert suite.outcomes[test] == "passed", suite.texts[test]
    assert f"{test}: fault sweep: {headline}" in suite.output


@pytest.mark.parametrize(
    ("test", "text"),
    [
        ("test_too_slow", "1 of 3 runs failed.*slow@main:create:ConfigMap:1,wait=1 .*also with 0s to recover"),
        ("test_crash_loop", "409.*crash@my%20tool:create:ConfigMap:1"),
        ("test_a_container_in_a_crash_loop", "CrashLoop: default/tool/.* has died . times in .*AlreadyExists"),
        ("test_harm_after_the_last_wait", "assert 2 == 1.*lost-response@retries_after_a_minute:create:Secret:1,wait=1"),
        ("test_a_pod_with_a_new_name_in_each_run", "--kube-replay=error@default/web/.*:create:ConfigMap:1"),
        ("test_a_watcher_is_down", "1 of 2 runs failed.*down@main:event:Pod:1,wait=2  killed, and down for 30s"),
        ("test_a_poller_is_down", "1 of 2 runs failed.*down@.*:list:Pod:4"),
        ("test_a_state_that_the_cluster_ends", "disconnect=150s@main:event:Job:"),
        ("test_a_step_overtakes_the_program", "passes if the program recovers before the test goes on"),
        ("test_a_thread_dies", "1 of 2 runs failed.*500.*raised by the thread"),
        ("test_reads_its_cache_after_its_write", "assert 3 == 1.*stale@main:create:Secret:1"),
        ("test_distinct_first", "1 of 3 runs failed.*4 left out by the budget.*error@create:ConfigMap:1"),
        ("test_a_conflict_on_a_scale", "409.*conflict@update:Deployment/scale:1"),
        ("test_shrinks", "--kube-replay=error@create:ConfigMap:1\n"),
        ("test_needs_two", r"--kube-replay=error@create:ConfigMap:1\+error@create:ConfigMap:2\n"),
        ("test_diverges", r"extra +Secret default/leak-\*: 2, not 1"),
        ("test_diverges", "missing +ConfigMap default/note"),
        ("test_diverges", 'different +ConfigMap default/note: data.attempts is "1", not "0"'),
        ("test_fails_at_first", "flaky: with no fault at all, it failed and then passed"),
        ("test_fails_now_and_then", "flaky: with no fault at all, it passed and then failed"),
        ("test_ends_differently", "flaky: two runs with no fault end differently.*ignore=.*data.run is"),
        ("test_nothing_strikes", "0 faults struck, 1 never struck.*no fault struck"),
        ("test_stale_without_a_program", "none of the chosen faults.*code that cluster.start runs"),
        ("test_a_program_that_never_ran", "made no request.*runs only during settle"),
        ("test_a_clients_verb", 'did you mean "update"'),
        ("test_recovery", "recovery: 'soon' is not a duration"),
        ("test_depth", "1 or 2; got 3"),
        ("test_ignore_alone", "so it needs that"),
    ],
)
def test_a_failed_sweep_says_why(suite, test, text):
    assert re.search(text, suite.texts[test], re.DOTALL), suite.texts[test]


def test_a_crash_loop_is_shown_without_the_frames_of_libraries(suite):
    shown = suite.texts["test_a_container_in_a_crash_loop"].rpartition("has died")[2]
    assert "in create\n" in shown
    assert "site-packages" not in shown


def test_a_failure_that_needs_no_overlap_has_no_such_remark(suite):
    assert "before the test goes on" not in suite.texts["test_a_watcher_is_down"]


def test_a_long_sweep_shows_its_progress(suite):
    assert "test_dies_and_recovers: fault sweep: 1 of 7 runs, 0 failed" in suite.output


@pytest.mark.parametrize(
    ("test", "text"),
    [
        ("test_crash_loop", "409"),
        ("test_a_container_in_a_crash_loop", "has died"),
        ("test_harm_after_the_last_wait", "assert 2 == 1"),
        ("test_needs_two", "500"),
        ("test_diverges", "data.attempts"),
    ],
)
def test_the_printed_command_replays(suite, folder, test, text):
    command = re.search(r"replay: pytest (.*)", suite.texts[test])[1]
    assert text in run_suite(folder, *shlex.split(command), "--tb=native", python=None).texts[test]


@pytest.mark.parametrize(
    ("name", "text"),
    [("error@6", "500"), ("error@7", "never struck; the test made only 6 requests"), ("stale@1", "never struck")],
)
def test_a_name_may_also_count_all_requests(suite, folder, name, text):
    replayed = run_suite(folder, "-k", "distinct_first", f"--kube-replay={name}", "--tb=native", python=None)
    assert text in replayed.texts["test_distinct_first"]
