"""What all kinds share: metadata, labels, selectors and conditions, and `Rules`, which holds one kind's checks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing, shown, too_long, under
from harness.api.validation.checks import (
    Change,
    Check,
    anything,
    at_most_bytes,
    each,
    each_unindexed,
    holds,
    not_negative,
    one_of,
    remembered,
    required,
    struct,
    unique,
)
from harness.api.validation.names import as_prefix, dns_label, dns_subdomain, label_value, path_segment, qualified_name
from harness.model.frozen import Json, same

_MOST_ANNOTATION_BYTES = 256 * 1024
_STANDARD_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")


@remembered
def labels(mapping: Json) -> Iterator[Cause]:
    for key, value in mapping.items():
        yield from qualified_name(key)
        yield from label_value(value)


@remembered
def _annotations(mapping: Json) -> Iterator[Cause]:
    for key in mapping:
        yield from (invalid("", key, cause.message.split('": ', 1)[1]) for cause in qualified_name(key.lower()))
    if sum(len(f"{key}{value}".encode(errors="replace")) for key, value in mapping.items()) > _MOST_ANNOTATION_BYTES:
        yield too_long("", _MOST_ANNOTATION_BYTES)


def values_suit_operator(requirement: Json) -> Iterator[Cause]:
    operator, has_values = requirement["operator"], bool(requirement.get("values"))
    if operator in ("In", "NotIn") and not has_values:
        yield missing("values", "must be specified when `operator` is 'In' or 'NotIn'")
    elif operator in ("Exists", "DoesNotExist") and has_values:
        yield forbidden("values", "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")


SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_requirement = struct(
    values_suit_operator,
    operator=holds(SET_OPERATORS.__contains__, "not a valid selector operator"),
    key=qualified_name,
    values=each(label_value),
)
selector = remembered(struct(matchLabels=labels, matchExpressions=each(_requirement)))

_REASON = "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?"
_REASON_RULE = (
    "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric "
    "characters or '_,:', and must end with an alphanumeric character or '_' (e.g. 'my_name',  or 'MY_NAME',  or "
    f"'MyName',  or 'ReasonA,ReasonB',  or 'ReasonA:ReasonB', regex used for validation is '{_REASON}')"
)
conditions = each(
    struct(
        type=qualified_name,
        status=one_of("False", "True", "Unknown"),
        observedGeneration=not_negative,
        lastTransitionTime=required(detail="must be set"),
        reason=required(
            holds(lambda text: re.fullmatch(_REASON, text), _REASON_RULE), at_most_bytes(1024), detail="must be set"
        ),
        message=at_most_bytes(32768),
    ),
    unique("type"),
)


@remembered
def _owners(references: list[Json]) -> Iterator[Cause]:
    for reference in references:
        version = reference["apiVersion"]
        if not version.rpartition("/")[2] or version.count("/") > 1:
            yield invalid("apiVersion", version, "version must not be empty")
        yield from (invalid(key, "", "must not be empty") for key in ("kind", "name", "uid") if not reference[key])
        if (version, reference["kind"]) == ("v1", "Event"):
            yield invalid("", reference, "/v1, Kind=Event is disallowed from being an owner")
    controllers = [f"{one['kind']}/{one['name']}" for one in references if one.get("controller")]
    for other in controllers[1:]:
        found = f'Found "true" in references for {controllers[0]} and {other}'
        yield invalid("", references, f"Only one reference can have Controller set to true. {found}")


def _finalizers(names: list[str]) -> Iterator[Cause]:
    yield from each_unindexed(qualified_name)(names)
    if "orphan" in names and "foregroundDeletion" in names:
        yield invalid("", names, "finalizer orphan and foregroundDeletion cannot be both set")


standard_finalizer = holds(
    lambda name: "/" in name or name in _STANDARD_FINALIZERS,
    "name is neither a standard finalizer name nor is it fully qualified",
)
common_metadata = struct(
    namespace=dns_label,
    generation=not_negative,
    labels=labels,
    annotations=_annotations,
    ownerReferences=_owners,
    finalizers=remembered(_finalizers),
)
template_metadata = struct(labels=labels, annotations=_annotations)
_FIXED_METADATA = ("name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
_CHECKED_AS_IF_NEW = {
    *("ConfigMap", "ControllerRevision", "CSINode", "CSIStorageCapacity", "Endpoints", "EndpointSlice"),
    *("Ingress", "IngressClass", "Job", "LimitRange", "MutatingWebhookConfiguration", "Namespace"),
    *("NetworkPolicy", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "ReplicationController"),
    *("RuntimeClass", "Secret", "ServiceAccount", "StorageClass", "ValidatingAdmissionPolicy"),
    *("ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment"),
    "VolumeAttributesClass",
}
"""An update of these must have a `generateName` that suits their names. For other kinds it need only fit in a URL."""


def _metadata_change(new: Json, old: Json) -> Iterator[Cause]:
    if "deletionTimestamp" in old and (added := sorted({*new.get("finalizers", ())} - {*old.get("finalizers", ())})):
        listed = "[]string{" + ", ".join(map(shown, added)) + "}"
        detail = f"no new finalizers can be added if the object is being deleted, found new finalizers {listed}"
        yield forbidden("finalizers", detail)
    for key in _FIXED_METADATA:
        if new.get(key) != old.get(key):
            yield invalid(key, new.get(key), "field is immutable")


@dataclass(frozen=True)
class Rules:
    """The checks of one kind. Called with a new object, the stored one if any, and the subresource written to."""

    check: Check = anything
    change: Change = anything
    creation: Check = anything
    status: Check = anything
    status_change: Change = anything
    subresource_changes: Mapping[str, Change] = field(default_factory=dict)
    """What stands for `change` in a write to one of these subresources."""
    name: Check = dns_subdomain
    allows_bare_finalizers: bool = False

    def __call__(self, new: Json, old: Json | None = None, subresource: str = "") -> list[Cause]:
        causes: list[Cause] = []
        if (old is None or new["metadata"] is not old["metadata"]) and (found := self._metadata(new, old)):
            causes += under("metadata", found)
        if "generateName" in new["metadata"] and (found := self._prefix(new, old, subresource)):
            causes += under("metadata", found)
        if old is None:
            causes += self.check(new)
            causes += self.creation(new)
        elif subresource == "status":
            causes += self.status(new)
            causes += self.status_change(new, old)
        elif subresource in self.subresource_changes:
            causes += self.check(new)
            causes += self.subresource_changes[subresource](new, old)
        elif _has_other_content(new, old):
            causes += self.check(new)
            causes += self.change(new, old)
        return causes

    def _metadata(self, new: Json, old: Json | None) -> Causes:
        metadata = new["metadata"]
        causes = self._name(metadata.get("name")) if old is None else [*_metadata_change(metadata, old["metadata"])]
        causes += common_metadata(metadata)
        if "finalizers" in metadata and not self.allows_bare_finalizers:
            causes += under("finalizers", each(standard_finalizer)(metadata["finalizers"]))
        return causes

    def _name(self, name: str | None) -> list[Cause]:
        found = self.name(name) if name else [missing("", "name or generateName is required")]
        return under("name", found) if found else []

    def _prefix(self, new: Json, old: Json | None, subresource: str) -> list[Cause]:
        prefix = new["metadata"]["generateName"]
        if old is None or (not subresource and new["kind"] in _CHECKED_AS_IF_NEW):
            found = self.name(as_prefix(prefix)) if prefix else ()
        elif prefix != old["metadata"].get("generateName"):
            found = path_segment(f"{prefix}a")
        else:
            return []
        return [invalid("generateName", prefix, cause.message.split('": ', 1)[-1]) for cause in found]


def _has_other_content(new: Json, old: Json) -> bool:
    """Checks read annotations, but no other metadata that can change."""
    if len(new) != len(old) or new["metadata"].get("annotations") is not old["metadata"].get("annotations"):
        return True
    return any(key != "metadata" and not same(value, old.get(key)) for key, value in new.items())
