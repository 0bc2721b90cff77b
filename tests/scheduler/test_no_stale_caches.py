"""After any history, `explain` must say what it says in a fresh cluster that holds the same objects."""

import random
from collections import Counter

import pytest

from harness import Cluster, make
from tests.scheduler.helpers import CLASSES, HOSTNAME, PREFERRED, ZONE, away_from, near, spread, term

APPS, NAMESPACES = ("web", "db", "cache"), ("default", "other")
NODES, PODS = [f"node-{index}" for index in range(6)], [f"pod-{index}" for index in range(16)]


def random_node(rng, name):
    node = make.node(
        name,
        cpu=rng.choice([2, 4]),
        memory=rng.choice(["4Gi", "8Gi", "8Gi", "8Ei"]),
        zone=rng.choice(["a", "b", "c", None]),
        taints=rng.choice([None, None, "spot", "old:PreferNoSchedule"]),
        resources=rng.choice([None, {"example.com/gpu": 1}]),
    )
    node["spec"]["unschedulable"] = rng.random() < 0.1
    node["status"]["images"] = rng.choice([None, [{"names": ["app:1"], "sizeBytes": 2**30}]])
    return node


def random_pod(rng, name, **options):
    app, key = rng.choice(APPS), rng.choice([HOSTNAME, ZONE])
    scope = rng.choice([{}, {"namespaceSelector": {"matchLabels": {"team": "a"}}}])
    wish = [{"weight": 50, "podAffinityTerm": term(app, key, **scope)}]
    rules = [
        {},
        near(app, key, **scope),
        away_from(app, key, **scope),
        {"affinity": {rng.choice(["podAffinity", "podAntiAffinity"]): {PREFERRED: wish}}},
        spread(app, key, nodeTaintsPolicy=rng.choice(["Honor", "Ignore"])),
        spread(app, key, "ScheduleAnyway"),
        {"nodeSelector": {ZONE: "a"}},
    ]
    pod = make.pod(
        name,
        cpu=rng.choice([None, "500m", 1, 2]),
        memory=rng.choice([None, "1Gi"]),
        resources={"example.com/gpu": 1} if rng.random() < 0.1 else None,
        image="app:1",
        labels={"app": rng.choice(APPS)},
        namespace=rng.choice(NAMESPACES),
        priority_class=rng.choice(["low", "medium", "high"]),
        tolerations=rng.choice([None, ["spot"]]),
        spec=rng.choice(rules),
        **options,
    )
    if rng.random() < 0.15:
        pod["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return pod


def change_something(cluster, rng):
    pods, nodes = cluster.list("Pod"), cluster.list("Node")
    pod = rng.choice(pods) if pods else None
    match rng.randrange(12) if pod and nodes else rng.choice([0, 11]):
        case 0 | 1:
            cluster.load(random_node(rng, rng.choice(NODES)))
        case 2:
            cluster.delete("Node", rng.choice(nodes).name)
        case 3:
            cluster.delete("Pod", pod.name, pod.namespace, grace_period=rng.choice([0, 30]))
        case 4:
            cluster.patch("Pod", pod.name, {"metadata": {"labels": {"app": rng.choice(APPS)}}}, pod.namespace)
        case 5:
            cluster.patch("Pod", pod.name, {"status": {"phase": "Failed"}}, pod.namespace)
        case 6:
            cluster.patch("Namespace", rng.choice(NAMESPACES), {"metadata": {"labels": {"team": rng.choice("ab")}}})
        case 7:
            cluster.load(make.service("svc", selector={"app": rng.choice(APPS)}))
        case 8:
            cluster.load(random_pod(rng, rng.choice(PODS), node=rng.choice(NODES)))
        case _:
            cluster.apply(random_pod(rng, f"new-{len(cluster.actions)}"))


def fresh_copy(cluster):
    fresh = Cluster(scheduler=False, controllers=False, agents=False)
    kinds = ("Namespace", "PriorityClass", "Service", "Node", "Pod")
    fresh.load([obj for kind in kinds for obj in reversed(cluster.list(kind))])
    return fresh


@pytest.mark.parametrize("seed", range(6))
def test_explain_agrees_with_a_fresh_cluster(seed):
    rng, outcomes = random.Random(seed), Counter()
    cluster = Cluster(seed=seed, controllers=False, agents=False)
    cluster.apply(CLASSES, make.namespace("other"), [random_node(rng, name) for name in NODES[:3]])
    probes = [random_pod(rng, f"probe-{index}") for index in range(8)]
    for _ in range(25):
        for _ in range(rng.randint(1, 4)):
            change_something(cluster, rng)
        if rng.random() < 0.7:
            cluster.settle()
        fresh = fresh_copy(cluster)
        for pod in [*rng.sample(probes, 3), *cluster.list("Pod")[:1]]:
            decision = cluster.explain(pod)
            assert vars(decision) == vars(fresh.explain(pod))
            outcomes[bool(decision.feasible)] += 1
    assert outcomes[True]
    assert outcomes[False]


@pytest.mark.parametrize("seed", range(6))
def test_no_pod_stays_unschedulable_that_could_be_bound(seed):
    rng = random.Random(seed)
    cluster = Cluster(seed=seed, controllers=False, agents=False)
    cluster.apply(CLASSES, make.namespace("other"), [random_node(rng, name) for name in NODES[:2]])
    for _ in range(60):
        change_something(cluster, rng)
        cluster.advance("5m")
        for pod in cluster.list("Pod", fields="spec.nodeName=,status.phase=Pending"):
            assert cluster.explain(pod).feasible == [], pod["status"]
