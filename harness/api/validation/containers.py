"""Checks of one container, as far as they don't depend on the rest of its pod."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.api.validation import security
from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    Check,
    at_least,
    each,
    each_unindexed,
    even_if_absent,
    every,
    holds,
    not_negative,
    one_member,
    one_of,
    port_number,
    protocol,
    repeats,
    required,
    struct,
    unique,
)
from harness.api.validation.names import (
    as_prefix,
    config_key,
    dns_label,
    dns_subdomain,
    header_name,
    port_name,
    port_or_name,
    qualified_name,
    variable_name,
)
from harness.api.validation.resources import container_resources
from harness.model.frozen import Json

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_ENV_FIELDS = (
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
)
VOLUME_FIELDS = ("metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid")
_KNOWN_FIELDS = (*_ENV_FIELDS, *VOLUME_FIELDS, "spec.restartPolicy", "spec.schedulerName", "status.phase")
_RESOURCES = [f"{side}.{name}" for side in ("limits", "requests") for name in ("cpu", "ephemeral-storage", "memory")]
_SIZES = ("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")


def field_reference(allowed: tuple[str, ...]) -> Check:
    def check_reference(reference: Json) -> Causes:
        path = "spec.nodeName" if reference["fieldPath"] == "spec.host" else reference["fieldPath"]
        subscript = re.fullmatch(r"(.+?)\['(.*)'\]", path)
        if not path:
            return [missing("fieldPath")]
        if reference["apiVersion"] != "v1":
            fault = f"unsupported pod version: {reference['apiVersion']}"
        elif subscript and subscript[1] in ("metadata.annotations", "metadata.labels"):
            return qualified_name(subscript[2].lower() if subscript[1].endswith("annotations") else subscript[2])
        elif path in _KNOWN_FIELDS:
            return () if path in allowed else [unsupported("fieldPath", path, allowed)]
        else:
            fault = f"field label {'does not support subscript' if subscript else 'not supported'}: {path}"
        return [invalid("fieldPath", path, f"error converting fieldPath: {fault}")]

    return check_reference


def resource_reference(reference: Json) -> Iterator[Cause]:
    resource = reference["resource"]
    name = resource.partition(".")[2]
    if not resource:
        yield missing("resource")
    elif resource not in _RESOURCES and not resource.startswith(("limits.hugepages-", "requests.hugepages-")):
        yield unsupported("resource", resource, _RESOURCES)
    elif reference["divisor"] not in ("0", *(("1m", "1") if name == "cpu" else _SIZES)):
        values = "1m and 1" if name == "cpu" else ", ".join(_SIZES)
        noun = {"cpu": "cpu", "memory": "memory", "ephemeral-storage": "local ephemeral storage"}.get(name, "hugepages")
        yield invalid("divisor", resource, f"only divisor's values {values} are supported with the {noun} resource")


def _one_value_source(variable: Json) -> Iterator[Cause]:
    if "valueFrom" not in variable:
        return
    if not variable["valueFrom"]:
        sources = "`fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"
        yield invalid("valueFrom", "", f"must specify one of: {sources}")
    elif "value" in variable:
        yield invalid("valueFrom", "", "may not be specified when `value` is not empty")
    elif len(variable["valueFrom"]) > 1:
        yield invalid("valueFrom", "", "may not have more than one field specified at a time")


_key_reference = struct(name=even_if_absent(dns_subdomain), key=required(config_key))
_variable = struct(
    _one_value_source,
    name=required(variable_name),
    valueFrom=struct(
        fieldRef=field_reference(_ENV_FIELDS),
        resourceFieldRef=resource_reference,
        configMapKeyRef=_key_reference,
        secretKeyRef=_key_reference,
    ),
)


def _one_import_source(source: Json) -> Iterator[Cause]:
    count = ("configMapRef" in source) + ("secretRef" in source)
    if count == 0:
        yield invalid("", "", "must specify one of: `configMapRef` or `secretRef`")
    elif count > 1:
        yield invalid("", "", "may not have more than one field specified at a time")


_imported = struct(name=required(lambda name: dns_subdomain(as_prefix(name))))
_imports = each(
    struct(prefix=variable_name, configMapRef=_imported, secretRef=_imported), each_unindexed(_one_import_source)
)

_ACTIONS = {
    "exec": struct(command=required()),
    "httpGet": struct(
        port=port_or_name,
        scheme=one_of("HTTP", "HTTPS"),
        httpHeaders=each_unindexed(lambda header: header_name(header["name"])),
    ),
    "tcpSocket": struct(port=port_or_name),
}
_probe = struct(
    one_member("handler type", **_ACTIONS, grpc=struct(port=port_number)),
    initialDelaySeconds=not_negative,
    timeoutSeconds=not_negative,
    periodSeconds=not_negative,
    successThreshold=not_negative,
    failureThreshold=not_negative,
    terminationGracePeriodSeconds=at_least(1, "must be greater than 0"),
)
_decisive_probe = struct(_probe, successThreshold=holds(lambda count: count == 1, "must be 1"))
_readiness_probe = struct(
    _probe, terminationGracePeriodSeconds=holds(lambda seconds: False, "must not be set for readinessProbes")
)
_hook = one_member("handler type", **_ACTIONS, sleep=struct())


def _port_names(ports: list[Json]) -> Causes:
    names = [port.get("name") for port in ports]
    return [duplicate(f"[{index}].name", name) for index, name in repeats(names) if name and not port_name(name)]


_port = struct(
    name=port_name,
    containerPort=lambda number: port_number(number) if number else [missing("")],
    hostPort=port_number,
    protocol=protocol,
)
_resize_policies = each_unindexed(
    lambda policy: [
        *(one_of("cpu", "memory")(policy["resourceName"]) if policy["resourceName"] else [missing("")]),
        *(
            one_of("NotRequired", "RestartContainer")(policy["restartPolicy"])
            if policy["restartPolicy"]
            else [missing("")]
        ),
    ]
)

trimmed_image = holds(lambda image: image == image.strip(), "must not have leading or trailing whitespace")
_common = struct(
    name=required(dns_label),
    image=required(),
    terminationMessagePolicy=one_of("File", "FallbackToLogsOnError"),
    imagePullPolicy=one_of("Always", "IfNotPresent", "Never"),
    ports=each(_port, _port_names),
    env=each(_variable),
    envFrom=_imports,
    resources=container_resources,
    resizePolicy=every(_resize_policies, unique("resourceName", field="")),
    securityContext=security.of_container,
)
_long_running = struct(
    lifecycle=struct(postStart=_hook, preStop=_hook),
    livenessProbe=_decisive_probe,
    readinessProbe=_readiness_probe,
    startupProbe=_decisive_probe,
)


container = struct(_common, _long_running)


def init_container(value: Json) -> Iterator[Cause]:
    yield from _common(value)
    if "restartPolicy" in value:
        yield from _long_running(value)
        return
    detail = "may not be set for init containers without restartPolicy=Always"
    yield from (forbidden(key, detail) for key in ("lifecycle", *PROBES) if key in value)


def ephemeral_container(value: Json) -> Iterator[Cause]:
    yield from _common(value)
    yield from under("image", trimmed_image(value.get("image", "")))
    detail = "cannot be set for an Ephemeral Container"
    for key in ("ports", "resources", "resizePolicy", "lifecycle", *PROBES):
        if value.get(key) or (key in value and key != "resources"):
            yield forbidden(key, detail)
    for index, mount in enumerate(value.get("volumeMounts", ())):
        yield from (
            forbidden(f"volumeMounts[{index}].{key}", detail) for key in ("subPath", "subPathExpr") if key in mount
        )
