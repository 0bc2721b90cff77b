"""`ip()` and `cidr()`. A value is its canonical text; a CIDR keeps the bits after its prefix."""

from __future__ import annotations

import re
from ipaddress import IPv6Address, ip_address, ip_interface, ip_network

from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.registry import function, succeeds

IP, CIDR = "net.IP", "net.CIDR"


@function("ip(string)", IP)
def _ip(text: str) -> str:
    try:
        address = ip_address(text)
    except ValueError:
        raise EvaluationError(f'IP Address "{text}" parse error during conversion from string') from None
    if isinstance(address, IPv6Address) and address.scope_id is not None:
        raise EvaluationError(f'IP address "{text}" with zone value is not allowed')
    if isinstance(address, IPv6Address) and address.ipv4_mapped is not None:
        raise EvaluationError(f'IPv4-mapped IPv6 address "{text}" is not allowed')
    return str(address)


@function("cidr(string)", CIDR)
def _cidr(text: str) -> str:
    address, _, length = text.partition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", length) or int(length) > ip_address(_ip(address)).max_prefixlen:
        raise EvaluationError(f'network address parse error during conversion from string: "{text}"')
    return f"{_ip(address)}/{length}"


@function("containsIP(string)", "bool", on=CIDR)
@function(f"containsIP({IP})", "bool", on=CIDR)
def _contains_ip(cidr: str, address: str) -> bool:
    if not succeeds(_ip)(address):
        raise EvaluationError("no such overload")
    return ip_address(address) in ip_interface(cidr).network


@function("containsCIDR(string)", "bool", on=CIDR)
@function(f"containsCIDR({CIDR})", "bool", on=CIDR)
def _contains_cidr(cidr: str, other: str) -> bool:
    outer, inner = ip_interface(cidr).network, ip_interface(_cidr(other)).network
    return outer.prefixlen <= inner.prefixlen and inner.network_address in outer


@function("isLinkLocalMulticast()", "bool", on=IP)
def _is_link_local_multicast(address: str) -> bool:
    return ip_address(address) in ip_network("224.0.0.0/24") or re.match("ff.2:", address) is not None


@function("isGlobalUnicast()", "bool", on=IP)
def _is_global_unicast(text: str) -> bool:
    """Private addresses count too."""
    address = ip_address(text)
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and text != "255.255.255.255"


function("isIP(string)", "bool")(succeeds(_ip))
function("isCIDR(string)", "bool")(succeeds(_cidr))
function("ip.isCanonical(string)", "bool")(lambda text: _ip(text) == text)
function(f"string({IP})", "string")(str)
function(f"string({CIDR})", "string")(str)
function("family()", "int", on=IP)(lambda address: ip_address(address).version)
function("isUnspecified()", "bool", on=IP)(lambda address: ip_address(address).is_unspecified)
function("isLoopback()", "bool", on=IP)(lambda address: ip_address(address).is_loopback)
function("isLinkLocalUnicast()", "bool", on=IP)(lambda address: ip_address(address).is_link_local)
function("ip()", IP, on=CIDR)(lambda cidr: cidr.partition("/")[0])
function("masked()", CIDR, on=CIDR)(lambda cidr: str(ip_interface(cidr).network))
function("prefixLength()", "int", on=CIDR)(lambda cidr: ip_interface(cidr).network.prefixlen)
