"""Replays cycles that were recorded from descheduler v0.34.0 on a Kubernetes 1.34 API server.

A case has a policy, the objects before the cycle, and one of these: the pods that were evicted; `count` pods `among`
some that are interchangeable, perhaps in `groups`; or the error with which the policy was refused.
"""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from harness import Cluster, ConfigError

RECORDING = Path(__file__).parent / "cases" / "descheduler.jsonl.gz"
CASES = [json.loads(line) for line in gzip.decompress(RECORDING.read_bytes()).splitlines()]


def live_pods(cluster):
    return {f"{pod.namespace}/{pod.name}" for pod in cluster.list("Pod") if "deletionTimestamp" not in pod["metadata"]}


def test_every_recorded_case_is_replayed():
    assert len(CASES) == 250


@pytest.mark.filterwarnings("ignore::harness.PolicyWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_cycle_evicts_what_the_real_descheduler_did(case):
    expect = case["expect"]
    cluster = Cluster(start=datetime.fromisoformat(case["now"]), scheduler=False, controllers=False, agents=False)
    cluster.load(case["objects"])
    before = live_pods(cluster)

    if expect.get("error"):
        with pytest.raises(ConfigError):
            cluster.deschedule(case["policy"])
        assert live_pods(cluster) == before
        return
    report = cluster.deschedule(case["policy"])

    evicted = set(report.evicted)
    assert evicted == before - live_pods(cluster)
    assert evicted - set(expect.get("among", ())) == set(expect.get("evicted", ())), str(report)
    for group in expect.get("groups", [expect] if "among" in expect else []):
        assert len(evicted & set(group["among"])) == group["count"], str(report)
