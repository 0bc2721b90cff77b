"""Replacing a function of another library, once, and failing closed if it is no longer there."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from harness.core.errors import Unsupported

_replaced: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()


class MissingSeam(Unsupported):
    """A library has changed in a place that the guard relies on."""

    def __init__(self, owner: Any, name: str) -> None:
        kind = owner if hasattr(owner, "__name__") else type(owner)
        place = f"{kind.__module__}.{kind.__name__}" if isinstance(kind, type) else kind.__name__
        library = place.partition(".")[0]
        version = getattr(sys.modules.get(library), "__version__", "")
        super().__init__(
            f"kube-harness can't keep {f'{library} {version}'.strip()} away from real clusters, since {place} has no "
            f'attribute "{name}"; upgrade kube-harness, or install an earlier release of {library}'
        )


def required(owner: Any, name: str) -> Any:
    """An attribute that another library does not promise."""
    try:
        return getattr(owner, name)
    except AttributeError:
        raise MissingSeam(owner, name) from None


def intercept(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """From now on, a call of `owner.name(...)` is `replacement(original, ...)`.

    It is never undone, since a thread may outlive its test. So a replacement does nothing where no guard holds.
    """
    original = required(owner, name)
    if name in _replaced.setdefault(owner, set()):
        return

    @wraps(original)
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return replacement(original, *args, **kwargs)

    @wraps(original)
    async def intercepted_async(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return await replacement(original, *args, **kwargs)

    # Mocking libraries look at what they replace in turn.
    chosen: Any = intercepted_async if inspect.iscoroutinefunction(original) else intercepted
    if inspect.isfunction(original):
        chosen.__signature__ = inspect.signature(original)
    setattr(owner, name, chosen)
    _replaced[owner].add(name)
