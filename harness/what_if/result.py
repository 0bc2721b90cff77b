"""The answer of `what_if`, and how it prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.core.clock import format_duration
from harness.core.wording import counted, shortened
from harness.descheduler.report import Report
from harness.what_if.idleness import why_idle

Utilization = Mapping[str, Mapping[str, float]]
"""By node and resource, the percentage of what is allocatable that pods request."""

MOST_LINES = 10


@dataclass(frozen=True, slots=True)
class Move:
    """One eviction, and what became of the pod's replacement."""

    cycle: int
    """From 1."""
    pod: str
    workload: str
    """`namespace/name` of the Deployment, StatefulSet or other owner; of the pod itself if it has none."""
    kind: str
    strategy: str
    reason: str
    from_node: str
    to_node: str | None = None
    replacement: str | None = None
    pending: str | None = None
    """Why the replacement has no node."""
    scores: Mapping[str, int] = field(default_factory=dict)
    """The scheduler's weighted scores for `to_node`. Empty if it had no choice."""
    stand_in: bool = False
    """Whether a stand-in made the replacement, in place of the pod's owner."""

    def __str__(self) -> str:
        end = self.to_node or (f"Pending ({self.pending})" if self.replacement else "no replacement")
        return f"cycle {self.cycle}: {self.pod} by {self.strategy}, {self.from_node} -> {end}"


@dataclass(frozen=True, slots=True)
class Loop:
    """A workload that a strategy keeps evicting, with no gain."""

    workload: str
    kind: str
    strategy: str
    moves: Sequence[Move] = field(repr=False)
    """Those that gained nothing."""
    cause: str
    scores: Mapping[str, Mapping[str, int]]
    """By node and plugin, the weighted scores for the next replacement. Empty with fewer than two feasible nodes."""
    rejected: Mapping[str, str]
    """Why nodes that the strategy counts on refuse the replacement."""

    @property
    def nodes(self) -> list[str]:
        """The nodes that the pods go round."""
        visited = (node for move in self.moves for node in (move.from_node, move.to_node))
        return [node for node in dict.fromkeys(visited) if node]

    def __str__(self) -> str:
        route = f"{'back to' if len(self.nodes) == 1 else 'round'} {', '.join(shortened(self.nodes, 4))}"
        times = "once" if len(self.moves) == 1 else f"{len(self.moves)} times"
        return (
            f"{self.kind} {self.workload} is evicted {times} by {self.strategy}, and goes {route}\n"
            f"  evicted as {self.moves[-1].reason or 'the strategy chooses'}\n"
            f"  undone as {self.cause}"
        )


@dataclass(frozen=True, slots=True, repr=False)
class WhatIf:
    """What a policy did to a copy of the cluster. It prints as a report."""

    converged: bool
    """Whether a cycle evicted nothing."""
    moves: list[Move]
    loops: list[Loop]
    before: Utilization
    after: Utilization
    reports: list[Report]
    """The descheduler's own, for each cycle that ran."""
    stand_ins: list[str]
    """The workloads whose pods a stand-in recreated."""
    notes: list[str]
    """What was assumed, and what the verdict leaves open."""
    elapsed: float
    """Virtual seconds."""

    @property
    def cycles(self) -> int:
        return len(self.reports)

    @property
    def why_no_evictions(self) -> list[str]:
        """Empty if there were some."""
        return [] if self.moves or not self.reports else list(why_idle(self.reports[-1]))

    def __str__(self) -> str:
        reasons = self.why_no_evictions
        sections = {
            "No evictions": shortened(reasons, 2 * MOST_LINES),
            "Loops": shortened(self.loops, MOST_LINES // 2),
            "Moves": shortened(self.moves, MOST_LINES),
            "Utilisation": shortened(list(self._changes()), MOST_LINES),
            "Notes": shortened([note for note in self.notes if note not in reasons], MOST_LINES),
        }
        lines = [self._headline()]
        for title, entries in sections.items():
            if entries:
                lines.append(title)
            lines += [f"  {line}" for entry in entries for line in entry.splitlines()]
        return "\n".join(lines)

    __repr__ = __str__

    def _headline(self) -> str:
        verdict = "Converged in" if self.converged else "Not converged after"
        pending = sum(move.pending is not None for move in self.moves)
        counts = [counted(len(self.moves), "eviction"), counted(len(self.loops), "loop")]
        if pending:
            counts.append(f"{pending} left Pending")
        return f"{verdict} {counted(self.cycles, 'cycle')} ({format_duration(self.elapsed)}): {', '.join(counts)}"

    def _changes(self) -> Iterator[str]:
        """The nodes whose utilisation changed, the most changed first."""
        pairs = {node: (shares, self.after.get(node, {})) for node, shares in self.before.items()}
        shifts = {node: max(abs(new.get(name, 0) - old[name]) for name in old) for node, (old, new) in pairs.items()}
        changed = sorted((node for node in pairs if shifts[node]), key=lambda node: -shifts[node])
        for node in changed:
            old, new = pairs[node]
            shares = (f"{name} {old[name]:.0f}% -> {new.get(name, 0):.0f}%" for name in old)
            yield f"{node}: {', '.join(shares)}"
        if not changed and self.moves:
            yield "the same as before on every node"
