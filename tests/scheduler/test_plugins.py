"""Users' own plugins, at every extension point."""

from dataclasses import dataclass

import numpy as np
import pytest

from harness import Cluster, ConfigError, PluginError, SchedulerPlugin, Status, make
from harness.scheduler import Nomination
from tests.scheduler.helpers import (
    CLASSES,
    alone,
    attempts,
    condition_of,
    disabled,
    enabled,
    node_of,
    plugin,
    profile,
    with_args,
)

pytestmark = alone


@dataclass(frozen=True, slots=True)
class Avoid(SchedulerPlugin):
    node: str

    def configured(self, args):
        if "node" not in args:
            raise ConfigError("node is required")
        return Avoid(args["node"])

    def filter(self, pod, node):
        return node.name != self.node


def test_the_points_run_in_order_and_share_the_cycle_state(cluster):
    calls = []

    def note(name, result=None):
        return lambda pod, *rest: calls.append((name, pod.state.setdefault("first", name))) or result

    names = [
        "pre_filter",
        "filter",
        "pre_score",
        "score",
        "normalize_score",
        "reserve",
        "permit",
        "pre_bind",
        "post_bind",
    ]
    cluster.install(plugin(**{name: note(name, 0 if name == "score" else None) for name in names}))
    cluster.apply(make.nodes(2), make.pod("p"))
    cluster.settle()
    assert list(dict.fromkeys(calls)) == [(name, "pre_filter") for name in names]


def test_filter_is_only_asked_about_the_nodes_that_are_left(cluster):
    asked = []
    cluster.install(plugin(filter=lambda pod, node: asked.append(node.name)))
    cluster.apply(make.node("a"), make.node("b", taints="spot"), make.pod("p"))
    cluster.settle()
    assert asked == ["a"]


def test_skip_leaves_out_the_plugins_filter_and_score(cluster):
    skip = {"pre_filter": lambda pod: Status.skip(), "pre_score": lambda pod, nodes: Status.skip()}
    cluster.install(plugin(filter=lambda pod, node: False, score=lambda pod, node: 1, **skip))
    cluster.apply(make.nodes(2))
    assert "Mine" not in cluster.explain(make.pod("p")).scores["node-0"]


def test_pre_filter_can_shortlist_nodes(cluster):
    cluster.install(plugin(pre_filter=lambda pod: {"node-1", "unknown"}))
    cluster.apply(make.nodes(2))
    assert cluster.explain(make.pod("p")).rejected == {"node-0": "node(s) didn't satisfy plugin(s) [Mine]"}


def test_pre_filter_can_refuse_the_whole_pod(cluster):
    cluster.install(plugin(pre_filter=lambda pod: Status.unresolvable("over quota")))
    cluster.apply(make.nodes(2))
    assert cluster.explain(make.pod("p")).message == (
        "0/2 nodes are available: over quota. no new claims to deallocate, "
        "preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling."
    )


