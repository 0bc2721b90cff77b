"""The admission plugin LimitRanger: default requests and limits, and bounds on them."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.admission.common import refusal
from harness.api.defaults.pods import container_totals
from harness.api.indexers import by_namespace
from harness.api.write import Write
from harness.model.frozen import EMPTY, Json, merge
from harness.model.objects import Object
from harness.model.quantity import parse_quantity

_CONTAINERS = {"containers": "container", "initContainers": "init container"}


def _ranges(write: Write) -> list[list[Json]]:
    """The items of each LimitRange in the namespace."""
    if not write.objects("limitranges"):
        return []
    return [each["spec"].get("limits", []) for each in write.index("limitranges", by_namespace)[write.new.namespace]]


def default_pod(write: Write) -> Object | None:
    pod = write.new
    for items in _ranges(write):
        for item in items:
            if item["type"] == "Container":
                pod = _with_defaults(
                    pod, {"requests": item.get("defaultRequest", EMPTY), "limits": item.get("default", EMPTY)}
                )
    return pod


def _with_defaults(pod: Object, defaults: Json) -> Object:
    notes, changes = [], {}
    for key, noun in _CONTAINERS.items():
        containers = list(pod["spec"].get(key, ()))
        for index, container in enumerate(containers):
            for side, amounts in defaults.items():
                added = {
                    name: amounts[name]
                    for name in sorted(amounts)
                    if name not in container["resources"].get(side, EMPTY)
                }
                if added:
                    containers[index] = merge(containers[index], {"resources": {side: added}})
                    notes.append(f"{', '.join(added)} {side[:-1]} for {noun} {container['name']}")
                    changes[key] = containers
    if notes:
        annotations = {"kubernetes.io/limit-ranger": f"LimitRanger plugin set: {'; '.join(notes)}"}
        pod = merge(pod, {"metadata": {"annotations": annotations}, "spec": changes})
    return pod


def check_pod(write: Write) -> None:
    for items in _ranges(write):
        faults = [
            fault
            for item in items
            for usage in _usages(write.new["spec"], item["type"])
            for fault in _faults(item, usage)
        ]
        if faults:
            raise refusal(write, *faults)


def _usages(spec: Json, limit_type: str) -> list[Json]:
    if limit_type == "Container":
        return [container["resources"] for key in _CONTAINERS for container in spec.get(key, ())]
    if limit_type == "Pod":
        own = spec.get("resources", EMPTY)
        return [{side: container_totals(spec, side) | own.get(side, EMPTY) for side in ("requests", "limits")}]
    return []


def check_claim(write: Write) -> None:
    if write.old is not None and "deletionTimestamp" in write.old["metadata"]:
        return
    # A claim has no limits, so its requests are held to both bounds.
    requests = write.new["spec"]["resources"].get("requests", EMPTY)
    for items in _ranges(write):
        bounds = [
            {key: item[key] for key in ("type", "min", "max") if key in item}
            for item in items
            if item["type"] == "PersistentVolumeClaim"
        ]
        if faults := [fault for item in bounds for fault in _faults(item, {"requests": requests}, needs_limit=False)]:
            raise refusal(write, *faults)


def _faults(item: Json, usage: Json, needs_limit: bool = True) -> Iterator[str]:
    amounts = {"request": usage.get("requests", EMPTY), "limit": usage.get("limits", EMPTY)}
    upper = ("limit", "request") if needs_limit else ("request",)
    for key, word, sign, sides in (("min", "minimum", 1, ("request", "limit")), ("max", "maximum", -1, upper)):
        for name, bound in item.get(key, EMPTY).items():
            rule = f"{word} {name} usage per {item['type']} is {bound}"
            beyond = [
                side
                for side in sides
                if name in amounts[side] and sign * parse_quantity(amounts[side][name]) < sign * parse_quantity(bound)
            ]
            if name not in amounts[sides[0]]:
                yield f"{rule}.  No {sides[0]} is specified"
            elif beyond:
                yield f"{rule}, but {beyond[0]} is {amounts[beyond[0]][name]}"
    for name, bound in item.get("maxLimitRequestRatio", EMPTY).items():
        rule = f"{name} max limit to request ratio per {item['type']} is {bound}"
        request, limit = (parse_quantity(side.get(name, 0)) for side in amounts.values())
        if not (request and limit):
            side = "limit" if request else "request"
            yield f"{rule}, but no {side} is specified or {side} is 0"
        elif limit / request > parse_quantity(bound):
            yield f"{rule}, but provided ratio is {float(limit / request):f}"
