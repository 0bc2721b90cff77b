"""The conditions that tests wait for and insist on."""

from __future__ import annotations

import inspect
from collections.abc import Callable

Predicate = Callable[[], object]


def is_true(predicate: Predicate) -> bool:
    """Ask a predicate. A coroutine or a generator is refused, since it would be true whatever it says."""
    if not callable(predicate):
        raise TypeError(f"a predicate is a function with no arguments, such as a lambda; got {predicate!r}")
    answer = predicate()
    if inspect.iscoroutine(answer):
        answer.close()
        raise TypeError("the predicate returned a coroutine; a predicate is a plain function")
    if inspect.isgenerator(answer):
        raise TypeError("the predicate returned a generator, which is always true; wrap it in all() or any()")
    return bool(answer)
