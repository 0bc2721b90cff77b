"""How node agents scale: `python -m tests.bench.agents`.

Each size runs in a process of its own, so that its memory is its own. Pods are pinned, which leaves the scheduler out.
"""

import argparse
import gc
import json
import resource
import subprocess
import sys
from time import process_time

from harness import Cluster, make

PODS_PER_NODE = 2
PROBES = {name: {"tcpSocket": {"port": 80}} for name in ("readinessProbe", "livenessProbe")}


def timed(step):
    began = process_time()
    step()
    return process_time() - began


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def pods(nodes):
    spec = {"containers": [{"name": "main", "image": "app:1", **PROBES}]}
    return [make.pod(f"pod-{n}", node=f"node-{n % nodes}", spec=spec) for n in range(nodes * PODS_PER_NODE)]


def measure(nodes):
    with Cluster() as warm:
        warm.apply(make.nodes(1), pods(1))
        warm.settle()
    gc.collect()
    floor, cluster = peak_megabytes(), Cluster(scheduler=False)
    figures = {"apply s": timed(lambda: cluster.apply(make.nodes(nodes), pods(nodes)))}
    figures["start s"] = timed(cluster.settle)
    figures["memory MB"] = peak_megabytes() - floor
    assert len(cluster.list("Pod", fields="status.phase=Running")) == nodes * PODS_PER_NODE
    figures["idle day s"] = timed(lambda: cluster.advance("24h"))
    dump, restored = [*cluster.list("Node"), *cluster.list("Pod")], Cluster(scheduler=False)
    figures["load s"] = timed(lambda: (restored.load(dump), restored.settle()))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000, help="the larger size; the smaller is a tenth of it")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        print(json.dumps(measure(args.nodes)))
        return
    sizes = args.nodes // 10, args.nodes
    command = [sys.executable, "-m", "tests.bench.agents", "--one", "--nodes"]
    small, large = (json.loads(subprocess.check_output([*command, str(size)])) for size in sizes)
    print(f"{'nodes/pods':12}{''.join(f'{size}/{size * PODS_PER_NODE}'.rjust(14) for size in sizes)}{'ratio':>8}")
    for name, figure in large.items():
        print(f"{name:12}{small[name]:14.4f}{figure:14.4f}{figure / max(small[name], 1e-9):8.1f}")


if __name__ == "__main__":
    main()
