"""What every case is made of: a few nodes, the pods on them, and the probe."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
RACK = "example.com/rack"
GPU = "example.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
MI = 1 << 20

APPS = ["web", "api", "cache", "db", "queue"]
ZONES = ["east-a", "east-b", "east-c", "west-a"]
NAMESPACES = {
    "default": {},
    "shop": {"team": "retail", "env": "prod"},
    "shop-dev": {"team": "retail", "env": "dev"},
    "data": {"team": "analytics", "env": "prod"},
}
PRIORITIES = {"scavenger": -10, "low": 100, "medium": 1000, "high": 10000, "urgent": 1000000, "polite": 10000}
NODE_LABELS = {
    "pool": ["general", "compute", "batch"],
    "disk": ["ssd", "hdd"],
    "kubernetes.io/arch": ["amd64", "amd64", "arm64"],
    "generation": ["3", "4", "5", "10", "legacy"],
}
TAINTS = [("dedicated", "batch"), ("dedicated", "infra"), ("spot", "true"), ("maintenance", ""), (GPU, "present")]
CPUS = ["10m", "50m", "100m", "0.1", "250m", "333m", "0.5", "750m", "1", "1e0", "1.5", "0.0005", "2", "0"]
MEMORIES = ["64Mi", "128Mi", "200M", "129e6", "0.5Gi", "1e9", "1Gi", "1.1Gi", "1500M", "2Gi", "1e3", "300000Ki", "0"]
IMAGE_SIZES_MI = {
    "web:1.4": 180,
    "api:2.0": 420,
    "api:latest": 430,
    "db:16": 760,
    "trainer:latest": 4200,
    "proxy:1.30": 60,
    "init:latest": 5,
    "images.example:5000/etl:latest": 1300,
    "queue@sha256:" + "5c" * 32: 950,
}


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def fixtures() -> list[Json]:
    """Objects that have the same definition in every case, so a recorder creates them once."""
    objects = [manifest("v1", "Namespace", name) for name in NAMESPACES]
    for namespace in objects:
        namespace["metadata"]["labels"] = NAMESPACES[namespace["metadata"]["name"]]
    for name, value in PRIORITIES.items():
        policy = "Never" if name == "polite" else "PreemptLowerPriority"
        objects.append(manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy=policy))
    overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
    return [*objects, manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox", overhead=overhead)]


def container(name: str, image: str, **requests: str) -> Json:
    return {"name": name, "image": image, "resources": {"requests": requests} if requests else {}}


def requirement(key: str, operator: str, *values: str) -> Json:
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def labels_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].setdefault("labels", {})


def resources_of(pod: Json) -> Json:
    return pod["spec"]["containers"][0]["resources"]


class Draft:
    """A case under construction. A `status` on an object is to be written after the object is created."""

    def __init__(self, rng: random.Random, family: str) -> None:
        self.rng = rng
        self.family = family
        self.profiles: list[Json] = []
        self.others: list[Json] = []
        self.pods: list[Json] = []
        self.terminating: set[str] = set()
        self.free: dict[str, list[int]] = {}  # millicores and MiB that no plain pod has taken yet
        self.namespace = rng.choice(["default", "default", "shop"])
        self.zones = ZONES[: rng.choice([1, 2, 2, 3, 3, 3, 4])]
        self.nodes: list[Json] = []
        self.add_nodes(rng.choice([2, 3, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10, 12]))
        self.app = rng.choice(APPS[:3])
        self.probe = self._pod("probe", self.app, self.namespace, rng.choice([100, 250, 500]), rng.choice([128, 512]))

    @property
    def config(self) -> Json | None:
        if not self.profiles:
            return None
        return {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "profiles": self.profiles,
        }

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def some(self, items: Sequence[Any], low: int, high: int) -> list[Any]:
        return self.rng.sample(list(items), min(len(items), self.rng.randint(low, high)))

    def add_nodes(self, count: int) -> None:
        for _ in range(count):
            self.nodes.append(self._node(f"node-{len(self.nodes) + 1}", self.rng.choice(self.zones)))

    def add_pod(self, node: Json | None = None, *, app: str = "", namespace: str = "", share: float = 0) -> Json | None:
        """Binds a pod that takes `share` of the node's free room (default: a little). None once there are 30."""
        if len(self.pods) >= 30:
            return None
        node = node or self.rng.choice(self.nodes)
        free = self.free[name_of(node)]
        cpu = int(free[0] * (share or self.rng.uniform(0.02, 0.3))) // 10 * 10
        memory = int(free[1] * (share or 0.3) * self.rng.uniform(0.1, 1)) // 16 * 16
        free[0] -= cpu
        free[1] -= memory
        app = app or self.rng.choice(APPS)
        pod = self._pod(f"{app}-{len(self.pods) + 1}", app, namespace or self.namespace, cpu, memory)
        pod["spec"]["nodeName"] = name_of(node)
        self.pods.append(pod)
        return pod

    def add_pods(self, low: int, high: int, **options: Any) -> list[Json]:
        return [pod for _ in range(self.rng.randint(low, high)) if (pod := self.add_pod(**options))]

    def drop_label(self, key: str, probability: float) -> None:
        for node in self.nodes:
            if self.chance(probability):
                labels_of(node).pop(key, None)

    def _node(self, name: str, zone: str) -> Json:
        cores = self.rng.choice([2, 2, 4, 4, 8, 16])
        cpu, memory = cores * 1000, cores * self.rng.choice([2, 4, 4, 8]) * 1024
        capacity = {"cpu": str(cores), "memory": f"{memory}Mi", "pods": "110"}
        if self.chance(0.6):
            cpu, memory = cpu - self.rng.choice([70, 100, 250]), memory - self.rng.randint(200, 900)
        self.free[name] = [cpu, memory]
        node = manifest(
            "v1",
            "Node",
            name,
            spec={},
            status={
                "capacity": capacity,
                "allocatable": {"cpu": f"{cpu}m", "memory": f"{memory * 1024}Ki", "pods": "110"},
                "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            },
        )
        labels_of(node).update({HOSTNAME: name, ZONE: zone, REGION: zone.split("-")[0]})
        labels_of(node)[RACK] = f"{zone}-{self.rng.randint(1, 2)}"
        labels_of(node).update(
            {key: self.rng.choice(values) for key, values in NODE_LABELS.items() if self.chance(0.85)}
        )
        return node

    def _pod(self, name: str, app: str, namespace: str, cpu: int, memory: int) -> Json:
        main = container("main", f"{app}:stable", cpu=f"{cpu}m", memory=f"{memory}Mi")
        pod = manifest("v1", "Pod", name, namespace, spec={"containers": [main]})
        labels_of(pod).update(app=app, revision=self.rng.choice(["r1", "r2", "r2"]))
        if self.chance(0.6):
            labels_of(pod)["tier"] = "front" if app in APPS[:2] else "back"
        return pod


def offer(node: Json, resource: str, amount: str) -> None:
    node["status"]["capacity"][resource] = node["status"]["allocatable"][resource] = amount


def demand(pod: Json, resource: str, amount: str) -> None:
    for side in ("requests", "limits"):
        resources_of(pod).setdefault(side, {})[resource] = amount
