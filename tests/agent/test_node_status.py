"""What a kubelet and the node controller say of a node."""

from kubernetes import client

from harness import make
from tests.agent.helpers import NODE, events, run


def test_a_node_has_four_timed_conditions_and_says_what_it_is(cluster):
    status = client.CoreV1Api().read_node(NODE).status

    assert [it.type for it in status.conditions] == ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"]
    assert all(it.last_transition_time and it.last_heartbeat_time for it in status.conditions)
    info = status.node_info
    assert (info.kubelet_version, info.operating_system, info.architecture) == ("v1.34.3", "linux", "amd64")


def test_what_the_test_says_of_a_node_is_kept(cluster):
    node = make.node("arm", labels={"kubernetes.io/arch": "arm64"})
    node["status"]["nodeInfo"] = {"kubeletVersion": "v1.33.0"}
    node["status"]["conditions"] += [{"type": "DiskPressure", "status": "True"}, {"type": "Own", "status": "False"}]
    cluster.apply(node)

    status = cluster.get("Node", "arm")["status"]
    assert (status["nodeInfo"]["kubeletVersion"], status["nodeInfo"]["architecture"]) == ("v1.33.0", "arm64")
    assert [it["type"] for it in status["conditions"] if it["status"] == "True"] == ["DiskPressure", "Ready"]
    assert status["conditions"][0]["type"] == "Own"


def test_a_loaded_node_stays_as_it_is(cluster):
    cluster.load(make.node("dumped"))
    cluster.settle()

    assert (len(cluster.get("Node", "dumped")["status"]["conditions"]), events(cluster, "dumped")) == (1, {})


def test_a_nodes_life_shows_in_its_events(cluster):
    run(cluster)
    assert {"Starting", "NodeHasSufficientMemory", "NodeReady", "RegisteredNode"} <= events(cluster, NODE).keys()
    node = cluster.node(NODE)
    for step in (node.cordon, node.uncordon, lambda: node.pressure("memory", evict=1)):
        step()
        cluster.settle()
    cluster.delete("Node", NODE)
    cluster.settle()

    wanted = {"NodeNotSchedulable", "NodeSchedulable", "EvictionThresholdMet", "RemovingNode"}
    assert wanted <= events(cluster, NODE).keys()


def test_a_reboot_changes_the_boot_id_and_the_sandboxes(cluster):
    run(cluster)
    before = cluster.get("Node", NODE)["status"]["nodeInfo"]["bootID"]
    cluster.node(NODE).reboot()
    cluster.settle()

    after = cluster.get("Node", NODE)["status"]["nodeInfo"]["bootID"]
    assert after != before
    assert events(cluster, NODE)["Rebooted"].endswith(f"boot id: {after}")
    assert "SandboxChanged" in events(cluster)
