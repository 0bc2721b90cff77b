"""The `format`s of strings in a custom resource's schema. An unknown format allows anything."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from datetime import date, datetime

from harness.api.validation.names import dns_label, dns_subdomain, parse_cidr, parse_ip


def _matching(pattern: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text, re.IGNORECASE)


def _readable(pattern: str, read: Callable[[str], object]) -> Callable[[str], bool]:
    def is_readable(text: str) -> bool:
        try:
            read(text.upper())
        except ValueError:
            return False
        return bool(re.fullmatch(pattern, text, re.IGNORECASE))

    return is_readable


def _uuid(version: str, variant: str) -> Callable[[str], object]:
    return _matching(f"[0-9a-f]{{8}}-?[0-9a-f]{{4}}-?{version}[0-9a-f]{{3}}-?{variant}[0-9a-f]{{3}}-?[0-9a-f]{{12}}")


FORMATS: dict[str, Callable[[str], object]] = {
    "byte": _readable(".+", lambda text: base64.b64decode(text, validate=True)),
    "cidr": parse_cidr,
    "date": _readable(r"\d{4}-\d\d-\d\d", date.fromisoformat),
    "datetime": _readable(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", datetime.fromisoformat),
    "duration": _matching(
        r"0|.*[0-9]\s*(ns|us|µs|ms|s|m|h|d|w|hr|wk|(nano|micro|milli|sec|min|hour|day|week)[a-z]*)(?![a-z]).*"
    ),
    "email": _matching(r"([^<>@]*<)?[^@\s<>]+@[^@\s<>]+>?"),
    "hostname": _matching(r"(?=.{1,255}$)([^\W_](-?[^\W_]{0,62})?|([^\W_]([\w-]{0,61}[^\W_])?\.)+[^\W\d_]{2,63})"),
    "ipv4": lambda text: parse_ip(text) and "." in text,
    "ipv6": lambda text: parse_ip(text) and ":" in text,
    "k8slongname": lambda text: not dns_subdomain(text),
    "k8sshortname": lambda text: not dns_label(text),
    "mac": _matching(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}(([:-][0-9a-f]{2}){2})?|[0-9a-f]{4}(\.[0-9a-f]{4}){2,3}"),
    "uri": _matching(r"([a-z][a-z0-9+.-]*:|/).*"),
    "uuid": _uuid("[0-9a-f]", "[0-9a-f]"),
    "uuid3": _uuid("3", "[0-9a-f]"),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
}
"""By name, without dashes."""
