"""Constraints: trees of `And` and `Or` over leaves that count labels."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from harness.offers.resources import check_count

HOSTNAME = "hostname"
"""The label under which every host has its name."""

_CONDITIONS = {"<": operator.lt, "==": operator.eq, ">": operator.gt}


class Labelled(Protocol):
    """A task on a host, as far as a constraint cares."""

    @property
    def labels(self) -> Mapping[str, str]: ...


class Constraint(Protocol):
    """A rule about hosts. Tasks are grouped by it, so it is hashable, and equal rules are equal."""

    def allows(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        """Whether a host with these labels and tasks will do. With `None` for tasks, only its labels are judged."""

    def names_host_label(self, key: str) -> bool: ...


@dataclass(frozen=True, slots=True)
class Leaf:
    """Compares with `n` how many of the host's labels, or of the tasks on it, have `key=value`."""

    kind: Literal["host", "task"]
    key: str
    value: str
    condition: Literal["<", "==", ">"]
    n: int

    def __post_init__(self) -> None:
        if self.kind not in ("host", "task"):
            raise ValueError(f'the kind of a leaf is "host" or "task", got {self.kind!r}')
        if self.condition not in _CONDITIONS:
            raise ValueError(f'the condition of a leaf is "<", "==" or ">", got {self.condition!r}')
        check_count("n", self.n)

    def allows(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        if self.kind == "host":
            count = int(labels.get(self.key) == self.value)
        elif tasks is None:
            return True
        else:
            count = sum(task.labels.get(self.key) == self.value for task in tasks)
        return bool(_CONDITIONS[self.condition](count, self.n))

    def names_host_label(self, key: str) -> bool:
        return self.kind == "host" and self.key == key

    def __str__(self) -> str:
        return f"{self.kind} {self.key}={self.value} {self.condition} {self.n}"


@dataclass(frozen=True, init=False)
class _Branch:
    word: ClassVar[str]
    parts: tuple[Constraint, ...]

    def __init__(self, *parts: Constraint) -> None:
        object.__setattr__(self, "parts", parts)

    def names_host_label(self, key: str) -> bool:
        return any(part.names_host_label(key) for part in self.parts)

    def __str__(self) -> str:
        return f"({f' {self.word} '.join(map(str, self.parts))})"


class And(_Branch):
    """All the parts must hold."""

    word = "and"

    def allows(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        return all(part.allows(labels, tasks) for part in self.parts)


class Or(_Branch):
    """One of the parts must hold."""

    word = "or"

    def allows(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        return any(part.allows(labels, tasks) for part in self.parts)
