"""How many replicas each of an autoscaler's metrics asks for.

Values are whole thousandths and ratios are floats, as in Kubernetes, since its rounding decides the edge cases.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from harness.autoscaling.load import Load, is_serving, lasting_containers
from harness.core.clock import Clock
from harness.model.conditions import condition_of
from harness.model.frozen import Json, dig
from harness.model.objects import Object, is_terminating
from harness.model.pods import is_ready, phase
from harness.model.quantity import format_quantity, milli
from harness.model.resources import pod_total

TOLERANCE = 0.1
CPU_INITIALIZATION_PERIOD = 300
INITIAL_READINESS_DELAY = 30
METRICS_WINDOW = 15
"""The seconds over which cpu is measured. A new pod counts once it has been ready for so long."""

_NO_PODS = "no pods returned by selector while calculating replica count"


class NoMetric(Exception):
    """A metric gives no answer. The text goes into the autoscaler's condition and Events."""


class Proposal(NamedTuple):
    """What one metric asks for."""

    replicas: int
    title: str
    """The metric, as conditions and Events name it."""
    current: Json
    """Its value, for the status."""


class _Samples(NamedTuple):
    """The values of the pods that count, and the names of those that are set aside."""

    values: dict[str, int]
    unready: list[str]
    missing: list[str]


