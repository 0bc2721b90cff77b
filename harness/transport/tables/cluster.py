"""The columns of nodes, Events, configuration and access control."""

from __future__ import annotations

from harness.transport.tables.columns import (
    AGE,
    NAME,
    NONE,
    UNKNOWN,
    UNSET,
    Cell,
    Column,
    Row,
    count,
    field,
    flag,
    joined,
    number,
    short_duration,
    wide,
)

_ROLE_PREFIX = "node-role.kubernetes.io/"


def _node_status(row: Row) -> str:
    state = "Ready" if row.holds("Ready") else "NotReady" if row.condition("Ready") else "Unknown"
    return f"{state},SchedulingDisabled" if row.get("spec.unschedulable") else state


def _requested_duration(row: Row) -> str:
    seconds = row.get("spec.expirationSeconds")
    return NONE if seconds is None else short_duration(seconds)


def _request_condition(row: Row) -> str:
    words = [next((verdict for verdict in ("Denied", "Approved") if row.condition(verdict)), "Pending")]
    if row.condition("Failed"):
        words.append("Failed")
    if row.get("status.certificate"):
        words.append("Issued")
    return joined(words)


def _node_roles(row: Row) -> str:
    labels = row.get("metadata.labels", {})
    roles = [key.removeprefix(_ROLE_PREFIX) for key in labels if key.startswith(_ROLE_PREFIX)]
    return joined(sorted({role for role in (*roles, labels.get("kubernetes.io/role")) if role}))


def _node_address(kind: str) -> Cell:
    return lambda row: next((each["address"] for each in row.each("status.addresses") if each["type"] == kind), NONE)


def _either(row: Row, *paths: str) -> str:
    """The first value that is set. The two Event APIs have different names for the same fields."""
    return next(filter(None, map(row.get, paths)), "")


def _first_seen(row: Row) -> str:
    return row.since(_either(row, "firstTimestamp", "deprecatedFirstTimestamp", "eventTime"))


def _last_seen(row: Row) -> str:
    last = _either(row, "series.lastObservedTime", "lastTimestamp", "deprecatedLastTimestamp")
    return row.since(last, _first_seen(row))


def _event_object(row: Row) -> str:
    target = row.get("involvedObject") or row.get("regarding", {})
    return "/".join(filter(None, (target.get("kind", "").lower(), target.get("name"))))


def _event_source(row: Row) -> str:
    component = _either(
        row, "source.component", "deprecatedSource.component", "reportingComponent", "reportingController"
    )
    instance = _either(row, "source.host", "deprecatedSource.host", "reportingInstance")
    return f"{component}, {instance}" if instance else component


def _quota(*, limits: bool) -> Cell:
    def cell(row: Row) -> str:
        used, hard = row.get("status.used", {}), row.get("status.hard", {})
        names = (name for name in sorted(hard) if name.startswith("limits.") == limits)
        return ", ".join(f"{name}: {used.get(name, 0)}/{hard[name]}" for name in names)

    return cell


def _subjects(kind: str) -> Cell:
    def cell(row: Row) -> str:
        subjects = (each for each in row.each("subjects") if each["kind"] == kind)
        is_scoped = kind == "ServiceAccount"
        return ", ".join(
            f"{each.get('namespace', '')}/{each['name']}" if is_scoped else each["name"] for each in subjects
        )

    return cell


def _parameter_kind(row: Row) -> str:
    kind = row.get("spec.paramKind")
    return f"{kind.get('apiVersion', '')}/{kind.get('kind', '')}" if kind else UNSET


def _parameter_reference(row: Row) -> str:
    name = row.get("spec.paramRef.name")
    return f"{row.get('spec.paramRef.namespace', '*')}/{name}" if name else UNSET


def _api_backend(row: Row) -> str:
    service = row.get("spec.service")
    return f"{service.get('namespace', '')}/{service.get('name', '')}" if service else "Local"


def _api_availability(row: Row) -> str:
    condition = row.condition("Available")
    status, reason = condition.get("status", "Unknown"), condition.get("reason")
    return f"{status} ({reason})" if reason and status != "True" else str(status)


_BINDING = (
    NAME,
    Column("Role", lambda row: "{kind}/{name}".format(**row.get("roleRef"))),
    AGE,
    *(wide(f"{kind}s", _subjects(kind)) for kind in ("User", "Group", "ServiceAccount")),
)
_WEBHOOKS = (NAME, Column("Webhooks", count("webhooks"), "integer"), AGE)

COLUMNS = {
    "Node": (
        NAME,
        Column("Status", _node_status),
        Column("Roles", _node_roles),
        AGE,
        Column("Version", field("status.nodeInfo.kubeletVersion")),
        wide("Internal-IP", _node_address("InternalIP")),
        wide("External-IP", _node_address("ExternalIP")),
        wide("OS-Image", field("status.nodeInfo.osImage", UNKNOWN)),
        wide("Kernel-Version", field("status.nodeInfo.kernelVersion", UNKNOWN)),
        wide("Container-Runtime", field("status.nodeInfo.containerRuntimeVersion", UNKNOWN)),
    ),
    "Event": (
        Column("Last Seen", _last_seen),
        Column("Type", field("type")),
        Column("Reason", field("reason")),
        Column("Object", _event_object),
        wide("Subobject", lambda row: _either(row, "involvedObject.fieldPath", "regarding.fieldPath")),
        wide("Source", _event_source),
        Column("Message", lambda row: _either(row, "message", "note").strip()),
        wide("First Seen", _first_seen),
        wide("Count", lambda row: _either(row, "series.count", "count", "deprecatedCount") or 1),
        Column("Name", NAME.cell, format="name", priority=1),
    ),
    "Namespace": (NAME, Column("Status", field("status.phase")), AGE),
    "ConfigMap": (NAME, Column("Data", count("data", "binaryData")), AGE),
    "Secret": (NAME, Column("Type", field("type")), Column("Data", count("data")), AGE),
    "ServiceAccount": (NAME, Column("Secrets", count("secrets")), AGE),
    "ResourceQuota": (NAME, Column("Request", _quota(limits=False)), Column("Limit", _quota(limits=True)), AGE),
    "Lease": (NAME, Column("Holder", field("spec.holderIdentity")), AGE),
    "RuntimeClass": (NAME, Column("Handler", field("handler")), AGE),
    "PriorityClass": (
        NAME,
        number("Value", "value"),
        flag("Global-Default", "globalDefault"),
        AGE,
        Column("PreemptionPolicy", field("preemptionPolicy")),
    ),
    "APIService": (NAME, Column("Service", _api_backend), Column("Available", _api_availability), AGE),
    "CertificateSigningRequest": (
        NAME,
        AGE,
        Column("SignerName", field("spec.signerName", NONE)),
        Column("Requestor", field("spec.username")),
        Column("RequestedDuration", _requested_duration),
        Column("Condition", _request_condition),
    ),
    "RoleBinding": _BINDING,
    "ClusterRoleBinding": _BINDING,
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingAdmissionPolicy": (
        NAME,
        Column("Validations", count("spec.validations"), "integer"),
        Column("ParamKind", _parameter_kind),
        AGE,
    ),
    "ValidatingAdmissionPolicyBinding": (
        NAME,
        Column("PolicyName", field("spec.policyName")),
        Column("ParamRef", _parameter_reference),
        AGE,
    ),
}
