"""The columns of Services, endpoints, Ingresses and network policies."""

from __future__ import annotations

from harness.transport.tables.columns import (
    AGE,
    NAME,
    NONE,
    UNSET,
    Column,
    Row,
    field,
    first_few,
    joined,
    labels,
    selector,
    wide,
)


def _balancers(row: Row) -> list[str]:
    entries = row.each("status.loadBalancer.ingress")
    return sorted({address for entry in entries if (address := entry.get("ip") or entry.get("hostname"))})


def _external_ip(row: Row) -> str:
    if row.get("spec.type") == "ExternalName":
        return str(row.get("spec.externalName", ""))
    if row.get("spec.type") == "LoadBalancer":
        return joined(_balancers(row) + row.each("spec.externalIPs"), "<pending>")
    return joined(row.each("spec.externalIPs"))


def _service_ports(row: Row) -> str:
    return joined(
        ":".join(str(port[key]) for key in ("port", "nodePort") if port.get(key)) + f"/{port.get('protocol', 'TCP')}"
        for port in row.each("spec.ports")
    )


def _endpoints(row: Row) -> str:
    targets = [
        _host_and_port(address["ip"], port.get("port"))
        for subset in row.each("subsets")
        for port in subset.get("ports") or [{}]
        for address in subset.get("addresses") or ()
    ]
    return first_few(targets, "" if row.each("subsets") else NONE)


def _host_and_port(host: str, port: int | None) -> str:
    if port is None:
        return host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _slice_ports(row: Row) -> str:
    return first_few([str(port.get("port", port.get("name", "*"))) for port in row.each("ports")], UNSET)


def _slice_addresses(row: Row) -> str:
    return first_few([address for each in row.each("endpoints") for address in each["addresses"]], UNSET)


def _hosts(row: Row) -> str:
    return first_few([rule["host"] for rule in row.each("spec.rules") if rule.get("host")], "*")


def _parameters(row: Row) -> str:
    if not (reference := row.get("spec.parameters")):
        return NONE
    return ".".join(filter(None, (reference["kind"], reference.get("apiGroup")))) + f"/{reference['name']}"


COLUMNS = {
    "Service": (
        NAME,
        Column("Type", field("spec.type")),
        Column("Cluster-IP", field("spec.clusterIP", NONE)),
        Column("External-IP", _external_ip),
        Column("Port(s)", _service_ports),
        AGE,
        wide("Selector", labels("spec.selector")),
    ),
    "Endpoints": (NAME, Column("Endpoints", _endpoints), AGE),
    "EndpointSlice": (
        NAME,
        Column("AddressType", field("addressType")),
        Column("Ports", _slice_ports),
        Column("Endpoints", _slice_addresses),
        AGE,
    ),
    "Ingress": (
        NAME,
        Column("Class", field("spec.ingressClassName", NONE)),
        Column("Hosts", _hosts),
        Column("Address", lambda row: joined(_balancers(row), "")),
        Column("Ports", lambda row: "80, 443" if row.each("spec.tls") else "80"),
        AGE,
    ),
    "IngressClass": (NAME, Column("Controller", field("spec.controller")), Column("Parameters", _parameters), AGE),
    "NetworkPolicy": (NAME, Column("Pod-Selector", selector("spec.podSelector")), AGE),
}
