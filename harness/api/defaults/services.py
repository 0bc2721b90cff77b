"""Defaults of Services and the other networking kinds."""

from __future__ import annotations

from harness.api.defaults.common import Defaults, Fields
from harness.model.frozen import FrozenList, Json, dig, freeze, merge, replace

_THREE_HOURS = freeze({"clientIP": {"timeoutSeconds": 10800}})


def is_external(spec: Json) -> bool:
    """Whether a Service can be reached from outside the cluster."""
    return spec["type"] in ("NodePort", "LoadBalancer") or (spec["type"] == "ClusterIP" and "externalIPs" in spec)


def _service_spec(spec: Fields) -> None:
    if spec["sessionAffinity"] == "None":
        spec.pop("sessionAffinityConfig", None)
    elif spec["sessionAffinity"] == "ClientIP" and not dig(spec, ("sessionAffinityConfig", "clientIP")):
        spec["sessionAffinityConfig"] = _THREE_HOURS
    if is_external(spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec["type"] == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)
    if spec["type"] != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")


def _target_port(port: Fields) -> None:
    port["targetPort"] = port["targetPort"] or port["port"]


def _ip_modes(service: Fields) -> None:
    points = service["status"]["loadBalancer"].get("ingress")
    if points and service["spec"]["type"] == "LoadBalancer":
        points = [replace(point, ipMode=point.get("ipMode", "VIP")) if "ip" in point else point for point in points]
        service["status"] = merge(service["status"], {"loadBalancer": {"ingress": points}})


def _policy_types(spec: Fields) -> None:
    spec.setdefault("policyTypes", FrozenList(["Ingress", "Egress"] if "egress" in spec else ["Ingress"]))


DEFAULTS: Defaults = {
    "core.v1.Service": (_ip_modes,),
    "core.v1.ServiceSpec": ({"type": "ClusterIP", "sessionAffinity": "None"}, _service_spec),
    "core.v1.ServicePort": ({"protocol": "TCP"}, _target_port),
    "core.v1.EndpointPort": ({"protocol": "TCP"},),
    "discovery.v1.EndpointPort": ({"name": "", "protocol": "TCP"},),
    "networking.v1.NetworkPolicySpec": (_policy_types,),
    "networking.v1.NetworkPolicyPort": ({"protocol": "TCP"},),
    "networking.v1.IngressClassParametersReference": ({"scope": "Cluster"},),
}
