"""Making many calls of which some may fail, and choosing when to reconcile again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

from harness.core.errors import Failure

T = TypeVar("T")
LARGEST_BATCH = 256


def attempt_all(items: Iterable[T], act: Callable[[T], object]) -> None:
    """Act on every item, as calls made in parallel would, and then raise the first failure."""
    first = None
    for item in items:
        try:
            act(item)
        except Failure as failure:
            first = first or failure
    if first is not None:
        raise first


def slow_start(items: Iterable[T], act: Callable[[T], object]) -> None:
    """Act in batches of 1, 2, 4 and so on, and end after a batch with a failure, so that few calls are wasted."""
    remaining = iter(items)
    size = 1
    while batch := list(islice(remaining, size)):
        attempt_all(batch, act)
        size = min(2 * size, LARGEST_BATCH)


def soonest(*delays: float | None) -> float | None:
    """The shortest of the delays that are neither `None` nor 0, or else `None`."""
    return min(filter(None, delays), default=None)
