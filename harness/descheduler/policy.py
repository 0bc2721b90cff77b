"""A `descheduler/v1alpha2` `DeschedulerPolicy`: finding it in a source, and decoding it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from harness.core.errors import ConfigError, ManifestError
from harness.descheduler.actions import BALANCE, DESCHEDULE, FILTER, PRE_EVICTION_FILTER
from harness.model.decoding import Count, FieldError, decode
from harness.model.frozen import dig
from harness.model.manifests import Manifest, Source, read_config, read_documents

KIND = "DeschedulerPolicy"
API_VERSION = "descheduler/v1alpha2"


class PolicyWarning(UserWarning):
    """A part of a descheduler policy has no effect, here or in a real cluster."""


@dataclass(frozen=True)
class PluginNames:
    """The plugins that a profile enables and disables at one point."""

    enabled: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plugins:
    """A profile's `plugins`, by extension point."""

    presort: PluginNames = PluginNames()
    sort: PluginNames = PluginNames()
    deschedule: PluginNames = PluginNames()
    balance: PluginNames = PluginNames()
    filter: PluginNames = PluginNames()
    preevictionfilter: PluginNames = PluginNames()

    def by_point(self) -> dict[str, PluginNames]:
        return {
            DESCHEDULE: self.deschedule,
            BALANCE: self.balance,
            FILTER: self.filter,
            PRE_EVICTION_FILTER: self.preevictionfilter,
        }


@dataclass(frozen=True)
class PluginConfig:
    """An item of `pluginConfig`."""

    name: str = ""
    args: Any = None


@dataclass(frozen=True)
class ProfileSpec:
    """An item of `profiles`."""

    name: str = ""
    plugin_config: tuple[PluginConfig, ...] = ()
    plugins: Plugins = Plugins()

    def mentions(self, plugin: str) -> bool:
        return any(entry.name == plugin for entry in self.plugin_config) or any(
            plugin in names.enabled or plugin in names.disabled for names in self.plugins.by_point().values()
        )


@dataclass(frozen=True)
class SecretReference:
    namespace: str = ""
    name: str = ""


@dataclass(frozen=True)
class AuthToken:
    secret_reference: SecretReference = SecretReference()


@dataclass(frozen=True)
class Prometheus:
    url: str = ""
    auth_token: AuthToken | None = None


@dataclass(frozen=True)
class MetricsProvider:
    source: str = ""
    prometheus: Prometheus = Prometheus()


@dataclass(frozen=True)
class MetricsCollector:
    enabled: bool = False


@dataclass(frozen=True)
class PolicySpec:
    """The fields of a DeschedulerPolicy as it is written. The dataclasses above are its parts."""

    api_version: str = API_VERSION
    kind: str = KIND
    profiles: tuple[ProfileSpec, ...] = ()
    node_selector: str = ""
    max_per_node: Count | None = field(default=None, metadata={"key": "maxNoOfPodsToEvictPerNode"})
    max_per_namespace: Count | None = field(default=None, metadata={"key": "maxNoOfPodsToEvictPerNamespace"})
    max_total: Count | None = field(default=None, metadata={"key": "maxNoOfPodsToEvictTotal"})
    grace_period_seconds: int | None = None
    eviction_failure_event_notification: bool = False
    metrics_collector: MetricsCollector = MetricsCollector()
    metrics_providers: tuple[MetricsProvider, ...] = ()


class Policy:
    """A decoded policy, which knows where its fields were written. Plugins' arguments are still raw."""

    def __init__(self, source: Source) -> None:
        self._manifest = _find(source)
        self._warned: set[str] = set()
        unknown: list[tuple[str, str]] = []
        with self.locating_errors():
            _check_type(self._manifest.content)
            self.spec = decode(PolicySpec, self._manifest.content, "", lambda *entry: unknown.append(entry))
            _check_metrics(self.spec)
        for path, problem in unknown:
            self.warn(path, f"ignored, as it is an {problem}")

    @classmethod
    def of(cls, source: Source) -> Policy:
        return source if isinstance(source, cls) else cls(source)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        try:
            yield
        except FieldError as error:
            raise ConfigError(self._explain(error.path, error.problem)) from None

    def warn(self, path: str, problem: str) -> None:
        """Warn once, however many cycles run this policy."""
        if (key := f"{path}: {problem}") not in self._warned:
            self._warned.add(key)
            warnings.warn(self._explain(path, problem), PolicyWarning, stacklevel=2)

    def _explain(self, path: str, problem: str) -> str:
        return self._manifest.explain(f"{KIND} {path}: {problem}", path)


def _find(source: Source) -> Manifest:
    """The policy itself, the one in a ConfigMap, or the one among the manifests of a whole installation."""
    try:
        documents = list(read_documents(source))
    except ManifestError as error:
        raise ConfigError(f"{KIND}: {error}") from None
    if len(documents) == 1 and dig(documents[0].content, ("kind",)) not in ("ConfigMap", "List"):
        return read_config(documents[0], KIND)
    found = [policy for document in documents for policy in _policies_in(document)]
    if len(found) != 1:
        raise ConfigError(f"expected one {KIND}, by itself or in the data of a ConfigMap, but found {len(found)}")
    return found[0]


def _policies_in(document: Manifest) -> Iterator[Manifest]:
    kind, data, items = (dig(document.content, (key,)) for key in ("kind", "data", "items"))
    if kind == KIND:
        yield document
    elif kind == "List" and isinstance(items, list):
        for index in range(len(items)):
            yield from _policies_in(document["items"][index])
    elif kind == "ConfigMap" and isinstance(data, Mapping):
        for key, text in data.items():
            if isinstance(text, str) and (KIND in text or key == "policy.yaml"):
                # The line break marks it as text: a ConfigMap must never make us read a file.
                yield Manifest(read_config(f"{text}\n", f"ConfigMap data.{key}").content)


def _check_type(content: Mapping[str, Any]) -> None:
    version = content.get("apiVersion")
    if content.get("kind", KIND) != KIND:
        raise FieldError("kind", f'must be "{KIND}", or "ConfigMap" for one that holds it, got {content["kind"]!r}')
    if version == "descheduler/v1alpha1":
        raise FieldError(
            "apiVersion", f'{version} is no longer read; use "{API_VERSION}", where profiles replace strategies'
        )
    if version != API_VERSION:
        raise FieldError("apiVersion", f'must be "{API_VERSION}", got {version!r}')


def _check_metrics(spec: PolicySpec) -> None:
    sources = [provider.source for provider in spec.metrics_providers]
    for index, provider in enumerate(spec.metrics_providers):
        path = f"metricsProviders[{index}]"
        token = provider.prometheus.auth_token
        if provider.source in sources[:index]:
            raise FieldError(f"{path}.source", f'"{provider.source}" is configured twice')
        if provider.source == "KubernetesMetrics" and spec.metrics_collector.enabled:
            raise FieldError(path, "can't be combined with metricsCollector")
        if provider.source == "Prometheus" and not provider.prometheus.url:
            raise FieldError(f"{path}.prometheus.url", "is required")
        if provider.source == "Prometheus" and token and not all(vars(token.secret_reference).values()):
            raise FieldError(f"{path}.prometheus.authToken.secretReference", "needs a namespace and a name")
