"""What one write by a component costs, and whether that cost and the memory stay flat as pods add up.

python -m tests.bench.writes --pods 150000
"""

import argparse
import resource
import time

from harness import Cluster, make
from harness.core.collector import gc_paused
from harness.model.conditions import with_condition
from harness.model.frozen import freeze, replace
from harness.model.objects import controller_reference

BATCH = 1000
CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady")


def running(pod, number, now):
    """The status that a node agent reports first."""
    conditions = pod["status"]["conditions"]
    for type_ in CONDITIONS:
        conditions = with_condition(conditions, {"type": type_, "status": "True"}, now)
    address = f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"
    container = {"name": "main", "image": "app:1", "imageID": "", "ready": True, "restartCount": 0, "started": True}
    return replace(
        pod["status"],
        phase="Running",
        conditions=conditions,
        podIP=address,
        podIPs=[{"ip": address}],
        startTime=now,
        containerStatuses=[{**container, "lastState": {}, "state": {"running": {"startedAt": now}}}],
    )


def batch(api, manifest, first):
    """Microseconds for each kind of write, over one batch of pods."""
    costs = {}

    def timed(name, write, items):
        start = time.process_time()
        results = [write(item) for item in items]
        costs[name] = (time.process_time() - start) / len(items) * 1e6
        return results

    pods = timed("create", api.create, [manifest] * BATCH)
    pods = timed("bind", lambda pod: api.bind(pod, "node-0"), pods)
    timed("event", lambda pod: api.event(pod, "Normal", "Scheduled", f"Successfully assigned {pod.name}"), pods)
    statuses = [(pod, running(pod, first + index, api.clock.timestamp)) for index, pod in enumerate(pods)]
    pods = timed("whole status", lambda pair: api.set_status(*pair), statuses)
    timed("status patch", lambda pod: api.patch(pod, {"status": {"message": "hello"}}, "status"), pods)
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pods", type=int, default=20_000)
    count = parser.parse_args().pods
    cluster = Cluster(scheduler=False, controllers=False, agents=False)
    api = cluster._api.acting_as("component")
    (owner,) = cluster.apply(make.deployment("web"))
    template = owner["spec"]["template"]
    metadata = {"generateName": "web-", "namespace": "default", "ownerReferences": [controller_reference(owner)]}
    manifest = freeze({"apiVersion": "v1", "kind": "Pod", **template, "metadata": template["metadata"] | metadata})
    with gc_paused():
        batches = [batch(api, manifest, first) for first in range(0, count, BATCH)]
    quarter = max(len(batches) // 4, 1)
    print(f"{'µs a write':14}{'first quarter':>15}{'last quarter':>15}")
    for name in batches[0]:
        first, last = (sorted(costs[name] for costs in part) for part in (batches[:quarter], batches[-quarter:]))
        print(f"{name:14}{first[quarter // 2]:15.1f}{last[quarter // 2]:15.1f}")
    print(f"{count} pods, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB")


if __name__ == "__main__":
    main()
