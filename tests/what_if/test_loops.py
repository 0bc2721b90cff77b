"""`what_if` names the loops that a policy makes, and does not take a slow rebalance for one."""

import pytest

from harness import make
from tests.descheduler.support import LOW, PREFERRED, policy, prefers, running, spreads, sweep

HIGH = policy(HighNodeUtilization={"thresholds": {"cpu": 30}})
MOST_ALLOCATED = """
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: NodeResourcesFit
        args: {scoringStrategy: {type: MostAllocated}}
"""
SEEDS = pytest.mark.parametrize("seed", range(3))


def nodes(count, **options):
    return make.nodes(count, cpu=10, memory="10Gi", **options)


def crowd_one_node(cluster, *workloads, count=4):
    """The workloads start while there is one node, and then the others join."""
    first, *others = nodes(count)
    cluster.apply(first, workloads)
    cluster.settle()
    cluster.apply(others)


def one_sparse_node(cluster):
    dense, sparse, empty = nodes(3)
    cluster.apply(sparse, make.deployment("web", cpu=1, memory="1Gi"))
    cluster.settle()
    cluster.apply(dense, empty, make.pod("database", node="node-0", cpu=6, memory="6Gi"))


@SEEDS
@pytest.mark.parametrize("count", [2, 40])
def test_a_pod_too_large_for_any_node_to_stay_under_target_goes_round(cluster_factory, seed, count):
    cluster = cluster_factory(seed=seed)
    cluster.apply(nodes(count), make.deployment("big", cpu=6))

    result = cluster.what_if(policy(LowNodeUtilization=LOW))

    (loop,) = result.loops
    assert (result.converged, len(result.moves)) == (False, 10)
    assert (loop.kind, loop.workload, loop.strategy) == ("Deployment", "default/big", "LowNodeUtilization")
    assert len(loop.nodes) > 1
    assert "over the target of cpu 50%; the pod alone is over it, with cpu 60%" in str(loop)


@SEEDS
def test_high_utilization_loops_under_least_allocated_scoring(cluster_factory, seed):
    cluster = cluster_factory(seed=seed)
    one_sparse_node(cluster)

    (loop,) = cluster.what_if(HIGH).loops

    assert (loop.workload, loop.strategy) == ("default/web", "HighNodeUtilization")
    assert sorted(loop.nodes) == ["node-1", "node-2"]
    assert "to node-0" in loop.cause
    assert "NodeResourcesFit 90 to 30" in loop.cause
    assert loop.scores["node-0"]["NodeResourcesFit"] == 30


@pytest.mark.cluster(scheduler_config=MOST_ALLOCATED)
def test_high_utilization_converges_under_most_allocated_scoring(cluster):
    one_sparse_node(cluster)

    result = cluster.what_if(HIGH)

    assert (result.converged, result.loops) == (True, [])
    assert [(move.from_node, move.to_node) for move in result.moves] == [("node-1", "node-0")]
    assert (result.before["node-0"]["cpu"], result.after["node-0"]["cpu"]) == (60, 70)


def test_low_utilization_loses_to_a_preferred_node_affinity(cluster):
    web = make.deployment("web", cpu=2, spec=prefers("kubernetes.io/hostname", "node-0"))
    cluster.apply(nodes(3), make.pod("database", node="node-0", cpu=4), web)

    result = cluster.what_if(policy(LowNodeUtilization=LOW))

    (loop,) = result.loops
    assert (loop.workload, loop.strategy, loop.nodes) == ("default/web", "LowNodeUtilization", ["node-0"])
    assert loop.cause.endswith("where the strategy wants it: NodeAffinity 200 to 0")
    assert (loop.scores["node-0"]["NodeAffinity"], loop.scores["node-1"]["NodeAffinity"]) == (200, 0)
    assert loop.moves[0].scores["NodeAffinity"] == 200
    assert result.before == result.after


