"""Pieces of messages that several packages need."""

from collections.abc import Sequence


def abridged(entries: Sequence[object], most: int) -> str:
    """The first entries and a count of the rest, as in "a, b and 3 more"."""
    shown = ", ".join(map(str, entries[:most]))
    return f"{shown} and {len(entries) - most} more" if len(entries) > most else shown