class Calculator:
    """Works out the proposals of one sync, for a target with this Scale and these pods."""

    def __init__(self, load: Load, clock: Clock, scale: Object, pods: Sequence[Object]) -> None:
        self._load = load
        self._clock = clock
        self._scale = scale
        self._replicas: int = scale["spec"].get("replicas", 0)
        self._pods = pods
        self.varies = False
        """Whether a proposal so far rests on a function of time."""

    def propose(self, metric: Json) -> Proposal:
        """Raises `NoMetric`."""
        source = metric[source_key(metric)]
        match metric["type"]:
            case "Resource" | "ContainerResource":
                return self._of_resource(source)
            case "Pods":
                return self._of_pods(source)
            case "Object":
                return self._of_object(source)
        return self._of_external(source)

    def _of_resource(self, source: Json) -> Proposal:
        name = source["name"]
        container = source.get("container")
        target = source["target"]
        notation = "binary" if name == "memory" else "decimal"
        try:
            samples = self._samples(self._resource_values(name, container), is_cpu=name == "cpu")
            if "averageValue" in target:
                return self._by_average(samples, milli(target["averageValue"]), f"{name} resource", notation)
            title = f"{name} {'container resource' if container else 'resource'} utilization (percentage of request)"
            requests = {pod.name: _request(pod, name, container) for pod in self._pods}
            return self._by_utilization(samples, requests, target["averageUtilization"], title, notation)
        except NoMetric as error:
            raise NoMetric(
                f"failed to get {name} {'usage' if 'averageValue' in target else 'utilization'}: {error}"
            ) from None

    def _resource_values(self, name: str, container: str | None) -> dict[str, int]:
        """Pods for which the test gave no load have no metrics. At their requests, they would all seem overloaded."""
        scripted = list(filter(self._load.is_scripted, self._pods))
        self.varies |= any(map(self._load.varies, scripted))
        usages = {pod.name: usage for pod in scripted if (usage := self._load.usage(pod)) is not None}
        if not usages:
            raise NoMetric(f"unable to get metrics for resource {name}: no metrics returned from resource metrics API")
        unit = 1 if name == "cpu" else 1000
        values = {}
        for pod, usage in usages.items():
            parts = [used for each, used in usage.items() if container in (None, each) and name in used]
            if parts:
                values[pod] = sum(used[name] for used in parts) * unit
        return values

    def _of_pods(self, source: Json) -> Proposal:
        name = source["metric"]["name"]
        try:
            value = self._value(name, "custom")
        except NoMetric as error:
            raise NoMetric(f"unable to get metric {name}: {error}") from None
        measured = list(filter(self._load.is_measured, self._pods))
        if not measured:
            raise NoMetric(f"unable to get metric {name}: no metrics returned from custom metrics API")
        if self._load.metrics[name].is_shared:
            serving = sum(map(is_serving, self._pods))
            values = {pod.name: value // serving if is_serving(pod) else 0 for pod in measured}
        else:
            values = {pod.name: value for pod in measured}
        target = milli(source["target"]["averageValue"])
        return self._by_average(self._samples(values, is_cpu=False), target, f"pods metric {name}")

    def _of_object(self, source: Json) -> Proposal:
        name = source["metric"]["name"]
        described = source["describedObject"]
        is_average = source["target"]["type"] == "AverageValue"
        try:
            value = self._value(name, "custom")
        except NoMetric as error:
            place = f"{described['kind']} on {self._scale.namespace} {described['name']}"
            raise NoMetric(f"unable to get metric {name}: {place}/{error}") from None
        if is_average:
            return self._by_total(value, _target(source, "averageValue"), _external_title(source))
        return self._by_value(value, _target(source, "value"), f"{described['kind']} metric {name}")

    def _of_external(self, source: Json) -> Proposal:
        name = source["metric"]["name"]
        is_average = "averageValue" in source["target"]
        try:
            value = self._value(name, "external")
        except NoMetric as error:
            place = f"{self._scale.namespace}/{name}/{_selector_text(source)}"
            raise NoMetric(f"unable to get external metric {place}: {error}") from None
        if is_average:
            return self._by_total(value, _target(source, "averageValue"), _external_title(source))
        return self._by_value(value, _target(source, "value"), _external_title(source))

    def _value(self, name: str, api: str) -> int:
        metric = self._load.metrics.get(name)
        if metric is None:
            raise NoMetric(
                f"unable to fetch metrics from {api} metrics API: the server could not find the metric {name}"
            )
        self.varies |= metric.series.varies
        return math.ceil(metric.series.at(self._clock) * 1000)

    def _samples(self, values: Mapping[str, int], *, is_cpu: bool) -> _Samples:
        samples = _Samples({}, [], [])
        for pod in self._pods:
            if is_terminating(pod) or phase(pod) == "Failed":
                continue
            if phase(pod) == "Pending":
                samples.unready.append(pod.name)
            elif pod.name not in values:
                samples.missing.append(pod.name)
            elif is_cpu and self._is_warming_up(pod):
                samples.unready.append(pod.name)
            else:
                samples.values[pod.name] = values[pod.name]
        if not samples.values:
            raise NoMetric("did not receive metrics for targeted pods (pods might be unready)")
        return samples

    def _is_warming_up(self, pod: Object) -> bool:
        """Whether the pod's cpu is likely to be that of its start, and so says nothing about the load."""
        ready = condition_of(pod, "Ready")
        started = pod["status"].get("startTime")
        if ready is None or started is None:
            return True
        age = self._clock.since(started)
        unchanged_for = self._clock.since(ready.get("lastTransitionTime") or started)
        if age < CPU_INITIALIZATION_PERIOD:
            return bool(ready["status"] == "False" or unchanged_for < METRICS_WINDOW)
        return bool(ready["status"] == "False" and age - unchanged_for < INITIAL_READINESS_DELAY)

    def _by_utilization(
        self, samples: _Samples, requests: Mapping[str, int], target: int, title: str, notation: str
    ) -> Proposal:
        def utilization(values: Mapping[str, int]) -> int:
            requested = sum(requests[pod] for pod in values)
            if not requested:
                raise NoMetric("no metrics returned matched known pods")
            return sum(values.values()) * 100 // requested

        replicas = self._by_ratio(
            samples, lambda values: utilization(values) / target, lambda pod: requests[pod] * max(100, target) // 100
        )
        average = _text(_mean(samples.values), notation)
        return Proposal(replicas, title, {"averageValue": average, "averageUtilization": utilization(samples.values)})

    def _by_average(self, samples: _Samples, target: int, title: str, notation: str = "decimal") -> Proposal:
        replicas = self._by_ratio(samples, lambda values: _mean(values) / target, lambda pod: target)
        return Proposal(replicas, title, {"averageValue": _text(_mean(samples.values), notation)})

    def _by_ratio(
        self, samples: _Samples, ratio_of: Callable[[Mapping[str, int]], float], busy: Callable[[str], int]
    ) -> int:
        """Pods that are set aside are assumed to speak against a change: idle on the way up, `busy` on the way down."""
        ratio = ratio_of(samples.values)
        assumed: dict[str, int] = {}
        if ratio > 1:
            assumed = dict.fromkeys([*samples.missing, *samples.unready], 0)
        elif ratio < 1:
            assumed = {pod: busy(pod) for pod in samples.missing}
        values = samples.values | assumed
        cautious = ratio_of(values)
        if _is_tolerated(cautious) or (cautious > 1) != (ratio > 1):
            return self._replicas
        replicas = math.ceil(cautious * len(values))
        goes_the_wrong_way = replicas < self._replicas if ratio > 1 else replicas > self._replicas
        return self._replicas if assumed and goes_the_wrong_way else replicas

    def _by_value(self, value: int, target: int, title: str) -> Proposal:
        ratio = value / target
        if _is_tolerated(ratio):
            replicas = self._replicas
        elif not self._pods:
            raise NoMetric(f"unable to calculate ready pods: {_NO_PODS}")
        else:
            replicas = math.ceil(ratio * sum(phase(pod) == "Running" and is_ready(pod) for pod in self._pods))
        return Proposal(replicas, title, {"value": _text(value)})

    def _by_total(self, value: int, target: int, title: str) -> Proposal:
        existing = self._scale["status"]["replicas"]
        replicas = existing if existing and _is_tolerated(value / (target * existing)) else math.ceil(value / target)
        return Proposal(replicas, title, {"averageValue": _text(math.ceil(value / max(existing, 1)))})


def source_key(metric: Json) -> str:
    """The field that holds a metric's details, such as `containerResource`."""
    type_: str = metric["type"]
    return type_[0].lower() + type_[1:]


def _request(pod: Object, name: str, only: str | None) -> int:
    if only is None and dig(pod, ("spec", "resources", "requests")):
        total = pod_total(pod["spec"])
        if name not in total:
            raise NoMetric(f"missing pod-level request for {name} in Pod {pod.name}")
        return math.ceil(total[name] * 1000)
    requested = 0
    for container in lasting_containers(pod):
        if only in (None, container["name"]):
            request = dig(container, ("resources", "requests", name))
            if request is None:
                raise NoMetric(f"missing request for {name} in container {container['name']} of Pod {pod.name}")
            requested += milli(request)
    return requested


def _target(source: Json, key: str) -> int:
    """Validation lets a target's type and its fields disagree."""
    if key not in source["target"]:
        raise NoMetric("invalid object metric source: neither a value target nor an average value target was set")
    return milli(source["target"][key])


def _is_tolerated(ratio: float) -> bool:
    return 1 - TOLERANCE <= ratio <= 1 + TOLERANCE


def _mean(values: Mapping[str, int]) -> int:
    return sum(values.values()) // len(values)


def _text(thousandths: int, notation: str = "decimal") -> str:
    return format_quantity(Fraction(thousandths, 1000), notation)


def _external_title(source: Json) -> str:
    return f"external metric {source['metric']['name']}({_selector_text(source)})"


def _selector_text(source: Json) -> str:
    """A metric's selector, as Go prints it."""
    selector = source["metric"].get("selector")
    if selector is None:
        return "nil"
    labels = "".join(f"{key}: {value}," for key, value in sorted(selector.get("matchLabels", {}).items()))
    terms = "".join(
        f"LabelSelectorRequirement{{Key:{term['key']},Operator:{term['operator']},"
        f"Values:[{' '.join(term.get('values', ()))}],}},"
        for term in selector.get("matchExpressions", ())
    )
    expressions = f"[]LabelSelectorRequirement{{{terms}}}"
    return f"&LabelSelector{{MatchLabels:map[string]string{{{labels}}},MatchExpressions:{expressions},}}"
