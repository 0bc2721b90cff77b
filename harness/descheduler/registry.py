"""The plugins that a policy can name: the built-in ones, and those that a user installed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness.core.errors import ConfigError
from harness.descheduler.actions import BALANCE, DESCHEDULE, FILTER, PRE_EVICTION_FILTER
from harness.descheduler.plugin import DeschedulerPlugin, PluginArgs, ScriptedPlugin
from harness.descheduler.plugins import BUILT_IN
from harness.model.decoding import FieldError, decode

METHODS = {point: point.partition(".")[2] for point in (DESCHEDULE, BALANCE, FILTER, PRE_EVICTION_FILTER)}


@dataclass(frozen=True)
class RegisteredPlugin:
    """A plugin under its name. A class is made anew for each profile and cycle, and an instance serves them all."""

    name: str
    plugin: DeschedulerPlugin | type[DeschedulerPlugin]
    own_args: PluginArgs | None = None
    """What an instance had when it was installed."""

    @classmethod
    def of(cls, plugin: Any, name: str | None) -> RegisteredPlugin:
        plugin_class = plugin if isinstance(plugin, type) else type(plugin)
        if not issubclass(plugin_class, DeschedulerPlugin):
            raise TypeError(f"expected a DeschedulerPlugin, or a subclass of it, got {plugin!r}")
        if isinstance(plugin, type) and issubclass(plugin, ScriptedPlugin):
            raise TypeError(f"install a fake, such as {plugin.__name__}(), and not its class")
        own_name = getattr(plugin, "name", None)
        name = name or (own_name if isinstance(own_name, str) else "") or plugin_class.__name__
        # Profiles overwrite `args`, and the instance may have served another cluster before this one.
        own_args = None if isinstance(plugin, type) else vars(plugin).setdefault("_own_args", plugin.args)
        entry = cls(name, plugin, own_args)
        if not entry.points:
            raise TypeError(f'the plugin "{name}" has none of the methods {", ".join(METHODS.values())}')
        return entry

    @property
    def points(self) -> list[str]:
        return [point for point, method in METHODS.items() if callable(getattr(self.plugin, method, None))]

    @property
    def is_built_in(self) -> bool:
        return self.plugin in BUILT_IN

    @property
    def is_scripted(self) -> bool:
        return isinstance(self.plugin, ScriptedPlugin)

    def read_args(self, raw: Any, path: str) -> PluginArgs:
        if raw is None and self.own_args is not None:
            return self.own_args
        if isinstance(raw, Mapping):
            raw = {key: value for key, value in raw.items() if key not in ("apiVersion", "kind")}
        try:
            args = decode(self.plugin.Args, {} if raw is None else raw, path).with_defaults()
            args.validate()
        except ConfigError as error:
            raise self.blame(error, path) from None
        return args

    def blame(self, error: ConfigError, path: str) -> FieldError:
        located = error if isinstance(error, FieldError) else FieldError.under(path, error)
        return FieldError(located.path, f"{located.problem} (in {self.name})")


BUILT_IN_ENTRIES = {plugin.__name__: RegisteredPlugin(plugin.__name__, plugin) for plugin in BUILT_IN}
