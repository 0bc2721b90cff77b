"""The plugins that a scheduler knows by name, and the checks on one that is installed."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from harness.core.errors import suggestion
from harness.scheduler.framework import Handle, SchedulerPlugin
from harness.scheduler.plugins import BUILT_IN

POINT_OF_METHOD = {
    "pre_enqueue": "preEnqueue",
    "queue_sort": "queueSort",
    "pre_filter": "preFilter",
    "filter": "filter",
    "filter_nodes": "filter",
    "post_filter": "postFilter",
    "pre_score": "preScore",
    "score": "score",
    "score_nodes": "score",
    "reserve": "reserve",
    "unreserve": "reserve",
    "permit": "permit",
    "pre_bind": "preBind",
    "bind": "bind",
    "post_bind": "postBind",
}
_METHODS = (*POINT_OF_METHOD, "normalize_score", "add_pod", "remove_pod")


@dataclass(frozen=True, slots=True)
class Installed:
    plugin: SchedulerPlugin
    weight: int
    is_default: bool


@lru_cache(maxsize=256)
def methods_of(kind: type) -> frozenset[str]:
    """The extension methods that a class overrides."""
    return frozenset(name for name in _METHODS if getattr(kind, name) is not getattr(SchedulerPlugin, name))


@lru_cache(maxsize=256)
def points_of(kind: type) -> tuple[str, ...]:
    own = [point for method, point in POINT_OF_METHOD.items() if method in methods_of(kind)]
    return tuple(dict.fromkeys([*own, *getattr(kind, "also_at", ())]))


def attach(plugin: SchedulerPlugin, handle: Handle) -> SchedulerPlugin:
    vars(plugin)["handle"] = handle  # Not by assignment, which a frozen dataclass would refuse.
    plugin.setup()
    return plugin


def check_installable(plugin: SchedulerPlugin, name: str, weight: int, installed: Mapping[str, Installed]) -> None:
    __tracebackhide__ = True
    if not isinstance(plugin, SchedulerPlugin):
        raise TypeError(f"expected an instance of a subclass of SchedulerPlugin, got {plugin!r}")
    if name in BUILT_IN or name in installed:
        raise ValueError(f'a plugin named "{name}" is installed already; pass another name=')
    if type(weight) is not int or weight < 1:
        raise ValueError(f'the weight of the plugin "{name}" must be a whole number from 1, got {weight!r}')
    if problem := _problem_of(type(plugin)):  # type: ignore[arg-type]
        raise TypeError(f'the plugin "{name}" {problem}')


@lru_cache(maxsize=256)
def _problem_of(kind: type) -> str | None:
    methods = methods_of(kind)
    if not points_of(kind):
        own = [name for name, value in vars(kind).items() if callable(value) and not name.startswith("_")]
        hint = next((f" (it has {name}{tail})" for name in own if (tail := suggestion(name, POINT_OF_METHOD))), "")
        return f"overrides no extension point{hint}; the points are {', '.join(POINT_OF_METHOD)}"
    for name in ("filter", "score"):
        if {name, f"{name}_nodes"} <= methods:
            return f"has both {name} and {name}_nodes; keep one"
    if "normalize_score" in methods and "score" not in methods:
        return "has normalize_score, but no score"
    return next(filter(None, (_signature_problem(kind, name) for name in sorted(methods))), None)


def _signature_problem(kind: type, name: str) -> str | None:
    method, wanted = getattr(kind, name), list(inspect.signature(getattr(SchedulerPlugin, name)).parameters)
    if inspect.iscoroutinefunction(method):
        return f"has a coroutine function as {name}; plugins' methods are plain ones"
    if inspect.isfunction(inspect.getattr_static(kind, name)):
        try:
            inspect.signature(method).bind(*wanted)
        except TypeError:
            return f"has {name}{inspect.signature(method)}, which must take ({', '.join(wanted)})"
    return None
