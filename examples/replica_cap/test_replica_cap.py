import pytest
from replica_cap import FastReplicaCap, ReplicaCap

from harness import make

either_form = pytest.mark.parametrize("plugin", [ReplicaCap, FastReplicaCap])


@either_form
def test_replicas_beyond_the_cap_stay_pending(cluster, plugin):
    cluster.install(plugin(max_per_node=2))
    cluster.apply(make.nodes(2), make.deployment("web", replicas=5))
    cluster.settle()

    (pending,) = cluster.list("Pod", fields="status.phase=Pending")
    assert "2 node(s) had too many pods of the same app" in cluster.explain(pending).message


@either_form
def test_preemption_evicts_a_peer_and_spares_the_rest(cluster, plugin):
    cluster.install(plugin(max_per_node=1))
    cluster.apply(make.node("n"), make.priority_class("urgent", 100))
    cluster.apply(make.pod("peer", labels={"app": "web"}), make.pod("other", labels={"app": "db"}))
    cluster.settle()

    urgent = make.pod("urgent", labels={"app": "web"}, priority_class="urgent")
    assert cluster.explain(urgent).victims == ["default/peer"]


@pytest.mark.cluster(
    scheduler_config={"profiles": [{"pluginConfig": [{"name": "ReplicaCap", "args": {"maxPerNode": 3}}]}]}
)
def test_a_profile_sets_the_cap(cluster):
    cluster.install(ReplicaCap())
    cluster.apply(make.node("n"), make.deployment("web", replicas=5))
    cluster.settle()

    assert len(cluster.list("Pod", fields="status.phase=Running")) == 3
