"""Importing our own modules at first need, so that a test waits only for what it uses."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from operator import attrgetter
from types import ModuleType
from typing import Any

from harness.core.collector import making_lasting_objects

_KEPT_PACKAGES = ("harness", "numpy", "yaml")


class _KeptModules:
    """A finder that gives back the modules which we imported, if they have been taken out of `sys.modules` since.

    `mock.patch.dict(sys.modules, ...)` and pytester drop whatever was first imported in their block. NumPy and PyYAML
    don't survive a second import, and our own classes would exist twice.
    """

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_dropped = name in self.modules and name not in sys.modules
        return ModuleSpec(name, self) if is_dropped else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """A blank one will do, as an import gives what it finds in `sys.modules` after `exec_module`."""

    def exec_module(self, blank: ModuleType) -> None:
        package = blank.__name__.partition(".")[0]
        del sys.modules[blank.__name__]
        for name, module in self.modules.items():
            if name.partition(".")[0] == package:
                sys.modules.setdefault(name, module)


_kept = _KeptModules()


@contextmanager
def importing() -> Iterator[None]:
    """Around the import of a part of the harness."""
    if _kept not in sys.meta_path:
        sys.meta_path.insert(0, _kept)
    known = set(sys.modules)
    with making_lasting_objects():
        yield
        for name, module in sys.modules.copy().items():
            if name not in known and name.partition(".")[0] in _KEPT_PACKAGES:
                _kept.modules[name] = module


def load(path: str) -> Any:
    """What `module:name` stands for, or the module itself if there is no colon."""
    name, _, attribute = path.partition(":")
    with nullcontext() if name in sys.modules or name in _kept.modules else importing():
        module = import_module(name)  # Also if it is known, as another thread may be in the middle of it.
    return attrgetter(attribute)(module) if attribute else module


def deferred(path: str) -> Callable[..., Any]:
    """Stands in for the function `module:name`, which its first call imports."""
    function = cache(partial(load, path))
    return lambda *arguments: function()(*arguments)


def lazy_names(package: str, homes: Mapping[str, str]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. The first takes each name from its home, a module below the package."""

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = f"{package}.{homes[name]}"
        value = load(home if homes[name] == name else f"{home}:{name}")
        setattr(sys.modules[package], name, value)
        return value

    return get, lambda: sorted({*vars(sys.modules[package]), *homes})
