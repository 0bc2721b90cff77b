"""Gives a Service its cluster IP and node ports, and keeps them through updates that leave them out.

What is taken is read from an index of the stored Services, so deleting, rolling back and forking need no bookkeeping.
The cluster is single-stack IPv4.
"""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Iterator
from ipaddress import IPv4Network
from typing import Any

from harness.api import errors
from harness.api.defaults.services import is_external
from harness.api.validation.causes import Cause, invalid, under
from harness.api.validation.names import parse_ip
from harness.api.validation.services import addressing, is_headless, needs_health_check
from harness.api.write import Write
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, freeze
from harness.model.objects import Object

_NETWORK = IPv4Network("10.96.0.0/16")
_NODE_PORTS = range(30000, 32768)
# The low end of each range is left for those who ask for a particular value.
_DYNAMIC_HOSTS = range(257, _NETWORK.num_addresses - 1)
_DYNAMIC_PORTS = _NODE_PORTS[86:]

Spec = dict[str, Any]


def allocate(write: Write) -> Object | None:
    new, old = write.new["spec"], write.old["spec"] if write.old else None
    if new is old:
        return None
    spec = new.to_dict()
    if old is not None:
        _carry_over(spec, old)
        _drop_what_the_old_type_needed(spec, old)
    if "clusterIP" in spec and ("clusterIPs" not in spec or (old and spec["clusterIPs"] == old.get("clusterIPs"))):
        spec["clusterIPs"] = [spec["clusterIP"]]
    allocator = _Allocator(write)
    if spec["type"] != "ExternalName":
        allocator.choose_families(spec, old)
        allocator.assign_address(spec, old)
    if _has_node_ports(spec):
        allocator.assign_ports(spec)
    return Object(write.new, spec=old if spec == old else freeze(spec))


def _has_node_ports(spec: Json) -> bool:
    return spec["type"] in ("NodePort", "LoadBalancer")


def _node_ports(spec: Json) -> list[int]:
    return [port["nodePort"] for port in spec.get("ports", ()) if "nodePort" in port]


def _holdings(service: Object) -> list[Hashable]:
    spec = service["spec"]
    return [*spec.get("clusterIPs", ()), *_node_ports(spec), spec.get("healthCheckNodePort")]


def _carry_over(spec: Spec, old: Json) -> None:
    kept = ["healthCheckNodePort"] if needs_health_check(spec) and needs_health_check(old) else []
    if "ExternalName" not in (spec["type"], old["type"]):
        kept += ["clusterIP", "clusterIPs", "ipFamilyPolicy"]
    spec.update({key: old[key] for key in kept if key in old and key not in spec})
    if _has_node_ports(spec) and _has_node_ports(old):
        by_name, asked_for = (
            {port.get("name"): port.get("nodePort") for port in old.get("ports", ())},
            _node_ports(spec),
        )
        for port in spec.get("ports", ()):
            if (number := by_name.pop(port.get("name"), None)) and number not in asked_for:
                port.setdefault("nodePort", number)


def _drop_what_the_old_type_needed(spec: Spec, old: Json) -> None:
    """Unless the writer changed it too, which validation then refuses."""
    needs = {
        ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"): lambda each: each["type"] != "ExternalName",
        ("allocateLoadBalancerNodePorts", "loadBalancerClass"): lambda each: each["type"] == "LoadBalancer",
        ("healthCheckNodePort",): needs_health_check,
        ("externalTrafficPolicy",): is_external,
    }
    for key in [key for keys, is_needed in needs.items() if is_needed(old) and not is_needed(spec) for key in keys]:
        if spec.get(key) == old.get(key):
            spec.pop(key, None)
    if _has_node_ports(old) and not _has_node_ports(spec) and {*_node_ports(spec)} <= {*_node_ports(old)}:
        for port in spec.get("ports", ()):
            port.pop("nodePort", None)


