def autoscaler(name="web", least=1, most=10, *, metrics=None, target=None, **spec):
    """By default, for a Deployment at 50% of its cpu."""
    cpu = {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}}
    spec |= {"minReplicas": least, "maxReplicas": most, "metrics": metrics or [cpu]}
    spec["scaleTargetRef"] = target or {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def replicas(cluster, name="web"):
    return cluster.get("Deployment", name)["spec"]["replicas"]


def node_names(cluster):
    return [node.name for node in cluster.list("Node")]


def messages(cluster, reason):
    return [event["message"] for event in cluster.list("Event") if event["reason"] == reason]
