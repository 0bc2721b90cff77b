"""Claims that wait for their first consumer, with the volume controller. The recordings cover the filters."""

import pytest

from harness import SchedulerPlugin, Status, make
from tests.scheduler.helpers import HOSTNAME, ZONE, alone, condition_of, node_of, with_args
from tests.scheduler.storage import claim, storage_class, user, volume

LOCAL = storage_class("local", "kubernetes.io/no-provisioner")


def volume_of(cluster, name):
    return cluster.get("pvc", name)["spec"].get("volumeName")


def test_a_volume_is_made_where_the_class_allows_and_the_pod_follows(cluster):
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-2"]}]}]
    cluster.apply(make.nodes(3, zones=3), storage_class("zonal", allowedTopologies=allowed), claim("data", "zonal"))
    cluster.settle()
    assert volume_of(cluster, "data") is None
    cluster.apply(user("p", ["data"]))
    cluster.settle()
    assert (node_of(cluster, "p"), cluster.get("pvc", "data")["status"]["phase"]) == ("node-2", "Bound")


def test_pods_that_are_held_back_together_get_a_local_volume_each(cluster):
    class Hold(SchedulerPlugin):
        def permit(self, pod, node):
            return Status.wait(60)

    cluster.install(hold := Hold())
    cluster.apply(make.nodes(3), LOCAL, [volume(f"on-{n}", "local", where=(HOSTNAME, f"node-{n}")) for n in (0, 1)])
    cluster.settle()
    cluster.apply([[claim(name, "local"), user(name, [name])] for name in "abc"])
    cluster.settle()
    for waiting in hold.handle.waiting_pods:
        waiting.allow()
    cluster.settle()
    placed = {(node_of(cluster, name), volume_of(cluster, name)) for name in "ab"}
    assert placed == {("node-0", "on-0"), ("node-1", "on-1")}
    assert "3 node(s) didn't find available persistent volumes" in condition_of(cluster, "c")["message"]


def test_a_pod_waits_for_its_claim_and_then_for_a_volume(cluster):
    cluster.apply(make.node("n"), LOCAL, user("p", ["data"]))
    for missing in (claim("data", "local"), volume("disk", "local")):
        cluster.settle()
        assert node_of(cluster, "p") is None
        cluster.apply(missing)
    cluster.settle()
    assert (node_of(cluster, "p"), volume_of(cluster, "data")) == ("n", "disk")


def test_two_pods_that_share_a_new_claim_go_to_one_node(cluster):
    cluster.apply(
        make.nodes(5), storage_class("zonal"), claim("data", "zonal"), user("a", ["data"]), user("b", ["data"])
    )
    cluster.settle()
    assert node_of(cluster, "a") == node_of(cluster, "b") is not None


def test_an_explain_in_the_middle_of_an_attempt_does_not_disturb_it(cluster):
    cluster.react("scheduler.score", lambda action: cluster.explain(user("q", ["other"])) and None, name="p")
    cluster.apply(make.nodes(2), storage_class("zonal"), claim("data", "zonal"), claim("other", "zonal"))
    cluster.apply(user("p", ["data"]))
    cluster.settle()
    assert (volume_of(cluster, "data") is None, volume_of(cluster, "other") is None) == (False, True)


@alone
@pytest.mark.cluster(scheduler_config=with_args("VolumeBinding", bindTimeoutSeconds=20))
def test_with_no_volume_controller_the_wait_times_out(cluster):
    cluster.apply(make.node("n"), storage_class("zonal"), claim("data", "zonal"), user("p", ["data"]))
    cluster.advance(20)
    assert condition_of(cluster, "p")["message"] == (
        'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'
    )
