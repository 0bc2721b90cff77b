import re

import pytest

from tests.suites import run_suite

USERS_TESTS = """
import gc, time, unittest, uuid, weakref
import pytest
from kubernetes import client
from harness import make

made = {"module": 0, "function": 0}

@pytest.fixture(scope="module")
def lasting():
    made["module"] += 1

@pytest.fixture
def api(cluster, lasting):
    made["function"] += 1
    return client.CoreV1Api()

def create(api, name="a"):
    api.create_namespaced_config_map("default", make.config_map(name))

class TestFreshness:
    @pytest.mark.seed_sweep(3)
    def test_fresh_fixtures_and_instance(self, api, cluster):
        assert not vars(self) and not cluster.list("Pod")
        self.used = cluster.apply(make.pod("a"))
        assert made == {"module": 1, "function": cluster.seed + 1}

@pytest.mark.fault_sweep(acceptable=client.ApiException)
def test_acceptable(api):
    create(api)

@pytest.mark.fault_sweep(acceptable=client.ApiException, budget=2)
def test_budget(api):
    create(api), create(api, "b")

@pytest.mark.fault_sweep(faults=["error"], kinds=["secrets"], verbs="list")
def test_chosen(api):
    create(api), api.list_namespaced_pod("default"), api.list_namespaced_secret("default")

@pytest.mark.fault_sweep(faults="crash")
def test_a_dead_process_cleans_nothing_up(api, cluster):
    def reconcile():
        try:
            if not cluster.list("Secret"):
                api.create_namespaced_secret("default", {"metadata": {"name": "lock"}})
                try:
                    api.create_namespaced_config_map("default", {"metadata": {"generateName": "work-"}})
                finally:
                    api.delete_namespaced_secret("lock", "default")
        except Exception:
            pytest.fail("a crash is no Exception")

    cluster.run(reconcile)
    assert not cluster.list("Secret")

@pytest.mark.asyncio
@pytest.mark.fault_sweep(faults="crash")
async def test_async_crash(cluster):
    from kubernetes_asyncio import client as aio

    async def reconcile():
        async with aio.ApiClient() as own:
            await aio.CoreV1Api(own).create_namespaced_secret("default", {"metadata": {"generateName": "s-"}})

    await cluster.run(reconcile)
    assert len(cluster.list("Secret")) == 1

@pytest.mark.fault_sweep
def test_no_request(cluster):
    cluster.apply(make.pod("a"))

@pytest.mark.fault_sweep
def test_fails_anyway(api):
    create(api), create(api)

@pytest.mark.fault_sweep(acceptable=Exception)
def test_random(api):
    create(api, uuid.uuid4().hex)

@pytest.mark.fault_sweep(faults=["lost-reponse"])
def test_misspelt(api):
    pass

@pytest.mark.seed_sweep(2)
def test_skipped(cluster):
    pytest.skip("not today")

@pytest.mark.seed_sweep(3)
def test_a_skip_after_a_failure(cluster):
    assert cluster.seed != 1
    if cluster.seed == 2:
        pytest.skip("not this one")

@pytest.mark.fault_sweep(faults="error", acceptable=Exception)
def test_assertions_are_not_acceptable(api, cluster):
    try:
        create(api)
    finally:
        assert cluster.list("ConfigMap", fields="metadata.name=a")

@pytest.fixture(scope="module")
def fleet(cluster_factory):
    return cluster_factory()

@pytest.mark.seed_sweep(3)
def test_a_fork_takes_the_seed(fleet, names=[]):
    names += [pod.name for pod in fleet.fork().apply({**make.pod(""), "metadata": {"generateName": "a-"}})]
    assert len(set(names)) == len(names)

@pytest.mark.seed_sweep(3)
def test_nothing_takes_the_seed(fleet):
    pass

@pytest.mark.timeout(0.3)
@pytest.mark.seed_sweep(2)
def test_each_run_hangs(cluster):
    time.sleep(5)

class TestOldStyle(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def own(self, cluster):
        self.cluster = cluster

    @pytest.mark.seed_sweep(3)
    def test_unittest(self):
        self.assertNotEqual(self.cluster.seed, 1)

ended = []

@pytest.mark.seed_sweep(2)
def test_leaves_a_trace(cluster):
    cluster.start(lambda: time.sleep(60))
    cluster.settle()
    ended.append(weakref.ref(cluster.react("api.list")))
    ended.append(weakref.ref(cluster))

def test_no_cluster_outlives_its_sweep():
    gc.collect()
    assert [reference() for reference in ended] == [None] * 4
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return run_suite(tmp_path_factory.mktemp("suite"), "--tb=native", python=None, test_users=USERS_TESTS)


def test_each_run_has_fresh_function_fixtures_and_keeps_the_others(suite):
    assert suite.outcomes["test_fresh_fixtures_and_instance"] == "passed", suite.output
    assert suite.outcomes["test_skipped"] == "skipped"
    assert suite.outcomes["test_no_cluster_outlives_its_sweep"] == "passed", suite.output


def test_a_seed_sweep_reaches_the_forks_of_a_shared_cluster(suite):
    assert suite.outcomes["test_a_fork_takes_the_seed"] == "passed", suite.output


def test_a_sweep_that_passes_says_what_it_tried_and_left_out(suite):
    assert "test_acceptable: fault sweep: 4 runs, 3 raised an acceptable exception" in suite.output
    assert suite.outcomes["test_random"] == "passed", suite.output
    assert re.search(r"test_budget: fault sweep: 3 runs, .* 4 left out by the budget \(throttle@create:", suite.output)


@pytest.mark.parametrize(
    ("test", "text"),
    [
        ("test_chosen", "1 of 2 runs failed.*error@list:Secret:1 .*list Secret default"),
        (
            "test_a_dead_process_cleans_nothing_up",
            "2 of 4 runs failed.*2 runs failed alike.*crash@create:Secret:1.*crash@create:ConfigMap:1",
        ),
        ("test_async_crash", "1 of 2 runs failed.*assert 2 == 1"),
        ("test_a_skip_after_a_failure", "1 of 3 runs failed"),
        ("test_assertions_are_not_acceptable", "1 of 2 runs failed.*AssertionError"),
        ("test_nothing_takes_the_seed", "1 run\nno cluster took the sweep's seed"),
        ("test_each_run_hangs", "2 of 2 runs failed.*Timeout"),
        ("test_unittest", "1 of 3 runs failed.*seed=1"),
        ("test_no_request", "1 run\nthe test made no request"),
        ("test_fails_anyway", "1 of 1 runs failed\nthe test fails with no fault at all"),
        ("test_misspelt", 'no fault "lost-reponse"; did you mean "lost-response"'),
    ],
)
def test_a_failed_sweep_says_why(suite, test, text):
    assert re.search(text, suite.texts[test], re.DOTALL), suite.texts[test]


def test_a_worker_of_xdist_reports_its_sweeps(tmp_path):
    tests = """
        import pytest

        @pytest.mark.seed_sweep(3)
        @pytest.mark.parametrize("unlucky", [1, 7])
        def test_seeds(cluster, unlucky):
            assert cluster.seed != unlucky
    """
    suite = run_suite(tmp_path, "-n1", "--tb=native", python=None, test_workers=tests)
    assert re.search("1 of 3 runs failed.*--kube-replay=seed=1", suite.texts["test_seeds[1]"], re.DOTALL)
    assert "test_seeds[7]: seed sweep: 3 runs" in suite.output
    assert "kube-harness cluster" in suite.output
