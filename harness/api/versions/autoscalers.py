"""HorizontalPodAutoscalers in `autoscaling/v1`, which knows only a CPU target. The rest rides in annotations."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from harness.model.frozen import EMPTY, Json, dig

_PREFIX = "autoscaling.alpha.kubernetes.io/"
_DEFAULT_UTILIZATION = 80

# A metric's fields as an annotation names them, with their paths in v2. `{}` is `target`, or `current` in a status.
_COMMON = {
    "name": "name",
    "container": "container",
    "metricName": "metric.name",
    "{}Value": "{}.value",
    "{}AverageUtilization": "{}.averageUtilization",
}
_AVERAGED = {**_COMMON, "{}AverageValue": "{}.averageValue"}
_METRIC_FIELDS = {
    "resource": _AVERAGED,
    "containerResource": _AVERAGED,
    "pods": {**_AVERAGED, "selector": "metric.selector"},
    "external": {**_AVERAGED, "metricSelector": "metric.selector"},
    "object": {
        **_COMMON,
        "target": "describedObject",
        "selector": "metric.selector",
        "averageValue": "{}.averageValue",
    },
}
_TARGET_TYPES = {"averageUtilization": "Utilization", "averageValue": "AverageValue", "value": "Value"}


def to_v1(autoscaler: Json) -> Json:
    spec, status = dict(autoscaler["spec"]), dict(autoscaler["status"])
    metrics, current = spec.pop("metrics", ()), status.pop("currentMetrics", ())
    spec["targetCPUUtilizationPercentage"] = _cpu_utilization(metrics, "target")
    status["currentCPUUtilizationPercentage"] = _cpu_utilization(current, "current")
    carried = {
        "metrics": [_flat(metric, "target") for metric in metrics if _cpu_utilization([metric], "target") is None],
        "current-metrics": [_flat(metric, "current") for metric in current],
        "behavior": _with_initials(spec.pop("behavior", None), str.upper),
        "conditions": status.pop("conditions", None),
    }
    added = {_PREFIX + name: json.dumps(value, separators=(",", ":")) for name, value in carried.items() if value}
    return _assembled(autoscaler, {**autoscaler["metadata"].get("annotations", EMPTY), **added}, spec, status)


def to_v2(autoscaler: Json) -> Json:
    spec, status = dict(autoscaler["spec"]), dict(autoscaler["status"])
    annotations = dict(autoscaler["metadata"].get("annotations", EMPTY))
    spec["behavior"] = _with_initials(_take(annotations, "behavior", dict), str.lower) or None
    status["conditions"] = _take(annotations, "conditions", list)
    metrics, current = _take(annotations, "metrics", list), _take(annotations, "current-metrics", list)
    if (target := spec.pop("targetCPUUtilizationPercentage", None if metrics else _DEFAULT_UTILIZATION)) is not None:
        metrics.append({"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": target}})
    if (used := status.pop("currentCPUUtilizationPercentage", None)) is not None and not current:
        current.append({"type": "Resource", "resource": {"name": "cpu", "currentAverageUtilization": used}})
    spec["metrics"] = [_nested(metric, "target") for metric in metrics]
    status["currentMetrics"] = [_nested(metric, "current") for metric in current]
    return _assembled(autoscaler, annotations, spec, status)


def _assembled(autoscaler: Json, annotations: Json, spec: Json, status: Json) -> Json:
    metadata = {**autoscaler["metadata"], "annotations": annotations}
    return {**autoscaler, "metadata": metadata, "spec": spec, "status": status}


def _cpu_utilization(metrics: Any, side: str) -> Any:
    on_cpu = (metric for metric in metrics if dig(metric, ("resource", "name")) == "cpu")
    values = (dig(metric, ("resource", side, "averageUtilization")) for metric in on_cpu)
    return next((value for value in values if value is not None), None)


def _flat(metric: Json, side: str) -> Json:
    result = {"type": metric["type"]}
    for source, fields in _METRIC_FIELDS.items():
        if source in metric:
            values = {
                key.format(side): dig(metric[source], path.format(side).split(".")) for key, path in fields.items()
            }
            result[source] = {key: value for key, value in values.items() if value is not None}
    return result


def _nested(metric: Any, side: str) -> Json:
    result = {"type": dig(metric, ("type",))}
    for source, fields in _METRIC_FIELDS.items():
        for key, path in fields.items():
            if (value := dig(metric, (source, key.format(side)))) is not None:
                outer, _, inner = path.format(side).partition(".")
                parts = result.setdefault(source, {})
                parts[outer] = {**parts.get(outer, EMPTY), inner: value} if inner else value
        if side == "target" and (target := dig(result, (source, side))):
            target["type"] = next(name for key, name in _TARGET_TYPES.items() if key in target)
    return result


def _with_initials(value: Any, case: Callable[[str], str]) -> Any:
    """The annotation for the behavior has capitalised keys."""
    if isinstance(value, dict):
        return {case(key[:1]) + key[1:]: _with_initials(item, case) for key, item in value.items()}
    return [_with_initials(item, case) for item in value] if isinstance(value, list) else value


def _take(annotations: dict[str, str], name: str, expected: type) -> Any:
    """Remove and read an annotation. One that is malformed counts as empty."""
    try:
        value = json.loads(annotations.pop(_PREFIX + name, ""))
    except (ValueError, RecursionError):
        return expected()
    return value if isinstance(value, expected) else expected()
