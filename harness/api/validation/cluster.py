"""The rules of nodes, namespaces, classes, leases and events."""

from collections.abc import Iterator

from harness.api.validation import placement
from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, under
from harness.api.validation.checks import (
    at_least,
    changes,
    each,
    each_unindexed,
    holds,
    immutable,
    not_negative,
    remembered,
    repeats,
    required,
    struct,
)
from harness.api.validation.metadata import Rules, labels, standard_finalizer
from harness.api.validation.names import cidr, dns_label, path_segment, qualified_name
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
        yield invalid(
            "status.Phase", phase, f"may only be '{expected}' if `deletionTimestamp` is {'not ' * is_deleted}empty"
        )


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
    struct(spec=struct(leaseDurationSeconds=at_least(1, "must be greater than 0"), leaseTransitions=not_negative))
)


def _event(event: Json) -> Iterator[Cause]:
    """Of the core group. One with an `eventTime` is held to the rules of the newer API."""
    namespace, about = event["metadata"].get("namespace"), event["involvedObject"].get("namespace", "")
    if "eventTime" in event:
        is_misplaced = not about and namespace not in ("default", "kube-system")
        yield from _reporter(event)
    else:
        is_misplaced = (about or "default") != namespace
    if is_misplaced:
        yield invalid("involvedObject.namespace", about, "does not match event.namespace")


_short = holds(lambda text: len(text) <= 128, "can have at most 128 characters")
_reporter = struct(
    reportingComponent=lambda name: [*([] if name else [missing("")]), *qualified_name(name)],
    reportingInstance=required(_short),
    action=required(_short),
    reason=required(_short),
    message=holds(lambda text: len(text) <= 1024, "can have at most 1024 characters"),
)
EVENT = Rules(_event, name=path_segment, allows_bare_finalizers=True)


_DEPRECATED = {
    key: f"deprecated{key[0].upper()}{key[1:]}" for key in ("firstTimestamp", "lastTimestamp", "count", "source")
}


def _as_core_event(event: Json) -> Json:
    renamed = {"regarding": "involvedObject", "note": "message", "reportingController": "reportingComponent"}
    renamed |= {theirs: ours for ours, theirs in _DEPRECATED.items()}
    return {"reportingComponent": "", **{renamed.get(key, key): value for key, value in event.items()}}


def _event_v1(event: Json) -> Causes:
    return [
        cause._replace(field=cause.field.replace("Component", "Controller")) for cause in _event(_as_core_event(event))
    ]


def _new_event(event: Json) -> Iterator[Cause]:
    if "eventTime" not in event:
        yield missing("eventTime")
    if event.get("type") not in ("Normal", "Warning"):
        yield invalid("type", "", f"has invalid value: {event.get('type', '')}")
    for field, name in _DEPRECATED.items():
        if event.get(name):
            yield invalid(field, "", "needs to be unset")


def _event_change(new: Json, old: Json) -> Causes:
    fixed = (
        "involvedObject",
        "reason",
        "message",
        "type",
        "eventTime",
        "action",
        "related",
        "reportingInstance",
        *_DEPRECATED,
    )
    return [*immutable(*fixed)(_as_core_event(new), _as_core_event(old)), *immutable("reportingController")(new, old)]


_series = struct(
    count=lambda count: [invalid("", "", "should be at least 2")] * (count < 2), lastObservedTime=required()
)
EVENT_V1 = Rules(struct(_event_v1, series=_series), _event_change, _new_event)
