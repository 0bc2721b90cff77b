"""Short ways to say what the scheduler's tests say again and again."""

import pytest

from harness import SchedulerPlugin, make

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))
CLASSES = [make.priority_class("low", 1), make.priority_class("medium", 50), make.priority_class("high", 100)]

alone = pytest.mark.cluster(controllers=False, agents=False)


def plugin(**methods):
    """A plugin named Mine, from functions that take no `self`."""
    return type("Mine", (SchedulerPlugin,), {name: staticmethod(method) for name, method in methods.items()})()


def node_of(cluster, name):
    return cluster.get("Pod", name)["spec"].get("nodeName")


def condition_of(cluster, name):
    conditions = cluster.get("Pod", name)["status"].get("conditions", ())
    return next((condition for condition in conditions if condition["type"] == "PodScheduled"), None)


def attempts(cluster, name="*"):
    return len(cluster.actions.where("scheduler.pre_filter", name=name))


def profile(**fields):
    return {"profiles": [fields]}


def with_args(plugin, **args):
    return profile(pluginConfig=[{"name": plugin, "args": args}])


def enabled(*names, **weights):
    return {"enabled": [*({"name": name} for name in names), *({"name": n, "weight": w} for n, w in weights.items())]}


def disabled(*names):
    return {"disabled": [{"name": name} for name in names]}


def term(app, key=HOSTNAME, **more):
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **more}


def near(app, key=HOSTNAME, **more):
    return {"affinity": {"podAffinity": {REQUIRED: [term(app, key, **more)]}}}


def away_from(app, key=HOSTNAME, **more):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term(app, key, **more)]}}}


def spread(app, key=ZONE, when="DoNotSchedule", **more):
    return {"topologySpreadConstraints": [term(app, key, maxSkew=1, whenUnsatisfiable=when, **more)]}
