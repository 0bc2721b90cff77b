"""Keeping Python's cycle collector from scanning what can't be garbage. It is the user's too, so nothing lasts."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_FROZEN_BY_PYTHON = 1000
"""Python 3.12 freezes a few hundred objects of its own. A program that calls `gc.freeze` freezes far more."""
_YOUNG_OBJECTS_OF_A_RUN = 50_000
_RUNS_PER_FULL_COLLECTION = 200


@contextmanager
def gc_paused() -> Iterator[None]:
    """Bulk work makes many long-lived objects and no cycles, which the collector would only scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For many short runs with a collection after each, which frees at one scan what would have had several."""
    usual = gc.get_threshold()
    if 0 < usual[0] < _YOUNG_OBJECTS_OF_A_RUN:
        gc.set_threshold(_YOUNG_OBJECTS_OF_A_RUN)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def collect_after_run() -> None:
    """The run's cluster is still young. Now and then the whole process is scanned, for those that outlived this."""
    gc.collect(2 if gc.get_count()[2] >= _RUNS_PER_FULL_COLLECTION else 1)


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """For what lasts as long as the process, such as modules. It goes to the oldest generation without being scanned.

    Young garbage goes along, and waits for the next full collection. So this is only for what happens once.
    """
    with gc_paused():
        yield
        if gc.get_freeze_count() < _FROZEN_BY_PYTHON:
            gc.freeze()
            gc.unfreeze()
