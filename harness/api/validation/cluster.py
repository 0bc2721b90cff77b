"""The rules of nodes, namespaces, classes and leases."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation import placement
from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, under
from harness.api.validation.checks import (
    at_least,
    changes,
    each,
    each_unindexed,
    immutable,
    not_negative,
    remembered,
    repeats,
    struct,
)
from harness.api.validation.metadata import Rules, labels, standard_finalizer
from harness.api.validation.names import cidr, dns_label, qualified_name
from harness.api.validation.pod_spec import preemption_policy
from harness.api.validation.resources import overhead, resource_amount
from harness.model.frozen import EMPTY, Json

SYSTEM_PRIORITIES = {"system-node-critical": 2000001000, "system-cluster-critical": 2000000000}
_HIGHEST_USER_PRIORITY = 1_000_000_000


@remembered
def _node_amounts(amounts: Json) -> Causes:
    return [cause for name, quantity in amounts.items() for cause in under(name, resource_amount(name, quantity))]


def _one_block_per_family(blocks: list[str]) -> Iterator[Cause]:
    if len({":" in block for block in blocks}) < len(blocks):
        yield invalid("", blocks, "may specify no more than one CIDR for each IP family")


def _node_change(node: Json, stored: Json) -> Iterator[Cause]:
    new, old = node["spec"], stored["spec"]
    for key, name in (("podCIDRs", "podCIDR"), ("providerID", "providerID")):
        if key in old and new.get(key) != old[key]:
            yield forbidden(f"spec.{key}", f'node updates may not change {name} except from "" to valid')
    if new.get("externalID") != old.get("externalID"):
        yield forbidden("spec.externalID", "may not be updated")


def _distinct_addresses(addresses: list[Json]) -> Causes:
    return [
        duplicate(f"[{index}]", addresses[index])
        for index, _ in repeats([(each["type"], each["address"]) for each in addresses])
    ]


_node_resources = struct(capacity=_node_amounts, allocatable=_node_amounts)
NODE = Rules(
    struct(
        lambda node: (
            under("metadata.taints", placement.taints(node["spec"]["taints"])) if "taints" in node["spec"] else ()
        ),
        spec=struct(podCIDRs=each(cidr, _one_block_per_family)),
        status=_node_resources,
    ),
    _node_change,
    status=struct(status=struct(_node_resources, addresses=_distinct_addresses)),
)


def _phase_follows_deletion(namespace: Json) -> Iterator[Cause]:
    is_deleted, phase = "deletionTimestamp" in namespace["metadata"], namespace["status"]["phase"]
    if phase != (expected := "Terminating" if is_deleted else "Active"):
        state = "not empty" if is_deleted else "empty"
        yield invalid("status.Phase", phase, f"may only be '{expected}' if `deletionTimestamp` is {state}")


NAMESPACE = Rules(
    struct(spec=struct(finalizers=each_unindexed(lambda name: qualified_name(name) or standard_finalizer(name)))),
    status=_phase_follows_deletion,
    name=dns_label,
)


def _priority(priority_class: Json) -> Iterator[Cause]:
    name, value = priority_class["metadata"].get("name", ""), priority_class["value"]
    if not name.startswith("system-"):
        if value > _HIGHEST_USER_PRIORITY:
            yield forbidden("value", f"maximum allowed value of a user defined priority is {_HIGHEST_USER_PRIORITY}")
    elif SYSTEM_PRIORITIES.get(name) != value or priority_class.get("globalDefault"):
        fault = (
            f"value of {name} PriorityClass must be {SYSTEM_PRIORITIES[name]}"
            if name in SYSTEM_PRIORITIES
            else f"{name} is not a known system priority class"
        )
        yield forbidden(
            "metadata.name",
            f"priority class names with 'system-' prefix are reserved for system use only. error: {fault}",
        )


PRIORITY_CLASS = Rules(
    creation=struct(_priority, preemptionPolicy=preemption_policy),
    change=changes(
        lambda new, old: [forbidden("value", "may not be changed in an update.")] * (new["value"] != old["value"]),
        immutable("preemptionPolicy"),
    ),
)
RUNTIME_CLASS = Rules(
    struct(
        handler=dns_label,
        overhead=lambda extra: overhead(extra.get("podFixed", EMPTY)),
        scheduling=struct(nodeSelector=labels, tolerations=placement.tolerations),
    ),
    change=immutable("handler"),
    allows_bare_finalizers=True,
)
LEASE = Rules(
    struct(spec=struct(leaseDurationSeconds=at_least(1, "must be greater than 0"), leaseTransitions=not_negative)),
    allows_bare_finalizers=True,
)
