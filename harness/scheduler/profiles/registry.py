"""The plugins that a scheduler knows by name, and the points at which each takes part."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from harness.scheduler.framework import Handle, SchedulerPlugin
from harness.scheduler.framework.builtin import BuiltInPlugin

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
METHODS = (*POINT_OF_METHOD, "normalize_score", "add_pod", "remove_pod")


class Installed(NamedTuple):
    """A plugin that is not built in, as it was installed."""

    plugin: SchedulerPlugin
    weight: int
    is_default: bool


@lru_cache(maxsize=256)
def methods_of(kind: type) -> frozenset[str]:
    """The extension methods that a class overrides."""
    return frozenset(name for name in METHODS if getattr(kind, name) is not getattr(SchedulerPlugin, name))


@lru_cache(maxsize=256)
def points_of(kind: type) -> tuple[str, ...]:
    own = [point for method, point in POINT_OF_METHOD.items() if method in methods_of(kind)]
    if issubclass(kind, BuiltInPlugin):
        own += kind.also_at
    return tuple(dict.fromkeys(own))


def attach(plugin: SchedulerPlugin, handle: Handle) -> SchedulerPlugin:
    vars(plugin)["handle"] = handle  # Not by assignment, which a frozen dataclass would refuse.
    plugin.setup()
    return plugin
