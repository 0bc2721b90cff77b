"""Copying a user's controller for a fork of its cluster."""

from __future__ import annotations

import copy
import gc
import io
import threading
import warnings
from collections.abc import Collection
from logging import Logger
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType
from typing import Any, TypeVar

T = TypeVar("T")

_CODE = (type, ModuleType, FunctionType, BuiltinFunctionType, FrameType)
_THREAD_PRIMITIVES = (
    type(threading.Lock()),
    type(threading.RLock()),
    threading.Condition,
    threading.Event,
    threading.Semaphore,
)
_SHARED = (*_CODE, *_THREAD_PRIMITIVES, io.IOBase, Logger)


def separate_copy(controller: T, without: Collection[str]) -> T:
    """A deep copy that lacks the named attributes. What holds no data of the controller's own is shared."""
    twin = copy.copy(controller)
    memo: dict[int, Any] = {id(controller): twin}
    for name, value in _attributes(controller).items():
        if name in without:
            object.__delattr__(twin, name)
            continue
        _mark_shared(value, memo)
        attempt = dict(memo)  # A copy that fails leaves its halves in the memo.
        try:
            object.__setattr__(twin, name, copy.deepcopy(value, attempt))
            memo = attempt
        except Exception as error:
            title = type(controller).__name__
            warnings.warn(
                f"{title}.{name} can't be copied ({error}), so a fork of the cluster shares it with the original; "
                f"give {title} a method fork(self) that returns a new instance, or None",
                RuntimeWarning,
                stacklevel=2,
            )
    return twin


def _attributes(obj: object) -> dict[str, Any]:
    """Those in `__dict__` and those in `__slots__`."""
    state: Any = object.__getstate__(obj)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
    return {**(in_dict or {}), **in_slots}


def _mark_shared(root: object, memo: dict[int, Any]) -> None:
    """Tell `deepcopy` that each shared thing within `root`, such as a lock or a cluster, is its own copy."""
    seen = set(memo)
    waiting = [root]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, _SHARED) or type(value).__module__.startswith("harness."):
            memo[id(value)] = value
        else:
            waiting += gc.get_referents(value)
