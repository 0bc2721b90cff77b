"""What must hold in any cluster: `check_safety` at every moment, and `check_rest` once all faults are over."""

import collections

KINDS = [
    "Namespace",
    "Node",
    "PriorityClass",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "ConfigMap",
    "ServiceAccount",
    "Service",
    "Endpoints",
    "EndpointSlice",
    "PodDisruptionBudget",
    "ResourceQuota",
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "ControllerRevision",
    "CronJob",
    "Job",
    "Pod",
]
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob")
OFFERS = "offers.kube-harness.io/"


class Violation(AssertionError):
    """An invariant does not hold."""


def need(holds, message):
    if not holds:
        raise Violation(message)


def millis(text):
    if text.endswith("m"):
        return int(text[:-1])
    return int(text[:-1]) * 10**9 if text.endswith("M") else int(text) * 1000


def finished(pod):
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def leaving(obj):
    return "deletionTimestamp" in obj["metadata"]


def owner(obj):
    return next((ref for ref in obj["metadata"].get("ownerReferences", ()) if ref.get("controller")), {})


def is_ready(pod):
    return any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", ()))


def unique(values, what):
    twice = [value for value, count in collections.Counter(values).items() if count > 1]
    need(not twice, f"duplicate {what}: {twice[:3]}")


def check_safety(cluster, everything):
    nodes = {node.name: node for node in cluster.list("Node")}
    live = [pod for pod in cluster.list("Pod") if not finished(pod) and pod["spec"].get("nodeName") in nodes]
    by_node = collections.defaultdict(list)
    for pod in live:
        by_node[pod["spec"]["nodeName"]].append(pod)
    for name, pods in by_node.items():
        room = nodes[name]["status"]["allocatable"]
        used = sum(millis(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]) for pod in pods)
        need(used <= millis(room["cpu"]), f"overcommitted cpu on {name}: {used}m")
        need(len(pods) * 1000 <= millis(room["pods"]), f"too many pods on {name}")
        unique(
            (p["hostPort"] for pod in pods for p in pod["spec"]["containers"][0].get("ports", ())),
            f"host port on {name}",
        )
        unique(
            (p for pod in pods for p in pod.annotations.get(OFFERS + "assigned-ports", "").split(",") if p),
            f"offer port on {name}",
        )
        unique(
            (
                pod.labels["app"]
                for pod in pods
                if "podAntiAffinity" in pod["spec"].get("affinity", {}) and "app" in pod.labels
            ),
            f"anti-affine pod on {name}",
        )
    unique((pod["status"]["podIP"] for pod in live if "podIP" in pod["status"]), "pod IP")
    services = cluster.list("Service")
    unique((s["spec"]["clusterIP"] for s in services), "cluster IP")
    unique((p["nodePort"] for s in services for p in s["spec"]["ports"] if "nodePort" in p), "node port")
    unique(
        (c["spec"]["volumeName"] for c in cluster.list("PersistentVolumeClaim") if "volumeName" in c["spec"]),
        "bound volume",
    )
    unique((obj.uid for obj in everything), "uid")
    for job in cluster.list("Job"):
        need(job["status"].get("succeeded", 0) <= job["spec"]["completions"], f"Job {job.name} succeeded too often")


def check_rest(cluster, everything):
    uids = {obj.uid for obj in everything}
    pods = cluster.list("Pod")
    nodes = {node.name for node in cluster.list("Node")}
    quotas = {quota.namespace for quota in cluster.list("ResourceQuota")}
    for obj in everything:
        what = f"{obj.kind} {obj.namespace}/{obj.name}"
        need(
            not leaving(obj) or obj.kind == "PersistentVolumeClaim",
            f"stuck terminating: {what} {obj['metadata'].get('finalizers')}",
        )
        references = obj["metadata"].get("ownerReferences", ())
        need(not references or any(ref["uid"] in uids for ref in references), f"not collected: {what}")
        if obj.kind in WORKLOADS[:4]:
            need(obj["status"].get("observedGeneration") == obj["metadata"]["generation"], f"stale status: {what}")
        mine = [pod for pod in pods if owner(pod).get("uid") == obj.uid and not finished(pod)]
        if obj.kind == "ReplicaSet":
            need(
                len(mine) == obj["spec"]["replicas"] or obj.namespace in quotas,
                f"wrong pod count: {what} has {len(mine)}",
            )
        if obj.kind in ("ReplicaSet", "StatefulSet"):
            need(obj["status"].get("readyReplicas", 0) == sum(map(is_ready, mine)), f"wrong readyReplicas: {what}")
            need(
                obj["status"].get("availableReplicas", 0) == sum(map(is_ready, mine)),
                f"wrong availableReplicas: {what}",
            )
        if (
            obj.kind == "StatefulSet"
            and all(map(is_ready, mine))
            and obj.namespace not in quotas
            and not any(leaving(claim) for claim in cluster.list("PersistentVolumeClaim", obj.namespace))
        ):
            need(len(mine) == obj["spec"]["replicas"], f"wrong pod count: {what} has {len(mine)}")
        if obj.kind == "DaemonSet":
            need(obj["status"]["numberReady"] <= len(mine), f"wrong numberReady: {what}")
            unique((pod["spec"]["nodeName"] for pod in mine if is_ready(pod)), f"daemon pod of {what}")
        if obj.kind == "Job":
            done = any(c["type"] in ("Complete", "Failed") for c in obj["status"].get("conditions", ()))
            need(done or mine or obj.namespace in quotas, f"idle and unfinished: {what}")
        check_what_follows_pods(cluster, obj, what, pods)
        if obj.kind == "Pod" and not finished(obj):
            check_pod(cluster, obj, what, nodes)


def check_what_follows_pods(cluster, obj, what, pods):
    if obj.kind == "ResourceQuota":
        used = sum(pod.namespace == obj.namespace and not finished(pod) for pod in pods)
        need(obj["status"]["used"]["pods"] == str(used), f"wrong usage: {what}")
    if obj.kind == "PodDisruptionBudget":
        healthy = sum(is_ready(pod) for pod in cluster.list("Pod", obj.namespace, {"app": obj.name}))
        need(
            obj["status"]["currentHealthy"] == healthy or obj["status"]["disruptionsAllowed"] == 0,
            f"wrong currentHealthy: {what}",
        )
    if obj.kind == "Service" and "selector" in obj["spec"]:
        wanted = sorted(
            pod["status"]["podIP"]
            for pod in cluster.list("Pod", obj.namespace, dict(obj["spec"]["selector"]))
            if is_ready(pod)
        )
        slices = cluster.list("EndpointSlice", obj.namespace, {"kubernetes.io/service-name": obj.name})
        got = sorted(e["addresses"][0] for s in slices for e in s.get("endpoints") or () if e["conditions"]["ready"])
        need(got == wanted, f"wrong endpoints: {what} {got} {wanted}")


def check_pod(cluster, obj, what, nodes):
    if "nodeName" not in obj["spec"]:
        need(cluster.explain(obj.name, obj.namespace).feasible in ([], ()), f"Pending though it fits: {what}")
    else:
        need(obj["spec"]["nodeName"] in nodes, f"on a missing node: {what}")
        healthy = obj["spec"]["containers"][0]["image"].startswith(("app", "slow")) and not any(
            "persistentVolumeClaim" in volume for volume in obj["spec"].get("volumes", ())
        )
        need(is_ready(obj) or not healthy, f"never ready: {what}")
