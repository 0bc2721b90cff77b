from random import Random

import pytest

from harness import ApiError, Cluster, Status, make
from tests.placement_policy.helpers import POLICY_NAME, PREFERENCE, WEB, layout, other, pods, policy, settled, wanted

REFUSAL = "node(s) didn't match placement policy"
SEQUENCES = [
    ("Strict", "Must", "40%", "wwwwoooooo", "oowowoowow"),
    ("BestEffort", "Must", "40%", "wwwwoooooo", "oowowoowow"),
    ("Strict", "MustNot", "40%", "wwwwwwoooo", "wwowowwowo"),
    ("BestEffort", "Must", "40%", "woo", "oow"),
    ("Strict", "Must", "40%", "o", "o"),
    ("Strict", "MustNot", "40%", "w", "w"),
    ("Strict", "Must", "80%", "wwwwo", "owwww"),
    ("Strict", "MustNot", "80%", "woooo", "woooo"),
    ("Strict", "Must", 3, "wwwoo", "wwwoo"),
    ("Strict", "MustNot", 3, "wwooo", "oooww"),
    ("Strict", "Must", 7, "wwwww", "wwwww"),
    ("Strict", "MustNot", 7, "ooooo", "ooooo"),
]
OWN_PROFILE = """
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
profiles:
- schedulerName: placement-policy-plugins-scheduler
  plugins:
    preFilter: {enabled: [{name: placementpolicy}]}
    filter: {enabled: [{name: placementpolicy}]}
    preScore: {enabled: [{name: placementpolicy}]}
    score: {enabled: [{name: placementpolicy}]}
"""


def profile(**plugins):
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return {**config, "profiles": [{"plugins": plugins}]}


@pytest.mark.parametrize(("mode", "action", "size", "together", "one_by_one"), SEQUENCES)
def test_the_target_is_a_quota_both_ways(cluster, mode, action, size, together, one_by_one):
    cluster.apply(wanted(), other(), make.namespace("slow"))
    cluster.apply([policy(size, action, mode, namespace=namespace) for namespace in ("default", "slow")])
    settled(cluster, pods(len(together)))
    for pod in pods(len(one_by_one), namespace="slow"):
        settled(cluster, pod)
    assert (layout(cluster), layout(cluster, "slow")) == (together, one_by_one)


@pytest.mark.parametrize(("mode", "expected"), [("Strict", "----oooooo"), ("BestEffort", "oooooooooo")])
def test_with_the_matching_node_full_only_strict_pods_wait(cluster, mode, expected):
    settled(cluster, wanted(pods=0), other(), policy(mode=mode), pods(10))
    assert layout(cluster) == expected


@pytest.mark.parametrize(
    ("mode", "workloads", "on_matching"),
    [
        ("Strict", [make.deployment("web", 10)], 4),
        ("Strict", [make.deployment("web", 1)], 0),
        ("Strict", [make.stateful_set("web", 1)], 0),
        ("Strict", [make.stateful_set("web", 5)], 2),
        ("BestEffort", [make.deployment("web", 3)], 1),
        ("Strict", [make.deployment("a", 5, labels=WEB), make.deployment("b", 5, labels=WEB)], 4),
    ],
)
def test_workloads_become_available_on_their_split(cluster, mode, workloads, on_matching):
    settled(cluster, wanted("w1"), wanted("w2"), other(), policy(mode=mode), workloads)
    for workload in workloads:
        stored = cluster.get(workload["kind"], workload["metadata"]["name"])
        assert stored["status"]["availableReplicas"] == workload["spec"]["replicas"]
    assert layout(cluster).count("w") == on_matching


@pytest.mark.parametrize(("action", "group"), [("Must", "w"), ("MustNot", "o")])
def test_a_pod_that_the_policy_does_not_select_is_left_alone(cluster, action, group):
    settled(cluster, wanted("w1"), wanted("w2"), other(), policy("80%", action), pods(5), make.pod("zebra"))
    assert (layout(cluster)[:5].count(group), "-" in layout(cluster)) == (4, False)
    assert cluster.get("Pod", "zebra").annotations == {}
    assert "placementpolicy" not in cluster.explain(make.pod("stranger")).scores["o"]


@pytest.mark.parametrize("mode", ["Strict", "BestEffort"])
def test_the_original_scheduler_configuration_works(mode):
    with Cluster(scheduler_config=OWN_PROFILE) as cluster:
        own = pods(5, spec={"schedulerName": "placement-policy-plugins-scheduler"})
        settled(cluster, wanted(), other(), policy(mode=mode), own)
        assert layout(cluster) == "wwooo"


