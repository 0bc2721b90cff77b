"""What pods that can't be scheduled cost the others: `python -m tests.bench.parked_pods`."""

import argparse
import statistics
import time

from harness import Cluster, make
from tests.scheduler.helpers import near, spread


def stuck_pod(index):
    """Each is refused for a reason of its own, so that no two wait for the same change."""
    app = f"stuck-{index}"
    reasons = [
        {"cpu": f"{100_000 + index}m"},
        {"node_selector": {"pool": app}},
        {"spec": near(f"friend-of-{app}")},
        {"spec": spread(app, "rack")},
    ]
    return make.pod(app, labels={"app": app}, **reasons[index % len(reasons)])


def timed(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(options, parked):
    """Seconds of CPU to bind the pods, and to pass an idle day."""
    cluster = Cluster(controllers=False, agents=False)
    cluster.apply(make.nodes(options.nodes), [stuck_pod(index) for index in range(parked)])
    cluster.settle()
    cluster.apply([make.pod(f"web-{index}", cpu="100m", labels={"app": "web"}) for index in range(options.pods)])
    seconds = timed(cluster.settle), timed(lambda: cluster.advance("24h"))
    assert len(cluster.list("Pod", fields="spec.nodeName=")) == parked
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=3000)
    parser.add_argument("--parked", type=int, default=1000)
    options = parser.parse_args()
    runs = [(*measure(options, 0), *measure(options, options.parked)) for _ in range(5)]
    alone, _, crowded, day = map(statistics.median, zip(*runs, strict=True))
    print(f"binding: {alone:.2f} s alone, {crowded:.2f} s beside {options.parked} parked pods ({crowded / alone:.2f}x)")
    print(f"an idle day with them: {day * 1000:.1f} ms")


if __name__ == "__main__":
    main()
