"""Checks of resource names, requests and limits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.api.defaults.pods import container_totals, is_pod_level_resource
from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import Check, amount
from harness.api.validation.names import qualified_name
from harness.model.frozen import EMPTY, Json
from harness.model.quantity import milli, parse_quantity, whole

COUNTED = (
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
)
_OF_CONTAINERS = ("cpu", "memory", "ephemeral-storage")
_OF_QUOTAS = (
    *_OF_CONTAINERS,
    *(f"{side}.{name}" for side in ("requests", "limits") for name in _OF_CONTAINERS),
    "requests.storage",
    *COUNTED,
)
_HUGE_PAGES = ("hugepages-", "requests.hugepages-")


def is_native(name: str) -> bool:
    return "/" not in name or "kubernetes.io/" in name


def _is_extended(name: str) -> bool:
    return not is_native(name) and not name.startswith("requests.") and not qualified_name(f"requests.{name}")


def resource_name(name: str) -> Causes:
    causes = qualified_name(name)
    if not causes and "/" not in name and name not in (*_OF_QUOTAS, "storage") and not name.startswith(_HUGE_PAGES):
        return [invalid("", name, "must be a standard resource type or fully qualified")]
    return causes


def container_resource_name(name: str) -> Causes:
    if name in _OF_CONTAINERS:
        return ()
    causes = [*resource_name(name)]
    if "/" not in name and not name.startswith("hugepages-"):
        causes.append(invalid("", name, "must be a standard resource for containers"))
    elif not is_native(name) and not _is_extended(name):
        causes.append(invalid("", name, "doesn't follow extended resource name standard"))
    return causes


def quota_resource_name(name: str) -> Iterator[Cause]:
    yield from resource_name(name)
    if "/" not in name and name not in _OF_QUOTAS and not name.startswith(_HUGE_PAGES):
        yield invalid("", name, "must be a standard resource for quota")


def _pod_resource_name(name: str) -> Causes:
    if (causes := resource_name(name)) or is_pod_level_resource(name):
        return causes
    return [unsupported("", name, ("cpu", "hugepages-", "memory"))]


def resource_amount(name: str, quantity: str) -> Causes:
    causes = amount(quantity)
    if name not in _OF_CONTAINERS and (name in COUNTED or _is_extended(name)) and milli(quantity) % 1000:
        return [*causes, invalid("", quantity, "must be an integer")]
    return causes


def resource_list(name_check: Check) -> Check:
    def check_list(amounts: Json) -> Causes:
        causes: list[Cause] = []
        for name, quantity in amounts.items():
            if found := (*name_check(name), *resource_amount(name, quantity)):
                causes += under(f"[{name}]", found)
        return causes

    return check_list


def _requirements(name_check: Check) -> Check:
    check_list = resource_list(name_check)

    def check_requirements(resources: Json) -> Causes:
        limits, requests = resources.get("limits", EMPTY), resources.get("requests", EMPTY)
        causes: list[Cause] = []
        for side, amounts in (("limits", limits), ("requests", requests)):
            if amounts and (found := check_list(amounts)):
                causes += under(side, found)
        if limits or not requests.keys() <= {"cpu", "memory"}:
            causes += _requests_fit(requests, limits)
            causes += _huge_pages(resources)
        return causes

    return check_requirements


def can_overcommit(name: str) -> bool:
    return is_native(name) and not name.startswith("hugepages-")


def _requests_fit(requests: Json, limits: Json) -> Iterator[Cause]:
    for name, request in requests.items():
        limit = limits.get(name)
        if limit is None:
            if not can_overcommit(name):
                yield missing("limits", "Limit must be set for non overcommitable resources")
        elif request == limit or parse_quantity(request) == parse_quantity(limit):
            continue
        elif not can_overcommit(name):
            yield invalid("requests", request, f"must be equal to {name} limit of {limit}")
        elif parse_quantity(request) > parse_quantity(limit):
            yield invalid("requests", request, f"must be less than or equal to {name} limit of {limit}")


def _huge_pages(resources: Json) -> Iterator[Cause]:
    listed = [(side, *entry) for side in ("limits", "requests") for entry in resources.get(side, EMPTY).items()]
    pages = [entry for entry in listed if entry[1].startswith("hugepages-")]
    for side, name, quantity in pages:
        size = name.removeprefix("hugepages-")
        if not re.fullmatch("[1-9][0-9]{0,18}([KMGTPE]i|[kMGTPE])?", size) or whole(quantity) % whole(size):
            yield invalid(f"{side}[{name}]", quantity, f"{quantity} is not positive integer multiple of {name}")
    if pages and not any(name in ("cpu", "memory") for _, name, _ in listed):
        yield forbidden("", "HugePages require cpu or memory")


container_resources = _requirements(container_resource_name)
_pod_resources = _requirements(_pod_resource_name)


def overhead(amounts: Json) -> Causes:
    return container_resources({"limits": amounts})


def pod_level_resources(spec: Json) -> Iterator[Cause]:
    """A rule for a pod's spec that has `resources`."""
    resources = spec["resources"]
    if spec.get("os", EMPTY).get("name") == "windows":
        yield forbidden("resources", "may not be set for a windows pod")
        return
    if "claims" in resources:
        yield forbidden("resources.claims", "claims may not be set for Resources at pod-level")
    yield from under("resources", _pod_resources(resources))
    for side in ("requests", "limits"):
        for name, total in container_totals(spec, side).items():
            own = resources.get(side, EMPTY).get(name)
            counts = side == "requests" or name.startswith("hugepages-")
            if counts and own and parse_quantity(total) > parse_quantity(own):
                detail = f"must be greater than or equal to aggregate container {side} of {total}"
                yield invalid(f"resources.{side}[{name}]", own, detail)
    for index, container in enumerate(spec.get("containers", ())):
        for name, limit in container["resources"].get("limits", EMPTY).items():
            own = resources.get("limits", EMPTY).get(name)
            if own and parse_quantity(limit) > parse_quantity(own):
                field = f"resources.containers[{index}][{name}].limits"
                yield invalid(field, limit, f"must be less than or equal to pod limits of {own}")
