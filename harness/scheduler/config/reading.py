"""From a KubeSchedulerConfiguration to a `Configuration`, checked as far as it can be before plugins are installed."""

from __future__ import annotations

from typing import Any, Literal

from harness.core.errors import ConfigError, Unsupported
from harness.core.workqueue import Backoff
from harness.model.decoding import FieldError, convert, decode, ignore_unknown
from harness.model.frozen import Json
from harness.model.manifests import Manifest, Source, read_config
from harness.model.pods import DEFAULT_SCHEDULER
from harness.scheduler.config.configuration import Configuration, EnabledPlugin, PluginSet, ProfileConfig, RawArgs
from harness.scheduler.config.document import (
    API_VERSION,
    KIND,
    ArgsEntry,
    KubeSchedulerConfiguration,
    PointEntry,
    ProfileEntry,
    TypeMeta,
)
from harness.scheduler.plugins import BUILT_IN


def read_configuration(source: Source) -> Configuration:
    """From a dict, YAML text or a path, also of the ConfigMap that holds it. Raises `ConfigError`."""
    manifest = read_config(source, "scheduler_config")
    try:
        if manifest.content.get("kind") == "ConfigMap":
            manifest = _from_config_map(manifest)
        return _configuration(manifest)
    except FieldError as error:
        raise ConfigError(f"{_where(manifest, error.path)}: {error.problem}") from None


def _where(manifest: Manifest, path: str) -> str:
    """The file and line, if there are any, and the field's path."""
    return manifest.explain(path, path)


def _from_config_map(config_map: Manifest) -> Manifest:
    data = convert(dict[str, str], config_map.content.get("data") or {}, "data")
    keys = [key for key, text in data.items() if KIND in text]
    if len(keys) != 1:
        raise FieldError("data", f"must hold one {KIND}, found {len(keys)}")
    # The line break marks it as text: a ConfigMap must never make us read a file.
    return Manifest(read_config(f"{data[keys[0]]}\n", _where(config_map, f"data.{keys[0]}")).content)


def _configuration(manifest: Manifest) -> Configuration:
    # First the header, since a document of another kind has nothing but unknown fields.
    decode(TypeMeta, manifest.content, on_unknown=ignore_unknown)
    document = decode(KubeSchedulerConfiguration, manifest.content)
    if document.extenders:
        where = _where(manifest, "extenders")
        raise Unsupported(f"{where}: extenders are not simulated; write a SchedulerPlugin instead")
    profiles = tuple(
        _profile(entry, f"profiles[{index}]", manifest, document.percentage_of_nodes_to_score)
        for index, entry in enumerate(document.profiles or [ProfileEntry()])
    )
    return Configuration(profiles, Backoff(document.pod_initial_backoff_seconds, document.pod_max_backoff_seconds))


def _profile(entry: ProfileEntry, path: str, manifest: Manifest, percentage: int | None) -> ProfileConfig:
    plugins = {point: _plugin_set(own, f"{path}.plugins.{point}", manifest) for point, own in entry.plugins.items()}
    args = {
        own.name: _args(own, f"{path}.pluginConfig[{index}].args", manifest)
        for index, own in enumerate(entry.plugin_config)
    }
    if entry.percentage_of_nodes_to_score is not None:
        percentage = entry.percentage_of_nodes_to_score
    return ProfileConfig(entry.scheduler_name or DEFAULT_SCHEDULER, _where(manifest, path), plugins, args, percentage)


def _plugin_set(entry: PointEntry, path: str, manifest: Manifest) -> PluginSet:
    enabled = tuple(
        EnabledPlugin(plugin.name, plugin.weight or 1, _where(manifest, f"{path}.enabled[{index}].name"))
        for index, plugin in enumerate(entry.enabled)
    )
    return PluginSet(enabled, tuple(plugin.name for plugin in entry.disabled))


def _args(entry: ArgsEntry, path: str, manifest: Manifest) -> Any:
    content: Json = {key: value for key, value in entry.args.items() if key not in ("apiVersion", "kind")}
    if entry.name not in BUILT_IN:
        return RawArgs(content, _where(manifest, path))
    for key, expected in {"kind": f"{entry.name}Args", "apiVersion": API_VERSION}.items():
        if entry.args.get(key) is not None:
            convert(Literal[expected], entry.args[key], f"{path}.{key}")
    return BUILT_IN[entry.name].read_args(content, path)
