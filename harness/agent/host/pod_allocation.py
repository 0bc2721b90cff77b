"""A Kubernetes pod as the evaluator sees it: a unit for each container, blobs for its volumes, and the pod's own unit.

The pod's unit stands for the sandbox. The containers' units carry no commands, because a plan can't know when a
container may start: that depends on init containers, pulls and backoffs. Their worker gives those commands.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from harness.agent.soil.allocation import DEFAULT_PATHS, Allocation, Blob, PodUnitText, UnitFile
from harness.model.frozen import Json, derived
from harness.model.objects import Object, key_of

NAMESPACE = "kube"


def allocate(pod: Object, containers: Sequence[Json], blobs: Sequence[Blob]) -> Allocation:
    """The allocation of a pod. Its name is `namespace/name`, which no soil pod can have."""
    namespace, name = key_of(pod)
    sources = [_unit_source(container) for container in containers]
    units = [_unit(namespace, name, it["name"], source) for it, source in zip(containers, sources, strict=True)]
    allocation = Allocation(f"{namespace}/{name}", NAMESPACE, units, blobs, origin=(pod.uid, sources, blobs))
    path = f"{DEFAULT_PATHS.runtime}/pod-{NAMESPACE}-{namespace}_{name}.service"
    allocation.pod_unit = UnitFile(path, PodUnitText(allocation), "start", "", "stop", permanent=True)
    return allocation


def container_unit(pod: Object, container: str) -> UnitFile:
    """A container's unit, without its text."""
    return _unit(pod.namespace, pod.name, container, "")


def _unit(namespace: str, pod: str, container: str, source: str) -> UnitFile:
    return UnitFile(f"{DEFAULT_PATHS.runtime}/{namespace}_{pod}_{container}.service", source, "", "", "")


def container_of(unit_name: str) -> str | None:
    """The container that a unit of a Kubernetes pod runs. The pod's own unit has none."""
    parts = unit_name.split("_")
    return parts[-1].removesuffix(".service") if len(parts) > 2 else None


@derived
def _unit_source(container: Json) -> str:
    words = [container.get("image", ""), *(container.get("command") or ()), *(container.get("args") or ())]
    return f"[Unit]\nDescription={container['name']}\n[Service]\nExecStart=/usr/bin/run-container {shlex.join(words)}\n"
