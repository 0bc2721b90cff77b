"""`SchedulerProfile`: the plugins of one `schedulerName`, ready to be called."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np

from harness.core.action import Action
from harness.core.chain import Chain
from harness.core.errors import ConfigError, Failure, suggestion
from harness.core.status import SUCCESS, Code, Status
from harness.model.frozen import freeze
from harness.model.objects import Object
from harness.scheduler.config.configuration import POINTS, EnabledPlugin, ProfileConfig
from harness.scheduler.config.layout import chain_weight, lay_out
from harness.scheduler.framework import Handle, SchedulerPlugin
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.plugins import BUILT_IN
from harness.scheduler.profiles.registry import POINT_OF_METHOD, Installed, attach, methods_of, points_of

BINDING_VOTES = ("reserve", "permit", "pre_bind")

_DEFAULTS = [EnabledPlugin(name, kind.weight) for name, kind in BUILT_IN.items()]
_DEFAULT_ARGS = {name: kind.Args() for name, kind in BUILT_IN.items() if kind.Args is not None}
_METHODS_AT = {point: [method for method, at in POINT_OF_METHOD.items() if at == point] for point in POINTS}
_VOTE = "None, True, False or a Status"
_RESULTS = {
    "pre_filter": f"{_VOTE} other than wait, or a list of nodes' names",
    "post_filter": f"{_VOTE} other than wait, or a Nomination",
    "permit": _VOTE,
    "pre_bind": _VOTE,
}


@dataclass(slots=True)
class Hook:
    """One plugin at one point."""

    name: str
    plugin: SchedulerPlugin
    method: str
    call: Callable[..., Any]
    weight: int
    is_built_in: bool

    def vote(self, *args: Any) -> Status:
        try:
            result = self.call(*args)
        except Failure as failure:
            return Status.error(failure)
        return SUCCESS if result is None else self.as_status(result)

    def as_status(self, result: object) -> Status:
        if result is None or result is True or result is np.True_:
            return SUCCESS
        if result is False or result is np.False_:
            if self.method == "filter":
                return Status.unschedulable(f"node(s) were refused by {self.name}")
            return Status.unschedulable(f"refused by {self.name}")
        if self.method == "bind" and isinstance(result, Object):  # What `handle.api.bind` returns.
            return SUCCESS
        if not isinstance(result, Status) or (result.code is Code.WAIT and self.method not in ("permit", "pre_bind")):
            raise self.wrong_result(result, _RESULTS.get(self.method, f"{_VOTE} other than wait"))
        return result

    def wrong_result(self, result: object, wanted: str, method: str | None = None) -> TypeError:
        """The error for a plugin that returned something which means nothing at this point."""
        method = method or self.method
        shown = shorten(repr(result), 200)
        return TypeError(f'the plugin "{self.name}" returned {shown} from {method}; a result there is {wanted}')


class SchedulerProfile:
    """The plugins of one `schedulerName`, as hooks for each point in the order in which they are asked."""

    def __init__(
        self,
        config: ProfileConfig,
        installed: Mapping[str, Installed],
        handle: Handle,
        plugins: dict[str, SchedulerPlugin],
    ) -> None:
        """`plugins` has those made for this profile so far, which keep their state when another is installed."""
        self.name = config.name
        self.config = config
        self.handle = handle
        self.reporter = handle.api.acting_as(config.name)
        """Events name the profile as their source."""
        self.plugins = plugins
        self.hooks: dict[str, list[Hook]] = {point.removesuffix("_nodes"): [] for point in POINT_OF_METHOD}
        """By method; `filter` and `score` also have the all-nodes forms."""
        self._installed = installed
        self._reactors = handle.api.reactors
        defaults = list(_DEFAULTS)
        others: list[EnabledPlugin] = []
        for name, own in installed.items():
            group = defaults if own.is_default else others
            group.append(EnabledPlugin(name, own.weight))
        self.layout = lay_out(config, defaults, others, self._points_of)
        for point, enabled in self.layout.items():
            for entry in enabled:
                self._add_hooks(point, entry)
        self._let_installed_plugins_lead({entry.name for entry in others})
        self._check()
        self.scoring_by_load = [hook.name for hook in self.hooks["score"] if _scores_by_load(hook.plugin)]
        self._guests = [plugin for plugin in plugins.values() if not isinstance(plugin, BuiltInPlugin)]
        self.passed = [
            Action(f"scheduler.{method}", handle.api.actor, handle=handle, outcome=SUCCESS) for method in BINDING_VOTES
        ]
        """The actions of the votes before a binding, when nobody objects."""

    def has_installed_plugin_at_work(self) -> bool:
        return bool(self._guests) and not all(plugin.idle for plugin in self._guests)

    def chains(self, point: str) -> Sequence[Chain]:
        """The reactor chains that listen at a point such as `scheduler.filter`, less those that are disabled."""
        chains = self._reactors.at(point)
        if chains and self.config.plugins:
            return [chain for chain in chains if self.weight_of(chain, point) is not None]
        return chains

    def weight_of(self, chain: Chain, point: str) -> int | None:
        return chain_weight(self.config, chain.name, POINT_OF_METHOD[point.partition(".")[2]], chain.weight)

    def _points_of(self, entry: EnabledPlugin) -> Collection[str]:
        if entry.name in BUILT_IN:
            return points_of(BUILT_IN[entry.name])  # type: ignore[arg-type]
        if entry.name in self._installed:
            return points_of(type(self._installed[entry.name].plugin))  # type: ignore[arg-type]
        chains = [chain.name for chain in self._reactors.chains]
        if entry.name in chains:
            return POINTS
        hint = suggestion(entry.name, [*BUILT_IN, *self._installed, *chains]) or "; install it before the first pod"
        raise ConfigError(f'{entry.where}: there is no plugin "{entry.name}"{hint}')

    def _add_hooks(self, point: str, entry: EnabledPlugin) -> None:
        plugin = self.plugins[entry.name] if entry.name in self.plugins else self._make(entry.name)
        if plugin is None:
            return
        self.plugins[entry.name] = plugin
        for method in _METHODS_AT[point]:
            if method in methods_of(type(plugin)):  # type: ignore[arg-type]
                call = getattr(plugin, method)
                is_built_in = isinstance(plugin, BuiltInPlugin)
                hook = Hook(entry.name, plugin, method, call, entry.weight, is_built_in)
                self.hooks[method.removesuffix("_nodes")].append(hook)

    def _make(self, name: str) -> SchedulerPlugin | None:
        """`None` for a reactor chain."""
        args = self.config.args.get(name)
        if name in BUILT_IN:
            return attach(BUILT_IN[name](_DEFAULT_ARGS.get(name) if args is None else args), self.handle)
        if name not in self._installed:
            return None
        plugin = self._installed[name].plugin
        if args is None or not args.content:
            return plugin
        try:
            configured = plugin.configured(freeze(dict(args.content)))
        except ConfigError as error:
            raise ConfigError(f"{args.where}: {error}") from None
        if not isinstance(configured, SchedulerPlugin):
            raise TypeError(f'configured of the plugin "{name}" must return a plugin, got {configured!r}')
        return plugin if configured is plugin else attach(configured, self.handle)

    def _let_installed_plugins_lead(self, names: Collection[str]) -> None:
        """After the default plugin of these points, another would never be asked."""
        self.hooks["bind"].sort(key=lambda hook: hook.name not in names)
        if any(hook.name in names for hook in self.hooks["queue_sort"]):
            self.hooks["queue_sort"] = [hook for hook in self.hooks["queue_sort"] if not hook.is_built_in]

    def _check(self) -> None:
        where = f"{self.config.where}.plugins"
        sorters = [hook.name for hook in self.hooks["queue_sort"]]
        if len(sorters) != 1:
            raise ConfigError(f"{where}.queueSort: exactly one plugin is required, got {', '.join(sorters) or 'none'}")
        if not self.hooks["bind"]:
            raise ConfigError(f"{where}.bind: at least one plugin is required, such as DefaultBinder")


def _scores_by_load(plugin: SchedulerPlugin) -> bool:
    return isinstance(plugin, BuiltInPlugin) and plugin.scores_by_load
