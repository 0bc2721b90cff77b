"""`NodeChurn`: the nodes that the node autoscaler adds and removes between cycles, and the loops that this makes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from harness.api import Api
from harness.core.clock import format_duration
from harness.core.wording import counted
from harness.model.objects import Object, full_name
from harness.what_if.result import Loop, Move

LONGEST_WAIT = 3600


class Autoscaler(Protocol):
    """What is needed of the node autoscaler."""

    on_growth: list[Callable[[str, Sequence[Object]], object]]
    on_removal: list[Callable[[str, str], object]]

    @property
    def is_resting(self) -> bool: ...

    @property
    def is_growing(self) -> bool: ...


@dataclass
class _Group:
    """What happened to one node group. Cycle 0 is the time before the first."""

    grew_in: list[int] = field(default_factory=list)
    grew_for: set[str] = field(default_factory=set)
    """The pods, as `namespace/name`."""
    removed_in: dict[str, int] = field(default_factory=dict)
    """By node."""

    @property
    def goes_to_and_fro(self) -> bool:
        return len({*self.grew_in} - {0}) > 1 and len({*self.removed_in.values()} - {0}) > 1

    def is_part_of(self, move: Move) -> bool:
        return move.replacement in self.grew_for or move.to_node in self.removed_in


class NodeChurn:
    """Follows the autoscaler of the copy. Without one, it does nothing."""

    def __init__(self, api: Api, autoscaler: Autoscaler | None) -> None:
        self.cycle = 0
        self._api = api
        self._autoscaler = autoscaler
        self._groups: dict[str, _Group] = {}
        self._changes = 0
        self._is_overdue = False
        if autoscaler is not None:
            autoscaler.on_growth.append(self._on_growth)
            autoscaler.on_removal.append(self._on_removal)

    def wait(self, *, for_removals: bool = True) -> bool:
        """Advance until the autoscaler has done what it will. Returns whether it has changed a group meanwhile."""
        autoscaler = self._autoscaler
        if autoscaler is None:
            return False
        before = self._changes
        is_done = (lambda: autoscaler.is_resting) if for_removals else (lambda: not autoscaler.is_growing)
        self._is_overdue |= not self._api.loop.run_until(is_done, LONGEST_WAIT)
        return self._changes != before

    def add_to(self, loops: Sequence[Loop], moves: Sequence[Move]) -> list[Loop]:
        """The loops, with the autoscaler's part in them, and with those that only it closes."""
        found = {(loop.kind, loop.workload, loop.strategy): loop for loop in loops}
        for name, group in self._groups.items():
            if not group.goes_to_and_fro:
                continue
            cause = f"the node autoscaler keeps growing and shrinking the group {name} for it ({_tally(group)})"
            involved: dict[tuple[str, str, str], list[Move]] = {}
            for move in filter(group.is_part_of, moves):
                involved.setdefault((move.kind, move.workload, move.strategy), []).append(move)
            for key, own in involved.items():
                if key in found:
                    found[key] = replace(found[key], cause=f"{found[key].cause}; {cause}")
                elif len({move.cycle for move in own}) > 1:
                    found[key] = Loop(own[0].workload, own[0].kind, own[0].strategy, own, cause, {}, {})
        return sorted(found.values(), key=lambda loop: -len(loop.moves))

    def notes(self) -> Iterator[str]:
        for name, group in self._groups.items():
            early = " (it began before the first cycle)" if 0 in (*group.grew_in, *group.removed_in.values()) else ""
            yield f"the node autoscaler changed the group {name}: {_tally(group)}{early}"
        if self._is_overdue:
            yield f"the node autoscaler had not come to rest after {format_duration(LONGEST_WAIT)}"

    def _on_growth(self, name: str, pods: Sequence[Object]) -> None:
        group = self._groups.setdefault(name, _Group())
        group.grew_in.append(self.cycle)
        group.grew_for.update(map(full_name, pods))
        self._changes += 1

    def _on_removal(self, name: str, node: str) -> None:
        self._groups.setdefault(name, _Group()).removed_in[node] = self.cycle
        self._changes += 1


def _tally(group: _Group) -> str:
    return f"{counted(len(group.grew_in), 'scale-up')}, {counted(len(group.removed_in), 'node')} removed"
