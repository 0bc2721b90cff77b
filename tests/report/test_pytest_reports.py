"""The terminal report, and the files of `--kube-report`."""

import pytest

from tests.report.pages import read_runs
from tests.suites import run_suite

LONG_NAME = "test_" + "失敗" * 44
USERS_TESTS = f"""
import contextlib
import logging
import time

import pytest
from kubernetes import client

from harness import ApiError, Controller, make
import checks

@pytest.mark.parametrize("bound", ["<1", ">1"])
def test_bounds(cluster, bound):
    assert bound == "1"

def {LONG_NAME}(cluster):
    assert cluster.list("Pod")

def test_mended(cluster):
    pass

def test_requests(cluster):
    cluster.apply(dict(apiVersion="v1", kind="Secret", metadata=dict(name="s"), stringData=dict(k="hunter22")))
    core = client.CoreV1Api()
    with contextlib.suppress(client.ApiException):
        core.read_namespaced_config_map("absent", "default")
    for _ in range(20):
        core.patch_namespace("default", {{"metadata": {{"labels": {{"a": "b"}}}}}})
    pod = make.pod("stuck")
    pod["spec"]["volumes"] = [{{"name": "v", "secret": {{"secretName": "certificate"}}}}]
    pod["spec"]["containers"][0]["volumeMounts"] = [{{"name": "v", "mountPath": "/v"}}]
    refused = make.deployment("refused", 1)
    refused["spec"]["template"]["spec"]["serviceAccountName"] = "nobody"
    cluster.apply(make.nodes(2), make.deployment("web", 5), pod, refused)
    cluster.start(lambda: logging.warning("the password is hunter22"), name="talker")
    cluster.advance("2h")
    raise AssertionError("on purpose")

class Labeller(Controller):
    kind = "ConfigMap"

    def reconcile(self, obj):
        if obj.name == "mine":
            self.api.patch(obj, {{"metadata": {{"labels": {{"seen": "yes"}}}}}})

def test_controller(cluster):
    cluster.install(Labeller())
    cluster.apply(make.config_map("mine"))
    cluster.settle()
    raise AssertionError("on purpose")

@pytest.mark.fault_sweep(faults=["conflict", "watch-end"], acceptable=())
def test_sweep(cluster):
    from kubernetes import watch

    cluster.apply(make.config_map("a"))
    core = client.CoreV1Api()
    seen = [event for event in watch.Watch().stream(core.list_namespaced_config_map, "default", timeout_seconds=1)]
    assert seen
    core.replace_namespaced_config_map("a", "default", core.read_namespaced_config_map("a", "default"))

@pytest.mark.fault_sweep(faults="disconnect")
def test_sweep_of_a_program(cluster):
    def maker():
        for name in "ab":
            with contextlib.suppress(Exception):
                client.CoreV1Api().create_namespaced_config_map("default", make.config_map(name))
            time.sleep(40)

    cluster.start(maker)
    cluster.advance("2m")
    checks.both_exist(cluster)

def test_chatter(cluster):
    def chatter():
        try:
            client.CoreV1Api().read_namespaced_pod("absent", "default")
        except client.ApiException:
            logging.exception("no pod")
        for _ in range(50):
            logging.warning("blah " * 500)

    cluster.react("api.create", kind="Pod", times=1, raises=ApiError(500))
    cluster.apply(make.nodes(2), make.deployment("web", 5))
    cluster.start(chatter)
    cluster.settle()
    cluster.node("node-1").fail()
    cluster.advance("10m")
    raise AssertionError("on purpose")

def test_deaths(cluster):
    def lister():
        client.CoreV1Api().list_node()

    cluster.start(lister, restarts=True).disconnect()
    cluster.advance("15s")
    raise AssertionError("on purpose")

@pytest.mark.parametrize("shape", ["text", "dict"])
def test_compared(cluster, shape):
    value = "Zq7" * 30 + "-Zq7Zq7"
    cluster.apply(dict(apiVersion="v1", kind="Secret", metadata=dict(name="s"), stringData=dict(k=value)))
    if shape == "text":
        assert value == "other"
    assert dict(k=value) == dict(k="other")
"""
CHECKS = """
def both_exist(cluster):
    names = [each.name for each in cluster.list("ConfigMap")]
    assert "a" in names
    assert "b" in names
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "pages").mkdir()
    (folder / "pages/test_users.py-test_mended.html").write_text("from an earlier run")
    done = run_suite(folder, "--kube-report=pages", python=None, test_users=USERS_TESTS, checks=CHECKS)
    done.pages = {path.name: path for path in folder.glob("pages/*")}
    return done


def section_of(suite, test):
    return suite.output.partition(f"_ {test} _")[2].partition("kube-harness cluster")[2].partition("timeline: ")[0]


def test_the_report_leads_with_the_users_requests_and_refusals(suite):
    section = section_of(suite, "test_requests")
    assert section.splitlines()[2] == "your code's last requests (12 of 21):"
    assert "Namespace default by client  (changed nothing)" in section
    assert 'configmaps "absent" not found' in section.partition("refused before those:")[2]
    assert "scheduler.score" not in section
    assert "agent.write_unit" not in section


def test_a_controllers_retries_are_one_line(suite):
    assert section_of(suite, "test_requests").count('serviceaccount "nobody" not found') == 1


def test_an_installed_controller_is_the_users_code(suite):
    assert "ConfigMap default/mine by Labeller" in section_of(suite, "test_controller").partition("the last writes")[0]


def test_the_report_names_what_a_pod_waits_for_and_no_secret(suite):
    section = section_of(suite, "test_requests")
    assert 'default/stuck: MountVolume.SetUp failed for volume "v" : secret "certificate" not found' in section
    assert "the password is (hidden)" in section
    assert "hunter22" not in section + suite.pages["test_users.py-test_requests.html"].read_text()


def test_the_report_names_faults_that_later_writes_have_buried(suite):
    faults = section_of(suite, "test_chatter").partition("the latest faults:\n")[2].splitlines()
    assert "by replicaset-controller: 500 InternalError" in faults[0]
    assert faults[1] == "  +0s  node-1 went silent"


def test_a_programs_chatter_leaves_its_start_and_its_own_frames_in_sight(suite):
    section = section_of(suite, "test_chatter")
    assert "chatter  [start]" in section
    assert 'client.CoreV1Api().read_namespaced_pod("absent", "default")\n' in section
    assert "site-packages" not in section
    assert max(map(len, section.splitlines())) < 300
    assert section.count("... (50 times)") == 1


def test_a_death_is_shown_by_the_users_frames_and_the_exception(suite):
    section = section_of(suite, "test_deaths")
    assert "+0s  lister  [crash] urllib3.exceptions.MaxRetryError: " in section
    assert section.count("Traceback") == section.count('File "') == 1
    assert "client.CoreV1Api().list_node()" in section


def test_what_pytest_leaves_of_a_secret_is_hidden(suite):
    texts = [read_runs(path)[0].data["failure"] for name, path in suite.pages.items() if "test_compared" in name]
    assert len(texts) == 2
    for text in texts:
        assert "(hidden)" in text
        assert "Zq7Zq7" not in text


def test_each_failed_test_has_a_page_of_its_own(suite):
    titles = [read_runs(path)[0].data["title"].partition("::")[2] for path in suite.pages.values()]
    assert len(titles) == list(suite.outcomes.values()).count("failure")
    assert {"test_bounds[<1]", "test_bounds[>1]", LONG_NAME} < set(titles)
    assert "test_users.py-test_mended.html" not in suite.pages


def test_a_page_has_the_line_that_failed(suite):
    (run,) = read_runs(suite.pages["test_users.py-test_controller.html"])
    number, text, _ = next(line for line in run.data["sources"][0]["lines"] if line[2])
    assert run.data["sources"][0]["place"] == f"test_users.py:{number}"
    assert text == USERS_TESTS.splitlines()[number - 1] == '    raise AssertionError("on purpose")'


def test_a_sweeps_page_has_a_run_for_each_distinct_failure(suite):
    runs = read_runs(suite.pages["test_users.py-test_sweep.html"])
    assert sorted(run.data["sweep"]["name"].partition("@")[0] for run in runs) == ["conflict", "watch-end"]
    for run in runs:
        sweep = run.data["sweep"]
        assert sweep["replay"].endswith(f"--kube-replay={sweep['name']}")
        assert run.marks == [("struck", fault) for fault in sweep["faults"]] != []


def test_two_asserts_of_a_helper_are_two_failures_and_each_shows_its_line(suite):
    runs = read_runs(suite.pages["test_users.py-test_sweep_of_a_program.html"])
    assert [run.data["sources"][1]["place"] for run in runs] == ["checks.py:4", "checks.py:5"]
    assert "(checks.py:5): AssertionError" in suite.output


def test_a_sweeps_disconnection_is_on_the_programs_lane(suite):
    run = read_runs(suite.pages["test_users.py-test_sweep_of_a_program.html"])[0]
    states = [state[:2] for state in run.states("Program", "maker")]
    assert states[:3] == [(0, "running"), (0, "disconnected"), (30, "running")]
    assert [kind for kind, _ in run.marks] == ["struck"]
