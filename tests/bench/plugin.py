"""What the pytest plugin costs: its import, a run of one test against an empty run, and a sweep against plain runs."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.suites import run_suite

TESTS = """
import time
import pytest
from kubernetes import client
from harness import make

def twenty_requests(cluster):
    def retry(call, *arguments):
        try:
            return call(*arguments)
        except client.ApiException as error:
            return None if error.status == 409 else retry(call, *arguments)

    api = client.CoreV1Api()
    cluster.apply(make.nodes(3))
    for index in range(10):
        retry(api.create_namespaced_pod, "default", make.pod(f"p{index}"))
        retry(api.read_namespaced_pod, f"p{index}", "default")
    assert len(cluster.list("Pod")) == 10

def test_warm_up(cluster):
    twenty_requests(cluster)

@pytest.fixture(scope="class")
def stopwatch(request):
    start = time.perf_counter()
    yield
    print(f"\\n{request.cls.__name__} took {time.perf_counter() - start}")

@pytest.mark.usefixtures("stopwatch")
class TestPlain:
    @pytest.mark.parametrize("run", range(51))
    def test_it(self, cluster, run):
        twenty_requests(cluster)

@pytest.mark.usefixtures("stopwatch")
class TestSweep:
    @pytest.mark.fault_sweep
    def test_it(self, cluster):
        twenty_requests(cluster)
"""

ONE_TEST = """
from harness import make

def test_it(cluster):
    cluster.apply(make.nodes(3), make.deployment("web", replicas=10))
    cluster.settle()
    assert [pod["status"]["phase"] for pod in cluster.list("Pod")] == ["Running"] * 10
"""
EMPTY_TEST = "def test_it(): pass"


def run_seconds(folder, test):
    start = time.perf_counter()
    suite = run_suite(Path(folder), "-q", "test_one.py", test_one=test)
    if suite.outcomes != {"test_it": "passed"}:
        sys.exit(suite.output)
    return time.perf_counter() - start


def one_test_ratio():
    """In turns, so that both meet the same noise. The first pair compiles the bytecode, and is left out."""
    with tempfile.TemporaryDirectory() as folder:
        pairs = [(run_seconds(folder, ONE_TEST), run_seconds(folder, EMPTY_TEST)) for _ in range(41)]
    one, empty = map(statistics.median, zip(*pairs[1:], strict=True))
    print(f"a run of one test {one:.2f} s, an empty run {empty:.2f} s")
    return one / empty


def import_seconds():
    code = (
        "import pytest; from time import perf_counter as now; a = now(); import pytest_kube_harness; print(now() - a)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


def sweep_ratio():
    with tempfile.TemporaryDirectory() as folder:
        suite = run_suite(Path(folder), "-sq", test_twenty=TESTS)
    if set(suite.outcomes.values()) != {"passed"} or "fault sweep: 51 runs" not in suite.output:
        sys.exit(suite.output)
    plain, swept = map(float, re.findall(r"took (\S+)", suite.output))
    print(f"51 plain runs {plain:.2f} s, a sweep of 51 runs {swept:.2f} s")
    return swept / plain


def main():
    print(f"importing the plugin: {statistics.median(import_seconds() for _ in range(9)) * 1000:.1f} ms")
    print(f"a run of one test costs {one_test_ratio():.2f} times an empty run")
    print(f"a sweep costs {statistics.median(sweep_ratio() for _ in range(3)):.2f} times its runs")


if __name__ == "__main__":
    main()
