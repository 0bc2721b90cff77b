"""The rules of Services and their endpoints."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness.api.defaults.services import is_external
from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    anything,
    at_most_items,
    between,
    each,
    each_of_many,
    immutable,
    one_of,
    port_number,
    protocol,
    repeats,
    required,
    struct,
    unique,
    unless_empty,
)
from harness.api.validation.metadata import Rules, labels
from harness.api.validation.names import (
    cidr,
    dns_label,
    dns_subdomain,
    ip_address,
    label_value,
    letter_label,
    parse_ip,
    port_or_name,
    qualified_name,
    routable_ip,
)
from harness.model.frozen import Json


def is_headless(spec: Json) -> bool:
    return spec.get("clusterIPs") == ["None"]


def needs_health_check(spec: Json) -> bool:
    return spec["type"] == "LoadBalancer" and spec.get("externalTrafficPolicy") == "Local"


def _named_if_several(ports: list[Json]) -> Causes:
    return [missing(f"[{index}].name") for index, port in enumerate(ports) if len(ports) > 1 and "name" not in port]


def _distinct_ports(ports: list[Json]) -> Iterator[Cause]:
    for index, (_, number) in repeats([(port["protocol"], port.get("nodePort")) for port in ports]):
        if number:
            yield duplicate(f"[{index}].nodePort", number)
    for index, (name, number) in repeats([(port["protocol"], port["port"]) for port in ports]):
        yield duplicate(
            f"[{index}]",
            {"Name": "", "Protocol": name, "AppProtocol": None, "Port": number, "TargetPort": 0, "NodePort": 0},
        )


def _external_name(spec: Json) -> Iterator[Cause]:
    detail = "may not be set for ExternalName services"
    yield from (forbidden(key, detail) for key in ("clusterIPs", "ipFamilies", "ipFamilyPolicy") if key in spec)
    name = spec.get("externalName", "").removesuffix(".")
    yield from under("externalName", dns_subdomain(name) if name else [missing("")])


def _suits_type(spec: Json) -> Iterator[Cause]:
    kind = spec["type"]
    if kind == "ExternalName":
        yield from _external_name(spec)
    elif "ports" not in spec and not is_headless(spec):
        yield missing("ports")
    if kind in ("LoadBalancer", "NodePort") and is_headless(spec):
        yield invalid("clusterIPs[0]", "None", f"may not be set to 'None' for {kind} services")
    for index, port in enumerate(spec.get("ports", ()) if kind == "ClusterIP" else ()):
        if "nodePort" in port:
            yield forbidden(f"ports[{index}].nodePort", "may not be used when `type` is 'ClusterIP'")
    if kind != "LoadBalancer":
        for key in ("loadBalancerSourceRanges", "allocateLoadBalancerNodePorts", "loadBalancerClass"):
            if key in spec:
                yield forbidden(
                    key.replace("loadBalancerS", "LoadBalancerS"), "may only be used when `type` is 'LoadBalancer'"
                )
    elif "loadBalancerClass" in spec:
        yield from under("loadBalancerClass", qualified_name(spec["loadBalancerClass"]))


def _external_traffic(spec: Json) -> Iterator[Cause]:
    policy = spec.get("externalTrafficPolicy")
    if policy and not is_external(spec):
        yield invalid("externalTrafficPolicy", policy, "may only be set for externally-accessible services")
    elif policy and policy not in ("Cluster", "Local"):
        yield unsupported("externalTrafficPolicy", policy, ("Cluster", "Local"))
    if "healthCheckNodePort" in spec and not needs_health_check(spec):
        detail = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'"
        yield invalid("healthCheckNodePort", spec["healthCheckNodePort"], detail)
    yield from under(
        "LoadBalancerSourceRanges", each(lambda block: cidr(block.strip()))(spec.get("loadBalancerSourceRanges", ()))
    )


def _affinity_timeout(spec: Json) -> Causes:
    if spec["sessionAffinity"] != "ClientIP":
        return ()
    check = between(1, 86400, "must be greater than 0 and less than 86400")
    return under(
        "sessionAffinityConfig.clientIP.timeoutSeconds",
        check(spec["sessionAffinityConfig"]["clientIP"]["timeoutSeconds"]),
    )


def _cluster_ips(spec: Json) -> Iterator[Cause]:
    addresses, families = spec.get("clusterIPs", []), spec.get("ipFamilies", [])
    if addresses and "clusterIP" not in spec:
        yield invalid("clusterIPs", addresses, "must be empty when `clusterIP` is not specified")
    elif addresses and addresses[0] != spec["clusterIP"]:
        yield invalid("clusterIPs", addresses, "first value must match `clusterIP`")
    if addresses[:1] == ["None"]:
        if addresses[1:]:
            yield invalid("clusterIPs", addresses, "'None' must be the first and only value")
        return
    faults = [*under("clusterIPs", each(ip_address)(addresses))]
    yield from faults
    if not faults and len({":" in address for address in addresses}) < len(addresses):
        yield invalid("clusterIPs", addresses, "may specify no more than one IP for each IP family")
    for index, (address, family) in enumerate(() if faults else zip(addresses, families, strict=False)):
        if family == ("IPv4" if ":" in address else "IPv6"):
            yield invalid(
                f"clusterIPs[{index}]", address, f"expected an {family} address as indicated by `ipFamilies[{index}]`"
            )


addressing = struct(
    _cluster_ips,
    ipFamilies=each(one_of("IPv4", "IPv6"), unique()),
    ipFamilyPolicy=one_of("PreferDualStack", "RequireDualStack", "SingleStack"),
)
"""Checked before a Service gets its addresses."""

_port = struct(name=dns_label, port=port_number, protocol=protocol, targetPort=port_or_name, appProtocol=qualified_name)
_service_spec = struct(
    _suits_type,
    _external_traffic,
    _affinity_timeout,
    type=one_of("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
    ports=each(_port, _named_if_several, unique("name"), _distinct_ports),
    selector=labels,
    sessionAffinity=one_of("ClientIP", "None"),
    externalIPs=each(routable_ip),
    internalTrafficPolicy=one_of("Cluster", "Local"),
    trafficDistribution=one_of("PreferClose", "PreferSameZone", "PreferSameNode"),
)


def _service_change(service: Json, stored: Json) -> Iterator[Cause]:
    new, old = service["spec"], stored["spec"]
    if "ExternalName" not in (new["type"], old["type"]):
        for key in ("clusterIPs",) if is_headless(new) else ("clusterIPs", "ipFamilies"):
            if key in old and key in new and new[key][0] != old[key][0]:
                yield invalid(f"spec.{key}[0]", new[key], "may not change once set")
    if new["type"] == old["type"] == "LoadBalancer" and new.get("loadBalancerClass") != old.get("loadBalancerClass"):
        yield invalid("spec.loadBalancerClass", new.get("loadBalancerClass"), "may not change once set")
    if (
        needs_health_check(new)
        and needs_health_check(old)
        and new["healthCheckNodePort"] != old.get("healthCheckNodePort")
    ):
        yield forbidden("spec.healthCheckNodePort", "field is immutable")


def host_name(text: str) -> Causes:
    return [
        *dns_subdomain(text),
        *([invalid("", text, "must be a DNS name, not an IP address")] if parse_ip(text) else ()),
    ]


def _mode_needs_ip(point: Json) -> Iterator[Cause]:
    if "ipMode" in point and "ip" not in point:
        yield forbidden("ipMode", "may not be specified when `ip` is not set")
    elif "ipMode" in point:
        yield from under("ipMode", one_of("Proxy", "VIP")(point["ipMode"]))


def _service_status(service: Json) -> Causes:
    points, field = service["status"]["loadBalancer"].get("ingress", ()), "status.loadBalancer.ingress"
    if points and service["spec"]["type"] != "LoadBalancer":
        return [forbidden(field, "may only be used when `spec.type` is 'LoadBalancer'")]
    return under(field, each(struct(_mode_needs_ip, ip=ip_address, hostname=host_name))(points))


SERVICE = Rules(struct(spec=_service_spec), _service_change, status=_service_status, name=letter_label)


def _has_addresses(subset: Json) -> Iterator[Cause]:
    if "addresses" not in subset and "notReadyAddresses" not in subset:
        yield missing("", "must specify `addresses` or `notReadyAddresses`")


_addresses = each_of_many(struct(ip=routable_ip, hostname=dns_label, nodeName=dns_subdomain))
_endpoint_port = struct(name=dns_label, port=port_number, protocol=protocol, appProtocol=qualified_name)
ENDPOINTS = Rules(
    struct(
        subsets=each(
            struct(
                _has_addresses,
                addresses=_addresses,
                notReadyAddresses=_addresses,
                ports=each(_endpoint_port, _named_if_several),
            )
        )
    )
)


def _addresses_of_type(family: str, endpoint: Json) -> Iterator[Cause]:
    for number, address in enumerate(endpoint.get("addresses", ())):
        if family == "FQDN":
            yield from under(f"addresses[{number}]", dns_subdomain(address.removesuffix(".")))
        elif parse_ip(address) and (":" in address) != (family == "IPv6"):
            yield invalid("addresses", address, f"must be an {family} address")
        else:
            yield from under(f"addresses[{number}]", routable_ip(address))


_ADDRESS_TYPES = {family: each_of_many(partial(_addresses_of_type, family)) for family in ("FQDN", "IPv4", "IPv6")}


def _slice_addresses(endpoint_slice: Json) -> Causes:
    check = _ADDRESS_TYPES.get(endpoint_slice["addressType"], anything)
    return under("endpoints", check(endpoint_slice.get("endpoints", ())))


def _distinct_names(ports: list[Json]) -> Causes:
    return [duplicate(f"[{index}].name", name) for index, name in repeats([port["name"] for port in ports])]


_endpoint = struct(
    addresses=required(at_most_items(100), detail="must contain at least 1 address"),
    nodeName=dns_subdomain,
    hostname=dns_label,
    hints=struct(
        forZones=each(struct(name=label_value), unique("name")),
        forNodes=each(struct(name=dns_subdomain), unique("name")),
    ),
)
ENDPOINT_SLICE = Rules(
    struct(
        _slice_addresses,
        addressType=required(one_of(*_ADDRESS_TYPES)),
        endpoints=each_of_many(_endpoint, at_most_items(1000)),
        ports=each(
            struct(name=unless_empty(dns_label), protocol=protocol, appProtocol=qualified_name), _distinct_names
        ),
    ),
    immutable("addressType"),
)
