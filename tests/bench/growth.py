"""What ten times the work costs, for five ordinary jobs.

python -m tests.bench.growth  # CPU time
python -m tests.bench.growth preemption --calls  # function calls, which are the same on every run
"""

import argparse
import cProfile
import gc
import sys
import time

from harness import Cluster, make

# A story sets a cluster up, yields, and then does the work that is measured.


def arriving_nodes(cluster, size):
    """Pods are pending, and nodes for them arrive one at a time.

    Each pod's condition says how many nodes refused it, so every node costs a write for every pod that still waits,
    as `tests/real/scheduler/test_arriving_nodes.py` shows of the real scheduler. So the writes grow as a square.
    """
    cluster.apply(make.deployment("web", size, cpu=1))
    cluster.settle()
    yield
    for node in make.nodes(size // 10, cpu=10):
        cluster.apply(node)
        cluster.advance(20)


def queued_jobs(cluster, size):
    """Jobs wait for their turn on nodes that hold ten."""
    cluster.image("*", runs_for=60)
    cluster.apply(make.nodes(2, cpu=5))
    yield
    cluster.apply([make.job(f"job-{index}", cpu=1) for index in range(size)])
    cluster.advance(size * 7)


def preemption(cluster, size):
    """Half of the pods of a full cluster give way to more important ones."""
    nodes = size // 5
    cluster.apply(make.nodes(nodes, cpu=4), make.priority_class("high", 10), make.deployment("low", nodes * 4, cpu=1))
    cluster.settle()
    yield
    cluster.apply(make.deployment("high", nodes * 2, cpu=1, priority_class="high"))
    cluster.advance(60)


def stateful_set(cluster, size):
    """A StatefulSet starts its pods one at a time, behind a Service."""
    cluster.apply(make.nodes(10))
    yield
    cluster.apply(make.service("db"), make.stateful_set("db", size))
    cluster.settle()


def lists_by_label(cluster, size):
    """Each of many objects is looked up by a label of its own."""
    names = [f"map-{index}" for index in range(2 * size)]
    cluster.apply([make.config_map(name) | {"metadata": {"name": name, "labels": {"id": name}}} for name in names])
    yield
    for name in names:
        cluster.list("ConfigMap", "default", labels=f"id={name}")


STORIES = {story.__name__: story for story in (arriving_nodes, queued_jobs, preemption, stateful_set, lists_by_label)}


def milliseconds(cluster, work):
    gc.collect()
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def calls(cluster, work):
    profile = cProfile.Profile()
    profile.runcall(work)
    return sum(entry.callcount for entry in profile.getstats())


def writes(cluster, work):
    before = len(cluster.actions)
    work()
    return sum(action.point.startswith("api.") for action in cluster.actions[before:])


def cost(story, size, measure):
    with Cluster() as cluster:
        steps = story(cluster, size)
        next(steps)
        return measure(cluster, lambda: next(steps, None))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stories", nargs="*", metavar="story", help=f"of {', '.join(STORIES)}; all if none is named")
    parser.add_argument("--size", type=int, default=40, help="of the smaller run")
    parser.add_argument("--calls", action="store_true", help="count function calls, and not time")
    parser.add_argument("--at-most", type=float, default=16, help="fail if ten times the writes cost more")
    options = parser.parse_args()
    if unknown := [name for name in options.stories if name not in STORIES]:
        parser.error(f"there is no story {unknown[0]}")
    measure, runs = (calls, 1) if options.calls else (milliseconds, 3)
    ratios = []
    for name in options.stories or STORIES:
        story = STORIES[name]
        cost(story, 10, measure)  # The first run pays for imports.
        pairs = [(cost(story, options.size, measure), cost(story, 10 * options.size, measure)) for _ in range(runs)]
        small, large = map(min, zip(*pairs, strict=True))
        ratio = large / max(small, 1)
        work = cost(story, 10 * options.size, writes) / max(cost(story, options.size, writes), 1)
        ratios.append(ratio * 10 / max(work, 10))
        remark = f", for {work:.0f} times the writes" if work > 11 else ""
        print(f"{name:15} {small:12,.0f} {large:12,.0f} {measure.__name__:13} {ratio:5.1f} times{remark}", flush=True)
    return int(max(ratios) > options.at_most)


if __name__ == "__main__":
    sys.exit(main())
