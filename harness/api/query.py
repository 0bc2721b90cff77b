"""The parameters of a request's URL, read as the real server reads them."""

from __future__ import annotations

from collections.abc import Mapping

from harness.core.errors import ApiError

Query = Mapping[str, str]
"""The first value of each parameter."""


def parse_flag(text: str | None) -> bool | None:
    """A parameter that is present is true, unless it is `0` or `false`."""
    return None if text is None else text.lower() not in ("0", "false")


def parse_number(text: str | None) -> int | None:
    """A whole number of 64 bits, or `None` for a parameter that is missing or empty. Anything else is an error 400."""
    if not text:
        return None
    digits = text[1:] if text[0] in "+-" else text
    if not (digits.isascii() and digits.isdigit()):
        raise ApiError(400, f'strconv.ParseInt: parsing "{text}": invalid syntax')
    if len(digits) > 19 or abs(int(text)) >= 2**63:
        raise ApiError(400, f'strconv.ParseInt: parsing "{text}": value out of range')
    return int(text)
