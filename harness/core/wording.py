"""Pieces of messages that several packages need."""

from __future__ import annotations

from collections.abc import Sequence


def abridged(entries: Sequence[object], most: int) -> str:
    """The first entries and a count of the rest, as in "a, b and 3 more"."""
    shown = ", ".join(map(str, entries[:most]))
    return f"{shown} and {len(entries) - most} more" if len(entries) > most else shown


def shortened(entries: Sequence[object], most: int) -> list[str]:
    """A line for each of the first entries, and one that counts the rest."""
    rest = [f"and {len(entries) - most} more"] if len(entries) > most else []
    return [*map(str, entries[:most]), *rest]


def counted(count: int, noun: str) -> str:
    """As in "no pods", "1 pod" and "2 pods"."""
    return f"1 {noun}" if count == 1 else f"{count or 'no'} {noun}s"


def as_table(rows: list[list[str]]) -> str:
    """A header and at least one row, in columns. Numbers are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = [str.rjust if cell.isdigit() and index else str.ljust for index, cell in enumerate(rows[1])]
    return "\n".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(align, row, widths, strict=True)).rstrip()
        for row in rows
    )
