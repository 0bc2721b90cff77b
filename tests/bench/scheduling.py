"""Run the same work on the harness and on a real control plane, and print the ratio.

    python -m tests.bench.scheduling startup  # nothing -> a 10-replica Deployment bound on 3 nodes
    python -m tests.bench.scheduling fork     # the same, which the harness forks from a shared set-up
    python -m tests.bench.scheduling basic varied spread affinity --nodes 5000 --pods 10000
    python -m tests.bench.scheduling basic --only harness --nodes 5000 --pods 150000

The real side needs REALKUBE_BIN (see tests/real/realkube.py). It is timed in its own favour: etcd is in memory,
rate limits are lifted, the pods exist beforehand, and the clock runs from its first binding to its last. The harness
side is the whole of `settle()`. Both sides' placements are checked against the workload's constraints.
"""

from __future__ import annotations

import argparse
import json
import random
import resource
import signal
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from tests.real.realkube import RealKube

Manifest = dict[str, Any]
Placement = dict[str, str]

ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"
NODE_MILLICPU = 32_000
REPLICAS = 10


def node(index: int) -> Manifest:
    name = f"node-{index}"
    room = {"cpu": f"{NODE_MILLICPU}m", "memory": f"{128 + 64 * (index % 3)}Gi", "pods": "110"}
    labels = {HOSTNAME: name, ZONE: f"zone-{index % 5}", "pool": f"pool-{index % 4}"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(index: int, app: str, millicpu: int = 100, mebibytes: int = 256, **spec: Any) -> Manifest:
    requests = {"cpu": f"{millicpu}m", "memory": f"{mebibytes}Mi"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"pod-{index}", "namespace": "default", "labels": {"app": app}},
        "spec": {"containers": [{"name": "main", "image": "app:1", "resources": {"requests": requests}}], **spec},
    }


def basic(index: int, rng: random.Random) -> Manifest:
    """Identical pods."""
    return pod(index, "web")


def varied(index: int, rng: random.Random) -> Manifest:
    """Hardly two pods alike: nothing to gain from caching by shape."""
    selector = {"nodeSelector": {"pool": f"pool-{rng.randrange(4)}"}} if index % 2 else {}
    return pod(index, f"app-{index % 200}", rng.randrange(50, 900), rng.randrange(64, 2048), **selector)


def spread(index: int, rng: random.Random) -> Manifest:
    """Twenty applications, each spread evenly over the zones."""
    app = f"app-{index % 20}"
    rule = {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
    }
    return pod(index, app, topologySpreadConstraints=[rule])


def affinity(index: int, rng: random.Random) -> Manifest:
    """Fifty applications, none of which may have two pods on a node."""
    app = f"app-{index % 50}"
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}}
    return pod(index, app, affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})


WORKLOADS = {workload.__name__: workload for workload in (basic, varied, spread, affinity)}


def deployment() -> Manifest:
    template = pod(0, "web")
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "namespace": "default"},
        "spec": {
            "replicas": REPLICAS,
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": template["spec"]},
        },
    }


def verify(nodes: list[Manifest], pods: list[Manifest], placement: Placement) -> None:
    labels = {item["metadata"]["name"]: item["metadata"]["labels"] for item in nodes}
    millicpu: Counter[str] = Counter()
    neighbours: Counter[tuple[str, str]] = Counter()
    zones: dict[str, Counter[str]] = {}
    for item in pods:
        name, app, spec = item["metadata"]["name"], item["metadata"]["labels"]["app"], item["spec"]
        host = placement.get(name) or sys.exit(f"{name} was not bound")
        millicpu[host] += int(spec["containers"][0]["resources"]["requests"]["cpu"].removesuffix("m"))
        if not spec.get("nodeSelector", {}).items() <= labels[host].items():
            sys.exit(f"{name} is on {host}, against its nodeSelector")
        if "affinity" in spec:
            neighbours[host, app] += 1
        if "topologySpreadConstraints" in spec:
            zones.setdefault(app, Counter({own[ZONE]: 0 for own in labels.values()}))[labels[host][ZONE]] += 1
    if max(millicpu.values()) > NODE_MILLICPU:
        sys.exit("a node is overcommitted")
    if max(neighbours.values(), default=0) > 1:
        sys.exit("anti-affinity is violated")
    if any(max(counts.values()) - min(counts.values()) > 1 for counts in zones.values()):
        sys.exit("a topology spread constraint is violated")


def create_all(kube: RealKube, path: str, objects: list[Manifest]) -> None:
    with ThreadPoolExecutor(4) as pool:
        for status, body in pool.map(lambda item: kube.request("POST", path, item), objects):
            if status != 201:
                sys.exit(f"POST {path}: {body}")


