"""`Count`: how many of something are expected."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from harness.model.frozen import Json


@dataclass(frozen=True, slots=True)
class Count:
    """A range of whole numbers with both ends included. A `most` of `None` is no upper bound."""

    least: int
    most: int | None

    @classmethod
    def of(cls, spec: int | Json | None) -> Self:
        """Read a number or `{min, max}`. No count means one at least, so that a claim about nothing never passes."""
        if spec is None:
            return cls(1, None)
        return cls(spec, spec) if isinstance(spec, int) else cls(spec.get("min", 0), spec.get("max"))

    def __post_init__(self) -> None:
        if self.most is not None and self.least > self.most:
            raise ValueError(f"the min, {self.least}, is above the max, {self.most}")

    def __contains__(self, number: int) -> bool:
        return self.least <= number and (self.most is None or number <= self.most)

    def __str__(self) -> str:
        if self.most is None:
            return f"at least {self.least}"
        if self.least == self.most:
            return str(self.least)
        return f"{self.least} to {self.most}" if self.least else f"at most {self.most}"
