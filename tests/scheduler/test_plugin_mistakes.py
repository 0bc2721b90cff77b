"""The mistakes that authors of plugins make, none of which may pass in silence."""

import numpy as np
import pytest

from harness import NotSimulatedWarning, SchedulerPlugin, Status, make
from harness.scheduler import Nomination
from tests.scheduler.helpers import alone, plugin, with_args

pytestmark = alone


async def _slow(pod, node): ...


@pytest.mark.parametrize(
    ("methods", "complaint"),
    [
        ({"filter": _slow}, "coroutine function"),
        ({"filter": lambda pod, node: True, "filter_nodes": lambda pod, nodes: []}, "both filter and filter_nodes"),
        ({"filter": True}, "where a method is expected"),
        ({"post_bind": lambda pod, node: (yield)}, "generator function"),
        ({"filter": lambda state, pod, node: True}, "which must take"),
        ({"normalize_score": lambda pod, scores: None}, "but no score"),
        ({"helper": lambda: None}, "overrides no extension point"),
    ],
)
def test_a_plugin_that_could_not_work_is_refused_when_it_is_installed(cluster, methods, complaint):
    with pytest.raises(TypeError, match=complaint):
        cluster.install(plugin(**methods))


def test_a_wrong_signature_and_a_taken_name_are_refused(cluster):
    class Upstreamish(SchedulerPlugin):
        def filter(self, state, pod, node): ...

    with pytest.raises(TypeError, match=r"which must take \(self, pod, node\)"):
        cluster.install(Upstreamish())
    with pytest.raises(ValueError, match="installed already"):
        cluster.install(plugin(filter=lambda pod, node: True), name="NodeAffinity")


@pytest.mark.parametrize(
    "methods",
    [
        {"filter": lambda pod, node: "no"},
        {"filter": lambda pod, node: Status.wait(1)},
        {"score": lambda pod, node: 101},
        {"score": lambda pod, node: True},
        {"filter_nodes": lambda pod, nodes: [(np.zeros(7, bool), Status.unschedulable())]},
        {"filter_nodes": lambda pod, nodes: nodes.matching("a=b")},
        {"score_nodes": lambda pod, nodes, feasible: feasible * 0.5},
        {"pre_filter": lambda pod: "node-0"},
        {"pre_filter": lambda pod: {"peers": 3}},
        {"normalize_score": lambda pod, scores: {}, "score": lambda pod, node: 1},
        {"normalize_score": lambda pod, scores: [1, 2], "score": lambda pod, node: 1},
        {"normalize_score": lambda pod, scores: dict.fromkeys(scores, 0.5), "score": lambda pod, node: 1},
        {"post_filter": lambda pod, rejected: Nomination("nowhere"), "filter": lambda pod, node: False},
        {"post_filter": lambda pod, rejected: Nomination("node-0", ["a"]), "filter": lambda pod, node: False},
    ],
)
def test_a_senseless_result_fails_the_test_and_names_the_plugin(cluster, methods):
    cluster.install(plugin(**methods))
    cluster.apply(make.nodes(2), make.pod("p"))
    with pytest.raises(TypeError, match=f'the plugin "Mine" returned .* from {next(iter(methods))}'):
        cluster.settle()


@pytest.mark.parametrize(
    ("written", "meant"),
    [("fliter", "filter"), ("Filter", "filter"), ("preBind", "pre_bind"), ("normalise_score", "normalize_score")],
)
def test_a_misspelt_method_is_refused_even_beside_a_good_one(cluster, written, meant):
    with pytest.raises(TypeError, match=f'has {written}, which is no extension point; did you mean "{meant}"'):
        cluster.install(plugin(score=lambda pod, node: 0, **{written: lambda pod, other: None}))


def test_helpers_may_be_named_much_like_extension_points(cluster):
    class Helped(SchedulerPlugin):
        def score(self, pod, node):
            return sum(self.score_node(pod, node) for _ in range(2))

        def score_node(self, pod, node):
            return 4

        def permits(self, pod, node):
            return True

        def filter(self, pod, node):
            return self.permits(pod, node)

        def reserved(self):
            return []

    cluster.install(Helped())
    cluster.apply(make.nodes(2))
    assert cluster.explain(make.pod("p")).scores["node-0"]["Helped"] == 8


@pytest.mark.parametrize(
    "methods",
    [
        {"filter": lambda pod, node: pod.requests.update(cpu=10**9)},
        {"filter": lambda pod, node: node.requested.update(cpu=10**9)},
        {"filter": lambda pod, node: node.allocatable.clear()},
        {"filter_nodes": lambda pod, nodes: nodes.free("cpu").fill(0)},
        {"score_nodes": lambda pod, nodes, feasible: feasible.fill(False)},
    ],
)
def test_a_plugin_cannot_change_the_schedulers_books(cluster, methods):
    cluster.install(plugin(**methods))
    cluster.apply(make.nodes(2), make.pod("p"))
    with pytest.raises((TypeError, ValueError), match="read-only"):
        cluster.settle()


def test_a_binder_that_does_not_bind_is_pointed_out(cluster):
    cluster.install(plugin(bind=lambda pod, node: None))
    cluster.apply(make.node("n"), make.pod("p"))
    with pytest.warns(NotSimulatedWarning, match='"Mine" succeeded without binding default/p'):
        cluster.settle()


@pytest.mark.cluster(scheduler_config=with_args("Coscheduling", permitWaitingTimeSeconds=10))
def test_arguments_for_a_plugin_that_was_never_installed_warn(cluster):
    with pytest.warns(NotSimulatedWarning, match='there is no plugin "Coscheduling"'):
        cluster.explain(make.pod("p"))


def test_a_method_that_is_only_on_the_instance_is_refused(cluster):
    mine = plugin(score=lambda pod, node: 0)
    mine.filter = lambda pod, node: False
    with pytest.raises(TypeError, match="has filter on the instance"):
        cluster.install(mine)


def test_a_name_in_place_of_a_row_or_a_pod_says_what_to_pass(cluster):
    cluster.install(mine := plugin(score=lambda pod, node: 0))
    with pytest.raises(TypeError, match=r"call handle.node\('n'\)"):
        mine.handle.nodes["n"]
    with pytest.raises(TypeError, match="wake takes pods"):
        mine.handle.wake(["p"])
