"""What one object counts for against a quota, and which quotas it counts against."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from harness.model import pods
from harness.model.frozen import EMPTY, Json, derived, dig
from harness.model.objects import Object
from harness.model.qos import qos_class
from harness.model.quantity import format_quantity
from harness.model.resources import pod_total
from harness.model.selectors import Requirement

_COUNTED_BY_NAME = (
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
)
_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_CLASS_SUFFIX = ".storageclass.storage.k8s.io/"
_MUST_BE_STATED = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


class QuotaUsage(NamedTuple):
    """What one object uses. It is hashable, so that objects which use the same can be counted together."""

    amounts: tuple[tuple[str, str], ...]
    """Quantities by the name of the quota's resource."""
    scopes: tuple[tuple[str, str], ...] = ()
    """The scopes that the object is in, with a value for those that have one."""

    def falls_under(self, quota: Json) -> bool:
        spec = quota.get("spec") or EMPTY
        expressions = dig(spec, ("scopeSelector", "matchExpressions")) or ()
        terms = [Requirement(scope, "Exists") for scope in spec.get("scopes") or ()]
        terms += [Requirement.of({**term, "key": term["scopeName"]}) for term in expressions]
        scopes = dict(self.scopes)
        return all(term.accepts(scopes.get(term.key)) for term in terms) and (bool(scopes) or not terms)


def resource_behind(name: str) -> str:
    """The API resource whose objects use up a quota's resource."""
    if name.startswith("count/"):
        return name.removeprefix("count/")
    if name == "requests.storage" or _CLASS_SUFFIX in name:
        return "persistentvolumeclaims"
    base = name.partition(".")[0]
    return base if base in _COUNTED_BY_NAME else "pods"


def usage_of(resource: str, obj: Object) -> QuotaUsage:
    """What an object of the resource uses."""
    amounts = [(f"count/{resource}", "1")]
    if resource in _COUNTED_BY_NAME:
        amounts.append((resource, "1"))
    if resource == "pods":
        running = _pod_usage(obj["spec"])
        if not pods.is_finished(obj):
            amounts += running.amounts
        return QuotaUsage(tuple(amounts), running.scopes)
    if resource == "services":
        amounts += _service_amounts(obj["spec"])
    elif resource == "persistentvolumeclaims":
        size = dig(obj, ("spec", "resources", "requests", "storage"))
        storage_class = obj["spec"].get("storageClassName")
        amounts.append(("requests.storage", size or "0"))
        if storage_class:
            prefix = storage_class + _CLASS_SUFFIX
            amounts += [(f"{prefix}requests.storage", size or "0"), (prefix + resource, "1")]
        if attributes := obj["spec"].get("volumeAttributesClassName"):
            return QuotaUsage(tuple(amounts), (("VolumeAttributesClass", attributes),))
    return QuotaUsage(tuple(amounts))


def unspecified_resources(pod: Object, hard: Json) -> Iterator[str]:
    """Each of the quota's cpu and memory resources that some containers fail to specify, with their names."""
    spec = pod["spec"]
    if spec.get("resources"):
        return
    for name in sorted(hard.keys() & _MUST_BE_STATED):
        field, _, resource = name.rpartition(".")
        lacking = [
            each["name"] for each in _containers(spec) if not dig(each, ("resources", field or "requests", resource))
        ]
        if lacking:
            yield f"{name} for: {','.join(sorted(lacking))}"


def format_amount(amount: Fraction, *, is_binary: bool) -> str:
    return format_quantity(amount, "binary" if is_binary else "decimal")


@derived
def _pod_usage(spec: Json) -> QuotaUsage:
    amounts = [("pods", "1")]
    for field in ("requests", "limits"):
        for name, amount in pod_total(spec, field).items():
            stated = (dig(each, ("resources", field, name)) for each in (spec, *_containers(spec)))
            quantity = format_amount(amount, is_binary=str(next(filter(None, stated), "")).endswith("i"))
            if field == "requests" or name in _COMPUTE:
                amounts.append((f"{field}.{name}", quantity))
            if field == "requests" and (name in _COMPUTE or name.startswith("hugepages-")):
                amounts.append((name, quantity))
    scopes = {
        "Terminating" if "activeDeadlineSeconds" in spec else "NotTerminating": "",
        "BestEffort" if qos_class(spec) == "BestEffort" else "NotBestEffort": "",
    }
    if spec.get("priorityClassName"):
        scopes["PriorityClass"] = spec["priorityClassName"]
    if _reaches_other_namespaces(spec):
        scopes["CrossNamespacePodAffinity"] = ""
    return QuotaUsage(tuple(amounts), tuple(scopes.items()))


def _containers(spec: Json) -> list[Json]:
    return [*spec["containers"], *(spec.get("initContainers") or ())]


def _reaches_other_namespaces(spec: Json) -> bool:
    affinities = (dig(spec, ("affinity", key)) or EMPTY for key in ("podAffinity", "podAntiAffinity"))
    terms = (term.get("podAffinityTerm", term) for each in affinities for terms in each.values() for term in terms)
    return any(term.get("namespaces") or "namespaceSelector" in term for term in terms)


def _service_amounts(spec: Json) -> list[tuple[str, str]]:
    if spec.get("type") not in ("NodePort", "LoadBalancer"):
        return []
    allocates = spec.get("allocateLoadBalancerNodePorts", True)
    node_ports = sum(bool(allocates or port.get("nodePort")) for port in spec.get("ports") or ())
    return [
        ("services.nodeports", str(node_ports)),
        ("services.loadbalancers", "1" if spec["type"] == "LoadBalancer" else "0"),
    ]
