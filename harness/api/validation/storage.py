"""The rules of volumes, claims and the storage kinds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    Change,
    amount,
    at_least,
    changes,
    each,
    each_unindexed,
    entries,
    even_if_absent,
    immutable,
    not_negative,
    one_member,
    one_of,
    positive_amount,
    repeats,
    required,
    struct,
    unique,
    unless_empty,
    without,
)
from harness.api.validation.metadata import Rules, selector
from harness.api.validation.names import dns_label, dns_subdomain, no_backsteps, qualified_name
from harness.api.validation.placement import node_selector
from harness.api.validation.resources import is_native
from harness.api.validation.volume_sources import DISK_SOURCES, driver_name
from harness.model.frozen import EMPTY, Json, dig, merge, thaw
from harness.model.nodes import BETA_LABELS
from harness.model.quantity import parse_quantity

_SIZE = ("resources", "requests", "storage")
_volume_mode = one_of("Block", "Filesystem")


def _access_modes(modes: list[str]) -> Iterator[Cause]:
    known = ("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")
    yield from each_unindexed(one_of(*known))(modes)
    if "ReadWriteOncePod" in modes and any(mode in known[:3] for mode in modes):
        yield forbidden("", "may not use ReadWriteOncePod with other access modes")


def _storage_request(resources: Json) -> Causes:
    size = resources.get("requests", EMPTY).get("storage")
    return under("[storage]", positive_amount(size) if size else [missing("")])


def _core_source_is_a_claim(source: Json) -> Iterator[Cause]:
    if not source.get("apiGroup") and source["kind"] != "PersistentVolumeClaim":
        yield invalid("", source["kind"], "must be 'PersistentVolumeClaim' when referencing the default apiGroup")


def _sources_agree(spec: Json) -> Iterator[Cause]:
    if "dataSource" in spec and "dataSourceRef" in spec and spec["dataSource"] != spec["dataSourceRef"]:
        yield invalid("", "dataSource", "must match dataSourceRef")


_data_source = struct(_core_source_is_a_claim, name=required(), kind=required(), apiGroup=unless_empty(dns_subdomain))
claim_spec = struct(
    _sources_agree,
    accessModes=required(_access_modes, detail="at least 1 access mode is required"),
    selector=selector,
    resources=_storage_request,
    storageClassName=unless_empty(dns_subdomain),
    volumeMode=_volume_mode,
    dataSource=_data_source,
    dataSourceRef=_data_source,
    volumeAttributesClassName=unless_empty(dns_subdomain),
)


def _claim_change(claim: Json, stored: Json) -> Iterator[Cause]:
    new, old = claim["spec"], stored["spec"]
    free = [key for key in ("volumeName", "storageClassName") if key not in old]
    resized = new
    if claim["status"]["phase"] == "Bound":
        free.append("volumeAttributesClassName")
        resized = merge(new, {"resources": {"requests": {"storage": dig(old, _SIZE)}}})
    if without(resized, *free) != without(old, *free):
        detail = "resources.requests and volumeAttributesClassName for bound claims"
        yield forbidden("spec", f"spec is immutable after creation except {detail}")
    size, capacity = parse_quantity(dig(new, _SIZE) or 0), dig(stored, ("status", "capacity", "storage"))
    if size < parse_quantity(dig(old, _SIZE) or 0) and size <= parse_quantity(capacity or 0):
        yield forbidden("spec.resources.requests.storage", "field can not be less than status.capacity")
    yield from immutable("volumeMode")(new, old)


_RESIZE_STATES = (
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
)


def _claimed_resource(name: str) -> Causes:
    """Storage, or a resource of somebody's own."""
    if causes := list(qualified_name(name)):
        return causes
    return [unsupported("", name, ("storage",))] if is_native(name) and name != "storage" else []


def _allocated_resources(amounts: Json) -> Iterator[Cause]:
    for name, value in amounts.items():
        yield from _claimed_resource(name) or under(f"[{name}]", amount(value))


