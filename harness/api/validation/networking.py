"""The rules of Ingresses, their classes and network policies."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    at_most_bytes,
    each,
    immutable,
    one_of,
    port_number,
    protocol,
    required,
    struct,
)
from harness.api.validation.metadata import Rules, selector
from harness.api.validation.names import (
    cidr,
    dns_label,
    dns_subdomain,
    domain_prefixed_path,
    ip_address,
    letter_label,
    parse_cidr,
    path_segment,
    port_name,
    port_or_name,
    wildcard_subdomain,
)
from harness.api.validation.services import host_name
from harness.model.frozen import EMPTY, Json
from harness.model.ingresses import CLASS_ANNOTATION

_reference = struct(apiGroup=dns_subdomain, kind=required(path_segment), name=required(path_segment))


def _backend(backend: Json) -> Causes:
    if len(backend) != 1:
        return [
            invalid(
                "",
                "",
                "cannot set both resource and service backends"
                if backend
                else "resource or service backend is required",
            )
        ]
    if "resource" in backend:
        return under("resource", _reference(backend["resource"]))
    port = backend["service"]["port"]
    causes = under("service", struct(name=required(letter_label))(backend["service"]))
    if len(port) == 1:
        return causes + under("service.port", struct(name=port_name, number=port_number)(port))
    return [
        *causes,
        invalid("", "", "cannot set both port name & port number")
        if port
        else missing("", "port name or number is required"),
    ]


def _path(entry: Json) -> Iterator[Cause]:
    path, path_type = entry.get("path", ""), entry.get("pathType")
    if path_type is None:
        yield missing("pathType", "pathType must be specified")
        return
    if path_type not in ("Exact", "ImplementationSpecific", "Prefix"):
        yield unsupported("pathType", path_type, ("Exact", "ImplementationSpecific", "Prefix"))
    elif not path.startswith("/") and (path or path_type != "ImplementationSpecific"):
        yield invalid("path", path, "must be an absolute path")
    if path_type in ("Exact", "Prefix"):
        yield from (
            invalid("path", path, f"must not contain '{part}'")
            for part in ("//", "/./", "/../", "%2f", "%2F")
            if part in path
        )
        yield from (invalid("path", path, f"cannot end with '{end}'") for end in ("/..", "/.") if path.endswith(end))
    yield from under("backend", _backend(entry["backend"]))


def _host(text: str) -> Causes:
    return wildcard_subdomain(text) if "*" in text else host_name(text)


def _has_route(spec: Json) -> Iterator[Cause]:
    if "defaultBackend" not in spec and "rules" not in spec:
        yield invalid("", None, "either `defaultBackend` or `rules` must be specified")


def _one_class(ingress: Json) -> Iterator[Cause]:
    annotated = ingress["metadata"].get("annotations", EMPTY).get(CLASS_ANNOTATION)
    if annotated is not None and ingress["spec"].get("ingressClassName", annotated) != annotated:
        yield invalid(
            f"annotations.{CLASS_ANNOTATION}", annotated, "must match `ingressClassName` when both are specified"
        )


_tls = struct(
    hosts=each(lambda text: wildcard_subdomain(text) if "*" in text else dns_subdomain(text)), secretName=dns_subdomain
)
INGRESS = Rules(
    struct(
        spec=struct(
            _has_route,
            defaultBackend=_backend,
            rules=each(struct(host=_host, http=struct(paths=required(each(_path))))),
            tls=each(_tls),
            ingressClassName=dns_subdomain,
        )
    ),
    creation=_one_class,
    status=struct(status=struct(loadBalancer=struct(ingress=each(struct(ip=ip_address, hostname=host_name))))),
)


def _parameter_scope(parameters: Json) -> Iterator[Cause]:
    if parameters["scope"] == "Namespace" and "namespace" not in parameters:
        yield missing("namespace", "`parameters.scope` is set to 'Namespace'")
    elif parameters["scope"] == "Namespace":
        yield from under("namespace", dns_label(parameters["namespace"]))
    elif parameters["scope"] == "Cluster" and "namespace" in parameters:
        yield forbidden("namespace", "`parameters.scope` is set to 'Cluster'")


INGRESS_CLASS = Rules(
    struct(
        spec=struct(
            controller=required(at_most_bytes(250), domain_prefixed_path),
            parameters=struct(_reference, _parameter_scope, scope=one_of("Cluster", "Namespace")),
        )
    ),
    immutable("spec.controller"),
)


def _port_range(port: Json) -> Iterator[Cause]:
    if "endPort" not in port:
        return
    first, last = port.get("port"), port["endPort"]
    if not isinstance(first, int):
        yield invalid(
            "endPort",
            last,
            f"may not be specified when `port` is {'not specified' if first is None else 'non-numeric'}",
        )
        return
    if last < first:
        yield invalid("endPort", first, "must be greater than or equal to `port`")
    yield from under("endPort", port_number(last))


def _ip_block(block: Json) -> Iterator[Cause]:
    whole = parse_cidr(block["cidr"])
    if whole is None:
        yield from under("cidr", cidr(block["cidr"]) if block["cidr"] else [missing("")])
        return
    for index, text in enumerate(block.get("except", ())):
        part = parse_cidr(text)
        if part is None:
            yield from under(f"except[{index}]", cidr(text))
        elif part.network_address not in whole or part.prefixlen <= whole.prefixlen:
            yield invalid(f"except[{index}]", text, "must be a strict subset of `cidr`")


def _one_kind_of_peer(peer: Json) -> Iterator[Cause]:
    if not peer:
        yield missing("", "must specify a peer")
    elif "ipBlock" in peer and len(peer) > 1:
        yield forbidden("", "may not specify both ipBlock and another peer")


def _policy_types(types: list[str]) -> Causes:
    if len(types) > 2:
        return [invalid("", types, "may not specify more than two policyTypes")]
    return each(one_of("Ingress", "Egress"))(types)


_peers = each(struct(_one_kind_of_peer, podSelector=selector, namespaceSelector=selector, ipBlock=_ip_block))
_traffic = each(
    struct(ports=each(struct(_port_range, protocol=protocol, port=port_or_name)), to=_peers, **{"from": _peers})
)
NETWORK_POLICY = Rules(
    struct(spec=struct(podSelector=selector, ingress=_traffic, egress=_traffic, policyTypes=_policy_types))
)
