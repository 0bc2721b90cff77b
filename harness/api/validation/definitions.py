"""The rules of CustomResourceDefinitions."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing, under
from harness.api.validation.checks import Check, each, holds, immutable, one_of, remembered, required, struct, unique
from harness.api.validation.metadata import Rules
from harness.api.validation.names import kind_name, letter_label_faults, subdomain_faults
from harness.api.validation.structural import open_api_schema, suits_status
from harness.api.validation.webhooks import client_config, review_versions
from harness.model.conditions import holds as has_condition
from harness.model.frozen import EMPTY, Json

_APPROVAL = "api-approved.kubernetes.io"
_COLUMN_TYPES = ("boolean", "date", "integer", "number", "string")
_COLUMN_FORMATS = ("byte", "date", "date-time", "double", "float", "int32", "int64", "password")


def _label(text: str) -> Causes:
    faults = ",".join(letter_label_faults(text))
    return [invalid("", text, faults)] if faults else []


def _group(text: str) -> Causes:
    faults = ",".join(subdomain_faults(text)) or ("" if "." in text else "should be a domain with at least one dot")
    return [invalid("", text, faults)] if faults else []


def _list_kind_differs(names: Json) -> Iterator[Cause]:
    if names["kind"] and names["kind"] == names.get("listKind"):
        yield invalid("listKind", names["kind"], "kind and listKind may not be the same")


def _json_path(under_keys: tuple[str, ...], place: str) -> Check:
    def check_path(path: str) -> Causes:
        if not path.startswith("."):
            return [invalid("", path, "must be a simple json path starting with .")]
        return [] if path.startswith(under_keys) else [invalid("", path, f"should be a json path under {place}")]

    return check_path


def _column_path(column: Json) -> Causes:
    return under("JSONPath", required(_json_path((".",), "")).check(column["jsonPath"]))


_types = f"must be one of {','.join(_COLUMN_TYPES)}"
_column = struct(
    _column_path,
    name=required(),
    type=required(holds(_COLUMN_TYPES.__contains__, _types), detail=_types),
    format=holds(_COLUMN_FORMATS.__contains__, f"must be one of {','.join(_COLUMN_FORMATS)}"),
)
_scale = struct(
    specReplicasPath=required(_json_path((".spec.",), ".spec")),
    statusReplicasPath=required(_json_path((".status.",), ".status")),
    labelSelectorPath=lambda path: _json_path((".spec.", ".status."), "either .spec or .status")(path) if path else (),
)
_PER_VERSION = {
    "schema": ("validation", remembered(struct(openAPIV3Schema=open_api_schema))),
    "subresources": ("subresources", struct(scale=_scale)),
    "selectableFields": (
        "selectableFields",
        each(struct(jsonPath=required(_json_path((".",), ""))), unique("jsonPath")),
    ),
    "additionalPrinterColumns": ("additionalPrinterColumns", each(_column)),
}


def _versions(spec: Json) -> Iterator[Cause]:
    versions = spec.get("versions", [])
    for index, version in enumerate(versions):
        yield from under(f"versions[{index}].name", _label(version["name"]))
        if "openAPIV3Schema" not in version.get("schema", EMPTY):
            yield missing(f"versions[{index}].schema.openAPIV3Schema")
        if "deprecationWarning" in version and not version.get("deprecated"):
            yield invalid(
                f"versions[{index}].deprecationWarning",
                version["deprecationWarning"],
                "can only be set for deprecated versions",
            )
    if versions and versions[0]["name"]:
        yield from under("version", _label(versions[0]["name"]))
    if len({version["name"] for version in versions}) < len(versions):
        yield invalid("versions", versions, "must contain unique version names")
    if sum(version["storage"] for version in versions) != 1:
        yield invalid("versions", versions or None, "must have exactly one version marked as storage version")


def _version_parts(spec: Json) -> Iterator[Cause]:
    """What all versions have in common is reported once, under the name that it had in v1beta1."""
    versions = spec.get("versions", [])
    has_status = any("status" in version.get("subresources", EMPTY) for version in versions)
    for key, (common_name, check) in _PER_VERSION.items():
        parts = [(f"versions[{index}].{key}", version.get(key)) for index, version in enumerate(versions)]
        if parts and all(part == parts[0][1] for _, part in parts):
            parts = [(common_name, parts[0][1])]
        for path, part in parts:
            yield from under(path, check(part) if part else ())
            if key == "schema" and part and has_status:
                yield from under(f"{path}.openAPIV3Schema", suits_status(part["openAPIV3Schema"]))


def _conversion(conversion: Json) -> Iterator[Cause]:
    webhook = conversion.get("webhook", EMPTY)
    yield from under("strategy", required(one_of("None", "Webhook")).check(conversion["strategy"]))
    for key, field, check in (
        ("clientConfig", "webhookClientConfig", client_config),
        ("conversionReviewVersions", "conversionReviewVersions", review_versions),
    ):
        if conversion["strategy"] == "Webhook":
            yield from under(
                field,
                check(webhook[key]) if key in webhook else [missing("", "required when strategy is set to Webhook")],
            )
        elif key in webhook:
            yield forbidden(field, "should not be set when strategy is not set to Webhook")


def _identity(definition: Json) -> Iterator[Cause]:
    spec, metadata = definition["spec"], definition["metadata"]
    if "name" in metadata and metadata["name"] != f"{spec['names']['plural']}.{spec['group']}":
        yield invalid("metadata.name", metadata["name"], 'must be spec.names.plural+"."+spec.group')
    if f".{spec['group']}".endswith((".k8s.io", ".kubernetes.io")):
        field, approval = f"metadata.annotations[{_APPROVAL}]", metadata.get("annotations", EMPTY).get(_APPROVAL)
        rule, link = (
            f'protected groups must have approval annotation "{_APPROVAL}"',
            "see https://github.com/kubernetes/enhancements/pull/1111",
        )
        if not approval:
            yield missing(field, f"{rule}, {link}")
        elif not approval.startswith("unapproved") and "://" not in approval:
            yield invalid(field, approval, f'{rule} with either a URL or a reason starting with "unapproved", {link}')


def _stored_versions(definition: Json) -> Iterator[Cause]:
    stored, versions = definition["status"].get("storedVersions"), definition["spec"].get("versions", ())
    if not stored:
        yield invalid("status.storedVersions", None, "must have at least one stored version")
        return
    unmatched = set(stored)
    for version in versions:
        if version["storage"] and version["name"] not in unmatched:
            yield invalid("status.storedVersions", stored, f"must have the storage version {version['name']}")
        unmatched.discard(version["name"])
    for index, name in enumerate(stored):
        if name in unmatched:
            detail = (
                f"missing from spec.versions; {name} was previously a storage version, and must remain in "
                f"spec.versions until a storage migration ensures no data remains persisted in {name} and removes "
                f"{name} from status.storedVersions"
            )
            yield invalid(f"status.storedVersions[{index}]", name, detail)


def _change(new: Json, old: Json) -> Causes:
    once_established = ("spec.scope", "spec.names.kind") if has_condition(old, "Established") else ()
    return immutable("spec.group", "spec.names.plural", *once_established)(new, old)


_names = struct(
    _list_kind_differs,
    plural=required(_label),
    singular=required(_label),
    kind=required(kind_name),
    listKind=required(kind_name),
    shortNames=each(_label),
    categories=each(_label),
)
_spec = struct(
    _versions,
    _version_parts,
    group=required(_group),
    scope=required(one_of("Cluster", "Namespaced")),
    names=_names,
    conversion=_conversion,
    preserveUnknownFields=holds(
        lambda flag: not flag,
        "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
    ),
)
DEFINITION = Rules(struct(_stored_versions, spec=_spec), _change, _identity, allows_bare_finalizers=True)
