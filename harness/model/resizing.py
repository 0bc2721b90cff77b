"""Pods that are resized in place, whose containers may hold other resources than their spec asks for."""

from __future__ import annotations

from operator import itemgetter

from harness.model.conditions import conditions_of
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, replace
from harness.model.objects import Object
from harness.model.quantity import parse_quantity
from harness.model.resources import is_sidecar

PENDING = "PodResizePending"
IN_PROGRESS = "PodResizeInProgress"
_CONDITIONS = frozenset([PENDING, IN_PROGRESS])
_TYPE = itemgetter("type")
_STATUS_LISTS = ("initContainerStatuses", "containerStatuses")


def is_resizing(pod: Json) -> bool:
    """Whether the pod's node has yet to accept a resize, or to carry it out."""
    return not _CONDITIONS.isdisjoint(map(_TYPE, conditions_of(pod)))


def with_held_requests(pod: Object) -> Object:
    """The pod as a scheduler counts it: each container requests the most that it has, is allocated, or is to get."""
    if not is_resizing(pod):
        return pod
    is_infeasible = any(it["type"] == PENDING and it.get("reason") == "Infeasible" for it in conditions_of(pod))
    entries = {entry["name"]: entry for key in _STATUS_LISTS for entry in pod["status"].get(key) or ()}

    def holding(container: Json) -> Json:
        entry = entries.get(container["name"], EMPTY)
        if "resources" not in entry:
            return container
        own = container.get("resources") or EMPTY
        wanted = None if is_infeasible else own.get("requests")
        requests = _largest(wanted, entry["resources"].get("requests"), entry.get("allocatedResources"))
        return FrozenDict(container, resources=FrozenDict(own, requests=requests))

    spec = pod["spec"]
    first = [holding(it) if is_sidecar(it) else it for it in spec.get("initContainers") or ()]
    containers = FrozenList(map(holding, spec["containers"]))
    return Object(pod, spec=replace(spec, containers=containers, initContainers=first or None))


def _largest(*resource_lists: Json | None) -> FrozenDict:
    largest: dict[str, str] = {}
    for resources in filter(None, resource_lists):
        for name, quantity in resources.items():
            if name not in largest or parse_quantity(quantity) > parse_quantity(largest[name]):
                largest[name] = quantity
    return FrozenDict(largest)
