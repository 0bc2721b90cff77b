"""Checks of text: names, keys, paths and addresses."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from harness.api.validation.causes import Cause, Causes, invalid, missing
from harness.api.validation.checks import Check, port_number
from harness.model.labels import DNS_LABEL, DNS_SUBDOMAIN, LABEL_NAME

_EDGES = "must start and end with an alphanumeric character"

Faults = Callable[[str], Iterable[str]]


def text_check(faults: Faults) -> Check:
    """Makes a check from a function that lists what is wrong with a text."""
    return lru_cache(maxsize=512)(lambda text: tuple(invalid("", text, fault) for fault in faults(text)))


def _shape(pattern: str, rule: str, *examples: str, longest: int | None = None, unit: str = "characters") -> Faults:
    listed = " or ".join(f"'{example}', " for example in examples)
    message = f"{rule} (e.g. {listed}regex used for validation is '{pattern}')"

    def faults(text: str) -> Iterator[str]:
        if longest is not None and len(text) > longest:
            yield f"must be no more than {longest} {unit}"
        if not re.fullmatch(pattern, text):
            yield "must not contain dots" if pattern == DNS_LABEL and re.fullmatch(DNS_SUBDOMAIN, text) else message

    return faults


label_faults = _shape(
    DNS_LABEL,
    f"a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and {_EDGES}",
    "my-name",
    "123-abc",
    longest=63,
)
subdomain_faults = _shape(
    DNS_SUBDOMAIN,
    f"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and {_EDGES}",
    "example.com",
    longest=253,
)
letter_label_faults = _shape(
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, "
    "and end with an alphanumeric character",
    "my-name",
    "abc-123",
    longest=63,
)
_NAME_RULE = f"must consist of alphanumeric characters, '-', '_' or '.', and {_EDGES}"
_name_faults = _shape(LABEL_NAME, _NAME_RULE, "MyName", "my.name", "123-abc", longest=63)
_key_faults = _shape(
    "[-._a-zA-Z0-9]+",
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    "key.name",
    "KEY_NAME",
    "key-name",
    longest=253,
)
percent_faults = _shape(
    "[0-9]+%", "a valid percent string must be a numeric string followed by an ending '%'", "1%", "93%"
)

dns_label = text_check(label_faults)
dns_subdomain = text_check(subdomain_faults)
letter_label = text_check(letter_label_faults)
label_value_faults = _shape(
    f"({LABEL_NAME})?",
    f"a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and {_EDGES}",
    "MyValue",
    "my_value",
    "12345",
    longest=63,
)
label_value = text_check(label_value_faults)
wildcard_subdomain = text_check(
    _shape(
        rf"\*\.{DNS_SUBDOMAIN}",
        "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of "
        "lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character",
        "*.example.com",
        longest=253,
    )
)
header_name = text_check(
    _shape("[-A-Za-z0-9]+", "a valid HTTP header must consist of alphanumeric characters or '-'", "X-Header-Name")
)


@text_check
def kind_name(text: str) -> list[str]:
    faults = ",".join(letter_label_faults(text.lower()))
    return [f"may have mixed case, but should otherwise match: {faults}"] if faults else []


def as_prefix(text: str) -> str:
    """What to check in place of the start of a name, which may end in a dash."""
    return text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text


def qualified_name_faults(text: str) -> Iterator[str]:
    *prefixes, name = text.split("/")
    if len(prefixes) > 1:
        shape = next(iter(_name_faults("")))
        yield f"a qualified name {shape} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"
        return
    for prefix in prefixes:
        yield from (f"prefix part {fault}" for fault in (subdomain_faults(prefix) if prefix else ["must be non-empty"]))
    if not name:
        yield "name part must be non-empty"
    yield from (f"name part {fault}" for fault in _name_faults(name))


qualified_name = text_check(qualified_name_faults)


@text_check
def config_key(text: str) -> Iterator[str]:
    yield from _key_faults(text)
    if text in (".", ".."):
        yield f"must not be '{text}'"
    elif text.startswith(".."):
        yield "must not start with '..'"


@text_check
def path_segment(text: str) -> list[str]:
    """The loosest rule for a name: it only has to fit in a URL."""
    if text in (".", ".."):
        return [f"may not be '{text}'"]
    return [f"may not contain '{character}'" for character in "/%" if character in text]


@text_check
def variable_name(text: str) -> Iterator[str]:
    if not (text.isascii() and text.isprintable()) or "=" in text:
        yield "a valid environment variable name must consist only of printable ASCII characters other than '='"


@text_check
def port_name(text: str) -> Iterator[str]:
    if len(text) > 15:
        yield "must be no more than 15 characters"
    if not re.fullmatch("[-a-z0-9]+", text):
        yield "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"
    if not re.search("[a-z]", text):
        yield "must contain at least one letter (a-z)"
    if "--" in text:
        yield "must not contain consecutive hyphens"
    if text.startswith("-") or text.endswith("-"):
        yield "must not begin or end with a hyphen"


def port_or_name(value: int | str) -> Causes:
    return port_name(value) if isinstance(value, str) else port_number(value)


@text_check
def no_backsteps(path: str) -> list[str]:
    return ["must not contain '..'"] if ".." in path.split("/") else []


def relative_path(path: str) -> Causes:
    return [*([invalid("", path, "must be a relative path")] if path.startswith("/") else ()), *no_backsteps(path)]


def file_in_volume(path: str) -> Causes:
    is_reserved = path.startswith("..") and not path.startswith("../")
    return [*relative_path(path), *([invalid("", path, "must not start with '..'")] if is_reserved else ())]


def domain_prefixed_path(text: str) -> Iterator[Cause]:
    host, _, path = text.partition("/")
    if not text:
        yield missing("")
    elif not (host and path):
        yield invalid("", text, 'must be a domain-prefixed path (such as "acme.io/foo")')
    else:
        yield from dns_subdomain(host)
        if not re.fullmatch(pattern := r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+", path):
            yield invalid("", path, f"Invalid path (regex used for validation is '{pattern}')")


def _unpadded(text: str) -> str:
    """Kubernetes still reads `010.0.0.1` as `10.0.0.1`."""
    return text if ":" in text else re.sub(r"(?<![0-9])0+(?=[0-9])", "", text)


@lru_cache(maxsize=512)
def parse_ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return None if "%" in text else ipaddress.ip_address(_unpadded(text))
    except ValueError:
        return None


def parse_cidr(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(_unpadded(text), strict=False) if text.partition("/")[2].isdigit() else None
    except ValueError:
        return None


_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_PLAIN_IPV4 = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")


def ip_address(text: str) -> Causes:
    if _PLAIN_IPV4.fullmatch(text) or parse_ip(text):
        return ()
    return [invalid("", text, "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)")]


@text_check
def cidr(text: str) -> list[str]:
    return [] if parse_cidr(text) else ["must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)"]


def routable_ip(text: str) -> Iterator[Cause]:
    address = parse_ip(text)
    if address is None:
        yield from ip_address(text)
    elif address.is_unspecified:
        yield invalid("", text, f"may not be unspecified ({text})")
    elif address.is_loopback:
        yield invalid("", text, "may not be in the loopback range (127.0.0.0/8, ::1/128)")
    elif address.is_link_local:
        yield invalid("", text, "may not be in the link-local range (169.254.0.0/16, fe80::/10)")
    elif str(address).startswith(("224.0.0.", "ff02:")):
        yield invalid("", text, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)")
