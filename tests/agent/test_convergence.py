"""Whatever is submitted, fails or restarts, pods never share a unit or a path, and each node ends as it should."""

import random

import pytest

from harness import Cluster, make
from harness.agent import Allocation, parse_pods

NODES = ("node-0", "node-1")
UNITS = ("x.service", "y.service", "z.service", "default_p0_main.service")
PATHS = ("/etc/x", "/etc/y", "/etc/z")


def soil_text(rng):
    """Pods that share nothing, though each may want what another had before."""
    bodies = {name: [f"runtime = {rng.choice(['true', 'false'])}"] for name in rng.sample("abc", rng.randint(0, 3))}
    for body in bodies.values():
        body.append(f'target = "{rng.randrange(2)}.target"')
    for item in (*UNITS, *PATHS):
        if bodies and rng.random() < 0.5:
            block = "blob" if item in PATHS else "unit"
            extra = "permanent = true" if block == "unit" else f"permissions = {rng.choice(['0600', '0644'])}"
            rng.choice(list(bodies.values())).append(f'{block} "{item}" {{ source = "{rng.randrange(2)}", {extra} }}')
    return "\n".join(f'pod "{name}" {{ {" ".join(body)} }}' for name, body in bodies.items())


def disturb(cluster, rng, texts):
    name, pod = rng.choice(NODES), f"p{rng.randrange(3)}"
    node, exists = cluster.node(name), pod in [it.name for it in cluster.list("Pod")]
    match rng.choice(["soil", "soil", "pod", "pod", "config", "wait", "fail", "recover", "reboot", "restart_agent"]):
        case "soil":
            texts[name] = soil_text(rng)
            node.soil.sync(texts[name])
        case "pod" if exists:
            cluster.delete("Pod", pod, grace_period=rng.choice([0, 30]))
        case "pod":
            main = {"name": "main", "image": "app:1", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
            spec = {"containers": [main], "volumes": [{"name": "v", "configMap": {"name": "c"}}]}
            cluster.apply(make.pod(pod, node=name, spec=spec))
        case "config":
            cluster.patch("ConfigMap", "c", {"data": {rng.choice("kl"): rng.choice(["1", "2", None])}})
        case "wait":
            cluster.advance(rng.choice([1, 20, 400]))
        case verb:
            getattr(node, verb)()
    if rng.random() < 0.8:
        cluster.settle()


def assert_nothing_is_shared(cluster):
    for agent in cluster._wiring.agents.nodes.values():
        state = agent.machine.provisioner.evaluator.state
        owners = {}
        for allocation in filter(None, [*state.finished.values(), *state.running.values()]):
            for holding in allocation.holdings():
                assert owners.setdefault(holding, allocation.name) == allocation.name


def wanted_files(cluster, name, text):
    files = {}
    for manifest in parse_pods(text):
        allocation = Allocation.from_manifest(manifest, cluster.node(name).soil.environment)
        files |= {file.path: file.source for file in (allocation.pod_unit, *allocation.units, *allocation.blobs)}
    for pod in cluster.list("Pod", fields=f"spec.nodeName={name},status.phase=Running"):
        units = [
            f"/run/systemd/system/{it}.service" for it in (f"pod-kube-default_{pod.name}", f"default_{pod.name}_main")
        ]
        files |= {path: cluster.node(name).files.get(path, "missing") for path in units}
        data = cluster.get("ConfigMap", "c").get("data", {})
        files |= {f"/var/lib/kubelet/pods/default_{pod.name}/volumes/v/{key}": value for key, value in data.items()}
    return files


def check(seed):
    rng, texts = random.Random(seed), dict.fromkeys(NODES, "")
    with Cluster(seed=seed) as cluster:
        cluster.apply(make.nodes(2), make.config_map("c", {"k": "0"}))
        cluster.image("*", stops_in=rng.choice([0, 5]))
        faults = cluster.react("agent.*", lambda action: False if rng.random() < 0.2 else None)
        for _ in range(40):
            disturb(cluster, rng, texts)
            assert_nothing_is_shared(cluster)

        faults.remove()
        for name in NODES:
            cluster.node(name).recover()
        cluster.advance("20m")
        for name in NODES:
            # Pods that swap units wait for each other by design, and some hold a Kubernetes pod's unit.
            if cluster.node(name).soil.blocked:
                texts[name] = ""
                cluster.node(name).soil.sync("")
        cluster.advance("10m")

        assert {pod["status"]["phase"] for pod in cluster.list("Pod")} <= {"Running", "Failed"}
        for name in NODES:
            wanted = wanted_files(cluster, name, texts[name])
            assert dict(cluster.node(name).files) == wanted
            units = {path.rpartition("/")[2]: True for path in wanted if path.endswith(".service")}
            assert {unit.name: unit.active for unit in cluster.node(name).units.values()} == units


@pytest.mark.parametrize("seed", range(40))
def test_nodes_converge_once_faults_stop(seed):
    check(seed)