class _Allocator:
    def __init__(self, write: Write) -> None:
        self._write = write
        self._holders = write.index("services", _holdings)
        self._own = _holdings(write.old) if write.old else []

    def choose_families(self, spec: Spec, old: Json | None) -> None:
        if causes := under("spec", addressing(spec)):
            raise self._refusal(*causes)
        for index, address in enumerate(spec.get("clusterIPs", ()) if "ipFamilies" not in spec else ()):
            if ":" in address:
                raise self._refusal(
                    invalid(f"spec.clusterIPs[{index}]", spec["clusterIPs"], "IPv6 is not configured on this cluster")
                )
        is_unbacked = is_headless(spec) and "selector" not in spec
        policy = spec.setdefault("ipFamilyPolicy", "RequireDualStack" if is_unbacked else "SingleStack")
        families = spec.setdefault("ipFamilies", [*(old or EMPTY).get("ipFamilies", ["IPv4"])])
        if old and policy == "SingleStack" and families == old.get("ipFamilies"):
            del families[1:]
        if old and policy != "SingleStack" and len(families) < len(old.get("ipFamilies", ())):
            detail = "must be 'SingleStack' to release the secondary IP family"
            raise self._refusal(invalid("spec.ipFamilyPolicy", policy, detail))
        if causes := under("spec", _family_faults(policy, families, is_unbacked)):
            raise self._refusal(*causes)
        if is_unbacked and policy != "SingleStack" and len(families) == 1:
            families.append("IPv6" if families == ["IPv4"] else "IPv4")

    def assign_address(self, spec: Spec, old: Json | None) -> None:
        if "clusterIP" not in spec:
            spec["clusterIP"] = self._first_free(str(_NETWORK[host]) for host in self._scan(_DYNAMIC_HOSTS))
            spec["clusterIPs"] = [spec["clusterIP"]]
        elif not is_headless(spec) and not (old and "clusterIP" in old):
            self._claim_address(spec["clusterIP"])

    def assign_ports(self, spec: Spec) -> None:
        by_port: dict[int, int] = {}
        for index, port in enumerate(spec.get("ports", ())):
            if "nodePort" in port:
                is_repeated = any(number == port["nodePort"] for key, number in by_port.items() if key != port["port"])
                self._claim_port(
                    f"spec.ports[{index}].nodePort", port["nodePort"], is_repeated and self._write.old is None
                )
                by_port.setdefault(port["port"], port["nodePort"])
        if spec.get("allocateLoadBalancerNodePorts", True):
            for port in spec.get("ports", ()):
                if "nodePort" not in port:  # The protocols of one port share a node port.
                    port["nodePort"] = by_port.setdefault(port["port"], self._free_port(spec))
        if needs_health_check(spec) and "healthCheckNodePort" not in spec:
            spec["healthCheckNodePort"] = self._free_port(spec)
        elif needs_health_check(spec):
            self._claim_port("spec.healthCheckNodePort", spec["healthCheckNodePort"])

    def _claim_address(self, text: str) -> None:
        address = parse_ip(text)
        if address is None or address not in _NETWORK or address in (_NETWORK[0], _NETWORK[-1]):
            fault = "the provided network does not match the current range"
        elif self._holders[text] or (address == _NETWORK[1] and self._write.new.name != "kubernetes"):
            fault = "provided IP is already allocated"
        else:
            return
        raise self._refusal(invalid("spec.clusterIPs", [text], f"failed to allocate IP {text}: {fault}"))

    def _claim_port(self, field: str, number: int, is_repeated: bool = False) -> None:
        if number not in _NODE_PORTS:
            valid = f"The range of valid ports is {_NODE_PORTS[0]}-{_NODE_PORTS[-1]}"
            raise self._refusal(invalid(field, number, f"provided port is not in the valid range. {valid}"))
        if is_repeated or (self._holders[number] and number not in self._own):
            raise self._refusal(invalid(field, number, "provided port is already allocated"))

    def _free_port(self, spec: Spec) -> Any:
        return self._first_free(number for number in self._scan(_DYNAMIC_PORTS) if number not in _node_ports(spec))

    def _scan(self, values: range) -> Iterator[int]:
        """From a start that looks random, so that no test comes to rely on the order."""
        start = zlib.crc32(f"{self._write.version}{self._write.new.name}".encode())
        return (values[(start + step) % len(values)] for step in range(len(values)))

    def _first_free(self, candidates: Iterator[Any]) -> Any:
        for candidate in candidates:
            if not self._holders[candidate]:
                return candidate
        raise ApiError(500, "Internal error occurred: failed to allocate a cluster IP or node port: range is full")

    def _refusal(self, *causes: Cause) -> ApiError:
        return errors.invalid(self._write.kind, self._write.new.name, causes)


def _family_faults(policy: str, families: list[str], is_unbacked: bool) -> Iterator[Cause]:
    if policy == "SingleStack" and len(families) > 1:
        yield invalid(
            "ipFamilyPolicy",
            policy,
            "must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified",
        )
    if is_unbacked:
        return
    if policy == "RequireDualStack":
        yield invalid("ipFamilyPolicy", policy, "this cluster is not configured for dual-stack services")
    for index, family in enumerate(families):
        if family != "IPv4":
            yield invalid(f"ipFamilies[{index}]", family, "not configured on this cluster")
