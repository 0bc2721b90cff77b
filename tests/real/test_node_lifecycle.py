"""Nodes fail under a real controller manager and in the harness: both must end in the same state.

The real side waits out the 50 s of grace, so this takes over a minute.
"""

import time
from datetime import UTC, datetime

from harness import Cluster, make
from tests.real.realkube import RealKube

PODS = "/api/v1/namespaces/default/pods"
MERGE = "application/merge-patch+json"
TOLERATION = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
NODES = ("dark", "tight", "cordoned")


def summary(nodes, pods, events):
    def conditions(obj):
        return {it["type"]: (it["status"], it.get("reason"), it.get("message")) for it in obj["status"]["conditions"]}

    def taints(node):
        return sorted((it["key"], it["effect"], "timeAdded" in it) for it in node["spec"].get("taints", ()))

    ours = [it for it in events if it["reason"] in ("NodeNotReady", "TaintManagerEviction")]
    return {
        "nodes": {it["metadata"]["name"]: (conditions(it), taints(it)) for it in nodes},
        "pods": {it["metadata"]["name"]: (conditions(it), "deletionTimestamp" in it["metadata"]) for it in pods},
        "events": sorted({(it["involvedObject"]["name"], it["type"], it["reason"], it["message"]) for it in ours}),
    }


def prepare(cluster):
    cluster.apply([make.node(name) for name in NODES])
    cluster.apply(make.pod("brief", node="dark", tolerations=[TOLERATION | {"tolerationSeconds": 3}]))
    cluster.apply(make.pod("patient", node="dark", tolerations=[TOLERATION]))
    for resource in ("memory", "disk", "pid"):
        for active in (True, False):
            cluster.node("dark").pressure(resource, active, evict=0)
    cluster.node("tight").pressure("memory")
    cluster.node("cordoned").cordon()
    cluster.settle()


def copy_to(real, cluster):
    real.request("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
    for node in cluster.list("Node"):
        spec = {"unschedulable": node["spec"].get("unschedulable", False)}
        body = {"metadata": {"name": node.name}, "spec": spec, "status": node["status"]}
        assert real.request("POST", "/api/v1/nodes", body)[0] == 201
    for pod in cluster.list("Pod"):
        assert real.request("POST", PODS, {"metadata": {"name": pod.name}, "spec": pod["spec"]})[0] == 201
        assert real.request("PATCH", f"{PODS}/{pod.name}/status", {"status": pod["status"]}, MERGE)[0] == 200


def heartbeat(real, name):
    path = f"/api/v1/nodes/{name}/status"
    conditions = real.request("GET", path)[1]["status"]["conditions"]
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    real.request(
        "PATCH", path, {"status": {"conditions": [it | {"lastHeartbeatTime": now} for it in conditions]}}, MERGE
    )


def test_a_silent_node_ends_as_it_does_in_a_real_cluster():
    with Cluster(admission={"-ServiceAccount"}) as cluster, RealKube(controllers=True) as real:
        prepare(cluster)
        copy_to(real, cluster)
        cluster.node("dark").fail()
        cluster.advance(60)
        for _ in range(60):
            time.sleep(2)
            heartbeat(real, "tight")
            heartbeat(real, "cordoned")
            if "deletionTimestamp" in real.request("GET", f"{PODS}/brief")[1]["metadata"]:
                break
        time.sleep(1)

        theirs = [real.request("GET", f"/api/v1/{resource}")[1]["items"] for resource in ("nodes", "pods", "events")]
        assert summary(*map(cluster.list, ("Node", "Pod", "Event"))) == summary(*theirs)


def tainted_by_zone(nodes):
    """For each zone, the tens of seconds from its first `NoExecute` taint to each of them."""
    times = {}
    for node in nodes:
        added = [it["timeAdded"] for it in node["spec"].get("taints", ()) if it["effect"] == "NoExecute"]
        times.setdefault(node["metadata"]["name"][0], []).extend(map(datetime.fromisoformat, added))
    return {zone: sorted(round((it - min(own)).total_seconds() / 10) for it in own) for zone, own in times.items()}


def test_many_nodes_that_are_not_ready_are_tainted_at_the_real_pace():
    not_ready = {"conditions": [{"type": "Ready", "status": "False"}]}
    nodes = []
    for zone, (size, down) in {"a": (4, 3), "b": (3, 3), "c": (3, 2), "d": (6, 3)}.items():
        nodes += [
            node | {"status": not_ready} if index < down else node
            for index, node in enumerate(make.nodes(size, zones=[zone], prefix=zone))
        ]
    with Cluster(admission={"-ServiceAccount"}) as cluster, RealKube(controllers=True) as real:

        def compare_after(seconds):
            cluster.advance(seconds)
            time.sleep(seconds)
            theirs = tainted_by_zone(real.request("GET", "/api/v1/nodes")[1]["items"])
            # The real one may taint a first node of a zone before it has counted the rest.
            theirs = {zone: [] if times == [0] else times for zone, times in theirs.items()}
            assert tainted_by_zone(cluster.list("Node")) == theirs
            return theirs

        cluster.apply(nodes)
        for node in sorted(nodes, key=lambda node: node["status"] is not_ready):
            assert real.request("POST", "/api/v1/nodes", node)[0] == 201
        assert compare_after(40) == {"a": [], "b": [0, 1, 2], "c": [0, 1], "d": [0, 1, 2]}

        for node in cluster.list("Node"):
            cluster.patch("Node", node.name, {"status": not_ready})
            real.request("PATCH", f"/api/v1/nodes/{node.name}/status", {"status": not_ready}, MERGE)
        assert not any(compare_after(15).values())