@pytest.mark.parametrize("cpu", [1, 3], ids=["room at once", "room once the old pod is gone"])
def test_duplicates_come_back_when_the_other_nodes_are_full(cluster, cpu):
    ballast = [make.pod(f"ballast-{index}", node=f"node-{index}", cpu=10) for index in (1, 2)]
    cluster.apply(nodes(3), ballast, make.deployment("web", 3, cpu=cpu))

    result = cluster.what_if(policy(RemoveDuplicates={}))

    (loop,) = result.loops
    assert (loop.workload, loop.strategy, loop.nodes) == ("default/web", "RemoveDuplicates", ["node-0"])
    assert loop.rejected == {"node-1": "Insufficient cpu", "node-2": "Insufficient cpu"}
    assert "Insufficient cpu" in loop.cause
    assert {move.to_node for move in result.moves} == {"node-0"}


@pytest.mark.parametrize("replicas", [4, 30])
def test_a_loop_shows_although_pending_siblings_take_the_room_that_each_eviction_makes(cluster, replicas):
    ballast = [make.pod(f"ballast-{index}", node=f"node-{index}", cpu=10) for index in (1, 2)]
    cluster.apply(nodes(3), ballast, make.deployment("web", replicas, cpu=3))
    cluster.settle()

    result = cluster.what_if(policy(RemoveDuplicates={}), cycles=4)

    assert [(loop.workload, loop.nodes) for loop in result.loops] == [("default/web", ["node-0"])]


def test_a_preference_loses_to_a_spread_constraint(cluster):
    crowd_one_node(cluster, make.deployment("web", 2, spec=prefers("kubernetes.io/hostname", "node-0")), count=2)
    cluster.patch("Deployment", "web", {"spec": {"template": {"spec": spreads("web", "kubernetes.io/hostname")}}})
    cluster.settle()

    result = cluster.what_if(policy(RemovePodsViolatingNodeAffinity={"nodeAffinityType": [PREFERRED]}))

    (loop,) = result.loops
    assert loop.strategy == "RemovePodsViolatingNodeAffinity"
    assert "topology spread constraints" in loop.rejected["node-0"]


def test_a_loop_is_found_among_workloads_that_move_for_good(cluster):
    crowd_one_node(cluster, make.deployment("web", 4, cpu="100m"), count=5)
    cluster.apply(make.deployment("big", cpu=6))

    result = cluster.what_if(policy(RemoveDuplicates={}, LowNodeUtilization=LOW))

    assert "default/web" in {move.workload for move in result.moves}
    assert [loop.workload for loop in result.loops] == ["default/big"]


def test_loops_show_although_a_limit_lets_one_pod_go_in_each_cycle(cluster):
    wish = prefers("kubernetes.io/hostname", "node-0")
    cluster.apply(nodes(3), [make.deployment(f"app-{index}", cpu=1, spec=wish) for index in range(8)])

    result = cluster.what_if(policy({"maxNoOfPodsToEvictTotal": 1}, LowNodeUtilization=LOW))

    assert {loop.workload for loop in result.loops} == {move.workload for move in result.moves}


@SEEDS
@pytest.mark.parametrize("brake", ["budget", "limit"])
@pytest.mark.parametrize("strategy", [{"LowNodeUtilization": LOW}, {"RemoveDuplicates": {}}], ids="".join)
def test_a_slow_rebalance_converges_with_no_loop(cluster_factory, seed, brake, strategy):
    cluster = cluster_factory(seed=seed)
    cluster.image("*", ready_after="20s")
    budget = [make.disruption_budget("web", max_unavailable=1)] * (brake == "budget")
    crowd_one_node(cluster, make.deployment("web", 9, cpu=1), *budget)
    cluster.advance("1m")
    slow = policy({"maxNoOfPodsToEvictTotal": 1} if brake == "limit" else {}, **strategy)

    result, cut_short = cluster.what_if(slow), cluster.what_if(slow, cycles=3)

    assert (result.converged, result.loops) == (True, [])
    assert [move.cycle for move in result.moves] == list(range(1, result.cycles))
    assert result.cycles >= 5
    assert result.after["node-0"]["cpu"] <= 50
    assert (cut_short.converged, cut_short.loops) == (False, [])


