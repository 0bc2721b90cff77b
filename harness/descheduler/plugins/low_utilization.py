"""LowNodeUtilization: evict pods from busy nodes, in the hope that they land on idle ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from harness.core.errors import ConfigError, Unsupported
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.plugins.utilization import (
    Measure,
    Mover,
    Percentages,
    Usage,
    UtilizationArgs,
    check_percentages,
    describe,
    too_few,
)
from harness.model.decoding import Count
from harness.model.nodes import is_cordoned
from harness.model.objects import Object


@dataclass(frozen=True)
class EvictionLimits:
    node: Count | None = None


@dataclass(frozen=True)
class PrometheusQuery:
    query: str = ""


@dataclass(frozen=True)
class MetricsUtilization:
    metrics_server: bool = False
    source: str = ""
    prometheus: PrometheusQuery | None = None

    def validate(self) -> None:
        if self.source == "KubernetesMetrics" and (self.metrics_server or self.prometheus):
            raise ConfigError("metricsUtilization.source: KubernetesMetrics excludes metricsServer and prometheus")
        if self.source == "Prometheus" and not (self.prometheus and self.prometheus.query):
            raise ConfigError("metricsUtilization.prometheus.query: is required")


@dataclass(frozen=True, kw_only=True)
class LowNodeUtilizationArgs(UtilizationArgs):
    target_thresholds: Percentages
    use_deviation_thresholds: bool = False
    eviction_limits: EvictionLimits = EvictionLimits()
    metrics_utilization: MetricsUtilization | None = None

    def validate(self) -> None:
        super().validate()
        check_percentages("targetThresholds", self.target_thresholds)
        if self.thresholds.keys() != self.target_thresholds.keys():
            raise ConfigError(
                f"targetThresholds: must name the same resources as thresholds: {', '.join(self.thresholds)}"
            )
        for name, value in self.thresholds.items():
            if value > self.target_thresholds[name] and not self.use_deviation_thresholds:
                raise ConfigError(f"thresholds.{name}: {value} is above its target, {self.target_thresholds[name]}")
        if self.metrics_utilization is not None:
            self.metrics_utilization.validate()


class LowNodeUtilization(DeschedulerPlugin):
    Args = LowNodeUtilizationArgs
    args: LowNodeUtilizationArgs

    def prepare(self) -> None:
        metrics = self.args.metrics_utilization
        if metrics is None:
            return
        if not metrics.metrics_server and metrics.source == "Prometheus":
            raise Unsupported(
                "LowNodeUtilization args.metricsUtilization: Prometheus queries are not simulated; "
                "source: KubernetesMetrics is"
            )
        if not metrics.metrics_server and metrics.source != "KubernetesMetrics":
            raise ConfigError(
                f"metricsUtilization.source: must be KubernetesMetrics or Prometheus, got {metrics.source!r}"
            )
        spec = self.handle.cycle.policy.spec
        if not spec.metrics_collector.enabled and all(
            it.source != "KubernetesMetrics" for it in spec.metrics_providers
        ):
            raise ConfigError("metricsUtilization: needs metricsProviders: [{source: KubernetesMetrics}] in the policy")
        for name in self.args.thresholds:
            if name not in ("cpu", "memory", "pods"):
                raise ConfigError(f"thresholds.{name}: has no metrics; metricsUtilization knows cpu, memory and pods")

    def balance(self, nodes: Sequence[Object]) -> None:
        measure = None if self.args.metrics_utilization is None else self._measure(nodes)
        usages = [Usage(node, self.handle.pods_on(node), self.args.thresholds, measure=measure) for node in nodes]
        thresholds, targets = self._bounds(usages)
        under: list[Usage] = []
        over: list[Usage] = []
        for usage in usages:
            if not is_cordoned(usage.node) and usage.is_within(thresholds):
                under.append(usage)
            elif not usage.is_within(targets):
                over.append(usage)
        idle = too_few(len(under), self.args, thresholds)
        if idle or not over:
            self.handle.note(idle or f"no node is above its target ({describe(targets)})")
            return
        mover = Mover(self.handle, self.args, under, targets)
        for source in sorted(over, key=Usage.size, reverse=True):
            mover.drain(source, source.pods, partial(_excess, source, targets), self.args.eviction_limits.node)

    def _measure(self, nodes: Sequence[Object]) -> Measure:
        """What pods use is taken before any is evicted, since that passes its share of a demand on to the others."""
        api = self.handle.cycle.api
        used: dict[str, Counter[str]] = defaultdict(Counter)
        for node in nodes:
            for pod in self.handle.pods_on(node):
                for container in (api.usage_of(pod) or {}).values():
                    used[pod.uid].update(container)
        return lambda pod: used[pod.uid]

    def _bounds(self, usages: Sequence[Usage]) -> tuple[Percentages, Percentages]:
        thresholds, targets = self.args.thresholds, self.args.target_thresholds
        if not self.args.use_deviation_thresholds:
            return thresholds, targets
        means = {name: _mean(usages, name) for name in thresholds}
        known = {name: mean for name, mean in means.items() if mean is not None}
        return (
            {name: min(max(mean - thresholds[name], 0), 100) for name, mean in known.items()},
            {name: min(mean + targets[name], 100) for name, mean in known.items()},
        )


def _mean(usages: Sequence[Usage], name: str) -> float | None:
    """Over the nodes that have the resource."""
    shares = [usage.percent(name) for usage in usages if name in usage.capacity]
    return sum(shares) / len(shares) if shares else None


def _excess(source: Usage, targets: Percentages, pod: Object) -> str | None:
    names = [name for name, used in source.used.items() if used > source.cap(name, targets)]
    if not names:
        return None
    actual, own = (describe({name: source.percent(name, part) for name in names}) for part in (None, pod))
    wanted = describe({name: targets.get(name, 100) for name in names})
    is_too_large = any(source.percent(name, pod) > targets.get(name, 100) for name in names)
    share = f"the pod alone is over it, with {own}" if is_too_large else f"the pod takes {own}"
    return f"{source.node.name} is at {actual}, over the target of {wanted}; {share}"
