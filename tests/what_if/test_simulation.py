"""What `what_if` runs, on what, and what it reports."""

import pytest
import yaml

from harness import ApiError, ConfigError, Controller, DeschedulerPlugin, FakePlugin, make
from tests.descheduler.support import LOW, policy, running

TAINTS = policy(RemovePodsViolatingNodeTaints={})
DUPLICATES = policy(RemoveDuplicates={})
CACHES = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.example.com}
spec:
  group: example.com
  names: {kind: Cache, plural: caches}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
"""
CACHE = {"apiVersion": "example.com/v1", "kind": "Cache", "metadata": {"name": "redis"}}


def start_on_a_node_that_is_then_tainted(cluster, *workloads, spare_cpu=32):
    cluster.apply(make.node("node-0"), workloads)
    cluster.advance("5m")
    cluster.apply(make.node("node-1", cpu=spare_cpu))
    cluster.patch("Node", "node-0", {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}})
    cluster.settle()


def test_the_original_and_its_log_are_untouched(cluster):
    start_on_a_node_that_is_then_tainted(cluster, make.deployment("web", 3))
    before = (cluster.list("Pod"), cluster.list("Event"), list(cluster.actions), cluster.now)

    assert len(cluster.what_if(TAINTS).moves) == 3

    cluster.settle()
    assert (cluster.list("Pod"), cluster.list("Event"), list(cluster.actions), cluster.now) == before


def test_the_result_prints_as_a_short_report(cluster):
    cluster.load(make.nodes(2, cpu=10), running("web-1", cpu=4), running("web-2", cpu=4))

    result = cluster.what_if(DUPLICATES)

    assert str(result).splitlines() == [
        "Converged in 2 cycles (1s): 1 eviction, no loops",
        "Moves",
        "  cycle 1: default/web-2 by RemoveDuplicates, node-0 -> node-1",
        "Utilisation",
        "  node-0: cpu 80% -> 40%, memory 0% -> 0%, pods 2% -> 1%",
        "  node-1: cpu 0% -> 40%, memory 0% -> 0%, pods 0% -> 1%",
        "Notes",
        "  a stand-in recreated the pods of ReplicaSet default/web: the owner is missing, or is a custom resource",
    ]


def test_a_move_says_why_its_replacement_is_pending(cluster):
    start_on_a_node_that_is_then_tainted(cluster, make.deployment("web", cpu=2), spare_cpu=1)

    result = cluster.what_if(TAINTS)

    (move,) = result.moves
    assert (move.workload, move.from_node, move.to_node) == ("default/web", "node-0", None)
    assert move.pending.startswith("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint")
    assert "1 left Pending" in str(result)


@pytest.mark.parametrize("workload", [make.stateful_set("db", 2), make.job("db", 2, 2)], ids=lambda it: it["kind"])
def test_it_waits_for_controllers_that_replace_a_pod_only_later(cluster, workload):
    cluster.image("*", stops_in="10s", runs_for="1d")
    start_on_a_node_that_is_then_tainted(cluster, workload)

    result = cluster.what_if(TAINTS)

    assert [(move.kind, move.workload, move.to_node) for move in result.moves] == [
        (workload["kind"], "default/db", "node-1")
    ] * 2
    assert result.stand_ins == []


@pytest.mark.parametrize(
    ("script", "elapsed"), [({"stops_in": "20s"}, 20), ({"ready_after": "90s"}, 90), ({"pull_error": True}, 600)]
)
def test_it_waits_for_pods_to_stop_and_start_for_ten_minutes_at_most(cluster, script, elapsed):
    cluster.image("*", **script)
    cluster.load(make.nodes(2), running("web-1"), running("web-2"))

    result = cluster.what_if(DUPLICATES)

    assert result.elapsed == elapsed
    assert any("still terminating or starting 10m after cycle 1" in note for note in result.notes) == (elapsed == 600)


def test_a_budget_that_allows_nothing_is_respected_and_reported(cluster):
    budget = make.disruption_budget("web", min_available=4)
    start_on_a_node_that_is_then_tainted(cluster, make.deployment("web", 4), budget)

    result = cluster.what_if(TAINTS)

    assert (result.converged, result.moves) == (True, [])
    assert "still wanted 4 pods that PodDisruptionBudget kept" in str(result)


def test_it_works_on_a_dump_and_gives_the_same_answer_as_on_the_live_cluster(cluster, cluster_factory):
    cluster.apply(make.nodes(3, cpu=10), make.deployment("big", cpu=6))
    cluster.settle()
    items = [obj for kind in ("Node", "Deployment", "ReplicaSet", "Pod") for obj in cluster.list(kind)]
    restored = cluster_factory(scheduler=False, controllers=False, agents=False)
    restored.load(yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": items}))

    results = [each.what_if(policy(LowNodeUtilization=LOW)) for each in (cluster, restored)]

    assert [[loop.workload for loop in result.loops] for result in results] == [["default/big"]] * 2
    assert results[1].stand_ins == []


@pytest.mark.parametrize("owner", [{"owner": "ReplicaSet"}, {"owner": "Rollout", "api_version": "argoproj.io/v1"}])
def test_a_stand_in_keeps_recreating_a_pod_whose_owner_is_missing(cluster, owner):
    cluster.load(make.nodes(3, cpu=10), running("big-1", cpu=6, **owner))

    result = cluster.what_if(policy(LowNodeUtilization=LOW))

    assert [(loop.kind, loop.workload) for loop in result.loops] == [(owner["owner"], "default/big")]
    assert result.stand_ins == ["default/big"]
    assert all(move.stand_in and move.to_node for move in result.moves)


@pytest.mark.parametrize("has_operator", [False, True])
def test_a_custom_resource_gets_a_stand_in_unless_its_controller_is_installed(cluster, has_operator):
    class Operator(Controller):
        kind, owns = "Cache", ("Pod",)

        def reconcile(self, cache):
            if not self.api.list("Pod"):
                self.api.create(owned_pod(cache))

    def owned_pod(cache):
        pod = make.pod("redis-0")
        reference = {"apiVersion": "example.com/v1", "kind": "Cache", "name": "redis", "uid": cache.uid}
        pod["metadata"]["ownerReferences"] = [reference | {"controller": True}]
        return pod

    cluster.apply(CACHES)
    (cache,) = cluster.apply(CACHE)
    start_on_a_node_that_is_then_tainted(cluster, owned_pod(cache))
    if has_operator:
        cluster.install(Operator())

    (move,) = cluster.what_if(TAINTS).moves

    assert (move.kind, move.to_node, move.stand_in) == ("Cache", "node-1", not has_operator)


@pytest.mark.parametrize("owner", [{"owner": "ReplicaSet"}, {"owner": "Rollout", "api_version": "argoproj.io/v1"}])
@pytest.mark.parametrize("rule", [{"max_unavailable": 1}, {"min_available": "75%"}])
def test_a_budget_paces_pods_whose_owner_is_missing(cluster, owner, rule):
    pods = [running(f"web-{index}", cpu=2, **owner) for index in range(4)]
    cluster.load(make.nodes(4, cpu=10), pods, make.disruption_budget("web", **rule))

    result = cluster.what_if(DUPLICATES)

    assert result.converged
    assert [move.cycle for move in result.moves] == [1, 2, 3]


def test_a_budget_paces_a_replica_set_whose_deployment_is_missing(cluster, cluster_factory):
    budget = make.disruption_budget("web", max_unavailable=1)
    start_on_a_node_that_is_then_tainted(cluster, make.deployment("web", 2), budget)
    restored = cluster_factory()
    restored.load([cluster.list(kind) for kind in ("Node", "ReplicaSet", "Pod", "PodDisruptionBudget")])

    moves = restored.what_if(TAINTS).moves

    assert [(move.cycle, move.workload, move.stand_in) for move in moves] == [(n, "default/web", False) for n in (1, 2)]


def test_placeholders_are_made_for_what_running_pods_refer_to(cluster):
    secret = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "login", "key": "token"}}}
    spec = {
        "containers": [{"name": "main", "image": "app:1", "env": [secret]}],
        "volumes": [
            {"name": "settings", "configMap": {"name": "settings", "items": [{"key": "a", "path": "a"}]}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        ],
        "priorityClassName": "gold",
        "priority": 1000,
    }
    cluster.load(make.node("node-0", taints="repair"), make.node("node-1"), running("web-1", spec=spec))

    result = cluster.what_if(TAINTS)

    assert ([move.to_node for move in result.moves], result.elapsed) == (["node-1"], 1)
    assert all(kind in str(result) for kind in ("Secret", "ConfigMap", "PersistentVolumeClaim", "PriorityClass"))


def test_the_copy_starts_no_earlier_than_the_dump_was_made(cluster):
    old, new = running("old-1"), running("new-1")
    old["metadata"]["creationTimestamp"] = "2030-01-01T00:00:00Z"
    new["metadata"]["creationTimestamp"] = "2030-01-03T00:00:00Z"
    cluster.load(make.nodes(2), old, new)

    result = cluster.what_if(policy(PodLifeTime={"maxPodLifeTimeSeconds": 86400}))

    assert [move.pod for move in result.moves] == ["default/old-1"]
    assert "the copy starts at 2030-01-03T00:00:00Z" in str(result)


def test_an_evicted_pod_without_an_owner_has_no_replacement(cluster):
    doomed = running("solo", owner=None, annotations={"descheduler.alpha.kubernetes.io/evict": ""})
    cluster.load(make.node("node-0", taints="repair"), make.node("node-1"), doomed)

    (move,) = cluster.what_if(TAINTS).moves

    assert str(move) == "cycle 1: default/solo by RemovePodsViolatingNodeTaints, node-0 -> no replacement"


def test_users_plugins_take_part_but_reactors_and_fakes_do_not(cluster):
    class SpareTheDatabase(DeschedulerPlugin):
        def __init__(self):
            self.asked = []

        def filter(self, pod):
            self.asked.append(pod.name)
            return pod.labels["app"] != "db"

    start_on_a_node_that_is_then_tainted(cluster, make.deployment("web"), make.deployment("db"))
    fake, plugin = FakePlugin("veto"), SpareTheDatabase()
    fake.add_reactor("Filter", lambda action: False)
    cluster.install(fake)
    cluster.install(plugin)
    cluster.react("api.evict", raises=ApiError(500), optional=True)

    assert [move.workload for move in cluster.what_if(TAINTS).moves] == ["default/web"]
    assert (plugin.asked, fake.actions) == ([], [])


@pytest.mark.cluster(descheduler_policy=DUPLICATES)
def test_it_runs_the_clusters_own_policy_by_default_and_not_its_interval(cluster):
    cluster.load(make.nodes(2), running("web-1"), running("web-2"), running("db-1"))
    cluster.deschedule_every("1s", policy(PodLifeTime={"maxPodLifeTimeSeconds": 0}))

    assert [move.pod for move in cluster.what_if().moves] == ["default/web-2"]


def test_bad_input_is_refused(cluster):
    with pytest.raises(ValueError, match="cycles must be a whole number from 1, got 0"):
        cluster.what_if(TAINTS, cycles=0)
    with pytest.raises(ConfigError, match=r"pluginConfig\[0\].args.thresholds: is required"):
        cluster.what_if(policy(LowNodeUtilization={}))


def test_a_note_says_why_admission_lets_no_replacement_in(cluster):
    start_on_a_node_that_is_then_tainted(cluster, make.deployment("web", 2))
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}}
    cluster.apply(quota)

    result = cluster.what_if(TAINTS)

    assert [move.replacement for move in result.moves] == [None, None]
    [note] = result.notes
    assert note.startswith("default/web can't replace its pods: 403 Forbidden")
    assert "exceeded quota: none" in note


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (TAINTS, "found no pod to evict: RemovePodsViolatingNodeTaints"),
        (policy(LowNodeUtilization=LOW), "LowNodeUtilization: no node is above its target"),
        (policy(PodLifeTime={"maxPodLifeTimeSeconds": 0}), "PodLifeTime: BarePods kept 1 pod, such as default/bare: "),
        (TAINTS | {"nodeSelector": "pool=none"}, "the cycle is skipped: it needs two ready nodes"),
        (policy(), "the policy enables no strategy"),
    ],
)
def test_no_evictions_comes_with_its_reason(cluster, source, reason):
    cluster.load(make.nodes(2), running("bare", owner=None))

    result = cluster.what_if(source)

    assert len(result.why_no_evictions) == 1
    assert f"No evictions\n  {reason}" in str(result)
