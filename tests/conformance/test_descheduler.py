"""Replays cycles that were recorded from descheduler v0.34.0 on a Kubernetes 1.34 API server.

A case has a policy, the objects before the cycle, and one of these: the pods that were evicted; `count` pods `among`
some that are interchangeable, perhaps in `groups`; or that the policy was refused.
"""

import gzip
import json
import re
from datetime import datetime
from pathlib import Path

import pytest

from harness import Cluster, ConfigError

RECORDING = Path(__file__).parent / "cases" / "descheduler.jsonl.gz"
CASES = [json.loads(line) for line in gzip.decompress(RECORDING.read_bytes()).splitlines()]
# The recording says only that a policy was refused. Each has one fault, and ours must refuse it for that one.
FIELD_AT_FAULT = {
    "invalid-01": "profiles[0].pluginConfig[0].args.priorityThreshold.name",
    "invalid-02": "profiles[1].pluginConfig[0].args.minPodAge",
    "invalid-03": "profiles[1].pluginConfig[0].args.podProtections.defaultDisabled",
    "invalid-04": "profiles[0].pluginConfig[0].args.podProtections.extraEnabled",
    "invalid-05": "apiVersion",
    "invalid-06": "maxNoOfPodsToEvictPerNode",
    "invalid-07": "profiles[1].pluginConfig[0].name",
    "invalid-08": "profiles[1].pluginConfig[0].args.namespaces",
    "invalid-09": "profiles[0].pluginConfig[0].args.labelSelector.matchExpressions[0]",
    "invalid-10": "profiles[0].pluginConfig[0].args.thresholdPriority",
    "invalid-11": "profiles[0].pluginConfig[0].args.thresholds.pods",
    "invalid-12": "profiles[1].pluginConfig[0].args.targetThresholds",
    "invalid-13": "profiles[1].pluginConfig[0].args.targetThresholds",
    "invalid-14": "profiles[0].pluginConfig[0].args.evictableNamespaces.include",
    "invalid-15": "profiles[1].pluginConfig[0].args.thresholds",
    "invalid-16": "profiles[0].pluginConfig[0].args.evictionModes[0]",
    "invalid-17": "profiles[0].pluginConfig[0].args.nodeAffinityType",
    "invalid-18": "profiles[0].pluginConfig[0].args.includedTaints",
    "invalid-19": "profiles[1].pluginConfig[0].args.includeSoftConstraints",
    "invalid-20": "profiles[1].pluginConfig[0].args.podRestartThreshold",
    "invalid-21": "profiles[1].pluginConfig[0].args.states[0]",
    "invalid-22": "profiles[1].pluginConfig[0].args.maxPodLifeTimeSeconds",
    "invalid-23": "profiles[0].pluginConfig[0].args.states[0]",
    "invalid-24": "profiles[1].pluginConfig[0].args.priorityThreshold",
}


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
        with pytest.raises(ConfigError, match=re.escape(f" {FIELD_AT_FAULT[case['id']]}: ")):
            cluster.deschedule(case["policy"])
        assert live_pods(cluster) == before
        return
    report = cluster.deschedule(case["policy"])

    evicted = set(report.evicted)
    assert evicted == before - live_pods(cluster)
    assert evicted - set(expect.get("among", ())) == set(expect.get("evicted", ())), str(report)
    for group in expect.get("groups", [expect] if "among" in expect else []):
        assert len(evicted & set(group["among"])) == group["count"], str(report)
