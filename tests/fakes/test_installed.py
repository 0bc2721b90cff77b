"""A fake in a cluster is asked by every component."""

import pytest

from harness import FakePlugin, Status, make
from harness.fakes import FakeFilterPlugin


def test_a_star_matches_every_component(cluster, fake_plugin):
    fake_plugin.add_reactor("*", lambda action: None)
    cluster.apply(make.nodes(2), make.deployment("web"))

    cluster.settle()
    cluster.deschedule()

    fake_plugin.actions.assert_order(
        "api.create", "scheduler.filter", "scheduler.bind", "agent.*", "descheduler.deschedule", "descheduler.balance"
    )


def test_a_fake_vetoes_and_scores_nodes_with_its_weight(cluster):
    fake = FakePlugin()
    fake.add_reactor("scheduler.filter", lambda action: Status.unschedulable("no") if action.node == "node-0" else None)
    fake.add_reactor("scheduler.score", lambda action: 10 * (action.node == "node-2"))
    cluster.install(fake, "probe", weight=3)
    cluster.apply(make.nodes(3))

    decision = cluster.explain(make.pod("web"))

    assert (fake.name, decision.rejected) == ("probe", {"node-0": "no"})
    assert {node: scores["probe"] for node, scores in decision.scores.items()} == {"node-1": 0, "node-2": 30}


def test_a_narrow_fake_is_asked_at_its_own_points_alone(cluster):
    fake = FakeFilterPlugin()
    fake.add_reactor("*", lambda action: False)
    cluster.install(fake)
    cluster.apply(make.nodes(2), make.deployment("web"))

    cluster.settle()

    assert (cluster.deschedule().errors, fake.actions) == ([], [])
    assert cluster.list("Pod")[0]["status"]["phase"] == "Running"


def test_fakes_without_names_get_their_own_and_a_name_is_taken_once(cluster):
    first, second = FakePlugin(), FakePlugin()
    cluster.install(first)
    cluster.install(second)

    assert (first.name, second.name) == ("FakePlugin", "FakePlugin-2")
    with pytest.raises(ValueError, match='"FakePlugin" is installed already'):
        cluster.install(FakePlugin("FakePlugin"))
    with pytest.raises(TypeError, match="not its class"):
        cluster.install(FakePlugin)
