"""How the descheduler's cost grows with the cluster, in CPU time.

    python -m tests.bench.descheduler                     # one cycle on 5,000 nodes, against a tenth of that
    python -m tests.bench.descheduler what-if --nodes 1000  # ten cycles of what_if

A node has ten pods on average. The workloads are of ten kinds, so that each of the ten strategies finds pods to evict.
The first command fails if the large cycle takes more than 15 times as long as the small one.
"""

import argparse
import gc
import random
import statistics
import sys
import time
from collections import Counter

from harness import Cluster, make
from tests.descheduler.support import (
    PREFERRED,
    REQUIRED,
    avoids,
    policy_of,
    prefers,
    profile,
    running,
    spreads,
)

MOST_GROWTH = 15
REPLICAS, NAMESPACES = 10, 20
HOSTNAME = "kubernetes.io/hostname"
POLICY = policy_of(
    profile(
        DefaultEvictor={"nodeFit": True, "minReplicas": 2},
        PodLifeTime={"maxPodLifeTimeSeconds": 7 * 86400},
        RemoveFailedPods={},
        RemovePodsHavingTooManyRestarts={"podRestartThreshold": 10},
        RemovePodsViolatingNodeTaints={},
        RemovePodsViolatingNodeAffinity={"nodeAffinityType": [REQUIRED, PREFERRED]},
        RemovePodsViolatingInterPodAntiAffinity={},
        RemoveDuplicates={},
        RemovePodsViolatingTopologySpreadConstraint={"constraints": ["DoNotSchedule", "ScheduleAnyway"]},
        LowNodeUtilization={"thresholds": {"cpu": 15, "memory": 15}, "targetThresholds": {"cpu": 45, "memory": 45}},
        HighNodeUtilization={"thresholds": {"cpu": 8}},
    )
)


def workload(index, homes, rng):
    """The pods of one absent ReplicaSet, and a budget for every fifth."""
    app, namespace = f"app{index}", f"team-{index % NAMESPACES}"
    specs = {
        0: avoids(app),
        1: spreads(app),
        2: spreads(app, HOSTNAME, "ScheduleAnyway"),
        3: prefers("disk", "ssd"),
        4: {"volumes": [{"name": "scratch", "emptyDir": {}}]},
    }
    size = {"cpu": f"{rng.randrange(100, 1500, 10)}m", "memory": f"{rng.randrange(256, 4096, 16)}Mi"}
    chosen = rng.choices(homes, k=REPLICAS)
    if index % 3 == 0:
        chosen[1] = chosen[0]
    for replica, node in enumerate(chosen):
        restarted = {"name": "main", "image": "app:1", "ready": True, "restartCount": 20, "state": {"running": {}}}
        status = {(5, 0): {"phase": "Failed"}, (6, 0): {"containerStatuses": [restarted]}}.get((index % 10, replica))
        pod = running(f"{app}-{replica}", node, status=status, namespace=namespace, spec=specs.get(index % 10), **size)
        if (index % 10, replica) == (7, 0):
            pod["metadata"]["creationTimestamp"] = "2024-01-01T00:00:00Z"
        yield pod
    if index % 5 == 3:
        counts = {"currentHealthy": 10, "desiredHealthy": 8, "expectedPods": 10, "disruptionsAllowed": 2}
        yield make.disruption_budget(app, min_available=8, namespace=namespace) | {"status": counts}


def build(node_count, **switches):
    rng = random.Random(0)
    nodes = [
        make.node(
            f"node-{index}",
            zone=f"zone-{index % 3}",
            labels={"disk": "hdd" if index % 4 == 0 else "ssd"},
            taints=["repair"] * (index % 50 == 7),
        )
        for index in range(node_count)
    ]
    homes = [node["metadata"]["name"] for index, node in enumerate(nodes) for _ in range(1 + index % 5)]
    cluster = Cluster(**switches)
    cluster.load(nodes, [obj for index in range(node_count) for obj in workload(index, homes, rng)])
    return cluster


def timed(work):
    gc.collect()
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def one_cycle(node_count):
    cluster = build(node_count, scheduler=False, controllers=False, agents=False)
    elapsed, report = timed(lambda: cluster.deschedule(POLICY))
    strategies = Counter(eviction.strategy for eviction in report.evictions)
    print(
        f"{node_count} nodes, {node_count * REPLICAS} pods: {elapsed:.2f} s; "
        f"{len(report.evictions)} evicted by {len(strategies)} strategies, {len(report.refusals)} refusals"
    )
    return elapsed


def growth(node_count):
    one_cycle(50)  # Imports and caches are no part of a cycle.
    small = statistics.mean(one_cycle(node_count // 10) for _ in range(5))
    ratio = one_cycle(node_count) / small
    print(f"ten times the cluster takes {ratio:.1f} times as long (at most {MOST_GROWTH})")
    return ratio <= MOST_GROWTH


def ten_cycles(node_count):
    cluster = build(node_count)
    # These are over the target wherever they go, so the policy never converges and all ten cycles run.
    cluster.apply(make.deployment(f"large-{index}", 2, cpu=16) for index in range(node_count // 100 + 1))
    elapsed, result = timed(lambda: cluster.what_if(POLICY, cycles=10))
    print(f"what_if on {node_count} nodes, {node_count * REPLICAS} pods: {elapsed:.1f} s")
    print(str(result).splitlines()[0])
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", nargs="?", choices=["cycle", "what-if"], default="cycle")
    parser.add_argument("--nodes", type=int)
    options = parser.parse_args()
    if options.mode == "cycle":
        return 0 if growth(options.nodes or 5000) else 1
    return 0 if ten_cycles(options.nodes or 1000) else 1


if __name__ == "__main__":
    sys.exit(main())
