"""`quantity()` and its arithmetic.

To Kubernetes, `isInteger()` depends on the spelling: `1` is an integer and `1000m` is not, though the two are equal.
So a value is a pair: the exact amount as text, and a zero that is an `int` for an integer and a `double` otherwise.
CEL holds those two zeros equal.
"""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Any

from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.registry import comparable, function, succeeds
from harness.model.quantity import parse_quantity

QUANTITY = "kubernetes.Quantity"
_PARTS = re.compile(r"([+-]?)0*([0-9]*)(?:\.([0-9]*))?([a-zA-Z]*[+-]?[0-9]*)")
_INTEGER_DIGITS = {"Ki": 11, "Mi": 8, "Gi": 5, "Ti": 2, "Pi": 0, "Ei": 0}
"""The most digits that an integer may have before each binary suffix."""

Value = list[Any]


def _value(amount: Fraction, is_integer: bool) -> Value:
    return [str(amount), 0 if is_integer and -(2**63) <= amount < 2**63 else 0.0]


def _amount(value: Value) -> Fraction:
    return Fraction(value[0])


@function("isInteger()", "bool", on=QUANTITY)
def _is_integer(value: Value) -> bool:
    return isinstance(value[1], int)


@function("quantity(string)", QUANTITY)
def _quantity(text: str) -> Value:
    malformed = EvaluationError(
        "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
    )
    found = _PARTS.fullmatch(text) if 0 < len(text) < 256 else None
    if found is None:
        raise malformed
    sign, whole, fraction, suffix = found.groups("")
    try:
        amount = parse_quantity(f"{sign}{whole or 0}.{fraction}{suffix}")
    except ValueError:
        raise malformed from None
    if suffix in _INTEGER_DIGITS:
        return _value(amount, not fraction and len(whole or "0") <= _INTEGER_DIGITS[suffix])
    return _value(amount, len(whole + fraction) <= 18 and parse_quantity(f"1{suffix}") >= 10 ** len(fraction))


@function("asInteger()", "int", on=QUANTITY)
def _as_integer(value: Value) -> int:
    if not _is_integer(value):
        raise EvaluationError("cannot convert value to integer")
    return int(_amount(value))


@function("asApproximateFloat()", "double", on=QUANTITY, then="double")
def _as_float(value: Value) -> float | str:
    try:
        return float(_amount(value))
    except OverflowError:
        return "inf" if _amount(value) > 0 else "-inf"


def _combined(left: Value, right: Value | int, sign: int) -> Value:
    other = _value(Fraction(right), True) if isinstance(right, int) else right
    return _value(_amount(left) + sign * _amount(other), _is_integer(left) and _is_integer(other))


@function(f"sign({QUANTITY})", "int")
def _sign(value: Value) -> int:
    if _amount(value) == 0:
        return 0
    return 1 if _amount(value) > 0 else -1


for _operand in (QUANTITY, "int"):
    function(f"add({_operand})", QUANTITY, on=QUANTITY)(lambda left, right: _combined(left, right, 1))
    function(f"sub({_operand})", QUANTITY, on=QUANTITY)(lambda left, right: _combined(left, right, -1))
function("isQuantity(string)", "bool")(succeeds(_quantity))
comparable(QUANTITY, _amount)
