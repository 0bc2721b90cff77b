"""A node goes silent under a real controller manager and in the harness: both must end in the same state.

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
            cluster.node("dark").pressure(resource, active)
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
    with Cluster() as cluster, RealKube(controllers=True) as real:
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
