"""Programs, and faults of time and distance, as steps."""

import pytest

COPIER = """
import time
from kubernetes import client
from urllib3.exceptions import HTTPError

def main():
    api = client.CoreV1Api()
    while True:
        try:
            count = len(api.list_namespaced_secret("default", resource_version="0").items)
            api.patch_namespaced_config_map("count", "default", {"data": {"secrets": str(count)}})
        except HTTPError:
            pass
        time.sleep(5)
"""
SCENARIO = """
apiVersion: kube-harness/v1
kind: Scenario
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: count}}
  - start: {runs: "counter.py:main", name: counter}
  - FAULT
  - advance: 1s
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: a}}
  - advance: 50s
  - expect: {objects: {kind: ConfigMap, name: count, has: {data.secrets: "0"}}}
  - CURE
  - advance: 20s
  - expect: {objects: {kind: ConfigMap, name: count, has: {data.secrets: "1"}}}
"""


@pytest.fixture
def run(run_scenario, tmp_path):
    def run(fault, cure="advance: 0"):
        (tmp_path / "counter.py").write_text(COPIER)
        (tmp_path / "s.yaml").write_text(SCENARIO.replace("FAULT", fault).replace("CURE", cure))
        return run_scenario(tmp_path / "s.yaml")

    return run


@pytest.mark.parametrize(
    "steps",
    [
        ["outage: 1m"],
        ["react: {point: api.patch, program: counter, times: 1, delay: 1m}"],
        ["lag: {program: counter, duration: 1m, kind: Secret}"],
        ["disconnect: count*", "reconnect: counter"],
        ["stop: counter", "restart: counter"],
        ["kill: counter", "restart: {program: counter}"],
    ],
)
def test_a_program_is_late_and_catches_up(run, steps):
    assert run(*steps).get("ConfigMap", "count")["data"] == {"secrets": "1"}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("disconnect: cuonter", 'no program matches "cuonter"; did you mean "counter"'),
        ("start: {name: x}", "start takes one of runs and kopf"),
        ("start: {runs: 'absent.py:main'}", "absent.py"),
    ],
)
def test_a_mistake_names_its_line(run, step, message):
    with pytest.raises(BaseException, match=rf"(?s)s\.yaml:7.*{message}"):
        run(step)


@pytest.mark.parametrize(
    ("function", "body", "told"),
    [
        ("main", "int('x')", "line 2, in main"),
        ("main", "{}['x']", "KeyError: 'x'"),
        ("main", "assert 1 == 2", 'raised by the program "bad"'),
        ("main", "raise SystemExit(3)", 'SystemExit(3) ended the program "bad"'),
        ("mian", "pass", 'has no function "mian"; did you mean "main"'),
    ],
)
def test_a_program_that_raises_fails_its_own_scenario(command, tmp_path, function, body, told):
    head = "apiVersion: kube-harness/v1\nkind: Scenario\nsteps:\n"
    (tmp_path / "bad.py").write_text(f"def main():\n    {body}\n")
    (tmp_path / "s.yaml").write_text(f"{head}- start: {{runs: bad.py:{function}}}\n---\n{head}- advance: 1\n")

    result = command("run", "s.yaml")

    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed")
    assert "s.yaml:4: " in result.stdout
    assert told in result.stdout
