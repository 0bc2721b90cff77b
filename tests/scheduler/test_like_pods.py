"""What the scheduler keeps between like pods must not show: a plugin that only looks on makes it keep nothing."""

import random

import pytest

from harness import Cluster, SchedulerPlugin, make
from tests.scheduler.helpers import CLASSES, ZONE, away_from

NODES = [f"node-{index}" for index in range(7)]
SHAPE = {"shape": [{"utilization": 0, "score": 3}, {"utilization": 40, "score": 10}, {"utilization": 100, "score": 0}]}
BY_ZONE = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}


def scoring(**strategy):
    return {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}]}


PROFILES = [
    {},
    scoring(type="MostAllocated"),
    scoring(type="MostAllocated", resources=[{"name": "nvidia.com/gpu", "weight": 1}]),
    scoring(type="RequestedToCapacityRatio", requestedToCapacityRatio=SHAPE),
    {"plugins": {"filter": {"disabled": [{"name": "NodeResourcesFit"}]}}},
    {"plugins": {"score": {"disabled": [{"name": "PodTopologySpread"}, {"name": "NodeResourcesFit"}]}}},
    {"plugins": {"score": {"disabled": [{"name": "*"}]}}},
    {
        "pluginConfig": [
            {"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": [BY_ZONE]}}
        ]
    },
]


def config_for(seed):
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return head | {"profiles": [PROFILES[seed % len(PROFILES)]]}


class Onlooker(SchedulerPlugin):
    def pre_filter(self, pod):
        return None


def random_node(rng, name):
    node = make.node(
        name,
        cpu=rng.choice([2, 2, 4]),
        zone=rng.choice("ab"),
        taints=rng.choice([None, None, None, "spot", "old:PreferNoSchedule"]),
    )
    node["status"]["images"] = rng.choice([None, None, [{"names": ["app:1"], "sizeBytes": 2**30}]])
    return node


CHOICES = {
    "cpu": ["250m", "500m", 1, None],
    "image": ["app:1", "app:2"],
    "labels": [{"app": "web"}, {"app": "db"}],
    "priority_class": ["low", "medium", "high"],
    "tolerations": [None, ["spot"]],
    "spec": [{}, {}, {}, {"nodeSelector": {ZONE: "a"}}, away_from("db", ZONE)],
}


def history(seed, *plugins):
    """Runs of pods, each of which differs from the last in one way, with other changes in between."""
    rng = random.Random(seed)
    with Cluster(seed=seed, controllers=False, scheduler_config=config_for(seed)) as cluster:
        for plugin in plugins:
            cluster.install(plugin)
        cluster.apply(CLASSES, [random_node(rng, name) for name in NODES])
        options = {name: values[0] for name, values in CHOICES.items()}
        for step in range(14):
            field = rng.choice(list(CHOICES))
            options[field] = rng.choice(CHOICES[field])
            cluster.apply([make.pod(f"pod-{step}-{index}", **options) for index in range(rng.randint(1, 9))])
            match rng.randrange(8):
                case 0:
                    cluster.load(random_node(rng, rng.choice(NODES)))
                case 1:
                    cluster.delete("Pod", rng.choice(cluster.list("Pod")).name)
                case 2:
                    cluster.load(make.service("svc", selector=rng.choice(CHOICES["labels"])))
                case 3:
                    cluster.delete("Node", rng.choice(cluster.list("Node")).name)
            if rng.random() < 0.7:
                cluster.advance(rng.choice([0, 5, 40]))
        cluster.settle()
        actions = [(repr(one), one.index, one.time, one.actor, one.object, one.plugin) for one in cluster.actions]
        scores = [action.outcome for action in cluster.actions.where("scheduler.score")]
        return actions, scores, cluster.list("Pod")


@pytest.mark.parametrize("seed", range(len(PROFILES)))
def test_like_pods_fare_as_if_each_were_the_first(seed):
    assert history(seed) == history(seed, Onlooker())


@pytest.mark.parametrize("seed", range(len(PROFILES)))
def test_the_pods_of_workloads_are_spread_as_if_each_were_the_first(seed):
    def placements(*plugins):
        with Cluster(seed=seed, agents=False, scheduler_config=config_for(seed)) as cluster:
            for plugin in plugins:
                cluster.install(plugin)
            cluster.apply(
                [make.node(name, cpu=2 + index % 2, zone="aab"[index % 3]) for index, name in enumerate(NODES)]
            )
            cluster.apply(make.deployment("web", 25, cpu="250m"), make.deployment("db", 25, cpu="250m"))
            cluster.settle()
            return [(action.name, action.node, action.outcome) for action in cluster.actions.where("scheduler.score")]

    kept = placements()
    assert len(kept) > 40
    assert kept == placements(Onlooker())


def test_a_services_pods_are_spread_though_they_follow_like_pods_of_no_service(cluster):
    cluster.apply(make.nodes(4), make.service("db", selector={"app": "db"}))
    apps = ["web"] * 10 + ["db"] * 4
    cluster.apply([make.pod(f"{app}-{index}", cpu="100m", labels={"app": app}) for index, app in enumerate(apps)])
    cluster.settle()
    scores = cluster.actions.where("scheduler.score")
    assert ["PodTopologySpread" in action.outcome for action in scores] == [app == "db" for app in apps]


def test_a_walk_over_the_log_meets_the_pods_that_are_scheduled_meanwhile(cluster):
    cluster.apply(make.nodes(3), [make.pod(f"pod-{index}") for index in range(6)])
    walk = iter(cluster.actions)
    first = next(walk)
    cluster.settle()
    assert [first, *walk] == list(cluster.actions)


def test_a_trimmed_log_ends_as_a_whole_one_does():
    def last_actions(limit):
        with Cluster(max_actions=limit, controllers=False, agents=False) as cluster:
            cluster.apply(make.nodes(3), [make.pod(f"pod-{index}", cpu="100m") for index in range(30)])
            cluster.settle()
            return [(action.index, repr(action)) for action in cluster.actions[-25:]]

    assert last_actions(25) == last_actions(None)