def _resize_states(states: Json) -> Iterator[Cause]:
    for name, state in states.items():
        yield from _claimed_resource(name)
        if state not in _RESIZE_STATES:
            yield unsupported("", name, _RESIZE_STATES)


_claim_status = struct(
    capacity=entries(values=amount), allocatedResources=_allocated_resources, allocatedResourceStatuses=_resize_states
)
CLAIM = Rules(struct(spec=claim_spec), _claim_change, status=struct(status=_claim_status))


def _capacity(capacity: Json) -> Iterator[Cause]:
    if not capacity:
        yield missing("")
    if list(capacity) != ["storage"]:
        yield unsupported("", capacity or None, ("storage",))
    yield from entries(values=positive_amount)(capacity)


def _local_needs_affinity(spec: Json) -> Iterator[Cause]:
    if "local" in spec and "nodeAffinity" not in spec:
        yield missing("nodeAffinity", "Local volume requires node affinity")


_secret = struct(name=required(dns_subdomain), namespace=required(dns_label))
_VOLUME_SOURCES = DISK_SOURCES | {
    "local": struct(path=required(no_backsteps)),
    "csi": struct(
        driver=driver_name,
        volumeHandle=required(),
        controllerPublishSecretRef=_secret,
        controllerExpandSecretRef=_secret,
        nodePublishSecretRef=_secret,
        nodeExpandSecretRef=_secret,
    ),
}


def _with_beta_keys_of(old: Json, new: Json) -> Json:
    """The one change that a volume's affinity allows is from a node's beta label to its successor. This undoes it."""
    undone = thaw(new)
    old_terms, new_terms = (
        dig(spec, ("nodeAffinity", "required", "nodeSelectorTerms")) or () for spec in (old, undone)
    )
    for old_term, new_term in zip(old_terms, new_terms, strict=False):
        for before, after in zip(
            old_term.get("matchExpressions", ()), new_term.get("matchExpressions", ()), strict=False
        ):
            # An empty key counts as the successor of any other label, and is refused only as invalid.
            if after["key"] == BETA_LABELS.get(before["key"], ("",))[0]:
                after["key"] = before["key"]
    return cast("Json", undone)


def _volume_change(volume: Json, stored: Json) -> Iterator[Cause]:
    new, old = volume["spec"], stored["spec"]
    if any(new.get(key) != old.get(key) for key in _VOLUME_SOURCES):
        yield forbidden("spec.persistentvolumesource", "spec.persistentvolumesource is immutable after creation")
    yield from immutable("volumeMode")(new, old)
    if "nodeAffinity" in old:
        yield from immutable("nodeAffinity")(_with_beta_keys_of(old, new), old)
    if "volumeAttributesClassName" in old and "volumeAttributesClassName" not in new:
        yield forbidden("spec.volumeAttributesClassName", "update from non-nil value to nil is forbidden")


def _attributes_need_csi(spec: Json) -> Iterator[Cause]:
    if "volumeAttributesClassName" in spec and "csi" not in spec:
        yield missing("csi", "has to be specified when using volumeAttributesClassName")


_volume_spec = struct(
    one_member("volume type", **_VOLUME_SOURCES),
    _local_needs_affinity,
    _attributes_need_csi,
    accessModes=required(_access_modes),
    capacity=even_if_absent(_capacity, EMPTY),
    persistentVolumeReclaimPolicy=one_of("Delete", "Recycle", "Retain"),
    nodeAffinity=struct(required=required(node_selector, detail="must specify required node constraints")),
    storageClassName=dns_subdomain,
    volumeMode=_volume_mode,
    volumeAttributesClassName=required(dns_subdomain, detail="an empty string is disallowed").check,
)
VOLUME = Rules(struct(spec=_volume_spec), _volume_change)


