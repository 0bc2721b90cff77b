"""Requests as plugins see them, and as scoring does: there a container that asks for nothing counts for a little."""

from __future__ import annotations

from collections.abc import Sequence

from harness.model.frozen import EMPTY, FrozenDict, Json, derived
from harness.model.resources import Amounts, pod_requests, pod_total, rounded

_ASSUMED = {"cpu": "100m", "memory": "200Mi"}


class Quantities(FrozenDict):
    """Amounts by resource, with 0 for the rest. Read-only, as a change would reach every pod with equal requests."""

    __slots__ = ()

    def __missing__(self, resource: str) -> int:
        return 0


def requests_when_incoming(pod: Json, requests: Amounts) -> Amounts:
    """For the pod that is being scheduled, whose pod-level resources upstream overlooks here."""
    spec = pod["spec"]
    if "initContainers" in spec or "overhead" in spec or "resources" in spec:
        return rounded(pod_total(spec, missing=_ASSUMED, pod_level=False))
    for container in spec["containers"]:
        own = (container.get("resources") or EMPTY).get("requests") or EMPTY
        if "cpu" not in own or "memory" not in own:
            return _padded(spec["containers"])
    return requests


def requests_when_placed(pod: Json, incoming: Amounts) -> Amounts:
    """For a pod on a node. With pod-level resources, only what the whole pod lacks is assumed."""
    spec = pod["spec"]
    if "resources" not in spec or not spec["resources"].get("requests"):
        return incoming
    requests = pod_requests(pod)
    return rounded(pod_total(spec, missing={name: little for name, little in _ASSUMED.items() if name not in requests}))


@derived
def _padded(containers: Sequence[Json]) -> Amounts:
    return rounded(pod_total({"containers": containers}, missing=_ASSUMED))
