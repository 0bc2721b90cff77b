"""Pods of any shape, under any treatment, only ever report what the API accepts and a kubelet could have said."""

import random
from contextlib import suppress

import pytest

from harness import Cluster, make
from tests.agent.helpers import NODE, container, probe, run

SCRIPTS = {
    "plain": {},
    "slow": {"starts_in": 3, "ready_after": 25, "stops_in": 40},
    "brief": {"runs_for": 7},
    "broken": {"runs_for": 2, "exit_code": 1},
    "hanging": {"hangs_after": 15, "stops_in": 2},
    "absent": {"pull_error": True},
}


def random_container(rng, name, is_init=False):
    fields = {"image": rng.choice([*SCRIPTS, "plain", "brief"])}
    if is_init and rng.random() < 0.6:
        return container(name, **fields)
    fields |= {kind: probe() for kind in ("startupProbe", "readinessProbe", "livenessProbe") if rng.random() < 0.3}
    return container(name, **fields, **({"restartPolicy": "Always"} if is_init else {}))


def change_image(cluster, rng):
    pod = cluster.get("Pod", "web").to_dict()
    field = rng.choice([field for field in ("containers", "initContainers") if field in pod["spec"]])
    rng.choice(pod["spec"][field])["image"] = rng.choice(list(SCRIPTS))
    cluster.patch("Pod", "web", {"spec": {field: pod["spec"][field]}})


def disturb(cluster, rng):
    pod, node = cluster.pod("web"), cluster.node(NODE)
    verbs = [pod.crash, pod.complete, pod.hang, lambda: pod.set_ready(rng.random() < 0.5)]
    verbs += [
        node.reboot,
        node.restart_agent,
        node.fail,
        node.recover,
        node.recover,
        lambda: change_image(cluster, rng),
    ]
    with suppress(RuntimeError):  # Nothing may be running just now.
        rng.choice(verbs)()
    cluster.advance(rng.choice([0, 1, 10, 30]))


def check(seed):
    rng = random.Random(seed)
    with Cluster(seed=seed, scheduler=False, controllers={"node-lifecycle"}) as cluster:
        for image, script in SCRIPTS.items():
            cluster.image(image, **script)
        faults = cluster.react("agent.command", lambda action: False if rng.random() < 0.1 else None)
        cluster.apply(make.nodes(1))
        run(
            cluster,
            containers=[random_container(rng, f"c{n}") for n in range(rng.randint(1, 2))],
            initContainers=[random_container(rng, f"i{n}", is_init=True) for n in range(rng.randint(0, 2))],
            restartPolicy=rng.choice(["Always", "OnFailure", "Never"]),
            activeDeadlineSeconds=rng.choice([None, None, 100]),
        )
        for _ in range(12):
            disturb(cluster, rng)
        faults.remove()
        cluster.node(NODE).recover()
        cluster.delete("Pod", "web")
        cluster.advance(60)

        assert (cluster.list("Pod"), cluster.node(NODE).units, list(cluster.node(NODE).files)) == ([], {}, [])
        cluster.actions.where("api.*", failed=True).assert_none()
        reports = [action.object["status"] for action in cluster.actions.where("api.update", actor="agent", name="web")]
        order = [{"Pending": 0, "Running": 1}.get(report["phase"], 2) for report in reports]
        assert order == sorted(order)
        for report in reports:
            entries = [*report.get("initContainerStatuses", ()), *report["containerStatuses"]]
            assert report["phase"] in ("Pending", "Running") or not any("running" in it["state"] for it in entries)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_pod_under_random_treatment(seed):
    check(seed)
