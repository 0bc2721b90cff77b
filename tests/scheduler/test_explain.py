"""`explain`: what it answers, how it prints, and that it leaves no trace."""

import pytest

from harness import NotSimulatedWarning, PluginError, SchedulerPlugin, make
from tests.scheduler.helpers import CLASSES, alone, away_from, condition_of, node_of

pytestmark = alone


def test_it_prints_a_table_of_scores_and_one_of_refusals(cluster):
    cluster.apply(make.node("big", cpu=8), make.node("small", cpu=2), make.node("tiny", cpu="500m"))
    assert str(cluster.explain(make.pod("p", cpu=1))).splitlines() == [
        "default/p goes to big (2 feasible, 1 refused)",
        "",
        "NODE   TOTAL  TaintToleration  NodeResourcesFit  NodeResourcesBalancedAllocation  ImageLocality",
        "big      486              300                93                               93              0",
        "small    449              300                74                               75              0",
        "",
        "NODE  REFUSED BY        REASON",
        "tiny  NodeResourcesFit  Insufficient cpu",
    ]


def test_a_long_table_is_cut_but_keeps_each_reason(cluster):
    cluster.apply(make.nodes(40, cpu=1), make.node("zebra", taints="spot"))
    lines = str(cluster.explain(make.pod("p", cpu=2))).splitlines()
    assert (lines[-2].split()[:2], lines[-1]) == (["zebra", "TaintToleration"], "(21 more)")


def test_a_notebook_gets_html_with_the_text_escaped(cluster):
    cluster.apply(make.node("n"))
    cluster.install(type("Odd", (SchedulerPlugin,), {"filter": lambda *args: False})(), name="<b>")
    assert "<td>n</td><td>&lt;b&gt;</td>" in cluster.explain(make.pod("p"))._repr_html_()


def test_a_rejection_is_text_that_knows_its_plugin(cluster):
    cluster.apply(make.node("n", cpu=2, memory="1Gi"), make.pod("old", cpu=1, node="n"))
    rejection = cluster.explain(make.pod("p", cpu=2, memory="2Gi")).rejected["n"]
    assert rejection == "Insufficient cpu, Insufficient memory"
    assert (rejection.plugin, rejection.resolvable) == ("NodeResourcesFit", False)


def test_a_bound_pod_is_not_in_its_own_way(cluster):
    cluster.apply(make.node("n", cpu=1), make.pod("p", cpu=1, labels={"app": "p"}, spec=away_from("p")))
    cluster.settle()
    assert cluster.explain("p").feasible == ["n"]
    assert cluster.explain(make.pod("other", cpu=1)).feasible == []


def test_it_stores_records_and_counts_nothing(cluster):
    class Stamp(SchedulerPlugin):
        def pre_filter(self, pod):
            self.handle.api.patch(pod.object, {"metadata": {"annotations": {"dry": str(self.handle.dry_run)}}})

    cluster.install(Stamp())
    cluster.react("scheduler.filter", node="a", times=1, returns=False)
    cluster.apply(CLASSES, make.node("a", cpu=1), make.node("b", cpu=1), make.pod("old", cpu=1, node="b"))
    cluster.apply(make.pod("p", cpu=1, priority_class="high"))
    before = (cluster.list("Pod"), len(cluster.actions))
    assert cluster.explain("p").victims == cluster.explain("p").victims == ["default/old"]
    assert (cluster.list("Pod"), len(cluster.actions)) == before


def test_a_plugins_error_is_the_message(cluster):
    cluster.react("scheduler.filter", raises=PluginError("boom"))
    cluster.apply(make.node("n"))
    assert cluster.explain(make.pod("p")).message == 'running Filter plugin "reactor-1": boom'


@pytest.mark.cluster(scheduler=False)
def test_it_works_with_the_scheduler_off(cluster):
    cluster.apply(make.node("n"), make.pod("p"))
    cluster.settle()
    assert (cluster.explain("p").feasible, node_of(cluster, "p")) == (["n"], None)


def test_a_pod_with_resource_claims_stays_pending_and_warns(cluster):
    cluster.apply(make.node("n"), make.pod("p", spec={"resourceClaims": [{"name": "gpu", "resourceClaimName": "g"}]}))
    with pytest.warns(NotSimulatedWarning, match="resourceClaims"):
        cluster.settle()
    assert "resource claims are not simulated" in condition_of(cluster, "p")["message"]


@pytest.mark.parametrize("size", [2**46, 2**53, 2**62, 2**63 - 2])
def test_huge_quantities_fit_to_the_byte(cluster, size):
    cluster.apply(make.node("n", memory=size), make.pod("old", memory=size - 1, node="n"))
    assert [cluster.explain(make.pod("p", memory=more)).feasible for more in (1, 2)] == [["n"], []]


def test_huge_quantities_score_exactly(cluster):
    cluster.apply(
        make.node("huge", memory="8Ei"), make.node("usual"), make.pod("old", cpu=0, memory="4Ei", node="huge")
    )
    scores = cluster.explain(make.pod("p", cpu=0, memory=1)).scores
    assert [own["NodeResourcesFit"] for own in scores.values()] == [(100 + 49) // 2, (100 + 99) // 2]


def test_huge_pods_on_a_usual_node_come_and_go_without_a_trace(cluster):
    cluster.apply(make.node("n", memory=1000), make.pod("small", memory=1, node="n"))
    assert cluster.explain(make.pod("p", cpu="1e400", memory="8Ei")).feasible == []
    cluster.apply([make.pod(f"huge-{index}", memory="8Ei", node="n") for index in range(3)])
    assert cluster.explain(make.pod("p", memory=1)).feasible == []
    for index in range(3):
        cluster.delete("Pod", f"huge-{index}", grace_period=0)
    assert [cluster.explain(make.pod("p", memory=size)).feasible for size in (999, 1000)] == [["n"], []]
