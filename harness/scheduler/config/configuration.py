"""A KubeSchedulerConfiguration as plain data, checked as far as it can be before plugins are installed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.core.errors import Unsupported
from harness.core.workqueue import Backoff
from harness.model.manifests import Source, read_config
from harness.model.pods import DEFAULT_SCHEDULER
from harness.scheduler.config.fields import Fields
from harness.scheduler.plugins import BUILT_IN

API_GROUP = "kubescheduler.config.k8s.io"
MULTI_POINT = "multiPoint"
POINTS = (
    "preEnqueue",
    "queueSort",
    "preFilter",
    "filter",
    "postFilter",
    "preScore",
    "score",
    "reserve",
    "permit",
    "preBind",
    "bind",
    "postBind",
)
_OF_THE_PROCESS = {
    "leaderElection": dict,
    "clientConnection": dict,
    "enableProfiling": bool,
    "enableContentionProfiling": bool,
    "delayCacheUntilActive": bool,
}
"""Accepted and of no effect: they change no decision."""


@dataclass(frozen=True, slots=True)
class EnabledPlugin:
    name: str
    weight: int = 1
    where: str = ""


@dataclass(frozen=True, slots=True)
class PluginSet:
    enabled: tuple[EnabledPlugin, ...] = ()
    disabled: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ProfileConfig:
    name: str = DEFAULT_SCHEDULER
    where: str = "profiles[0]"
    plugins: Mapping[str, PluginSet] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)
    """By plugin: parsed for a built-in one, and `Fields` for any other."""
    percentage: int | None = None


@dataclass(frozen=True, slots=True)
class Configuration:
    profiles: tuple[ProfileConfig, ...] = (ProfileConfig(),)
    backoff: Backoff = field(default=Backoff(1, 10))


def parse_configuration(source: Source) -> Configuration:
    """From a dict, YAML text or a path, also of the ConfigMap that holds it. Raises `ConfigError`."""
    if source is None:
        return Configuration()
    document = read_config(source, "scheduler_config")
    top = Fields(document.content, "", document)
    if top.content.get("kind") == "ConfigMap":
        top = _from_config_map(top)
    _check_header(top)
    initial = top.number("podInitialBackoffSeconds", 1, 1)
    backoff = Backoff(initial, top.number("podMaxBackoffSeconds", 10, initial))
    entries = top.sections("profiles") or [Fields({}, "profiles[0]", top.source)]
    profiles = tuple(_profile(entry, len(entries) == 1, _percentage(top, None)) for entry in entries)
    for index, (entry, profile) in enumerate(zip(entries, profiles, strict=True)):
        if any(profile.name == earlier.name for earlier in profiles[:index]):
            entry.fail("schedulerName", f'"{profile.name}" is the name of an earlier profile')
        if _sorting(profile) != _sorting(profiles[0]):
            entry.fail("plugins.queueSort", "must be the same in all profiles, as they share one queue")
    return Configuration(profiles, backoff)


def _from_config_map(config_map: Fields) -> Fields:
    data = config_map.section("data")
    names = [name for name in data.content if "KubeSchedulerConfiguration" in data.get(name, str, "")]
    if len(names) != 1:
        config_map.fail("data", f"must hold one KubeSchedulerConfiguration, found {len(names)}")
    return Fields(read_config(data.content[names[0]] + "\n", data.where(names[0])).content)


def _check_header(top: Fields) -> None:
    top.choice("kind", ["KubeSchedulerConfiguration"], "KubeSchedulerConfiguration")
    top.choice("apiVersion", [f"{API_GROUP}/v1"], f"{API_GROUP}/v1")
    top.only(
        *("apiVersion", "kind", "profiles", "extenders", "parallelism", "percentageOfNodesToScore"),
        *("podInitialBackoffSeconds", "podMaxBackoffSeconds", *_OF_THE_PROCESS),
    )
    top.number("parallelism", 16, 1)
    for name, kind in _OF_THE_PROCESS.items():
        top.get(name, kind, None)
    if top.sections("extenders"):
        raise Unsupported(f"{top.where('extenders')}: extenders are not simulated; write a SchedulerPlugin instead")


def _percentage(fields: Fields, default: int | None) -> int | None:
    name = "percentageOfNodesToScore"
    return fields.number(name, 0, 0, 100) if name in fields else default


def _profile(entry: Fields, is_alone: bool, percentage: int | None) -> ProfileConfig:
    entry.only("schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig")
    name = DEFAULT_SCHEDULER if is_alone and "schedulerName" not in entry else entry.required("schedulerName")
    plugins = entry.section("plugins").only(MULTI_POINT, *POINTS)
    sets = {point: _plugin_set(plugins.section(point)) for point in plugins.content}
    return ProfileConfig(name, entry.where(), sets, _plugin_args(entry), _percentage(entry, percentage))


def _plugin_set(fields: Fields) -> PluginSet:
    fields.only("enabled", "disabled")
    enabled: dict[str, EnabledPlugin] = {}
    for entry in fields.sections("enabled"):
        name = entry.only("name", "weight").required("name")
        if name in enabled:
            entry.fail("name", f'"{name}" is enabled twice')
        enabled[name] = EnabledPlugin(name, entry.number("weight", 0, 0, 2**31 - 1) or 1, entry.where("name"))
    disabled = [entry.only("name", "weight").required("name") for entry in fields.sections("disabled")]
    return PluginSet(tuple(enabled.values()), tuple(disabled))


def _plugin_args(profile: Fields) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for entry in profile.sections("pluginConfig"):
        name = entry.only("name", "args").required("name")
        if name in parsed:
            entry.fail("name", f'"{name}" is configured twice')
        args = entry.section("args")
        if name in BUILT_IN:
            args.choice("kind", [f"{name}Args"], f"{name}Args")
            args.choice("apiVersion", [f"{API_GROUP}/v1"], f"{API_GROUP}/v1")
        args.content = {key: value for key, value in args.content.items() if key not in ("apiVersion", "kind")}
        parsed[name] = BUILT_IN[name].parse_args(args) if name in BUILT_IN else args
    return parsed


def _sorting(profile: ProfileConfig) -> list[str]:
    return [entry.name for entry in profile.plugins.get("queueSort", PluginSet()).enabled]
