"""CSI volumes are attached to a node before its pods start, and one that is ReadWriteOnce to one node at a time."""

import pytest

from harness import ApiError, Cluster, make
from tests.agent.helpers import NODE, container, events, first, is_ready, state

DRIVER = "disk.example.com"
UNIQUE_NAME = f"kubernetes.io/csi/{DRIVER}^d"


def manifest(kind, name, spec, api_version="v1"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def give_disk(cluster, mode="ReadWriteOnce"):
    common = {"accessModes": [mode], "storageClassName": ""}
    volume = {**common, "capacity": {"storage": "1Gi"}, "csi": {"driver": DRIVER, "volumeHandle": "d"}}
    claim = {**common, "resources": {"requests": {"storage": "1Gi"}}}
    cluster.apply(make.nodes(3), manifest("PersistentVolume", "d", volume))
    cluster.apply(manifest("PersistentVolumeClaim", "data", claim))
    cluster.settle()


def use_disk(cluster, name, node):
    main = container("main", volumeMounts=[{"name": "data", "mountPath": "/data"}])
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    cluster.apply(make.pod(name, node=node, spec={"containers": [main], "volumes": volumes}))
    cluster.settle()


def attached_to(cluster):
    return sorted(it["spec"]["nodeName"] for it in cluster.list("VolumeAttachment") if it["status"]["attached"])


def node_lists(cluster):
    found = cluster.get("Node", NODE)["status"]
    return [it["name"] for it in found.get("volumesAttached", [])], list(found.get("volumesInUse", []))


def test_a_volume_is_attached_while_a_pod_uses_it(cluster):
    give_disk(cluster)
    use_disk(cluster, "web", NODE)
    assert (is_ready(cluster), attached_to(cluster)) == (True, [NODE])
    assert node_lists(cluster) == ([UNIQUE_NAME], [UNIQUE_NAME])
    assert events(cluster)["SuccessfulAttachVolume"] == 'AttachVolume.Attach succeeded for volume "d" '

    cluster.delete("Pod", "web")
    cluster.settle()
    assert (attached_to(cluster), node_lists(cluster)) == ([], ([], []))


def test_a_second_node_waits_until_the_first_lets_go(cluster):
    cluster.image("main", stops_in=20)
    give_disk(cluster)
    use_disk(cluster, "old", NODE)
    use_disk(cluster, "web", "node-1")
    cluster.advance("10m")
    assert state(first(cluster)) == "ContainerCreating"
    assert events(cluster)["FailedAttachVolume"] == (
        'Multi-Attach error for volume "d" Volume is already used by pod(s) old'
    )

    cluster.delete("Pod", "old")
    cluster.advance(19)
    assert attached_to(cluster) == [NODE]
    cluster.advance(1)
    assert (is_ready(cluster), attached_to(cluster)) == (True, ["node-1"])


@pytest.mark.parametrize(("mode", "node"), [("ReadWriteOnce", NODE), ("ReadWriteMany", "node-1")])
def test_pods_share_a_volume_that_allows_it(cluster, mode, node):
    give_disk(cluster, mode)
    use_disk(cluster, "old", NODE)
    use_disk(cluster, "web", node)

    assert is_ready(cluster)


def test_a_driver_may_need_no_attachment(cluster):
    cluster.apply(manifest("CSIDriver", DRIVER, {"attachRequired": False}, "storage.k8s.io/v1"))
    give_disk(cluster)
    use_disk(cluster, "old", NODE)
    use_disk(cluster, "web", "node-1")

    assert (is_ready(cluster), attached_to(cluster)) == (True, [])


@pytest.fixture
def stranded(cluster):
    """The volume's node has failed, its pod was deleted by force, and another pod waits for the volume."""
    give_disk(cluster)
    use_disk(cluster, "old", NODE)
    cluster.node(NODE).fail()
    cluster.advance(60)
    cluster.delete("Pod", "old", grace_period=0)
    use_disk(cluster, "web", "node-1")
    assert "exclusively attached to one node" in events(cluster)["FailedAttachVolume"]
    return cluster


def test_a_volume_leaves_a_failed_node_after_six_minutes(stranded):
    stranded.advance(359)
    assert not is_ready(stranded)

    stranded.advance(1)
    assert is_ready(stranded)


@pytest.mark.parametrize("remedy", ["taint", "recover", "delete"])
def test_the_wait_for_a_failed_node_can_be_cut_short(stranded, remedy):
    if remedy == "taint":
        taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
        stranded.patch("Node", NODE, {"spec": {"taints": [taint]}})
    elif remedy == "recover":
        stranded.node(NODE).recover()
    else:
        stranded.delete("Node", NODE)
    stranded.settle()

    assert is_ready(stranded)


def test_an_attach_that_fails_is_tried_again(cluster):
    cluster.react("api.update", kind="VolumeAttachment", raises=ApiError(500, "no disk"), times=1)
    give_disk(cluster)
    use_disk(cluster, "web", NODE)
    assert "no disk" in events(cluster)["FailedAttachVolume"]

    cluster.advance(1)
    assert is_ready(cluster)


def test_a_test_can_be_the_attacher():
    with Cluster(controllers={"-csi-attacher"}) as cluster:
        give_disk(cluster)
        use_disk(cluster, "web", NODE)
        assert not is_ready(cluster)

        (attachment,) = cluster.list("VolumeAttachment")
        cluster.patch("VolumeAttachment", attachment.name, {"status": {"attached": True}})
        cluster.settle()
        assert is_ready(cluster)


def test_without_the_controller_nothing_waits():
    with Cluster(controllers={"-attach-detach"}) as cluster:
        give_disk(cluster)
        use_disk(cluster, "web", NODE)

        assert (is_ready(cluster), attached_to(cluster)) == (True, [])


def test_a_fork_carries_on_the_wait(cluster):
    give_disk(cluster)
    use_disk(cluster, "old", NODE)
    use_disk(cluster, "web", "node-1")

    with cluster.fork() as fork:
        fork.delete("Pod", "old")
        fork.settle()
        assert (is_ready(fork), is_ready(cluster)) == (True, False)
