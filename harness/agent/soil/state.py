"""Decides which evaluations may start: one at a time per pod, and none that would take another pod's unit or file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from harness.agent.soil.allocation import Allocation
from harness.agent.soil.plan import Evaluation


class Blocker(NamedTuple):
    """The pod that holds a unit or file which another wants, and that path."""

    holder: str
    path: str


class EvaluatorState:
    """Keeps a finished, a running and a pending allocation for each pod's name. `None` stands for a removal."""

    __slots__ = ("_holders", "finished", "pending", "running")

    def __init__(self, recovered: Iterable[Allocation] = ()) -> None:
        self.finished: dict[str, Allocation] = {}
        self.running: dict[str, Allocation | None] = {}
        self.pending: dict[str, Allocation | None] = {}
        # A tuple of names, because recovered pods may overlap.
        self._holders: dict[str, tuple[str, ...]] = {}
        for allocation in recovered:
            self.adopt(allocation)

    @property
    def blocked(self) -> dict[str, Blocker]:
        """The pods that wait for another to let go of a unit or a file."""
        waiting = {name: self.pending[name] for name in sorted(self.pending) if name not in self.running}
        return {name: blocker for name, wanted in waiting.items() if (blocker := self._blocker(name, wanted))}

    def adopt(self, allocation: Allocation) -> None:
        """Count an allocation as finished, because it is on the node already."""
        self.finished[allocation.name] = allocation
        self._hold(allocation.name, allocation)

    def submit(self, name: str, allocation: Allocation | None) -> list[Evaluation]:
        """Say what is wanted for a name. Returns the evaluations that start now."""
        self.pending[name] = allocation
        return self._start_ready()

    def commit(self, name: str) -> list[Evaluation]:
        """Say that a name's running evaluation is over. Returns the evaluations that start now."""
        if name not in self.running:
            raise KeyError(f"no evaluation of the pod {name!r} is running")
        old = self.finished.pop(name, None)
        new = self.running.pop(name)
        if new is not None:
            self.finished[name] = new
        if old is not None:
            self._release(name, old, keep=new)
        return self._start_ready() if self.pending else []

    def _start_ready(self) -> list[Evaluation]:
        started = []
        for name in sorted(self.pending):
            wanted = self.pending[name]
            if name in self.running:
                if wanted == self.running[name]:
                    del self.pending[name]
            elif self._blocker(name, wanted) is None:
                del self.pending[name]
                finished = self.finished.get(name)
                if wanted != finished:
                    self.running[name] = wanted
                    self._hold(name, wanted)
                    started.append(Evaluation(finished, wanted))
        return started

    def _blocker(self, name: str, wanted: Allocation | None) -> Blocker | None:
        if wanted is None:
            return None
        for holding in wanted.holdings():
            for holder in self._holders.get(holding, ()):
                if holder != name:
                    paths = {unit.name: unit.path for unit in (wanted.pod_unit, *wanted.units)}
                    return Blocker(holder, paths.get(holding, holding))
        return None

    def _hold(self, name: str, allocation: Allocation | None) -> None:
        if allocation is None:
            return
        for holding in allocation.holdings():
            holders = self._holders.get(holding, ())
            if name not in holders:
                self._holders[holding] = (*holders, name)

    def _release(self, name: str, allocation: Allocation, keep: Allocation | None) -> None:
        kept = set(keep.holdings()) if keep else ()
        for holding in allocation.holdings():
            if holding not in kept:
                others = tuple(holder for holder in self._holders.pop(holding, ()) if holder != name)
                if others:
                    self._holders[holding] = others