def test_a_profile_may_weigh_the_plugin_leave_out_its_first_point_or_disable_it():
    def decision(mode, **plugins):
        with Cluster(scheduler_config=profile(**plugins)) as cluster:
            cluster.apply(wanted(), other(), policy(1, mode=mode))
            return cluster.explain(pods(1)[0])

    plugin = {"name": "placementpolicy"}
    assert decision("BestEffort", score={"enabled": [{**plugin, "weight": 3}]}).scores["w"]["placementpolicy"] == 300
    assert decision("Strict", preFilter={"disabled": [plugin]}).feasible == ["w"]
    assert decision("Strict", multiPoint={"disabled": [plugin]}).feasible == ["o", "w"]


def test_explain_shows_the_refusal_and_writes_nothing(cluster):
    cluster.apply(wanted(), other(), policy(1), pods(1))
    before = len(cluster.actions)
    rejection = cluster.explain(cluster.get("Pod", "web-00")).rejected["o"]
    assert (rejection.plugin, list(rejection.reasons), rejection.resolvable) == ("placementpolicy", [REFUSAL], False)
    assert (cluster.get("Pod", "web-00").annotations, len(cluster.actions)) == ({}, before)


def test_explain_shows_the_scores_and_equal_ones_are_zero(cluster):
    def scores(**options):
        decision = cluster.explain(pods(1, **options)[0])
        return {node: own["placementpolicy"] for node, own in decision.scores.items()}

    cluster.apply(wanted("w1"), wanted("w2"), other(), policy("100%", mode="BestEffort"))
    assert scores() == {"w1": 100, "w2": 100, "o": 0}
    assert scores(node_selector={"node": "want"}) == {"w1": 0, "w2": 0}


def test_with_no_policy_the_plugin_shows_nowhere(cluster):
    settled(cluster, wanted(), other(), pods(1))
    assert "placementpolicy" not in cluster.explain(pods(1)[0]).scores["w"]
    assert (cluster.list("CustomResourceDefinition"), cluster.list("PlacementPolicy")) == ([], [])


def test_a_refused_pod_preempts_nobody_in_the_wrong_group(cluster):
    settled(cluster, other(cpu=1), make.priority_class("high", 10), make.pod("low", cpu=1))
    settled(cluster, other("o2"), policy("100%"), pods(1, cpu=1, priority_class="high"))
    message = cluster.get("Pod", "web-00")["status"]["conditions"][0]["message"]
    assert (layout(cluster), f"1 {REFUSAL}" in message) == ("o-", True)
    assert "1 Preemption is not helpful" in message


def test_the_preference_is_patched_in_beside_other_annotations_and_only_when_it_changes(cluster):
    settled(cluster, other(), policy(1), pods(2, annotations={"own": "kept"}))
    settled(cluster, other("o2"))
    assert [pod.annotations for pod in cluster.list("Pod")] == [
        {"own": "kept", POLICY_NAME: "p", PREFERENCE: value} for value in ("true", "false")
    ]
    assert len(cluster.actions.where("scheduler.filter", name="web-00")) > 1
    cluster.actions.where("api.patch", name="web-00").assert_once()


def test_a_failed_annotation_fails_only_that_attempt(cluster):
    cluster.react("api.patch", kind="Pod", times=2, raises=ApiError(500))
    cluster.apply(wanted(), other(), policy(), pods(5))
    cluster.advance(10)
    assert sorted(layout(cluster)) == sorted("wwooo")


def test_a_best_effort_pod_with_one_feasible_node_is_not_annotated(cluster):
    settled(cluster, other(), policy(mode="BestEffort"), pods(1))
    assert (layout(cluster), cluster.get("Pod", "web-00").annotations) == ("o", {})


def test_best_effort_counts_pods_on_a_matching_node_that_is_full(cluster):
    full = pods(2, "early", node="w-full")
    settled(cluster, wanted("w-full", pods=2), wanted(), other(), policy(2, mode="BestEffort"), full, pods(2))
    assert layout(cluster) == "wwoo"


def test_other_plugins_can_outvote_best_effort(cluster):
    settled(cluster, wanted(taints=["busy:PreferNoSchedule"]), other(), policy("100%", mode="BestEffort"), pods(2))
    assert layout(cluster) == "oo"


def test_only_active_pods_of_the_namespace_count(cluster):
    cluster.apply(wanted(), other(), make.namespace("away"), policy(1))
    settled(cluster, pods(1, namespace="away", node="w"), pods(1, "done", node="w"), pods(1, "leaving", node="w"))
    cluster.patch("Pod", "done-00", {"status": {"phase": "Succeeded"}})
    cluster.patch("Pod", "leaving-00", {"metadata": {"finalizers": ["example.com/hold"]}})
    cluster.delete("Pod", "leaving-00")
    settled(cluster, pods(2))
    assert layout(cluster) == "wwwo"


