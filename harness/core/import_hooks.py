"""Running code when a module is imported, so that a test which never imports a library does not pay for it.

wrapt's post-import hooks fire only once. These fire at each import, since tools such as pytester take modules out of
`sys.modules`, and a library that came back without its hook would be unguarded.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[ModuleType], object]


class ImportHooks:
    """A finder that calls each hook with its module. A hook may be called twice with the same one."""

    def __init__(self, hooks: Mapping[str, Hook]) -> None:
        self._hooks = hooks
        self._has_failed = False

    def install(self) -> None:
        """Hook the modules that are loaded, and any that come later. A hook that raises does so at each call."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        elif not self._has_failed:
            return
        self._has_failed = False
        for name in self._hooks:
            if sys.modules.get(name) is not None:
                # Importing waits for another thread that is still in the middle of the module.
                __import__(name)
                self._call(name, sys.modules[name])

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, lambda module: self._call(name, module))  # type: ignore[assignment]
        return spec

    def _call(self, name: str, module: ModuleType) -> None:
        try:
            self._hooks[name](module)
        except BaseException:
            self._has_failed = True
            raise


class _Loader:
    def __init__(self, loader: Any, hook: Hook) -> None:
        self._loader = loader
        self._hook = hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._hook(module)
