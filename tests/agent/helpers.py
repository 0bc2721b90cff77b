"""Short readings of a cluster's state."""

from harness import make

NODE = "node-0"


def run(cluster, name="web", *, containers=None, mounted=True, **spec):
    """Pin a pod to the node, and settle. Each container is a name, which is also its image, or a dict.

    The first container mounts all the volumes.
    """
    pod = make.pod(name, node=NODE, image=name)
    pod["spec"].update(spec)
    if containers is not None:
        pod["spec"]["containers"] = containers
    for field in ("initContainers", "containers"):
        if field in pod["spec"]:
            pod["spec"][field] = [container(it) if isinstance(it, str) else it for it in pod["spec"][field]]
    if "volumes" in spec and mounted:
        mounts = [{"name": it["name"], "mountPath": f"/{it['name']}"} for it in spec["volumes"]]
        pod["spec"]["containers"][0].setdefault("volumeMounts", mounts)
    cluster.apply(pod)
    cluster.settle()


def container(name, **fields):
    return {"name": name, "image": name, **fields}


def probe(**fields):
    return {"tcpSocket": {"port": 80}, **fields}


def status(cluster, name="web"):
    return cluster.get("Pod", name)["status"]


def first(cluster, name="web"):
    return status(cluster, name)["containerStatuses"][0]


def state(entry):
    """`running`, or the reason for waiting or for having terminated."""
    ((kind, details),) = entry["state"].items()
    return details.get("reason", kind)


def condition(cluster, type_, name="web", kind="Pod"):
    return next(it for it in cluster.get(kind, name)["status"]["conditions"] if it["type"] == type_)


def is_ready(cluster, name="web"):
    return condition(cluster, "Ready", name)["status"] == "True"


def events(cluster, name="web"):
    """The messages by reason."""
    return {it["reason"]: it["message"] for it in cluster.list("Event") if it["involvedObject"]["name"] == name}


def commands(cluster, **fields):
    """The commands given to containers, each with the second at which it was."""
    start = cluster.actions[0].time
    actions = cluster.actions.where("agent.command", **fields)
    return [(it.command, it.container, (it.time - start).total_seconds()) for it in actions if it.container]


def taints(cluster, name=NODE):
    found = cluster.get("Node", name)["spec"].get("taints", [])
    return sorted(f"{it['key'].removeprefix('node.kubernetes.io/')}:{it['effect']}" for it in found)


def running(name, **options):
    """A pod as a dump of a real cluster has it."""
    pod = make.pod(name, **{"node": NODE, "image": name, **options})
    since = "2024-12-01T00:00:00Z"
    entry = {"name": "main", "image": name, "imageID": "x", "ready": True, "restartCount": 3, "started": True}
    pod["status"] = {
        "phase": "Running",
        "podIP": "10.244.0.2",
        "startTime": since,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": since}],
        "containerStatuses": [entry | {"state": {"running": {"startedAt": since}}}],
    }
    return pod
