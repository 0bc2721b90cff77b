"""Quantities such as `100m` and `1.5Gi`, in exact arithmetic."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import lru_cache

Quantity = str | int | float

_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = {-9: "n", -6: "u", -3: "m", 0: "", 3: "k", 6: "M", 9: "G", 12: "T", 15: "P", 18: "E"}
_SCALES = {suffix: Fraction(10) ** power for power, suffix in _DECIMAL.items()} | {
    suffix: Fraction(1024**power) for power, suffix in enumerate(_BINARY)
}
_FORMAT = re.compile(r"([+-]?(?:[0-9]{1,100}\.?[0-9]{0,100}|\.[0-9]{1,100}))(?:[eE]([+-]?[0-9]{1,3})|([A-Za-z]{0,2}))")
_NANO = 10**9
_LARGEST_BINARY = 2**63 - 1


def _split(quantity: Quantity) -> tuple[Fraction, str]:
    """The amount, and the notation that it was written in: `binary`, `decimal` or `exponent`."""
    match = _FORMAT.fullmatch(str(quantity).strip())
    if match is None or (match[2] is None and match[3] not in _SCALES):
        raise ValueError(f"{quantity!r} is not a quantity, such as 2, 500m, 1.5Gi or 1e6")
    digits, exponent, suffix = match.groups()
    amount = Fraction(digits) * (_SCALES[suffix] if exponent is None else Fraction(10) ** int(exponent))
    size = Fraction(math.ceil(abs(amount) * _NANO), _NANO)
    if exponent is not None:
        notation = "exponent"
    elif suffix.endswith("i"):
        notation = "binary"
    else:
        notation = "decimal"
    if notation == "binary":
        size = min(size, Fraction(_LARGEST_BINARY))
    return (size if amount >= 0 else -size), notation


@lru_cache(maxsize=8192, typed=True)
def parse_quantity(quantity: Quantity) -> Fraction:
    """The exact amount. Raises `ValueError` for anything else than a quantity."""
    return _split(quantity)[0]


@lru_cache(maxsize=8192, typed=True)
def milli(quantity: Quantity) -> int:
    """Thousandths, rounded up: how cpu is counted."""
    return math.ceil(parse_quantity(quantity) * 1000)


@lru_cache(maxsize=8192, typed=True)
def whole(quantity: Quantity) -> int:
    """Whole units, rounded up: how every resource but cpu is counted."""
    return math.ceil(parse_quantity(quantity))


@lru_cache(maxsize=8192, typed=True)
def canonical(quantity: Quantity) -> str:
    """The spelling that the API server stores: `1.5Gi` becomes `1536Mi`, and `0.5` becomes `500m`."""
    return format_quantity(*_split(quantity))


def format_quantity(amount: Fraction | int, notation: str = "decimal") -> str:
    """The shortest spelling without a fraction, in `decimal`, `binary` or `exponent` notation."""
    if amount == 0:
        return "0"
    if notation == "binary" and amount.denominator == 1 and not -1024 < amount < 1024:
        power = max(power for power in range(len(_BINARY)) if amount % 1024**power == 0)
        return f"{amount // 1024**power}{_BINARY[power]}"
    digits = math.ceil(amount * _NANO)
    power = -9
    while digits % 1000 == 0 and (notation == "exponent" or power < max(_DECIMAL)):
        digits //= 1000
        power += 3
    return f"{digits}e{power}" if notation == "exponent" and power else f"{digits}{_DECIMAL[power]}"
