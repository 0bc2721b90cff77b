"""`Resources`: what a task needs or a host has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

_MAIN = ("cpu", "memory", "disk", "gpu")


@dataclass(frozen=True, slots=True)
class Resources:
    """Whole amounts. In a cluster, cpu is in millicores, and memory and disk are in bytes."""

    cpu: int = 0
    memory: int = 0
    disk: int = 0
    gpu: int = 0
    other: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Anything else that is counted, such as a node's pod slots. It must fit, but ranks no host."""

    def __post_init__(self) -> None:
        for name, amount in self.by_name().items():
            check_count(name, amount)

    def by_name(self) -> dict[str, int]:
        return {"cpu": self.cpu, "memory": self.memory, "disk": self.disk, "gpu": self.gpu, **self.other}

    def covers(self, need: Resources) -> bool:
        return (
            need.cpu <= self.cpu
            and need.memory <= self.memory
            and need.disk <= self.disk
            and need.gpu <= self.gpu
            and all(amount <= self.other.get(name, 0) for name, amount in need.other.items())
        )

    def without(self, used: Mapping[str, int]) -> Resources:
        """What is left after the amounts in `used`, and never less than nothing."""
        left = {name: max(amount - used.get(name, 0), 0) for name, amount in self.by_name().items()}
        cpu, memory, disk, gpu = (left.pop(name) for name in _MAIN)
        return Resources(cpu, memory, disk, gpu, left)


def check_count(name: str, amount: object, least: int = 0) -> None:
    if type(amount) is not int or amount < least:
        raise ValueError(f"{name} must be a whole number from {least}, got {amount!r}")
