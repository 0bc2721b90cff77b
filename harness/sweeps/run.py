"""One run of a sweep: its seed and its faults. As text, it is what `--kube-replay` takes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote

from harness.core.clock import format_duration, seconds
from harness.core.errors import suggestion
from harness.sweeps.faults import FAULTS
from harness.sweeps.targets import Aim

_SETTING = re.compile(r"(?P<key>seed|wait)=(?P<number>-?[0-9]+)")
_STRIKE = re.compile(
    r"(?P<fault>[^@=]+)(?:=(?P<length>[^@]+))?@"
    r"(?:(?:(?P<program>[^:]+):)?(?P<verb>[a-z]+):(?P<kind>\w+)(?:/(?P<subresource>\w+))?:)?(?P<number>[1-9][0-9]*)"
)


@dataclass(frozen=True, slots=True)
class Strike:
    """A fault, and what it is aimed at."""

    fault: str
    aim: Aim
    length: float | None = None
    """In seconds, if it is not the fault's usual one."""

    @classmethod
    def parse(cls, name: str) -> Self | None:
        match = _STRIKE.fullmatch(name)
        if match is None:
            return None
        if match["fault"] not in FAULTS:
            raise ValueError(f'no fault "{match["fault"]}"{suggestion(match["fault"], FAULTS)}')
        program = unquote(match["program"]) if match["program"] else None
        aim = Aim(program, match["verb"], match["kind"], match["subresource"], int(match["number"]))
        return cls(match["fault"], aim, seconds(match["length"]) if match["length"] else None)

    def __str__(self) -> str:
        program, verb, kind, subresource, number = self.aim
        length = "" if self.length is None else f"={format_duration(self.length)}"
        parts = [program and quote(program), verb, "/".join(filter(None, (kind, subresource))), str(number)]
        return f"{self.fault}{length}@{':'.join(filter(None, parts))}"


@dataclass(frozen=True, slots=True)
class Run:
    """What one run of a test is given."""

    seed: int | None = None
    """`None` leaves the seed to the test."""
    strikes: tuple[Strike, ...] = ()
    longer_waits: tuple[int, ...] = ()
    """The test's waits, numbered from 1, after which its programs get time to recover."""

    @classmethod
    def parse(cls, name: str) -> Self:
        numbers: dict[str, list[int]] = {"seed": [], "wait": []}
        strikes = []
        for part in re.split(r"[,+]", name):
            if setting := _SETTING.fullmatch(part):
                numbers[setting["key"]].append(int(setting["number"]))
            elif strike := Strike.parse(part):
                strikes.append(strike)
            else:
                raise ValueError(
                    f'"{name}" names no run; a sweep prints names such as seed=3 and lost-response@create:Pod:2'
                )
        return cls(next(iter(numbers["seed"]), None), tuple(strikes), tuple(numbers["wait"]))

    def __str__(self) -> str:
        parts = [
            "" if self.seed is None else f"seed={self.seed}",
            "+".join(map(str, self.strikes)),
            *(f"wait={number}" for number in self.longer_waits),
        ]
        return ",".join(filter(None, parts))
