"""The syntax of label keys and values. The API server quotes these patterns in its errors, so their text matters."""

from __future__ import annotations

import re

DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
LABEL_NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
"""A key without its prefix, or a value that is not empty."""
LONGEST_NAME = 63
LONGEST_SUBDOMAIN = 253


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    if slash and not _fits(DNS_SUBDOMAIN, LONGEST_SUBDOMAIN, prefix):
        return False
    return _fits(LABEL_NAME, LONGEST_NAME, name)


def is_label_value(text: str) -> bool:
    return text == "" or _fits(LABEL_NAME, LONGEST_NAME, text)


def _fits(pattern: str, longest: int, text: str) -> bool:
    return len(text) <= longest and re.fullmatch(pattern, text) is not None
