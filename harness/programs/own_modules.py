"""A program's own modules, loaded anew for each of its lives as a new process would load them.

Its own are those of the same top-level package, and those in a script's folder. Libraries stay shared: they are slow
to import, and many can't be imported twice.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self, cast

from harness.core.errors import suggestion

_SHARED = ("harness", "pytest_kube_harness", "__main__")
_libraries: dict[tuple[frozenset[str], tuple[str, ...]], set[str]] = {}
"""The modules that are known not to be an operator's own, by its packages and folders. There are thousands."""


@dataclass(frozen=True, slots=True)
class Source:
    """A script, or a module that can be imported."""

    module: str | None = None
    file: Path | None = None

    @classmethod
    def of(cls, given: object) -> Self:
        if isinstance(given, ModuleType):
            return cls(module=given.__name__)
        if not isinstance(given, (str, os.PathLike)):
            raise TypeError(f"expected a file's path, a module or its name, got {given!r}")
        path = Path(given).expanduser()
        if path.is_file():
            return cls(file=path.resolve())
        if isinstance(given, str) and not given.endswith(".py") and all(map(str.isidentifier, given.split("."))):
            if given not in sys.modules and importlib.util.find_spec(given.partition(".")[0]) is None:
                raise ModuleNotFoundError(f'there is no module "{given}", and no such file in {Path.cwd()}', name=given)
            return cls(module=given)
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give the file that holds the code, or its module's name")
        neighbours = [each.name for each in path.parent.glob("*.py")]
        raise FileNotFoundError(f"there is no file {path.absolute()}{suggestion(path.name, neighbours)}")

    @property
    def name(self) -> str:
        return self.file.stem if self.file is not None else str(self.module)

    @property
    def folder(self) -> Path | None:
        """A script's folder, or that of the outermost package which it is in."""
        folder = None if self.file is None else self.file.parent
        while folder is not None and all((each / "__init__.py").exists() for each in (folder, folder.parent)):
            folder = folder.parent
        return folder


class OwnModules:
    """During the program's turns these are in `sys.modules`, in place of those that the test may have imported."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._packages = {source.module.partition(".")[0] for source in sources if source.module}
        self._folders = tuple(f"{folder}{os.sep}" for source in sources if (folder := source.folder))
        self._paths = [str(source.file.parent) for source in sources if source.file]
        self._names: set[str] = set()
        self._libraries = _libraries.setdefault((frozenset(self._packages), self._folders), set())
        self._modules_seen = 0
        self._others: dict[str, ModuleType] = {}

    def load(self) -> list[ModuleType]:
        with _metrics_replaced():
            return [
                importlib.import_module(source.name) if source.file is None else self._run_script(source.file)
                for source in self._sources
            ]

    def enter(self) -> None:
        sys.path[:0] = self._paths
        self._exchange()

    def leave(self) -> None:
        self._exchange()
        for path in self._paths:
            if path in sys.path:
                sys.path.remove(path)

    def _run_script(self, file: Path) -> ModuleType:
        # Not under the file's own name, which is often `operator`.
        name = f"__script_{file.stem}__"
        loader = importlib.machinery.SourceFileLoader(name, str(file))
        # The stubs of Python 3.15 ask a loader for a method that this release has removed.
        spec = importlib.util.spec_from_file_location(name, file, loader=cast("Any", loader))
        assert spec is not None
        self._names.add(name)
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    def _exchange(self) -> None:
        if len(sys.modules) != self._modules_seen:
            new = sys.modules.keys() - self._libraries
            self._names.update(name for name in new if self._is_own(name, sys.modules.get(name)))
            self._libraries.update(name for name in new - self._names if _is_library_module(sys.modules.get(name)))
        theirs = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
        sys.modules.update(self._others)
        self._others = theirs
        self._modules_seen = len(sys.modules)

    def _is_own(self, name: str, module: object) -> bool:
        package = name.partition(".")[0]
        if package in _SHARED or type(module) is not ModuleType:
            return False
        file = vars(module).get("__file__")
        if file is not None and not file.endswith(".py"):
            return False
        if package in self._packages:
            return True
        if not self._folders:
            return False
        # A namespace package has no file, but holds on to its modules.
        place = file or f"{next(iter(vars(module).get('__path__') or ()), '')}{os.sep}"
        return place.startswith(self._folders) and not _is_library(place)


def _is_library_module(module: object) -> bool:
    if type(module) is not ModuleType or module.__name__.partition(".")[0] in _SHARED:
        return True
    return _is_library(vars(module).get("__file__") or "")


def _is_library(file: str) -> bool:
    """A virtual environment, or a whole Python, may well be inside the project's folder."""
    return "site-packages" in file or "dist-packages" in file or file.startswith(os.path.dirname(os.__file__))  # noqa: PTH120


@contextmanager
def _metrics_replaced() -> Iterator[None]:
    """prometheus_client refuses a metric whose name it has, and an earlier life has registered them all."""
    registry = getattr(sys.modules.get("prometheus_client"), "REGISTRY", None)
    tables = [getattr(registry, name, {}) for name in ("_collector_to_names", "_names_to_collectors")]
    earlier = dict(tables[0])
    for table in tables:
        table.clear()
    try:
        yield
    finally:
        for collector, names in earlier.items():
            if tables[1].keys().isdisjoint(names):
                tables[0][collector] = names
                tables[1].update(dict.fromkeys(names, collector))
