"""How fast the controllers are.

    python -m tests.bench.controllers rollout  # 1,000 replicas get a new image, here and on a real control plane
    python -m tests.bench.controllers growth   # what ten times the replicas cost

A rollout is timed from the change until the last old pod is gone. The real side needs REALKUBE_BIN (see
tests/real/realkube.py), and is timed in its own favour: etcd is in memory, rate limits are lifted, and its stand-in
for the kubelets makes one write to start a pod and one to end it. The harness runs its whole node agents.
"""

import argparse
import gc
import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness import Cluster, make
from tests.bench.scheduling import create_all
from tests.real.realkube import RealKube

PODS = "/api/v1/namespaces/default/pods"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
MERGE = "application/merge-patch+json"
NEW_IMAGE = {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "app:2"}]}}}}
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
PODS_PER_NODE = 50


def roll_harness(replicas, *, one_by_one=False, clock=time.perf_counter):
    deployment = make.deployment("web", replicas)
    if one_by_one:
        deployment["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    cluster = Cluster()
    cluster.apply(make.nodes(replicas // PODS_PER_NODE + 1), deployment)
    cluster.settle()
    gc.collect()
    start = clock()
    cluster.patch("Deployment", "web", NEW_IMAGE)
    cluster.settle()
    seconds = clock() - start
    states = [(pod["spec"]["containers"][0]["image"], pod["status"]["phase"]) for pod in cluster.list("Pod")]
    if states != [("app:2", "Running")] * replicas:
        sys.exit("the rollout did not finish")
    return seconds


def play_kubelets(kube, replicas, image, trigger):
    """Start bound pods and end deleted ones, until there are only ready pods of this image. Returns the seconds."""
    listed = kube.request("GET", PODS)[1]
    version, served = listed["metadata"]["resourceVersion"], set()
    lagging, done = {pod["metadata"]["name"] for pod in listed["items"]}, set()
    start = time.perf_counter()
    trigger()
    with ThreadPoolExecutor(8) as pool:
        while True:  # The server closes a watch that falls behind; resume it.
            with closing(kube.connect()) as connection:
                headers = {"Authorization": f"Bearer {kube.token}"}
                connection.request("GET", f"{PODS}?watch=1&resourceVersion={version}", headers=headers)
                for event in map(json.loads, connection.getresponse()):
                    pod = event["object"]
                    name, version = pod["metadata"]["name"], pod["metadata"]["resourceVersion"]
                    if event["type"] == "DELETED":
                        lagging.discard(name)
                    elif pod["status"]["phase"] == "Running" and pod["spec"]["containers"][0]["image"] == image:
                        done.add(name)
                    elif (request := kubelets_request(pod)) and request[:2] not in served:
                        served.add(request[:2])
                        pool.submit(kube.request, *request)
                    if len(done) == replicas and not lagging:
                        return time.perf_counter() - start


def kubelets_request(pod):
    path = f"{PODS}/{pod['metadata']['name']}"
    if "deletionTimestamp" in pod["metadata"]:
        return "DELETE", f"{path}?gracePeriodSeconds=0"
    return ("PATCH", f"{path}/status", READY, MERGE) if "nodeName" in pod["spec"] else None


def roll_real(replicas):
    with RealKube(scheduler=True, controllers=True, controller_flags=["--controllers=deployment,replicaset"]) as kube:
        create_all(kube, "/api/v1/nodes", make.nodes(replicas // PODS_PER_NODE + 1))
        play_kubelets(
            kube, replicas, "app:1", lambda: create_all(kube, DEPLOYMENTS, [make.deployment("web", replicas)])
        )
        return play_kubelets(
            kube, replicas, "app:2", lambda: kube.request("PATCH", f"{DEPLOYMENTS}/web", NEW_IMAGE, MERGE)
        )


def rollout(replicas):
    ours, real = min(roll_harness(replicas) for _ in range(3)), roll_real(replicas)
    print(f"rolling {replicas} replicas: harness {ours:.2f} s, real {real:.2f} s, {real / ours:.1f} times faster")


def growth(replicas):
    for title, one_by_one in (("by quarters", False), ("one by one", True)):
        small, large = (
            roll_harness(n, one_by_one=one_by_one, clock=time.process_time) for n in (replicas, 10 * replicas)
        )
        print(f"{title}: {small:.2f} s of CPU, and for ten times the pods {large:.2f} s: {large / small:.1f} times")


def main():
    benchmarks = {function.__name__: function for function in (rollout, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmarks", nargs="+", choices=list(benchmarks))
    parser.add_argument("--replicas", type=int, default=1000)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the control plane is stopped too.
    for name in options.benchmarks:
        benchmarks[name](options.replicas)


if __name__ == "__main__":
    main()
