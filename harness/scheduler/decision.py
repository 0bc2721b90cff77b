"""`Decision`: the result of `explain`, and its tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

from harness.core.wording import as_table

MOST_ROWS = 20
"""Of feasible nodes, and again of refused ones, in a table."""


class Rejection(str):
    """Why a node was refused: the reasons as text, which also knows whose they are."""

    plugin: str
    reasons: tuple[str, ...]
    resolvable: bool
    """Whether preempting other pods might lift it."""

    @classmethod
    def of(cls, plugin: str, reasons: tuple[str, ...], *, resolvable: bool) -> Rejection:
        rejection = cls(", ".join(reasons))
        rejection.plugin = plugin
        rejection.reasons = reasons
        rejection.resolvable = resolvable
        return rejection


@dataclass(frozen=True, repr=False)
class Decision:
    """What the scheduler would do with a pod now. Nodes are in the order of their names."""

    pod: str
    """`namespace/name`."""
    feasible: list[str] = field(default_factory=list)
    best: list[str] = field(default_factory=list)
    """The feasible nodes with the highest total. The seed picks among them."""
    rejected: Mapping[str, Rejection] = field(default_factory=dict)
    scores: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Weighted, by node and plugin. Empty with fewer than two feasible nodes."""
    message: str | None = None
    """Why the pod stays Pending, or `None` if it fits."""
    nominated_node: str | None = None
    victims: list[str] = field(default_factory=list)
    """`namespace/name` of the pods that preemption would evict."""

    def __str__(self) -> str:
        return "\n\n".join(["\n".join(self._headlines()), *map(as_table, self._tables())])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        headlines = "".join(f"<p>{escape(line)}</p>" for line in self._headlines())
        return headlines + "".join(map(_as_html, self._tables()))

    def _headlines(self) -> list[str]:
        if self.message is not None:
            lines = [f"{self.pod} stays Pending: {self.message}"]
            if self.nominated_node:
                lines.append(f"It is nominated to {self.nominated_node}, preempting {_some(self.victims) or 'no pod'}.")
            return lines
        choice = f"one of {_some(self.best)}" if len(self.best) > 1 else _some(self.best)
        return [f"{self.pod} goes to {choice} ({len(self.feasible)} feasible, {len(self.rejected)} refused)"]

    def _tables(self) -> list[list[list[str]]]:
        plugins = list(dict.fromkeys(plugin for own in self.scores.values() for plugin in own))
        ranked = sorted(self.scores.items(), key=lambda entry: -sum(entry[1].values()))
        scored = [[node, str(sum(own.values())), *(str(own[name]) for name in plugins)] for node, own in ranked]
        refused = [[node, why.plugin, str(why)] for node, why in self.rejected.items()]
        tables = [(["NODE", "TOTAL", *plugins], scored), (["NODE", "REFUSED BY", "REASON"], refused)]
        return [[header, *_shortened(rows)] for header, rows in tables if rows]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _shortened(rows: list[list[str]]) -> list[list[str]]:
    """Rows that say something new go before those that repeat an earlier one for another node."""
    if len(rows) <= MOST_ROWS:
        return rows
    firsts = {tuple(row[1:]): index for index, row in reversed(list(enumerate(rows)))}
    chosen = sorted(range(len(rows)), key=lambda index: firsts[tuple(rows[index][1:])] != index)[:MOST_ROWS]
    footer = [f"({len(rows) - MOST_ROWS} more)"] + [""] * (len(rows[0]) - 1)
    return [*(rows[index] for index in sorted(chosen)), footer]


def _as_html(rows: list[list[str]]) -> str:
    def line(tag: str, row: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    return f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
