"""`operator`: what `kopf run` does, as a function for `cluster.start` or an image's `runs=`."""

from __future__ import annotations

import copy
import inspect
import logging
import os
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from os import PathLike
from types import ModuleType
from typing import Any

from harness.core.errors import suggestion
from harness.programs.own_modules import OwnModules, Source
from harness.programs.threads import current_thread

try:
    import kopf
except ModuleNotFoundError as error:
    if error.name != "kopf":
        raise
    raise ModuleNotFoundError("harness.kopf needs kopf: pip install kube-harness[kopf]", name="kopf") from None

from harness.kopf.admission import serve_in_process

_OPTIONS = [name for name in inspect.signature(kopf.operator).parameters if not name.startswith("_")]
_log_users: list[object] = []


def operator(
    *files_or_modules: str | PathLike[str] | ModuleType, registry: kopf.OperatorRegistry | None = None, **options: Any
) -> Callable[[], Coroutine[Any, Any, None]]:
    """A function that runs these files' or modules' handlers, and those of `registry`, until it is stopped.

    Each call of it loads them anew, as a new process would. `options` are those of `kopf.operator`. By default it is
    standalone and cluster-wide.
    """
    if not files_or_modules and registry is None:
        raise TypeError("operator takes the files or modules that hold the handlers, or a registry=")
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(f'kopf.operator has no option "{name}"{suggestion(name, _OPTIONS)}')
    if isinstance(options.get("namespaces"), str):
        raise TypeError(f"namespaces= takes a list, such as [{options['namespaces']!r}]")
    sources = [Source.of(each) for each in files_or_modules]

    async def run() -> None:
        thread = current_thread()
        if thread is None:
            raise RuntimeError("the function that harness.kopf.operator returns is for cluster.start or runs= to call")
        handlers = _registry_class()() if registry is None else _copy_of(registry)
        modules = OwnModules(sources)
        thread.process.state.add(modules)
        thread.process.state.add(_DefaultRegistry(handlers))
        modules.load()
        arguments = _with_defaults(options, thread.process.name)
        arguments["settings"] = arguments.get("settings") or kopf.OperatorSettings()
        serve_in_process(thread, handlers, arguments["settings"])
        with _logging_as_kopf_run_does():
            await kopf.operator(registry=handlers, **arguments)

    run.__name__ = sources[0].name if sources else "operator"
    return run


def _with_defaults(options: dict[str, Any], name: str) -> dict[str, Any]:
    # kopf's own identity has the user's and the machine's names in it, and asks DNS for the latter.
    defaults: dict[str, Any] = {"identity": os.environ.get("POD_ID", name)}
    if not (options.get("namespaces") or options.get("namespace")):
        defaults["clusterwide"] = True
    if not options.keys() & {"peering_name", "priority"}:
        defaults["standalone"] = True
    if options.get("settings") is not None:
        # kopf and startup handlers change them. The executor is shared, and each program gets workers of its own.
        executor = options["settings"].execution.executor
        options = {**options, "settings": copy.deepcopy(options["settings"], {id(executor): executor})}
    return defaults | options


def _registry_class() -> type[kopf.OperatorRegistry]:
    """The kind that logs in by itself, as the default registry does. kopf does not export it."""
    from kopf._core.intents.registries import SmartOperatorRegistry

    return SmartOperatorRegistry


def _copy_of(registry: kopf.OperatorRegistry) -> kopf.OperatorRegistry:
    """Loading adds handlers, which must not pile up. A bare registry can't log in, so the copy is one that can."""
    twin = _registry_class()()
    for name, handlers in vars(registry).items():
        for handler in handlers.get_all_handlers():
            if not getattr(handler, "_fallback", False):
                getattr(twin, name).append(handler)
    return twin


class _DefaultRegistry:
    """kopf's decorators register with a global, which is this operator's during its turns."""

    def __init__(self, registry: kopf.OperatorRegistry) -> None:
        self._other = registry

    def enter(self) -> None:
        self._other, ours = kopf.get_default_registry(), self._other
        kopf.set_default_registry(ours)

    leave = enter


@contextmanager
def _logging_as_kopf_run_does() -> Iterator[None]:
    """At the level INFO, unless the test has asked for more. A failed test's report shows this log."""
    logger = logging.getLogger("kopf")
    if not _log_users and (logger.level or logger.getEffectiveLevel() <= logging.INFO):
        yield
        return
    _log_users.append(logger)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log_users.pop()
        if not _log_users:
            logger.setLevel(logging.NOTSET)
