"""Short policies and running pods, for the tests of the descheduler and of `what_if`."""

from harness import make

BALANCERS = (
    "RemoveDuplicates",
    "LowNodeUtilization",
    "HighNodeUtilization",
    "RemovePodsViolatingTopologySpreadConstraint",
)
LOW = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def profile(name="default", **plugins):
    """Configures each plugin with its arguments, and enables the strategies among them."""
    strategies = [plugin for plugin in plugins if plugin != "DefaultEvictor"]
    return {
        "name": name,
        "pluginConfig": [{"name": plugin, "args": args} for plugin, args in plugins.items()],
        "plugins": {
            "deschedule": {"enabled": [plugin for plugin in strategies if plugin not in BALANCERS]},
            "balance": {"enabled": [plugin for plugin in strategies if plugin in BALANCERS]},
        },
    }


def policy_of(*profiles, **fields):
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": list(profiles), **fields}


def policy(fields=None, /, **plugins):
    return policy_of(profile(**plugins), **(fields or {}))


def sweep(fields=None, /, **evictor):
    """A policy that wants every pod gone."""
    return policy(fields, PodLifeTime={"maxPodLifeTimeSeconds": 0}, DefaultEvictor=evictor)


def running(name, node="node-0", owner="ReplicaSet", api_version="apps/v1", status=None, **options):
    """A day-old pod as a dump has it. The part of its name before the dash is its `app`, and names its absent owner."""
    app = name.partition("-")[0]
    pod = make.pod(name, node=node, **{"labels": {"app": app}, **options})
    pod["metadata"]["creationTimestamp"] = since = "2024-12-31T00:00:00Z"
    if owner:
        reference = {"apiVersion": api_version, "kind": owner, "name": app, "uid": f"uid-{app}", "controller": True}
        pod["metadata"]["ownerReferences"] = [reference]
    pod["spec"].setdefault("priority", 0)
    ready = [{"type": "Ready", "status": "True"}]
    return pod | {"status": {"phase": "Running", "startTime": since, "conditions": ready, **(status or {})}}


def prefers(key, *values):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    return {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": term}]}}}


def avoids(app, key="kubernetes.io/hostname"):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def spreads(app, key="topology.kubernetes.io/zone", when="DoNotSchedule", max_skew=1):
    constraint = {"maxSkew": max_skew, "topologyKey": key, "whenUnsatisfiable": when}
    return {"topologySpreadConstraints": [{**constraint, "labelSelector": {"matchLabels": {"app": app}}}]}
