"""Replays recorded decisions of kube-scheduler 1.34.3: `python -m tests.conformance.scheduler_replay FILE`.

A case has a `config`, the stored `objects`, one pending `pod`, and what to `expect`: the `feasible` nodes, their
`scores` and the `best` of them, or else the `message`, the `nominated_node` and the `victims`.
"""

import gzip
import json
import sys
from datetime import datetime
from pathlib import Path

from harness import Cluster


def read_recording(path):
    return [json.loads(line) for line in gzip.decompress(Path(path).read_bytes()).splitlines()]


def replay(case):
    """What the real scheduler did and what ours does: in a dry run, and then for real."""
    expect, metadata = case["expect"], case["pod"]["metadata"]
    start = datetime.fromisoformat(metadata["creationTimestamp"])
    cluster = Cluster(
        start=start, scheduler_config=case["config"], controllers=False, agents=False, admission={"-ServiceAccount"}
    )
    cluster.load(case["objects"])
    before = _staying(cluster)
    decision = cluster.explain(case["pod"])
    ours = {field: getattr(decision, field) for field in expect}
    ours["evicted by explain"] = sorted(before - _staying(cluster))
    cluster.load(case["pod"])
    cluster.settle()
    pod = cluster.get("Pod", metadata["name"], metadata["namespace"])
    ours["evicted"] = sorted(before - _staying(cluster))
    ours["is on a best node"] = pod["spec"].get("nodeName") in (expect["best"] or [None])
    ours["condition"] = pod["status"]["conditions"][0].get("message")
    ours["nominatedNodeName"] = pod["status"].get("nominatedNodeName")
    real = expect | {
        "evicted by explain": [],
        "evicted": expect["victims"],
        "is on a best node": True,
        "condition": expect["message"],
        "nominatedNodeName": expect["nominated_node"],
    }
    return _without_zeros(real), _without_zeros(ours)


def _staying(cluster):
    return {f"{pod.namespace}/{pod.name}" for pod in cluster.list("Pod") if "deletionTimestamp" not in pod["metadata"]}


def _without_zeros(result):
    """A plugin that skips the pod counts as one that scores 0."""
    scores = {node: {name: own for name, own in scores.items() if own} for node, scores in result["scores"].items()}
    return result | {"scores": scores}


def main(path):
    cases, agreed = read_recording(path), 0
    for case in cases:
        real, ours = replay(case)
        agreed += real == ours
        for field in (field for field in real if real[field] != ours[field]):
            print(f"{case['id']}, {field}:\n  real {real[field]}\n  ours {ours[field]}")
    print(f"{agreed} of {len(cases)} cases agree")
    return agreed != len(cases)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
