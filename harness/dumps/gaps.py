"""Filling in what a dump has left out, but its running pods evidently have.

`kubectl get all` has no ConfigMaps, Secrets, claims or classes. Without them no replacement would start, and every
policy would seem to converge.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from harness.api import Api, direct
from harness.core.clock import MICROS
from harness.core.wording import counted
from harness.model.frozen import Json, dig
from harness.model.manifests import Manifest
from harness.model.objects import Object
from harness.model.pods import node_name, phase, priority
from harness.model.references import required_references
from harness.model.service_accounts import without_token
from harness.model.storage import BIND_COMPLETED

Need = tuple[str, str, dict[str, Any]]
"""The kind and name of an object, and what it must hold."""

_API_VERSIONS = {"PriorityClass": "scheduling.k8s.io/v1", "RuntimeClass": "node.k8s.io/v1"}
_CLUSTER_WIDE = ("PriorityClass", "RuntimeClass", "PersistentVolume")
_SIZE = {"storage": "1Gi"}


def fill_gaps(api: Api, *, with_data: bool = True) -> list[str]:
    """Returns notes on what was made up. ConfigMaps and Secrets are among it only `with_data`."""
    missing: dict[tuple[str, str, str], dict[str, Any]] = {}
    for pod in api.objects("Pod").values():
        if not node_name(pod) or phase(pod) != "Running":
            continue
        for kind, name, content in _needs(api, pod):
            if "data" in content and not with_data:
                continue
            if name and name != "kube-root-ca.crt" and api.find(kind, name, pod.namespace) is None:
                known = missing.setdefault((kind, "" if kind in _CLUSTER_WIDE else pod.namespace, name), content)
                if "data" in content:
                    known["data"].update(content["data"])
    if not missing:
        return []
    direct.load(api, [Manifest(_manifest(*key, content)) for key, content in missing.items()])
    kinds = Counter(kind for kind, _, _ in missing)
    made = ", ".join(counted(count, f"{kind} object") for kind, count in kinds.items())
    caveat = "; those volumes can follow their pods to any node" if "PersistentVolume" in kinds else ""
    return [f"running pods refer to objects that are missing, so placeholders were made for {made}{caveat}"]


def catch_up_clock(api: Api) -> list[str]:
    """A dump from after the cluster's time would have pods of negative age."""
    stamps = [pod["metadata"].get("creationTimestamp", "") for pod in api.objects("Pod").values()]
    conditions = (entry for node in api.objects("Node").values() for entry in dig(node, ("status", "conditions")) or ())
    latest = max([*stamps, *(entry.get("lastHeartbeatTime") or "" for entry in conditions)], default="")
    if not latest or (gap := -api.clock.since(latest)) <= 0:
        return []
    api.clock.move_to(api.clock.micros + round(gap * MICROS))
    return [f"the objects are newer than the cluster's clock, so the copy starts at {api.clock.timestamp}"]


def _manifest(kind: str, namespace: str, name: str, content: Json) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **content.get("metadata", {})}
    return {"apiVersion": _API_VERSIONS.get(kind, "v1"), "kind": kind, **content, "metadata": metadata}


def _needs(api: Api, pod: Object) -> Iterator[Need]:
    spec = pod["spec"]
    if name := spec.get("priorityClassName"):
        policy = spec.get("preemptionPolicy", "PreemptLowerPriority")
        yield "PriorityClass", name, {"value": priority(pod), "preemptionPolicy": policy}
    if name := spec.get("runtimeClassName"):
        overhead = {"overhead": {"podFixed": spec["overhead"]}} if "overhead" in spec else {}
        yield "RuntimeClass", name, {"handler": "stand-in", **overhead}
    for volume in without_token(spec.get("volumes") or ()):
        if name := dig(volume, ("persistentVolumeClaim", "claimName")):
            yield from _storage(api, pod.namespace, name)
    for kind, name, keys in required_references(spec):
        yield kind, name, {"data": dict.fromkeys(keys, "")}


def _storage(api: Api, namespace: str, name: str) -> Iterator[Need]:
    claim = api.find("PersistentVolumeClaim", name, namespace)
    volume = f"stand-in-{namespace}-{name}" if claim is None else dig(claim, ("spec", "volumeName")) or ""
    common = {"accessModes": ["ReadWriteOnce"]}
    bound = {"status": {"phase": "Bound"}}
    yield (
        "PersistentVolumeClaim",
        name,
        {
            "metadata": {"annotations": {BIND_COMPLETED: "yes"}},
            "spec": {**common, "resources": {"requests": _SIZE}, "volumeName": volume},
            **bound,
        },
    )
    holder = {"namespace": namespace, "name": name}
    spec = {**common, "capacity": _SIZE, "claimRef": holder, "nfs": {"server": "stand-in.invalid", "path": "/"}}
    yield "PersistentVolume", volume, {"spec": spec, **bound}
