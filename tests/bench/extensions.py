"""What a placement policy costs the scheduler, and what the extensions cost a cluster that does not use them.

    python -m tests.bench.extensions --nodes 5000 --pods 10000 --at-least 0.5

Every figure is CPU time, the best of several runs that take turns, and is given as a ratio within this one run.
"""

import argparse
import gc
import random
import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

from harness import Cluster
from harness.wiring.components import COMPONENTS
from tests.bench.scheduling import WORKLOADS, deployment, node, verify

EXTENSIONS = ("placement_policy", "virtual_nodes", "offers")
POOLS, PERCENT = ("pool-0", "pool-1"), 40


def policy(mode):
    return {
        "apiVersion": "placement-policy.scheduling.x-k8s.io/v1alpha1",
        "kind": "PlacementPolicy",
        "metadata": {"name": "all"},
        "spec": {
            "enforcementMode": mode,
            "podSelector": {},
            "nodeSelector": {"matchExpressions": [{"key": "pool", "operator": "In", "values": list(POOLS)}]},
            "policy": {"targetSize": f"{PERCENT}%"},
        },
    }


def without_extensions():
    return patch("harness.wiring.assembly.COMPONENTS", [entry for entry in COMPONENTS if entry.name not in EXTENSIONS])


def schedule(nodes, pods, variant):
    with without_extensions() if variant == "not wired" else nullcontext():
        cluster = Cluster(controllers=False, agents=False)
    cluster.apply(nodes, pods, [policy(variant)] if variant in ("Strict", "BestEffort") else [])
    gc.collect()
    start = time.process_time()
    cluster.settle()
    seconds = time.process_time() - start

    placement = {pod.name: pod["spec"].get("nodeName") for pod in cluster.list("Pod")}
    verify(nodes, pods, placement)
    matching = {each["metadata"]["name"] for each in nodes if each["metadata"]["labels"]["pool"] in POOLS}
    if variant == "Strict" and sum(name in matching for name in placement.values()) != len(pods) * PERCENT // 100:
        sys.exit("the Strict policy did not end on its split")
    return seconds


def start_up(variant):
    with without_extensions() if variant == "not wired" else nullcontext():
        start = time.process_time()
        cluster = Cluster()
        cluster.apply(*map(node, range(3)), deployment())
        cluster.settle()
        return time.process_time() - start


def best_of(runs, variants, measure):
    rounds = [{variant: measure(variant) for variant in variants} for _ in range(runs)]
    return {variant: min(seconds[variant] for seconds in rounds) for variant in variants}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--at-least", type=float, default=0, help="fail if a policy keeps less of the rate")
    options = parser.parse_args()

    startup = best_of(100, ("no policy", "not wired"), start_up)
    for variant, seconds in startup.items():
        print(f"startup    {variant:10} {seconds * 1000:8.2f} ms      {startup['no policy'] / seconds:.2f} of the rate")

    rng = random.Random(1)
    nodes = [node(index) for index in range(options.nodes)]
    pods = [WORKLOADS["basic"](index, rng) for index in range(options.pods)]
    variants = ("no policy", "not wired", "Strict", "BestEffort")
    best = best_of(options.runs, variants, lambda variant: schedule(nodes, pods, variant))
    ratios = {variant: best["no policy"] / seconds for variant, seconds in best.items()}
    for variant, seconds in best.items():
        print(f"scheduling {variant:10} {len(pods) / seconds:8.0f} pods/s  {ratios[variant]:.2f} of the rate")
    return int(min(ratios["Strict"], ratios["BestEffort"]) < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