def test_pods_of_other_schedulers_count_and_a_bound_pod_counts_by_its_node(cluster):
    idle = pods(2, "idle", spec={"schedulerName": "nobody"})
    liar = pods(1, "liar", node="o", annotations={PREFERENCE: "true"})
    settled(cluster, wanted(), other(), policy("25%"), idle, liar, pods(1))
    assert layout(cluster) == "--ow"


def test_an_assumed_pod_counts_on_its_node_whatever_it_preferred(cluster):
    cluster.react("scheduler.permit", name="early-00", returns=Status.wait("1m"))
    settled(cluster, wanted(), other(), other("o2"), policy(1, mode="BestEffort"))
    settled(cluster, pods(1, "early", node_selector={"node": "unwant"}), pods(1))
    assert (cluster.get("Pod", "early-00").annotations[PREFERENCE], layout(cluster)) == ("true", "-w")


def test_match_expressions_select_pods_and_nodes(cluster):
    def among(key, *values):
        return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}

    settled(
        cluster, other(), policy("100%", podSelector=among("app", "web"), nodeSelector=among("node", "want", "spot"))
    )
    settled(cluster, make.pod("db", labels={"app": "db"}), pods(1))
    assert layout(cluster) == "o-"


@pytest.mark.parametrize(
    "change",
    [
        lambda cluster: cluster.apply(policy(0)),
        lambda cluster: cluster.delete("PlacementPolicy", "p"),
        lambda cluster: cluster.delete("crd", "placementpolicies.placement-policy.scheduling.x-k8s.io"),
        lambda cluster: cluster.patch("Node", "o", {"metadata": {"labels": {"node": "want"}}}),
        lambda cluster: cluster.delete("Pod", "web-01"),
        lambda cluster: cluster.patch("Pod", "web-01", {"metadata": {"labels": {"app": "other"}}}),
    ],
    ids=["edit", "delete", "delete the kind", "node labels", "fewer pods", "pod labels"],
)
def test_a_change_requeues_a_pending_pod(cluster, change):
    settled(cluster, other(), other("o2"), policy("50%"), pods(1), pods(2, node="o2")[1])
    assert layout(cluster) == "-o"
    change(cluster)
    cluster.settle()
    assert layout(cluster)[0] == "o"


def test_nothing_moves_after_an_edit(cluster):
    settled(cluster, wanted(), other(), policy(), pods(5))
    settled(cluster, policy("100%"))
    assert layout(cluster) == "wwooo"


def test_a_fork_keeps_counting_where_the_original_was(cluster):
    settled(cluster, wanted(), other(), policy(3), pods(2, "early"))
    with cluster.fork() as fork:
        settled(fork, pods(2))
        assert layout(fork) == "wwwo"
    assert layout(cluster) == "ww"


@pytest.mark.parametrize("seed", range(30))
def test_a_strict_policy_ends_on_its_exact_split_whenever_both_groups_have_room(seed):
    random = Random(seed)
    total, action = random.randint(1, 14), random.choice(["Must", "MustNot"])
    size = random.choice([random.randint(0, 16), f"{random.randint(0, 100)}%"])
    target = min(size, total) if isinstance(size, int) else total * int(size[:-1]) // 100
    expected = target if action == "Must" else total - target
    # Each group has just enough room, or more; and it may come only after the pods.
    nodes = [wanted(pods=expected + random.choice([0, 5])), other(pods=total - expected + random.choice([0, 5]))]
    arrivals = [*pods(total), *nodes]
    random.shuffle(arrivals)
    with Cluster(seed, agents=False) as cluster:
        cluster.react("api.bind", lambda action: False if random.random() < 0.2 else None)
        cluster.apply(policy(size, action))
        for arrival in arrivals:
            cluster.apply(arrival)
            if random.random() < 0.5:
                cluster.advance(random.choice([0, 3]))
        cluster.advance("5m")
        assert sorted(layout(cluster)) == sorted("w" * expected + "o" * (total - expected))


def test_the_annotations_are_stored_and_owned_as_by_any_other_patch(cluster):
    settled(cluster, wanted(), policy(1), pods(1, annotations={"own": "kept"}))

    pod = cluster.get("Pod", "web-00")
    owned = [entry["fieldsV1"].get("f:metadata") for entry in pod["metadata"]["managedFields"]]
    assert {"f:annotations": {f"f:{POLICY_NAME}": {}, f"f:{PREFERENCE}": {}}} in owned
    with pytest.raises(TypeError):
        pod.annotations["own"] = "changed"
