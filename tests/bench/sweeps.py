"""A fault sweep of the kopf example, beside its plain test.

    python -m tests.bench.sweeps

The test deploys a Website and scales it. Times are of the processor, after one run that has imported everything.
The plain test runs both before and after the sweep, so that a change in the machine's speed falls on both.
"""

import re
import sys
import tempfile
from pathlib import Path
from statistics import harmonic_mean

from tests.suites import run_suite

EXAMPLE = Path(__file__).parents[2] / "examples" / "kopf_operator"
TESTS = f"""
import sys, time
import pytest

sys.path.insert(0, {str(EXAMPLE)!r})
from test_website_operator import program, test_a_website_is_deployed_and_scaled as story

runs = []

@pytest.fixture(scope="class")
def stopwatch(request):
    runs.clear()
    start = time.process_time()
    yield
    print(f"\\n{{len(runs)}} runs took {{time.process_time() - start}}")

def test_warm_up(cluster):
    story(cluster)

@pytest.mark.usefixtures("stopwatch")
class TestPlain:
    @pytest.mark.parametrize("run", range(40))
    def test_it(self, cluster, run):
        runs.append(run)
        story(cluster)

@pytest.mark.usefixtures("stopwatch")
class TestSweep:
    @pytest.mark.fault_sweep
    def test_it(self, cluster):
        runs.append(None)
        story(cluster)

class TestPlainAgain(TestPlain):
    pass
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        suite = run_suite(Path(folder), "-sq", test_website=TESTS)
    if set(suite.outcomes.values()) != {"passed"}:
        sys.exit(suite.output)
    before, swept, after = (
        int(runs) / float(time) for runs, time in re.findall(r"(\d+) runs took (\S+)", suite.output)
    )
    plain = harmonic_mean([before, after])
    print(re.search(r"fault sweep: .* struck.*", suite.output)[0])
    print(f"plain: {plain:.1f} runs a second; swept: {swept:.1f}, so a sweep costs {plain / swept:.2f} times its runs")


if __name__ == "__main__":
    main()
