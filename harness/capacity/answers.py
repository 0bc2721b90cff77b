"""The answers of `capacity`, and how they print."""

from __future__ import annotations

from dataclasses import dataclass

from harness.core.wording import as_table, counted, shortened

_MOST_LINES = 16


@dataclass(frozen=True, slots=True)
class Room:
    """How many more replicas of one workload fit."""

    workload: str
    replicas: int
    by_node: dict[str, int]
    limit: str | None
    """Why no further one fits. `None` if counting stopped first."""

    def __str__(self) -> str:
        if self.limit is None:
            return f"{self.workload}: room for at least {self.replicas} more replicas"
        lines = [f"{self.workload}: room for {counted(self.replicas, 'more replica')}", f"  then {self.limit}"]
        if self.by_node:
            rows = [["NODE", "REPLICAS"], *([node, str(number)] for node, number in self.by_node.items())]
            lines += ["", *(f"  {line}" for line in shortened(as_table(rows).splitlines(), _MOST_LINES))]
        return "\n".join(lines)


@dataclass(slots=True)
class Placement:
    """Where the wanted replicas of one workload would go."""

    workload: str
    wanted: int = 0
    on_present_nodes: int = 0
    on_new_nodes: int = 0
    reason: str | None = None
    """Why the rest fit nowhere."""


@dataclass(frozen=True, slots=True)
class Need:
    """Whether some pods fit, and with how many new nodes."""

    nodes: int
    by_zone: dict[str, int]
    workloads: list[Placement]

    @property
    def fits(self) -> bool:
        return all(each.reason is None for each in self.workloads)

    def __str__(self) -> str:
        if not self.workloads:
            return "No node is needed, as no pod is waiting for one"
        wanted = sum(each.wanted for each in self.workloads)
        placed = sum(each.on_present_nodes + each.on_new_nodes for each in self.workloads)
        headline = f"Room for {placed} of {counted(wanted, 'pod')}, with {counted(self.nodes, 'new node')}"
        if self.by_zone:
            headline += f" ({', '.join(f'{number} in {zone}' for zone, number in self.by_zone.items())})"
        rows = [["WORKLOAD", "WANTED", "ON PRESENT NODES", "ON NEW NODES"]]
        for each in sorted(self.workloads, key=lambda each: each.reason is None):
            counts = map(str, (each.wanted, each.on_present_nodes, each.on_new_nodes))
            rows.append([each.workload, *counts])
        lines = [headline, "", *(f"  {line}" for line in shortened(as_table(rows).splitlines(), _MOST_LINES))]
        if reasons := [f"{each.workload}: {each.reason}" for each in self.workloads if each.reason]:
            lines += ["", "No room", *(f"  {line}" for line in shortened(reasons, _MOST_LINES))]
        return "\n".join(lines)
