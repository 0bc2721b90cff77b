"""Print the distinct digests that each example program's action log and final objects have, over many runs.

PYTHONHASHSEED=1 python -m tests.programs.replay --runs 20
"""

import argparse
import hashlib
import json
import runpy
from pathlib import Path

import kopf
from kubernetes.leaderelection import electionconfig, leaderelection
from kubernetes.leaderelection.resourcelock.configmaplock import ConfigMapLock

from harness import ApiError, Cluster, make
from harness.kopf import operator

EXAMPLES = Path(__file__).parents[2] / "examples"


def kopf_operator(cluster):
    """With more kinds to watch than the example has, since kopf keeps them in a set."""
    registry = kopf.OperatorRegistry()
    for resource in ("pods", "nodes", "deployments"):
        kopf.on.event(resource, registry=registry, id=resource)(lambda **_: None)
    cluster.apply(EXAMPLES / "kopf_operator/website_crd.yaml", make.nodes(2), make.config_map("websites"))
    for name in ("blog", "shop", "wiki"):
        cluster.apply(f"{{apiVersion: example.com/v1, kind: Website, metadata: {{name: {name}}}, spec: {{image: a}}}}")
    cluster.image("*", starts_in="5s")
    cluster.react("api.create", kind="Deployment", times=1, raises=ApiError(500))
    program = cluster.start(operator(EXAMPLES / "kopf_operator/website_operator.py", registry=registry))
    cluster.advance("2s")
    program.restart()
    cluster.advance("11m")
    cluster.delete("Website", "shop")
    cluster.advance("1m")


def informer(cluster):
    cluster.apply(make.namespace("backup"))
    cluster.react("api.create", namespace="backup", kind="Secret", times=2, raises=ApiError(500))
    program = cluster.start(runpy.run_path(EXAMPLES / "informer/secret_mirror.py")["Mirror"]().run)
    for name in "abcd":
        cluster.apply(f"{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, labels: {{mirror: 'true'}}}}}}")
    cluster.advance("1m")
    program.disconnect()
    cluster.delete("Secret", "a")
    cluster.advance("1m")
    program.reconnect()
    cluster.advance("1h")


def janitor(cluster):
    cluster.image("*", runs_for="10m")
    cluster.apply(make.node("a"), make.cron_job("report", "0 2 * * *"))
    cluster.start(runpy.run_path(EXAMPLES / "janitor/janitor.py")["main"])
    cluster.advance("7d")


def election(cluster):
    def candidate(name):
        config = electionconfig.Config(ConfigMapLock("lock", "default", name), 17, 15, 5, int, int)
        return cluster.start(lambda: leaderelection.LeaderElection(config).run(), name=name, restarts=True)

    first, _ = candidate("a"), candidate("b")
    cluster.advance("1m")
    first.disconnect()
    cluster.advance("2m")


STORIES = {"kopf": kopf_operator, "informer": informer, "janitor": janitor, "election": election}


def digest(story, seed):
    with Cluster(seed=seed) as cluster:
        story(cluster)
    log = [(action.time, action.point, action.describe(), action.object, action.patch) for action in cluster.actions]
    objects = [cluster.list(kind) for kind in ("ConfigMap", "Secret", "Deployment", "Pod", "Event")]
    return hashlib.sha256(json.dumps([log, objects], default=str, sort_keys=True).encode()).hexdigest()[:12]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--only", choices=STORIES)
    options = parser.parse_args()
    found = {
        f"{name}, seed {seed}": sorted({digest(story, seed) for _ in range(options.runs)})
        for name, story in STORIES.items()
        if options.only in (None, name)
        for seed in (0, 1)
    }
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
