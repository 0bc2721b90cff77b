"""One run of a sweep, and how it ended."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from harness.core.errors import suggestion
from harness.faults.injection import FAULTS, Injector, NotedRequest

_NAME = re.compile(r"(?:seed=(?P<seed>-?[0-9]+),?)?(?:(?P<fault>[^@]+)@(?P<number>[1-9][0-9]*))?")


@dataclass(frozen=True, slots=True)
class Run:
    """What one run of a test is given: a seed, a fault, or both. As text, it is what `--kube-replay` takes."""

    seed: int | None = None
    """`None` leaves the seed to the test."""
    fault: str | None = None
    number: int = 0
    """Which request the fault strikes, from 1."""

    @classmethod
    def parse(cls, name: str) -> Self:
        match = _NAME.fullmatch(name)
        if match is None or not name:
            raise ValueError(f'"{name}" names no run; a sweep prints names such as seed=3 and lost-response@2')
        if match["fault"] and match["fault"] not in FAULTS:
            raise ValueError(f'no fault "{match["fault"]}"{suggestion(match["fault"], FAULTS)}')
        return cls(int(match["seed"]) if match["seed"] else None, match["fault"], int(match["number"] or 0))

    def injector(self) -> Injector:
        return Injector(FAULTS[self.fault] if self.fault else None, self.number)

    def __str__(self) -> str:
        parts = []
        if self.seed is not None:
            parts.append(f"seed={self.seed}")
        if self.fault:
            parts.append(f"{self.fault}@{self.number}")
        return ",".join(parts)


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a run ended, and the requests that it made."""

    requests: Sequence[NotedRequest]
    error: BaseException | None = None
    place: str = ""
    """The file and line at which it failed. Failures of one type at one place are alike."""
    took_seed: bool = True
    """Whether a cluster was made under the run's seed."""
