"""The rules of horizontal pod autoscalers."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    Check,
    at_least,
    counters,
    each,
    every,
    holds,
    one_of,
    positive,
    required,
    struct,
)
from harness.api.validation.metadata import Rules
from harness.api.validation.names import dns_label, path_segment
from harness.api.validation.resources import container_resource_name
from harness.model.frozen import Json
from harness.model.quantity import parse_quantity

_TYPES = ("ContainerResource", "External", "Object", "Pods", "Resource")
_above_zero = at_least(1, "must be greater than 0")
_reference = struct(kind=required(path_segment), name=required(path_segment))
_is_positive = holds(lambda quantity: parse_quantity(quantity) > 0, "must be positive")
_target = struct(
    type=lambda name: [
        *([] if name else [missing("", "must specify a metric target type")]),
        *holds(
            ("Utilization", "Value", "AverageValue").__contains__, "must be either Utilization, Value, or AverageValue"
        )(name),
    ],
    value=_is_positive,
    averageValue=_is_positive,
    averageUtilization=_above_zero,
)
_metric_name = struct(name=required(path_segment, detail="must specify a metric name"))


def _target_sets(first: str, second: str, neither: str, both: str = "") -> Check:
    def check_target(target: Json) -> Iterator[Cause]:
        yield from _target(target)
        if first not in target and second not in target:
            yield missing(second if second == "averageUtilization" else "averageValue", neither)
        elif both and first in target and second in target:
            yield forbidden(first, both)

    return check_target


_resource_target = _target_sets(
    "averageValue",
    "averageUtilization",
    "must set either a target raw value or a target utilization",
    "may not set both a target raw value and a target utilization",
)
_SOURCES = {
    "object": struct(
        describedObject=_reference,
        metric=_metric_name,
        target=_target_sets("value", "averageValue", "must set either a target value or averageValue"),
    ),
    "external": struct(
        metric=_metric_name,
        target=_target_sets(
            "value",
            "averageValue",
            "must set either a target value for metric or a per-pod target",
            "may not set both a target value for metric and a per-pod target",
        ),
    ),
    "pods": struct(
        metric=_metric_name,
        target=_target_sets("averageValue", "averageValue", "must specify a positive target averageValue"),
    ),
    "resource": struct(name=required(detail="must specify a resource name"), target=_resource_target),
    "containerResource": struct(
        name=required(container_resource_name, detail="must specify a resource name"),
        container=required(dns_label, detail="must specify a container"),
        target=_resource_target,
    ),
}


def _metric(metric: Json) -> Iterator[Cause]:
    kind, present = metric["type"], [key for key in _SOURCES if key in metric]
    expected = kind[:1].lower() + kind[1:] if kind in _TYPES else None
    if not kind:
        yield missing("type", "must specify a metric source type")
    if expected is None:
        yield unsupported("type", kind, _TYPES)
    elif expected not in metric:
        yield missing(expected, "must populate information for the given metric source")
    if present:
        yield from under(present[0], _SOURCES[present[0]](metric[present[0]]))
    if len(present) != 1:
        yield from (forbidden(key, "must populate the given metric source only") for key in present if key != expected)


def _at_most(limit: int) -> Check:
    return holds(lambda value: value <= limit, f"must be less than or equal to {limit}")


def _has_policies(rules: Json) -> Iterator[Cause]:
    if not rules["policies"]:
        yield missing("policies", "must specify at least one Policy")


_scaling = struct(
    _has_policies,
    stabilizationWindowSeconds=every(at_least(0, "must be greater than or equal to zero"), _at_most(3600)),
    selectPolicy=one_of("Disabled", "Max", "Min"),
    policies=each(
        struct(type=one_of("Percent", "Pods"), value=positive, periodSeconds=every(positive, _at_most(1800)))
    ),
)


def _range(spec: Json) -> Iterator[Cause]:
    if spec["maxReplicas"] < spec["minReplicas"]:
        yield invalid("maxReplicas", spec["maxReplicas"], "must be greater than or equal to `minReplicas`")
    if spec["minReplicas"] == 0 and not any(each["type"] in ("Object", "External") for each in spec.get("metrics", ())):
        yield forbidden(
            "metrics", "must specify at least one Object or External metric to support scaling to zero replicas"
        )
    if "targetCPUUtilizationPercentage" in spec:
        yield from under(
            "metrics[0].resource.target.averageUtilization", _above_zero(spec["targetCPUUtilizationPercentage"])
        )


def _names_group(reference: Json) -> Iterator[Cause]:
    version = reference.get("apiVersion", "")
    if version.count("/") > 1:
        yield invalid("apiVersion", version, f"unexpected GroupVersion string: {version}")
    elif not version.rpartition("/")[0] and reference["kind"] != "ReplicationController":
        yield invalid("apiVersion", version, "apiVersion must specify API group")


AUTOSCALER = Rules(
    struct(
        spec=struct(
            _range,
            minReplicas=at_least(1),
            maxReplicas=_above_zero,
            scaleTargetRef=struct(_reference, _names_group),
            metrics=each(_metric),
            behavior=struct(scaleUp=_scaling, scaleDown=_scaling),
        )
    ),
    status=struct(status=counters("currentReplicas", "desiredReplicas")),
)