def test_scores_are_normalized_and_then_weighted(cluster):
    def normalize(pod, scores):
        return {node: 100 * score // max(scores.values()) for node, score in scores.items()}

    cluster.install(plugin(score=lambda pod, node: node.allocatable["cpu"], normalize_score=normalize), weight=3)
    cluster.apply(make.node("a", cpu=1), make.node("b", cpu=4))
    assert [scores["Mine"] for scores in cluster.explain(make.pod("p")).scores.values()] == [75, 300]


def test_the_all_nodes_form_filters_and_scores_with_arrays(cluster):
    def filter_nodes(pod, nodes):
        yield nodes.matching("pool=spot"), Status.unresolvable("node(s) were spot")
        yield nodes.count_pods("app=db") > 0, Status.unschedulable("node(s) had a database")

    def score_nodes(pod, nodes, feasible):
        return nodes.column("rank", lambda node: int(node.name[-1]) * 10)

    cluster.install(plugin(filter_nodes=filter_nodes, score_nodes=score_nodes))
    cluster.apply(make.nodes(3), make.node("spot-0", labels={"pool": "spot"}))
    cluster.apply(make.pod("db", labels={"app": "db"}, node="node-0"))
    decision = cluster.explain(make.pod("p"))
    assert decision.rejected == {"node-0": "node(s) had a database", "spot-0": "node(s) were spot"}
    assert (decision.best, decision.scores["node-2"]["Mine"]) == (["node-2"], 20)


def test_an_idle_plugin_is_not_called(cluster):
    mine = plugin(filter=lambda pod, node: False)
    mine.idle = True
    cluster.install(mine)
    cluster.apply(make.node("n"))
    assert cluster.explain(make.pod("p")).feasible == ["n"]


def test_an_installed_queue_sort_and_binder_take_the_place_of_the_defaults(cluster):
    class Alphabetical(SchedulerPlugin):
        def queue_sort(self, pod):
            return pod.name

        def bind(self, pod, node):
            if pod.name == "a":
                return Status.skip()
            return self.handle.api.bind(pod.object, node.name, annotations={"bound-by": "me"})

    cluster.install(Alphabetical())
    cluster.apply(make.node("n"), make.pod("b"), make.pod("a"))
    cluster.settle()
    assert [action.name for action in cluster.actions.where("api.bind")] == ["a", "b"]
    assert [pod.annotations for pod in cluster.list("Pod")] == [{}, {"bound-by": "me"}]


def test_a_plugin_error_unreserves_and_is_retried_after_backoff(cluster):
    ledger = []

    def pre_bind(pod, node):
        if len(ledger) == 1:
            raise PluginError("disk offline")

    book = {"reserve": lambda pod, node: ledger.append("+"), "unreserve": lambda pod, node: ledger.append("-")}
    cluster.install(plugin(pre_bind=pre_bind, **book))
    cluster.apply(make.node("n", cpu=1), make.pod("p", cpu=1))
    cluster.settle()
    assert condition_of(cluster, "p")["message"] == 'running PreBind plugin "Mine": disk offline'
    cluster.advance(1)
    assert (ledger, node_of(cluster, "p")) == (["+", "-", "+"], "n")


def test_a_waiting_pod_holds_its_room_until_it_times_out(cluster):
    cluster.install(plugin(permit=lambda pod, node: Status.wait(90) if pod.name == "slow" else None))
    cluster.apply(make.node("n", cpu=1), make.pod("slow", cpu=1), make.pod("next", cpu=1))
    cluster.advance(89)
    assert node_of(cluster, "next") is None
    cluster.advance(1)
    assert (node_of(cluster, "slow"), node_of(cluster, "next")) == (None, "n")
    timeout = "rejected due to timeout after waiting 1m30s at plugin Mine"
    assert timeout in [event["message"] for event in cluster.list("Event")]


def test_a_waiting_pod_needs_the_consent_of_every_plugin(cluster):
    first, second = (plugin(permit=lambda pod, node: Status.wait(60)) for _ in range(2))
    cluster.install(first, name="first")
    cluster.install(second, name="second")
    cluster.apply(make.node("n"), make.pod("p"))
    cluster.settle()
    (waiting,) = first.handle.waiting_pods
    waiting.allow("first")
    cluster.settle()
    assert (waiting.pending_plugins, [pod.name for pod in first.handle.assumed_pods]) == (["second"], ["p"])
    waiting.allow("second")
    cluster.settle()
    assert (node_of(cluster, "p"), first.handle.assumed_pods) == ("n", [])


@pytest.mark.parametrize("is_allowed", [False, True])
def test_deleting_a_waiting_pod_frees_its_room(cluster, is_allowed):
    mine = plugin(permit=lambda pod, node: Status.wait(60) if pod.name == "slow" else None)
    cluster.install(mine)
    cluster.apply(make.node("n", cpu=1), make.pod("slow", cpu=1), make.pod("next", cpu=1))
    cluster.settle()
    if is_allowed:
        mine.handle.waiting_pods[0].allow()
    cluster.delete("Pod", "slow")
    cluster.settle()
    assert node_of(cluster, "next") == "n"
    cluster.actions.where("scheduler.unreserve", name="slow").assert_once()


def test_a_plugin_can_wake_the_pods_that_it_refused(cluster):
    opening = []
    mine = plugin(pre_enqueue=lambda pod: bool(opening))
    cluster.install(mine)
    cluster.apply(make.node("n"), make.pod("p"))
    cluster.settle()
    assert (attempts(cluster), condition_of(cluster, "p")) == (0, None)
    opening.append(True)
    mine.handle.wake(refused_by="Mine")
    cluster.settle()
    assert node_of(cluster, "p") == "n"


def test_a_pod_that_a_plugin_refused_wakes_when_the_test_annotates_it(cluster):
    cluster.install(plugin(filter=lambda pod, node: "approved" in pod.annotations))
    cluster.apply(make.node("n"), make.pod("p"))
    cluster.settle()
    cluster.patch("Pod", "p", {"metadata": {"annotations": {"approved": "yes"}}})
    cluster.settle()
    assert node_of(cluster, "p") == "n"


def test_post_filter_can_preempt_by_its_own_rule(cluster):
    class Oldest(SchedulerPlugin):
        def post_filter(self, pod, rejected):
            (name,) = rejected
            return Nomination(name, list(self.handle.node(name).pods)[:1])

    cluster.install(Oldest())
    cluster.apply(make.node("n", cpu=1), make.pod("old", cpu=1, node="n"), make.pod("new", cpu=1))
    cluster.settle()
    assert "deletionTimestamp" in cluster.get("Pod", "old")["metadata"]
    assert cluster.get("Pod", "new")["status"]["nominatedNodeName"] == "n"


def test_preemption_tells_a_plugin_with_cycle_state_which_pods_it_takes_off(cluster):
    class OneInTheCluster(SchedulerPlugin):
        def pre_filter(self, pod):
            pod.state["rivals"] = [other for node in self.handle.nodes for other in node.pods if other.labels]

        def add_pod(self, pod, other, node):
            pod.state["rivals"] += [other] if other.labels else []

        def remove_pod(self, pod, other, node):
            pod.state["rivals"] = [rival for rival in pod.state["rivals"] if rival is not other]

        def filter(self, pod, node):
            return not pod.state["rivals"]

    cluster.install(OneInTheCluster())
    cluster.apply(CLASSES, make.nodes(2), make.pod("rival", labels={"a": "b"}, node="node-1"))
    cluster.apply(make.pod("bystander-0", node="node-0"), make.pod("bystander-1", node="node-1"))
    decision = cluster.explain(make.pod("p", priority_class="high"))
    assert (decision.nominated_node, decision.victims) == ("node-1", ["default/rival"])


@pytest.mark.parametrize(
    ("config", "feasible"),
    [
        (None, ["node-1"]),
        (profile(plugins={"filter": enabled("Avoid")}), ["node-1"]),
        (profile(plugins={"filter": disabled("*")}), ["node-1"]),
        (profile(plugins={"filter": disabled("Avoid")}), ["node-0", "node-1"]),
        (profile(plugins={"multiPoint": disabled("Avoid")}), ["node-0", "node-1"]),
        (with_args("Avoid", node="node-1"), ["node-0"]),
    ],
)
def test_a_profile_has_the_last_word_on_an_installed_plugin(config, feasible):
    cluster = Cluster(scheduler_config=config)
    cluster.install(Avoid("node-0"))
    cluster.apply(make.nodes(2))
    assert cluster.explain(make.pod("p")).feasible == feasible


@pytest.mark.cluster(scheduler_config=with_args("Avoid", nod="a"))
def test_a_plugins_own_config_error_gets_the_path(cluster):
    cluster.install(Avoid("a"))
    with pytest.raises(ConfigError, match=r"^profiles\[0\].pluginConfig\[0\].args: node is required"):
        cluster.explain(make.pod("p"))


def test_a_fork_has_its_own_copy_of_a_plugin(cluster):
    class Ledger(SchedulerPlugin):
        def __init__(self):
            self.bound = {"pods": []}

        def post_bind(self, pod, node):
            self.bound["pods"].append(pod.name)
            self.handle.api.patch(pod.object, {"metadata": {"annotations": {"seen": ",".join(self.bound["pods"])}}})

    cluster.install(ledger := Ledger())
    cluster.apply(make.node("n"), make.pod("a"))
    cluster.settle()
    fork = cluster.fork()
    fork.apply(make.pod("b"))
    fork.settle()
    assert (ledger.bound, fork.get("Pod", "b").annotations) == ({"pods": ["a"]}, {"seen": "a,b"})


def test_a_resource_that_nobody_names_counts_as_zero(cluster):
    def fits(pod, node):
        return node.requested["cpu"] + pod.requests["example.com/gpu"] == node.allocatable["example.com/gpu"] == 0

    cluster.install(plugin(filter=lambda pod, node: fits(pod, node) and "spec" in pod and "nothing" not in node))
    cluster.apply(make.node("n"))
    assert cluster.explain(make.pod("p")).feasible == ["n"]


def test_a_numpy_bool_is_a_vote(cluster):
    cluster.install(plugin(filter=lambda pod, node: np.bool_(node.name == "node-1")))
    cluster.apply(make.nodes(2))
    assert cluster.explain(make.pod("p")).feasible == ["node-1"]


def test_an_error_status_from_score_fails_the_attempt(cluster):
    cluster.install(plugin(score=lambda pod, node: Status.error("no metrics")))
    cluster.apply(make.nodes(2), make.pod("p"))
    cluster.settle()
    assert condition_of(cluster, "p")["message"] == 'running Score plugin "Mine": no metrics'


@pytest.mark.cluster(scheduler_config=with_args("Quota", pods=1))
def test_a_configured_plugin_keeps_its_state_when_another_is_installed(cluster):
    @dataclass
    class Quota(SchedulerPlugin):
        left: int = 0

        def configured(self, args):
            return Quota(args["pods"])

        def reserve(self, pod, node):
            self.left -= 1
            return self.left >= 0

    cluster.install(Quota())
    cluster.apply(make.node("n"), make.pod("first"))
    cluster.settle()
    cluster.install(Avoid("elsewhere"))
    cluster.apply(make.pod("second"))
    cluster.settle()
    assert (node_of(cluster, "first"), node_of(cluster, "second")) == ("n", None)


def test_a_plugin_can_wake_one_pod(cluster):
    opening = []
    cluster.install(mine := plugin(pre_enqueue=lambda pod: bool(opening)))
    cluster.apply(make.node("n"), make.pod("chosen"))
    cluster.settle()
    opening.append(True)
    mine.handle.wake(cluster.get("Pod", "chosen"))
    cluster.settle()
    assert node_of(cluster, "chosen") == "n"
