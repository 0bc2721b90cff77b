"""Seeded scheduling problems: a small cluster and one pod, the probe, to place in it.

`draft(seed, index)` is a pure function. It gives manifests only; the recorder gets the answers.
"""

import random

from tests.real.scheduler.cases.drafts import Draft
from tests.real.scheduler.cases.node_features import node_affinity, resources, taints
from tests.real.scheduler.cases.other_features import FEATURES, config, preemption, volumes
from tests.real.scheduler.cases.pod_features import pod_affinity, spread


def mixed(d: Draft) -> None:
    for feature in sorted(d.some(FEATURES, 2, 3), key=FEATURES.index):
        feature(d)
    if d.chance(0.25):
        config(d)
    if d.chance(0.15) and "resources" not in d.probe["spec"]:
        preemption(d)


# One round of families; a repeated entry gets a larger share of the cases.
ROUND = [
    *FEATURES,
    config,
    preemption,
    mixed,
    resources,
    pod_affinity,
    spread,
    config,
    preemption,
    mixed,
    taints,
    node_affinity,
    spread,
    volumes,
    preemption,
    config,
]


def draft(seed: int, index: int) -> Draft:
    build = ROUND[index % len(ROUND)]
    d = Draft(random.Random(f"{seed}/{index}"), build.__name__.replace("_", "-"))
    if build is not preemption:
        d.add_pods(0, d.rng.choice([2, 4, 8]))
    if build is mixed:  # rules that pile up need more nodes to leave a choice
        d.add_nodes(max(0, 7 - len(d.nodes)))
    build(d)
    return d