def watch_bindings(kube: RealKube, count: int, trigger: Callable[[], object]) -> tuple[float, Placement]:
    """Seconds from the first binding to the last, and where the pods went."""
    version = kube.request("GET", "/api/v1/pods?limit=1")[1]["metadata"]["resourceVersion"]
    trigger()
    placement: Placement = {}
    first = 0.0
    while len(placement) < count:  # The server closes a watch that falls behind; resume it.
        with closing(kube.connect()) as connection:
            connection.request(
                "GET",
                f"/api/v1/pods?watch=1&fieldSelector=spec.nodeName!=&resourceVersion={version}",
                headers={"Authorization": f"Bearer {kube.token}"},
            )
            for line in connection.getresponse():
                event = json.loads(line)
                if event.get("type") not in ("ADDED", "MODIFIED"):
                    sys.exit(f"watch: {event}")
                first = first or time.perf_counter()
                metadata = event["object"]["metadata"]
                version, placement[metadata["name"]] = metadata["resourceVersion"], event["object"]["spec"]["nodeName"]
                if len(placement) == count:
                    break
    return time.perf_counter() - first, placement


def schedule_real(nodes: list[Manifest], pods: list[Manifest]) -> tuple[float, Placement]:
    with RealKube() as kube:
        create_all(kube, "/api/v1/nodes", nodes)
        create_all(kube, "/api/v1/namespaces/default/pods", pods)
        return watch_bindings(kube, len(pods), lambda: kube.start_scheduler({}))


def schedule_harness(nodes: list[Manifest], pods: list[Manifest]) -> tuple[float, Placement]:
    from harness import Cluster

    cluster = Cluster(controllers=False, agents=False)
    cluster.apply(*nodes, *pods)
    start = time.perf_counter()
    cluster.settle()
    seconds = time.perf_counter() - start
    return seconds, {item["metadata"]["name"]: item["spec"].get("nodeName") for item in cluster.list("Pod")}


def startup_real() -> float:
    start = time.perf_counter()
    flags = ["--controllers=deployment,replicaset"]
    with RealKube(scheduler=True, controllers=True, controller_flags=flags) as kube:
        create_all(kube, "/api/v1/nodes", [node(index) for index in range(3)])
        path = "/apis/apps/v1/namespaces/default/deployments"
        watch_bindings(kube, REPLICAS, lambda: create_all(kube, path, [deployment()]))
        return time.perf_counter() - start


def startup_harness(is_forked: bool) -> float:
    """The median of 21 clusters: what each test of a suite pays. Here the pods must also be Running."""
    from harness import Cluster

    def build() -> Cluster:
        cluster = Cluster()
        cluster.apply(*(node(index) for index in range(3)), deployment())
        cluster.settle()
        return cluster

    make = build().fork if is_forked else build

    def once() -> float:
        start = time.perf_counter()
        cluster = make()
        seconds = time.perf_counter() - start
        if [item["status"]["phase"] for item in cluster.list("Pod")] != ["Running"] * REPLICAS:
            sys.exit("the Deployment's pods are not all Running")
        return seconds

    return statistics.median(once() for _ in range(21))


def measure(workload: str, side: str, options: argparse.Namespace) -> float:
    if workload in ("startup", "fork"):
        is_real = side == "real"
        seconds = (
            statistics.median(startup_real() for _ in range(3)) if is_real else startup_harness(workload == "fork")
        )
        print(f"{workload:9} {side:8} {seconds * 1000:10.1f} ms", flush=True)
        return seconds
    rng = random.Random(options.seed)
    nodes = [node(index) for index in range(options.nodes)]
    pods = [WORKLOADS[workload](index, rng) for index in range(options.pods)]
    seconds, placement = (schedule_real if side == "real" else schedule_harness)(nodes, pods)
    verify(nodes, pods, placement)
    peak = f"  peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB" if side == "harness" else ""
    print(f"{workload:9} {side:8} {seconds:10.2f} s {len(pods) / seconds:8.0f} pods/s{peak}", flush=True)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="+", choices=["startup", "fork", *WORKLOADS])
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["harness", "real"])
    parser.add_argument("--at-least", type=float, default=0, help="fail if a ratio is lower")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the control plane is stopped too.
    sides = [options.only] if options.only else ["harness", "real"]
    seconds = {(name, side): measure(name, side, options) for name in options.workloads for side in sides}
    if options.only:
        return 0
    ratios = {name: seconds[name, "real"] / seconds[name, "harness"] for name in options.workloads}
    print("times faster than real:", ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items()))
    return int(min(ratios.values()) < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
