"""Under random API faults during random edits, workloads end where they would without faults, and within bounds."""

from collections import Counter
from random import Random

import pytest

from harness import ApiError, Cluster, LostResponse, make
from tests.conformance.controllers import manifests as m

SEEDS = range(6)
ROLLING = ("Deployment", "StatefulSet", "DaemonSet")


def fail_at_random(cluster, seed):
    rng = Random(seed)

    def fail(action):
        if action.actor.endswith(("-controller", "garbage-collector")) and rng.random() < 0.25:
            raise rng.choice([ApiError(500), ApiError(409), ApiError(429), LostResponse()])

    return cluster.react("api.*", fail)


def with_image(cluster, kind, name, image):
    cluster.patch(kind, name, {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}})


def edit_at_random(cluster, rng):
    kind = rng.choice(ROLLING)
    if kind != "DaemonSet" and rng.random() < 0.5:
        cluster.patch(kind, kind.lower(), {"spec": {"replicas": rng.randrange(6)}})
    else:
        with_image(cluster, kind, kind.lower(), f"app:{rng.randrange(3)}")
    cluster.advance(rng.choice([0, 0.01, 1, 5]))


def outcome(cluster):
    """What a user would look at. How many revisions it took depends on which edits were seen on their own."""

    def numbers(obj):
        return {key: value for key, value in obj["status"].items() if isinstance(value, int)}

    pods = cluster.list("Pod")
    (endpoints,) = cluster.list("Endpoints", "default", labels="endpoints.kubernetes.io/managed-by")
    return {
        "pods": Counter(
            (pod.labels["app"], pod["spec"]["containers"][0]["image"], pod["status"]["phase"]) for pod in pods
        ),
        "finalizers": [pod.name for pod in pods if "finalizers" in pod["metadata"]],
        "statuses": {obj.name: numbers(obj) for kind in (*ROLLING, "Job", "pdb") for obj in cluster.list(kind)},
        "addresses": sum(len(subset["addresses"]) for subset in endpoints.get("subsets", ())),
        "slices": sum(len(each.get("endpoints") or ()) for each in cluster.list("EndpointSlice", "default")),
        "volumes": Counter(volume["status"]["phase"] for volume in cluster.list("PersistentVolume")),
        "namespaces": [namespace.name for namespace in cluster.list("Namespace")],
    }


def run(seed, *, has_faults):
    cluster, rng = Cluster(seed=seed), Random(seed)
    cluster.image("app:*", ready_after=2, stops_in=1)
    cluster.image("task:good", runs_for=3)
    cluster.image("task:bad", runs_for=3, exit_code=1)
    faults = fail_at_random(cluster, seed) if has_faults else None
    indexed = {"completionMode": "Indexed"}
    cluster.apply(
        make.nodes(3),
        m.changed(m.local_class(), metadata={"name": "disk"}, provisioner="disk.example.com"),
        *(make.deployment("deployment", 4), make.stateful_set("statefulset", 3), make.daemon_set("daemonset")),
        make.service("deployment"),
        make.disruption_budget("budget", min_available=1, selector={"app": "deployment"}),
        make.job("good", 5, 2, image="task:good"),
        m.changed(make.job("indexed", 4, 2, image="task:good"), spec=indexed),
        m.changed(make.job("bad", image="task:bad"), spec={"backoffLimit": 2}),
        m.changed(make.job("per-index", 2, 2, image="task:bad"), spec={"backoffLimitPerIndex": 1, **indexed}),
        make.cron_job("cron", "30 0 * * *", image="task:good"),
        m.claim("data", storageClassName="disk"),
        m.changed(m.pod_using("data"), metadata={"labels": {"app": "user"}}),
        *(make.namespace("doomed"), make.deployment("a", 2, namespace="doomed"), make.deployment("doomed", 2)),
    )
    for _ in range(8):
        edit_at_random(cluster, rng)
    cluster.delete("Namespace", "doomed")
    cluster.delete("Deployment", "doomed", propagation=rng.choice(["Background", "Foreground"]))
    cluster.advance("3h")
    assert faults is None or len(faults.actions.where(failed=True)) > 20
    return outcome(cluster)


@pytest.mark.parametrize("seed", SEEDS)
def test_faults_change_no_outcome(seed):
    assert run(seed, has_faults=True) == run(seed, has_faults=False)


@pytest.mark.parametrize("seed", range(20))
def test_a_rollout_stays_within_its_bounds(seed):
    rng = Random(seed)
    kind, replicas = rng.choice(["Deployment", "Deployment", "DaemonSet"]), rng.randrange(3, 8)
    surge, unavailable = rng.choice([(1, 0), (0, 1), (2, 0), (0, 2)] + [(2, 1), (1, 2)] * (kind == "Deployment"))
    strategy = m.rolling(surge, unavailable)
    cluster = Cluster(seed=seed)
    cluster.image("app:*", ready_after=2, stops_in=1)
    workload = (
        m.deployment(replicas, strategy=strategy) if kind == "Deployment" else m.daemon_set(updateStrategy=strategy)
    )
    cluster.apply(make.nodes(replicas, labels={"pool": "shared"}), workload)
    cluster.advance(5)

    def is_within_bounds():
        active = [pod for pod in cluster.list("Pod") if "deletionTimestamp" not in pod["metadata"]]
        ready = [pod for pod in active if any(each["ready"] for each in pod["status"].get("containerStatuses", ()))]
        return len(active) <= replicas + surge and len(ready) >= replicas - unavailable

    cluster.always(is_within_bounds)
    fail_at_random(cluster, seed)
    for image in [f"app:{rng.randrange(4)}" for _ in range(4)] + ["app:last"]:
        with_image(cluster, kind, "web", image)
        cluster.advance(rng.choice([0, 0.01, 1, 3, 7]))
    cluster.advance("2h")

    assert [pod["spec"]["containers"][0]["image"] for pod in cluster.list("Pod")] == ["app:last"] * replicas
