"""`Series`: an amount that a test gives, which is fixed or follows the clock."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from harness.core.clock import MICROS, Clock, format_duration
from harness.model.quantity import Quantity, parse_quantity

Amount = Quantity | Callable[[float], Quantity]
"""A quantity, or a function that gives one for the seconds since it was set."""


class Series:
    """An amount over time. A function is called at most once for each instant, so all who ask then agree."""

    def __init__(self, name: str, amount: Amount, clock: Clock) -> None:
        """`name` is for errors. The amount is checked at once, so that a mistake shows where it was made."""
        self.varies = callable(amount)
        self._name = name
        self._amount = amount
        self._since = clock.micros
        self._latest = (self._since, self._read(0))

    def at(self, clock: Clock) -> Fraction:
        if self.varies and self._latest[0] != clock.micros:
            self._latest = (clock.micros, self._read((clock.micros - self._since) / MICROS))
        return self._latest[1]

    def _read(self, elapsed: float) -> Fraction:
        quantity = self._amount(elapsed) if callable(self._amount) else self._amount
        name = f"{self._name}, after {format_duration(elapsed)}" if self.varies else self._name
        try:
            # Quantities round up, which would make 301m of 0.1 + 0.2.
            value = parse_quantity(str(round(quantity, 9) if isinstance(quantity, float) else quantity))
        except ValueError:
            raise ValueError(f"{name}: {quantity!r} is not a quantity, such as 2, 500m or 1.5Gi") from None
        if value < 0:
            raise ValueError(f"{name}: must not be negative, got {quantity!r}")
        return value
