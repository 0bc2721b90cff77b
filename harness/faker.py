"""A Faker provider for fleets and workloads that look like somebody's real ones.

fake = Faker()
fake.add_provider(KubernetesProvider)
fake.seed_instance(cluster.seed)
cluster.apply(fake.kube_fleet(50), fake.kube_workloads(20))
"""

from __future__ import annotations

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

from faker.providers import BaseProvider

from harness import make

__all__ = ["KubernetesProvider"]

_REGIONS = ("eu-west-1", "eu-central-1", "us-east-1", "us-west-2", "ap-south-1")
_GIB_PER_CORE = {"general": 4, "compute": 2, "memory": 8}
_CORES = (4, 8, 8, 16, 16, 32)
_TEAMS = ("billing", "catalog", "checkout", "identity", "inventory", "media", "orders", "search", "shipping")
# A role's usual millicores and mebibytes.
_ROLES = {"api": (250, 512), "web": (100, 256), "worker": (500, 1024), "cache": (250, 2048), "indexer": (1000, 2048)}
_REPLICAS = (1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 8, 12)


class KubernetesProvider(BaseProvider):
    """Makes random nodes and Deployments, as plain dicts. Other arguments are passed on to `harness.make`."""

    def kube_node(self, name: str | None = None, **options: Any) -> make.Manifest:
        """A node of a usual size, with part of its capacity reserved for the system."""
        pool = self._pick(list(_GIB_PER_CORE))
        cores = self._pick(_CORES)
        zone = options.pop("zone", None) or f"{self._pick(_REGIONS)}{self._pick('abc')}"
        labels = {
            "topology.kubernetes.io/region": zone.rstrip("abc"),
            "node.kubernetes.io/instance-type": f"{pool}-{cores}",
            "pool": pool,
            **options.pop("labels", {}),
        }
        gib = cores * _GIB_PER_CORE[pool]
        allocatable: dict[str, Any] = {"cpu": f"{cores * 990 - 50}m", "memory": f"{gib * 960 - 256}Mi"}
        name = name or f"{pool}-{self.hexify('^^^^^^^^')}"
        node = make.node(name, labels=labels, zone=zone, **(allocatable | options))
        node["status"]["capacity"] |= {
            key: size for key, size in (("cpu", str(cores)), ("memory", f"{gib}Gi")) if key not in options
        }
        return node

    def kube_fleet(self, count: int, zones: int = 3, **options: Any) -> list[make.Manifest]:
        """Nodes of mixed sizes, dealt over the zones of one region."""
        if not 1 <= zones <= 26:
            raise ValueError(f"zones must be from 1 to 26, got {zones}")
        region = self._pick(_REGIONS)
        labels = {"topology.kubernetes.io/region": region, **options.pop("labels", {})}
        return [
            self.kube_node(
                f"worker-{index}-{self.hexify('^^^^')}",
                zone=f"{region}{ascii_lowercase[index % zones]}",
                labels=labels,
                **options,
            )
            for index in range(count)
        ]

    def kube_deployment(self, name: str | None = None, **options: Any) -> make.Manifest:
        """A team's service, with a few replicas and requests that suit its role."""
        team = self._pick(_TEAMS)
        role = self._pick(list(_ROLES))
        scale = self._pick((0.5, 1, 1, 2))
        millicores, mebibytes = _ROLES[role]
        usual = {
            "replicas": self._pick(_REPLICAS),
            "cpu": f"{int(millicores * scale)}m",
            "memory": f"{int(mebibytes * scale)}Mi",
            "image": f"{team}/{role}:{self.numerify('%.#.#')}",
            "labels": {"team": team, "role": role, **options.pop("labels", {})},
        }
        return make.deployment(name or f"{team}-{role}", **(usual | options))

    def kube_workloads(self, count: int, **options: Any) -> list[make.Manifest]:
        """Deployments with distinct names."""
        workloads: dict[str, make.Manifest] = {}
        while len(workloads) < count:
            workload = self.kube_deployment(**options)
            if (name := workload["metadata"]["name"]) in workloads:
                workload = self.kube_deployment(f"{name}-{len(workloads)}", **options)
            workloads[workload["metadata"]["name"]] = workload
        return list(workloads.values())

    def _pick(self, choices: Sequence[Any]) -> Any:
        return self.generator.random.choice(choices)
