import re
import subprocess
import sys

import pytest

from tests.suites import run_suite

USERS_TESTS = """
import contextlib
import pytest
from kubernetes import client
from harness import ApiError, make

pytestmark = pytest.mark.cluster(agents=False)

def names():
    return [pod.metadata.name for pod in client.CoreV1Api().list_namespaced_pod("default").items]

def test_never_fired_in_a_cluster_that_is_asked_for_late(request):
    request.getfixturevalue("cluster").react("api.evict", raises=ApiError(500))

def test_missing(cluster):
    cluster.get("Pod", "ghost")

def test_seed_from_the_command_line(cluster):
    assert cluster.seed == 11

@pytest.mark.cluster(seed=3)
def test_markers_add_up_and_a_named_seed_stays(cluster):
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    assert (cluster.seed, cluster.get("Pod", "a")["status"]["phase"]) == (3, "Pending")

@pytest.mark.cluster(sede=3)
def test_misspelt_argument(cluster):
    pass

def test_pending(cluster):
    cluster.apply(make.nodes(1), make.pod("huge", cpu=100))
    cluster.settle()
    assert False

def test_never_fired(cluster):
    cluster.react("api.evict", raises=ApiError(500))

def test_swallowed(cluster):
    cluster.react("api.list", lambda action: 1 / 0)
    with contextlib.suppress(Exception):
        names()

@pytest.mark.asyncio
async def test_async(cluster, fake_plugin):
    fake_plugin.add_reactor("scheduler.bind", lambda action: None)
    cluster.apply(make.nodes(1), make.pod("a"))
    await cluster.wait_for(lambda: fake_plugin.actions)

def test_a_second_cluster_leaves_the_clients_with_the_first(cluster, cluster_factory):
    other = cluster_factory(seed=1)
    cluster.apply(make.pod("mine"))
    assert (names(), other.list("Pod")) == (["mine"], [])

@pytest.fixture(scope="module")
def shared(cluster_factory):
    made = cluster_factory()
    made.apply(make.pod("shared"))
    return made

@pytest.fixture
def forked(shared):
    return shared.fork()

def test_shared_cluster(shared):
    assert names() == ["shared"]

def test_never_fired_in_a_shared_cluster(shared):
    shared.react("api.evict", raises=ApiError(500))

def test_fork_takes_the_clients(forked, shared):
    forked.apply(make.pod("own"))
    assert names() == ["own", "shared"]

@pytest.mark.cluster(freeze_time=True)
def test_shared_cluster_again(shared):
    assert names() == ["shared"]
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    done = run_suite(folder, "--kube-seed=11", "--kube-report=timelines", python=None, test_users=USERS_TESTS)
    done.timelines = sorted(path.name for path in folder.glob("timelines/*"))
    return done


def test_only_the_faulty_tests_fail(suite):
    assert len(suite.outcomes) == 14
    assert {name: outcome for name, outcome in suite.outcomes.items() if outcome != "passed"} == {
        "test_misspelt_argument": "error",
        "test_never_fired_in_a_cluster_that_is_asked_for_late": "failure",
        "test_missing": "failure",
        "test_pending": "failure",
        "test_never_fired": "failure",
        "test_swallowed": "failure",
        "test_never_fired_in_a_shared_cluster": "failure",
    }, suite.output


def test_each_failure_names_its_cause(suite):
    assert 'no argument "sede"; did you mean "seed"?' in suite.texts["test_misspelt_argument"]
    assert "react(api.evict) never fired" in suite.texts["test_never_fired"]
    assert "ZeroDivisionError" in suite.texts["test_swallowed"]


def test_a_marker_that_has_no_effect_warns(suite):
    assert suite.output.count("is for the cluster fixture, which this test does not take") == 1


@pytest.mark.parametrize("test", ["test_missing", "test_never_fired", "test_swallowed"])
def test_a_traceback_leaves_out_the_harnesss_frames(suite, test):
    assert not re.search(r"harness/\S+\.py:\d+", suite.texts[test].replace("kube-harness/", "")), suite.texts[test]


def test_a_report_has_the_seed_the_last_actions_and_why_pods_are_pending(suite):
    assert "seed 11, clock +0s" in suite.output
    assert "scheduler.filter" in suite.output
    assert "default/huge: 0/1 nodes are available: 1 Insufficient cpu." in suite.output


def test_each_failed_test_gets_a_timeline(suite):
    assert "test_users.py-test_pending.html" in suite.timelines
    assert len(suite.timelines) == 6


def loaded_by(statement):
    code = f"import sys, pytest; before = set(sys.modules); {statement}; print(*set(sys.modules) - before)"
    return {name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()}


def test_loading_the_plugin_imports_nothing_else():
    assert loaded_by("import pytest_kube_harness") == {"pytest_kube_harness"}


def test_a_cluster_does_not_import_what_it_does_not_need():
    loaded = loaded_by("from harness import *; c = Cluster(); c.apply(make.nodes(1), make.deployment('a')); c.settle()")
    assert not loaded & {"kubernetes", "faker", "freezegun", "aiohttp", "jsonschema", "rich"}