def _distinct_terms(terms: list[Json]) -> Causes:
    """An empty term counts as a repeat too."""
    listed = [term.get("matchLabelExpressions") for term in terms]
    return [
        duplicate(f"[{index}].matchLabelExpressions", "")
        for index, one in enumerate(listed)
        if one in (None, *listed[:index])
    ]


def _no_updates(*keys: str) -> Change:
    return lambda new, old: [
        forbidden(key, f"updates to {key} are forbidden.") for key in keys if new.get(key) != old.get(key)
    ]


def _parameters(parameters: Json) -> Causes:
    return [invalid("", "", "field can not be empty.")] if "" in parameters else []


_provisioner = required(lambda name: qualified_name(name.lower()))
_topology = each(struct(key=qualified_name, values=required(unique())), unique("key"))
STORAGE_CLASS = Rules(
    struct(
        provisioner=_provisioner,
        parameters=_parameters,
        reclaimPolicy=unless_empty(one_of("Delete", "Retain")),
        volumeBindingMode=one_of("Immediate", "WaitForFirstConsumer"),
        allowedTopologies=each(struct(matchLabelExpressions=_topology), _distinct_terms),
    ),
    changes(_no_updates("parameters", "provisioner", "reclaimPolicy"), immutable("volumeBindingMode")),
)
ATTRIBUTES_CLASS = Rules(
    struct(
        driverName=_provisioner, parameters=required(_parameters, detail="must contain at least one key/value pair")
    ),
    _no_updates("driverName", "parameters"),
)
CSI_DRIVER = Rules(
    struct(
        spec=struct(
            fsGroupPolicy=one_of("File", "None", "ReadWriteOnceWithFSType"),
            volumeLifecycleModes=each_unindexed(one_of("Persistent", "Ephemeral")),
            tokenRequests=each(
                struct(expirationSeconds=at_least(600, "may not specify a duration less than 10 minutes")),
                unique("audience"),
            ),
        )
    ),
    changes(
        lambda new, old: [
            cause._replace(field="spec.attachedRequired") for cause in immutable("spec.attachRequired")(new, old)
        ],
        immutable("spec.volumeLifecycleModes"),
    ),
)


def _node_drivers_change(new: Json, old: Json) -> Iterator[Cause]:
    before = {driver["name"]: without(driver, "allocatable") for driver in old["spec"].get("drivers", ())}
    for driver in new["spec"].get("drivers", ()):
        if before.get(driver["name"]) not in (None, without(driver, "allocatable")):
            yield invalid("spec.drivers", driver, "field is immutable")


def _topology_keys(driver: Json) -> Causes:
    keys = driver.get("topologyKeys", [])
    empty = [missing("") for key in keys if not key]
    return [*empty, *each_unindexed(qualified_name)(keys), *(duplicate("", key) for _, key in repeats(keys))]


_node_driver = struct(_topology_keys, name=driver_name, nodeID=required(), allocatable=struct(count=not_negative))
CSI_NODE = Rules(struct(spec=struct(drivers=each(_node_driver, unique("name")))), _node_drivers_change)
CSI_CAPACITY = Rules(
    struct(nodeTopology=selector, storageClassName=dns_subdomain, capacity=amount),
    immutable("nodeTopology", "storageClassName"),
)


def _attachment_source(source: Json) -> Causes:
    if len(source) != 1:
        return [
            (forbidden if source else missing)(
                "", "must specify exactly one of inlineVolumeSpec and persistentVolumeName"
            )
        ]
    return struct(
        persistentVolumeName=required().check,
        inlineVolumeSpec=struct(accessModes=required(), csi=required()),
    )(source)


ATTACHMENT = Rules(
    struct(spec=struct(attacher=required(), source=_attachment_source, nodeName=dns_subdomain)),
    immutable("spec"),
    struct(spec=struct(attacher=driver_name, source=struct(persistentVolumeName=dns_subdomain))),
)
