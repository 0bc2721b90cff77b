"""Importing our own modules at first need, so that a test waits only for what it uses."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cache, partial
from importlib import import_module
from operator import attrgetter
from typing import Any

from harness.core.collector import importing


def load(path: str) -> Any:
    """What `module:name` stands for, or the module itself if there is no colon."""
    name, _, attribute = path.partition(":")
    with nullcontext() if name in sys.modules else importing():
        module = import_module(name)  # Also if it is known, as another thread may be in the middle of it.
    return attrgetter(attribute)(module) if attribute else module


def deferred(path: str) -> Callable[..., Any]:
    """Stands in for the function `module:name`, which its first call imports."""
    function = cache(partial(load, path))
    return lambda *arguments: function()(*arguments)


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, which takes each name from its home, a module below the package."""

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = f"{package}.{homes[name]}"
        value = load(home if homes[name] == name else f"{home}:{name}")
        setattr(sys.modules[package], name, value)
        return value

    return get
