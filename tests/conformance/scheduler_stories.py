"""Stories: steps done to a cluster, each with what the real scheduler had made of it once it was at rest.

A step is `["create", objects]`, `["patch", kind, name, patch]` or `["delete", kind, name]`.
"""

from harness import Cluster

WATCHED = ("Pod", "PersistentVolumeClaim", "PersistentVolume")


def view(objects):
    """What the scheduler has written, by `Kind/name`."""
    facts = {f"{obj['kind']}/{obj['metadata']['name']}": _facts(obj) for obj in objects}
    return {name: {key: value for key, value in own.items() if value} for name, own in facts.items()}


def _facts(obj):
    spec, status, annotations = obj["spec"], obj.get("status", {}), obj["metadata"].get("annotations", {})
    if obj["kind"] == "PersistentVolume":
        by_controller = annotations.get("pv.kubernetes.io/bound-by-controller")
        return {"claim": spec.get("claimRef", {}).get("name"), "by_controller": by_controller}
    if obj["kind"] == "PersistentVolumeClaim":
        return {"selected": annotations.get("volume.kubernetes.io/selected-node")}
    conditions = {condition["type"]: condition for condition in status.get("conditions", ())}
    return {
        "node": spec.get("nodeName"),
        "reason": conditions.get("PodScheduled", {}).get("reason"),
        "message": conditions.get("PodScheduled", {}).get("message"),
        "nominated": status.get("nominatedNodeName"),
        "disrupted": conditions.get("DisruptionTarget", {}).get("message"),
        "terminating": "deletionTimestamp" in obj["metadata"],
    }


def changes(before, after):
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


def replay(story):
    """Yields the index of each step, what the real scheduler changed at it, and what ours does."""
    cluster, before = (
        Cluster(scheduler_config=story["config"], controllers=False, agents=False, admission={"-ServiceAccount"}),
        {},
    )
    for index, (step, real) in enumerate(story["steps"]):
        match step:
            case ["create", objects]:
                cluster.apply(objects)
            case ["patch", kind, name, patch]:
                cluster.patch(kind, name, patch)
            case ["delete", kind, name]:
                cluster.delete(kind, name, grace_period=0)
        cluster.settle()
        after = view(obj for kind in WATCHED for obj in cluster.list(kind))
        yield index, real, changes(before, after)
        before = after