def test_renewing_old_pods_one_by_one_is_no_loop_although_they_return_to_their_node(cluster):
    cluster.apply(nodes(2), make.deployment("web", 8, node_selector={"kubernetes.io/hostname": "node-0"}))
    cluster.advance("2h")

    result = cluster.what_if(policy({"maxNoOfPodsToEvictTotal": 1}, PodLifeTime={"maxPodLifeTimeSeconds": 3600}), 5)

    assert (result.converged, len(result.moves), result.loops) == (False, 5, [])


def test_a_lifetime_shorter_than_a_pods_start_is_a_loop(cluster):
    cluster.apply(nodes(2), make.deployment("web"))
    cluster.advance("1m")

    assert [loop.strategy for loop in cluster.what_if(sweep()).loops] == ["PodLifeTime"]


def test_a_loop_behind_a_minimum_pod_age_is_hinted_at_and_shows_with_the_real_interval(cluster):
    cluster.apply(nodes(3), make.deployment("big", cpu=6))
    cluster.advance("1h")
    patient = policy(LowNodeUtilization=LOW, DefaultEvictor={"minPodAge": "5m"})

    hasty, paced = cluster.what_if(patient), cluster.what_if(patient, interval="10m")

    assert hasty.converged
    assert hasty.notes == ["the last cycle still wanted 1 pod that minPodAge kept, so more may follow later"]
    assert [loop.workload for loop in paced.loops] == ["default/big"]


@pytest.mark.parametrize("kinds", [("Node", "Pod", "Job"), ("Node", "Pod")], ids=["with its Job", "without"])
def test_the_replacement_of_a_jobs_pod_keeps_running_and_so_shows_its_loop(cluster, cluster_factory, kinds):
    job = make.job("train", cpu=6, spec={"initContainers": [{"name": "fetch", "image": "fetch"}]})
    cluster.image("*", runs_for="1d")
    cluster.image("fetch", runs_for=0)
    cluster.apply(nodes(2), job)
    cluster.settle()
    restored = cluster_factory()
    restored.load([cluster.list(kind) for kind in kinds])

    result = restored.what_if(policy(LowNodeUtilization=LOW), cycles=4)

    assert [(loop.kind, loop.workload) for loop in result.loops] == [("Job", "default/train")]
    assert not any("still terminating or starting" in note for note in result.notes)


def test_a_job_that_is_evicted_until_it_fails_has_looped_although_the_policy_then_converges(cluster):
    cluster.image("*", runs_for="1d")
    cluster.apply(nodes(2), make.job("train", cpu=6))

    result = cluster.what_if(policy(LowNodeUtilization=LOW))

    assert result.converged
    assert [(loop.workload, len(loop.moves)) for loop in result.loops] == [("default/train", 6)]
    assert "the Job default/train failed in cycle 7: BackoffLimitExceeded" in str(result)


def test_the_offers_scheduler_packs_duplicates_back_onto_one_node(cluster):
    cluster.apply(nodes(3), make.deployment("web", 4, cpu=1, spec={"schedulerName": "offers"}))

    (loop,) = cluster.what_if(policy(RemoveDuplicates={}), cycles=3).loops

    assert "takes node-0 before node-1" in loop.cause


def test_a_scheduler_that_does_not_run_here_is_named_as_hiding_loops(cluster):
    cluster.load(nodes(2), [running(f"web-{index}", spec={"schedulerName": "volcano"}) for index in range(2)])

    assert 'the scheduler "volcano" does not run here' in str(cluster.what_if(policy(RemoveDuplicates={})))
