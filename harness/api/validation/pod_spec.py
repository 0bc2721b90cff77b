"""Checks of a pod's spec, wherever it appears: in a pod or in a template."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.api.validation import placement, security, volumes
from harness.api.validation.causes import (
    Cause,
    Causes,
    duplicate,
    forbidden,
    invalid,
    missing,
    not_found,
    under,
)
from harness.api.validation.checks import (
    between,
    each,
    holds,
    one_of,
    remembered,
    repeats,
    required,
    struct,
    unique,
)
from harness.api.validation.containers import container, ephemeral_container, init_container
from harness.api.validation.metadata import labels, template_metadata
from harness.api.validation.names import dns_label, dns_subdomain, ip_address, qualified_name
from harness.api.validation.resources import overhead, pod_level_resources
from harness.model.frozen import EMPTY, Json

CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_TIES_TO_POD = frozenset(
    ("volumeMounts", "volumeDevices", "lifecycle", "securityContext", "resizePolicy", "targetContainerName")
)

preemption_policy = required(one_of("PreemptLowerPriority", "Never")).check


def all_containers(spec: Json) -> list[tuple[str, Json]]:
    """Every container, with its path."""
    return [(f"{key}[{index}]", one) for key in CONTAINER_LISTS if key in spec for index, one in enumerate(spec[key])]


def _containers_in_pod(spec: Json) -> Causes:
    everyone = all_containers(spec)
    causes: list[Cause] = []
    if len(everyone) > 1:
        names = [value["name"] for _, value in everyone]
        causes += [duplicate(f"{everyone[index][0]}.name", name) for index, name in repeats(names)]
    for path, value in everyone:
        if not _TIES_TO_POD.isdisjoint(value) or "claims" in value["resources"]:
            causes += under(path, _container_in_pod(value, spec))
    if spec["securityContext"] or any("securityContext" in value for _, value in everyone):
        causes += security.host_processes(spec, [value for _, value in everyone])
    if any("ports" in value for _, value in everyone):
        causes += under("containers", _host_ports(spec.get("containers", []), spec.get("hostNetwork", False)))
        for value in spec.get("initContainers", ()):
            causes += under("initContainers", _host_ports([value], False))
    return causes


def _container_in_pod(value: Json, spec: Json) -> Iterator[Cause]:
    if "volumeMounts" in value or "volumeDevices" in value:
        yield from volumes.mounts(value, spec)
    if "claims" in value["resources"]:
        yield from under("resources.claims", _claims(value["resources"]["claims"], spec))
    grace = spec["terminationGracePeriodSeconds"]
    for name, hook in value.get("lifecycle", EMPTY).items():
        if hook.keys() == {"sleep"} and not 0 <= (seconds := hook["sleep"]["seconds"]) <= grace:
            detail = f"must be non-negative and less than terminationGracePeriodSeconds ({grace})"
            yield invalid(f"lifecycle.{name}.sleep", seconds, detail)
    if value.get("securityContext", EMPTY).get("procMount") == "Unmasked" and spec.get("hostUsers", True):
        yield invalid("securityContext.procMount", "Unmasked", "`hostUsers` must be false to use `Unmasked`")
    if spec["restartPolicy"] == "Never":
        for policy in value.get("resizePolicy", ()):
            if policy["restartPolicy"] != "NotRequired":
                yield invalid(
                    "resizePolicy", policy["restartPolicy"], "must be 'NotRequired' when `restartPolicy` is 'Never'"
                )
    target = value.get("targetContainerName")
    if target and all(other["name"] != target for key in CONTAINER_LISTS[:2] for other in spec.get(key, ())):
        yield not_found("targetContainerName", target)


def _claims(claims: list[Json], spec: Json) -> Iterator[Cause]:
    known = sorted({claim["name"] for claim in spec.get("resourceClaims", ())})
    yield from each(struct(request=dns_label))(claims)
    uses = ["/".join(filter(None, (claim["name"], claim.get("request")))) for claim in claims]
    yield from (duplicate(f"[{index}]", use) for index, use in repeats(uses) if use)
    for index, claim in enumerate(claims):
        if not claim["name"]:
            yield missing(f"[{index}]")
        elif claim["name"] not in known:
            cause = not_found(f"[{index}]", claim["name"])
            choices = f": {', '.join(known)}" if known else " which is empty"
            yield cause._replace(
                message=f"{cause.message}: must be one of the names in pod.spec.resourceClaims{choices}"
            )


def _host_ports(together: list[Json], uses_host_network: bool) -> Iterator[Cause]:
    """Of containers that run at the same time."""
    taken = set()
    for index, value in enumerate(together):
        for number, port in enumerate(value.get("ports", ())):
            if "hostPort" in port:
                path = f"[{index}].ports[{number}].hostPort"
                address = f"{port['protocol']}/{port.get('hostIP', '')}/{port['hostPort']}"
                if address in taken:
                    yield duplicate(path, address)
                taken.add(address)
                if uses_host_network and port["hostPort"] != port["containerPort"]:
                    yield invalid(path, port["hostPort"], "must match `containerPort` when `hostNetwork` is true")


def _search_domain(domain: str) -> Causes:
    return (
        ()
        if domain == "."
        else dns_subdomain(re.sub(r"(^|\.)_|_", lambda match: (match[1] or "") + "x", domain).removesuffix("."))
    )


_dns_config = struct(
    nameservers=each(ip_address, holds(lambda servers: len(servers) <= 3, "must not have more than 3 nameservers")),
    searches=each(_search_domain, holds(lambda domains: len(domains) <= 32, "must not have more than 32 search paths")),
    options=each(lambda option: [] if "name" in option else [missing("", "must not be empty")]),
)


def _name_servers(spec: Json) -> Iterator[Cause]:
    if "dnsConfig" not in spec:
        yield missing("dnsConfig", "must provide `dnsConfig` when `dnsPolicy` is None")
    elif "nameservers" not in spec["dnsConfig"]:
        yield missing("dnsConfig.nameservers", "must provide at least one DNS nameserver when `dnsPolicy` is None")


def _host_namespaces(spec: Json) -> Iterator[Cause]:
    if spec.get("shareProcessNamespace") and spec.get("hostPID"):
        yield invalid("shareProcessNamespace", True, "ShareProcessNamespace and HostPID cannot both be enabled")
    if spec.get("hostUsers") is False:
        names = {"hostNetwork": "hostNetwork", "hostPID": "HostPID", "hostIPC": "HostIPC"}
        yield from (forbidden(name, "when `hostUsers` is false") for key, name in names.items() if key in spec)
        for path, value in all_containers(spec):
            if "volumeDevices" in value:
                yield forbidden(f"{path}.volumeDevices", "when `hostUsers` is false")


def _across_fields(spec: Json) -> Causes:
    causes = [*_containers_in_pod(spec)]
    if spec["dnsPolicy"] == "None":
        causes += _name_servers(spec)
    if "shareProcessNamespace" in spec or "hostUsers" in spec:
        causes += _host_namespaces(spec)
    if "os" in spec:
        causes += security.suits_os(spec, all_containers(spec))
    if "resources" in spec:
        causes += pod_level_resources(spec)
        causes += under("resources.claims", _claims(spec["resources"].get("claims", []), spec))
    if spec["securityContext"]:
        causes += security.sysctls_stay_in_pod(spec)
    return causes


def _one_claim_source(claim: Json) -> Iterator[Cause]:
    if len(claim) != 2:
        detail = "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"
        yield invalid(
            "",
            claim,
            detail
            if len(claim) < 2
            else "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified",
        )


pod_spec = struct(
    _across_fields,
    volumes=volumes.volumes,
    containers=required(remembered(each(container))),
    initContainers=remembered(each(init_container)),
    ephemeralContainers=each(ephemeral_container),
    restartPolicy=one_of("Always", "OnFailure", "Never"),
    dnsPolicy=one_of("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"),
    dnsConfig=_dns_config,
    nodeSelector=labels,
    securityContext=remembered(security.of_pod),
    affinity=placement.affinity,
    tolerations=placement.tolerations,
    topologySpreadConstraints=placement.spread_constraints,
    readinessGates=each(struct(conditionType=qualified_name)),
    schedulingGates=each(lambda gate: qualified_name(gate["name"]), unique("name", field="")),
    resourceClaims=each(
        struct(
            _one_claim_source,
            name=required(dns_label),
            resourceClaimName=dns_subdomain,
            resourceClaimTemplateName=dns_subdomain,
        ),
        unique("name"),
    ),
    serviceAccountName=dns_subdomain,
    nodeName=dns_subdomain,
    priorityClassName=dns_subdomain,
    runtimeClassName=dns_subdomain,
    activeDeadlineSeconds=between(1, 2**31 - 1),
    hostname=dns_label,
    subdomain=dns_label,
    hostAliases=each(struct(ip=ip_address, hostnames=each(dns_subdomain))),
    preemptionPolicy=preemption_policy,
    overhead=overhead,
)


def pod_annotations(metadata: Json) -> Iterator[Cause]:
    """The annotations that a pod's controllers and node read."""
    key = "controller.kubernetes.io/pod-deletion-cost"
    cost = metadata.get("annotations", EMPTY).get(key)
    if cost is not None and not (
        re.fullmatch("0|-[0-9]{1,10}|[1-9][0-9]{0,9}", cost) and -(2**31) <= int(cost) < 2**31
    ):
        yield invalid(f"annotations[{key}]", cost, "must be a 32bit integer")


_remembered_spec = remembered(pod_spec)


@remembered
def pod_template(template: Json) -> Iterator[Cause]:
    yield from template_metadata(template["metadata"])
    yield from pod_annotations(template["metadata"])
    yield from under("spec", _remembered_spec(template["spec"]))
    if "ephemeralContainers" in template["spec"]:
        yield forbidden("spec.ephemeralContainers", "ephemeral containers not allowed in pod template")
