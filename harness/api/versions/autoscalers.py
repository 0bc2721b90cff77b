"""HorizontalPodAutoscalers in `autoscaling/v1`, which knows only a CPU target. The rest rides in annotations."""

import json
from typing import Any

from harness.model.frozen import EMPTY, Json, dig

_PREFIX = "autoscaling.alpha.kubernetes.io/"
_CARRIED = {
    "metrics": ("spec", "metrics"),
    "behavior": ("spec", "behavior"),
    "current-metrics": ("status", "currentMetrics"),
    "conditions": ("status", "conditions"),
}
_DEFAULT_UTILIZATION = 80


def to_v1(autoscaler: Json) -> Json:
    parts = {"spec": dict(autoscaler["spec"]), "status": dict(autoscaler["status"])}
    spec, status = parts.values()
    metrics = spec.get("metrics", ())
    spec["targetCPUUtilizationPercentage"] = _cpu_utilization(metrics, "target")
    spec["metrics"] = [metric for metric in metrics if _cpu_utilization([metric], "target") is None]
    status["currentCPUUtilizationPercentage"] = _cpu_utilization(status.get("currentMetrics", ()), "current")
    annotations = dict(autoscaler["metadata"].get("annotations", EMPTY))
    for name, (part, key) in _CARRIED.items():
        if value := parts[part].pop(key, None):
            annotations[_PREFIX + name] = json.dumps(value, separators=(",", ":"))
    return {**autoscaler, **parts, "metadata": {**autoscaler["metadata"], "annotations": annotations}}


def to_v2(autoscaler: Json) -> Json:
    parts = {"spec": dict(autoscaler["spec"]), "status": dict(autoscaler["status"])}
    spec, status = parts.values()
    annotations = dict(autoscaler["metadata"].get("annotations", EMPTY))
    for name, (part, key) in _CARRIED.items():
        parts[part][key] = _parse(annotations.pop(_PREFIX + name, ""), dict if key == "behavior" else list)
    target = spec.pop("targetCPUUtilizationPercentage", None if spec["metrics"] else _DEFAULT_UTILIZATION)
    if target is not None:
        spec["metrics"] = [*(spec["metrics"] or ()), _cpu_metric(target={"type": "Utilization", **_average(target)})]
    current = status.pop("currentCPUUtilizationPercentage", None)
    if current is not None and not status["currentMetrics"]:
        status["currentMetrics"] = [_cpu_metric(current=_average(current))]
    return {**autoscaler, **parts, "metadata": {**autoscaler["metadata"], "annotations": annotations}}


def _cpu_utilization(metrics: Any, side: str) -> Any:
    on_cpu = (metric for metric in metrics if dig(metric, ("resource", "name")) == "cpu")
    values = (dig(metric, ("resource", side, "averageUtilization")) for metric in on_cpu)
    return next((value for value in values if value is not None), None)


def _average(utilization: int) -> Json:
    return {"averageUtilization": utilization}


def _cpu_metric(**side: Json) -> Json:
    return {"type": "Resource", "resource": {"name": "cpu", **side}}


def _parse(annotation: str, expected: type) -> Any:
    try:
        value = json.loads(annotation)
    except ValueError:
        return None
    return value if isinstance(value, expected) else None
