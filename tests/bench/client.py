"""Create, get and list pods through the official client: in process, beside the real server.

    REALKUBE_BIN=DIR python -m tests.bench.client

Both sides only store the pods: neither has a scheduler, controllers or agents. They take turns in each round, so that a
busy machine slows both. "Raw" passes `_preload_content=False`, which leaves out the client's own decoding.
"""

import argparse
import sys
from collections import defaultdict
from contextlib import closing
from functools import partial
from statistics import median
from time import perf_counter

from kubernetes import client, config

from harness import Cluster, make
from tests.real.realkube import RealKube

TARGET = 3
LISTS = 5


def milliseconds_each(calls, raw):
    start = perf_counter()
    for call in calls:
        assert call(_preload_content=False).data if raw else call()
    return (perf_counter() - start) * 1000 / len(calls)


def one_round(core, namespace, pods, raw):
    core.create_namespace(make.namespace(namespace))
    bodies = [make.pod(f"pod-{index}", namespace=namespace, cpu="100m", labels={"app": "a"}) for index in range(pods)]
    calls = {
        "create": [partial(core.create_namespaced_pod, namespace, body) for body in bodies],
        "get": [partial(core.read_namespaced_pod, body["metadata"]["name"], namespace) for body in bodies],
        "list": [partial(core.list_namespaced_pod, namespace)] * LISTS,
    }
    return {verb: milliseconds_each(each, raw) for verb, each in calls.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pods", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    samples = defaultdict(lambda: defaultdict(list))
    # Not `with Cluster()`, which would capture the real server's client too.
    with RealKube() as kube, closing(Cluster(scheduler=False, controllers=False, agents=False)) as cluster:
        clients = {"harness": cluster.client(), "real": config.new_client_from_config(str(kube.kubeconfig))}
        for number in range(options.rounds):
            for mode in ("raw", "decoded"):
                for side, api in clients.items():
                    times = one_round(client.CoreV1Api(api), f"{mode}-{number}", options.pods, mode == "raw")
                    for verb, time in times.items():
                        samples[mode, verb][side].append(time)

    print(f"median ms a call; lists of {options.pods} pods\n{'':16}{'harness':>9}{'real':>9}{'ratio':>8}")
    ratios = {}
    for (mode, verb), sides in samples.items():
        ours, real = median(sides["harness"]), median(sides["real"])
        ratios[mode, verb] = real / ours
        print(f"{verb:8}{mode:8}{ours:9.3f}{real:9.3f}{real / ours:7.1f}x")
    return any(ratio < TARGET for (mode, _), ratio in ratios.items() if mode == "raw")


if __name__ == "__main__":
    sys.exit(main())
