"""The shape of a table of defaults, and rules that several structs share."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

from harness.model.frozen import FrozenDict, Json
from harness.model.quantity import format_quantity, milli, parse_quantity

Fields = dict[str, Any]
Rule = Callable[[Fields], None]
Defaults = dict[str, tuple[Json | Rule, ...]]


def in_thousandths(*keys: str) -> Rule:
    """Rounds the amounts in the resource lists under `keys` up to thousandths."""

    def round_up(fields: Fields) -> None:
        for key in keys:
            if key in fields and any(map(_is_too_fine, fields[key].values())):
                fields[key] = FrozenDict({name: _rounded(amount) for name, amount in fields[key].items()})

    return round_up


@lru_cache(maxsize=4096)
def _is_too_fine(amount: str) -> bool:
    return (amount.endswith(("u", "n")) or "e-" in amount) and parse_quantity(amount) * 1000 != milli(amount)


def _rounded(amount: str) -> str:
    if not _is_too_fine(amount):
        return amount
    thousandths = -milli(amount[1:]) if amount.startswith("-") else milli(amount)
    return format_quantity(Fraction(thousandths, 1000), "exponent" if "e" in amount else "decimal")
