"""The checks on a plugin that is installed: whatever would never be called, or could not be, is refused at once."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import lru_cache
from types import CodeType

from harness.scheduler.framework import SchedulerPlugin
from harness.scheduler.plugins import BUILT_IN
from harness.scheduler.profiles.registry import METHODS, POINT_OF_METHOD, methods_of, points_of

_OVERRIDABLE = (*METHODS, "setup", "configured", "fork")


def check_installable(plugin: SchedulerPlugin, name: str, taken: Collection[str]) -> None:
    if not isinstance(name, str):
        raise TypeError(f"the name of the plugin {type(plugin).__name__} must be text, got {name!r}")
    if name in BUILT_IN or name in taken:
        raise ValueError(f'a plugin named "{name}" is installed already; pass another name=')
    for method in METHODS:
        if callable(vars(plugin).get(method)) and not _overrides(type(plugin), method):
            raise TypeError(f'the plugin "{name}" has {method} on the instance; define it as a method of its class')
    if problem := _first_problem(type(plugin)):  # type: ignore[arg-type]
        raise TypeError(f'the plugin "{name}" {problem}')


@lru_cache(maxsize=256)
def _first_problem(kind: type) -> str | None:
    return next(_problems(kind), None)


def _problems(kind: type) -> Iterator[str]:
    methods = methods_of(kind)
    yield from _misspellings(kind)
    if "normalize_score" in methods and "score" not in methods:
        yield "has normalize_score, but no score"
    if not points_of(kind):
        yield f"overrides no extension point; the points are {', '.join(POINT_OF_METHOD)}"
    for name in ("filter", "score"):
        if {name, f"{name}_nodes"} <= methods:
            yield f"has both {name} and {name}_nodes; keep one"
    for name in _OVERRIDABLE:
        if _overrides(kind, name):
            yield from _problems_of_method(kind, name)


def _problems_of_method(kind: type, name: str) -> Iterator[str]:
    method = getattr(kind, name)
    if not callable(method):
        yield f"has {name} = {method!r}, where a method is expected"
    elif inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
        yield f"has a coroutine function as {name}; plugins' methods are plain ones"
    elif inspect.isgeneratorfunction(method) and name != "filter_nodes":
        yield f"has a generator function as {name}, whose body would never run"
    elif not _can_stand_for(kind, name, name):
        yield f"has {name}{inspect.signature(method)}, which must take ({', '.join(_parameters(name))})"


def _misspellings(kind: type) -> Iterator[str]:
    """Public methods that are named nearly as a missing one, would fit in its place, and are no helper of the class."""
    bases = [base for base in kind.__mro__ if base not in SchedulerPlugin.__mro__]
    members = [(name, getattr(value, "__wrapped__", value)) for base in bases for name, value in vars(base).items()]
    functions = [(name, member.__code__) for name, member in members if inspect.isfunction(member)]
    used = {name for _, code in functions for name in _names_in(code)}
    by_letters = {_letters(name): name for name in _OVERRIDABLE}
    for name, _ in functions:
        if name.startswith("_") or name in _OVERRIDABLE or name in used:
            continue
        for letters in get_close_matches(_letters(name), by_letters, n=1, cutoff=0.8):
            meant = by_letters[letters]
            if not _overrides(kind, meant) and (letters == _letters(name) or _can_stand_for(kind, name, meant)):
                yield f'has {name}, which is no extension point; did you mean "{meant}"? If not, call it _{name}'


def _overrides(kind: type, name: str) -> bool:
    return getattr(kind, name) is not getattr(SchedulerPlugin, name)


def _can_stand_for(kind: type, name: str, original: str) -> bool:
    method = inspect.getattr_static(kind, name)
    takes_self = inspect.isfunction(method)
    if not takes_self and not isinstance(method, (staticmethod, classmethod)):
        return True
    try:
        inspect.signature(getattr(kind, name)).bind(*_parameters(original)[0 if takes_self else 1 :])
    except TypeError:
        return False
    return True


def _parameters(name: str) -> list[str]:
    return list(inspect.signature(getattr(SchedulerPlugin, name)).parameters)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
