"""The ConfigMaps and Secrets without which a pod does not start."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from harness.model.frozen import EMPTY, Json, dig
from harness.model.service_accounts import without_token


class Reference(NamedTuple):
    """A ConfigMap or a Secret in the pod's namespace, and the keys that it must have."""

    kind: str
    name: str
    keys: list[str]


def required_references(spec: Json) -> Iterator[Reference]:
    """Those of a pod's volumes and environment that are not optional."""
    for volume in without_token(spec.get("volumes") or ()):
        for source in dig(volume, ("projected", "sources")) or (volume,):
            yield from _required(source.get("configMap"), source.get("secret"))
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        for source in container.get("envFrom") or ():
            yield from _required(source.get("configMapRef"), source.get("secretRef"))
        for variable in container.get("env") or ():
            source = variable.get("valueFrom") or EMPTY
            yield from _required(source.get("configMapKeyRef"), source.get("secretKeyRef"))


def _required(config_map: Json | None, secret: Json | None) -> Iterator[Reference]:
    for kind, reference in (("ConfigMap", config_map), ("Secret", secret)):
        if reference and not reference.get("optional"):
            keys = [item["key"] for item in (reference, *(reference.get("items") or ())) if "key" in item]
            yield Reference(kind, reference.get("secretName") or reference.get("name", ""), keys)
