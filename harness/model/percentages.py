"""Fields such as `maxUnavailable`, which hold a count or a percentage like `"25%"`."""

from __future__ import annotations


def scaled(amount: int | str, total: int, *, round_up: bool) -> int:
    """The count itself, or that percentage of `total`."""
    if isinstance(amount, int):
        return amount
    count, remainder = divmod(int(amount.removesuffix("%")) * total, 100)
    return count + 1 if remainder and round_up else count
