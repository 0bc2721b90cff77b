"""The spread strategy skips over empty domains and stops early. That must not change what each domain loses."""

import math
import random
from collections import Counter

import pytest

from harness import Cluster, make
from tests.descheduler.support import policy, running, spreads


def step_by_step(sizes, max_skew):
    """What is left in each domain, by visiting every one of them."""
    sizes = sorted(sizes)
    left, mean, low, high = list(sizes), sum(sizes) / len(sizes), 0, len(sizes) - 1
    while low < high:
        high -= sizes[high] <= mean
        halfway = (sizes[high] - sizes[low] - max_skew) / 2
        count = min(map(math.ceil, (sizes[high] - mean, mean - sizes[low], halfway)))
        if count <= 0:
            low += 1
        else:
            sizes[low], sizes[high], left[high] = sizes[low] + count, sizes[high] - count, left[high] - count
    return sorted(left)


@pytest.mark.parametrize("seed", range(60))
def test_each_domain_keeps_what_a_visit_to_all_would_leave_it(seed):
    rng = random.Random(seed)
    sizes, max_skew = [rng.choice([0, 0, 0, 1, 2, 3, 5, 9]) for _ in range(rng.randint(2, 8))], rng.randint(1, 3)
    spec = spreads("web", "kubernetes.io/hostname", max_skew=max_skew)
    pods = [running(f"web-{n}-{i}", f"node-{n}", spec=spec) for n, size in enumerate(sizes) for i in range(size)]
    cluster = Cluster(scheduler=False, controllers=False, agents=False)
    cluster.load(make.nodes(len(sizes)), pods)

    report = cluster.deschedule(policy(RemovePodsViolatingTopologySpreadConstraint={}))

    lost = Counter(eviction.node for eviction in report.evictions)
    assert sorted(size - lost[f"node-{n}"] for n, size in enumerate(sizes)) == step_by_step(sizes, max_skew)
