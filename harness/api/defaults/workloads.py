"""Defaults of the kinds that run or scale pods."""

from __future__ import annotations

from harness.api.defaults.common import Defaults, Fields
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, dig, freeze, merge, replace

TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"

_CPU_AT_80_PERCENT = freeze(
    [{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}]
)
_SCALE_UP = freeze(
    {
        "stabilizationWindowSeconds": 0,
        "selectPolicy": "Max",
        "policies": [
            {"type": "Pods", "value": 4, "periodSeconds": 15},
            {"type": "Percent", "value": 100, "periodSeconds": 15},
        ],
    }
)
_SCALE_DOWN = freeze({"selectPolicy": "Max", "policies": [{"type": "Percent", "value": 100, "periodSeconds": 15}]})


class InheritedLabels(FrozenDict):
    """Labels that an owner has only because its template has them. A Job's follow when it generates more."""

    __slots__ = ()


def _roll(strategy: Fields, defaults: Json) -> None:
    if strategy["type"] == "RollingUpdate":
        strategy["rollingUpdate"] = FrozenDict({**defaults, **strategy.get("rollingUpdate", EMPTY)})


def _stateful_set_strategy(strategy: Fields) -> None:
    # Naming the type without `rollingUpdate` leaves the partition unset.
    if "type" not in strategy or "rollingUpdate" in strategy:
        strategy.setdefault("type", "RollingUpdate")
        _roll(strategy, {"partition": 0})


def _claim_templates(spec: Fields) -> None:
    if "volumeClaimTemplates" in spec:
        spec["volumeClaimTemplates"] = FrozenList(
            [replace(claim, apiVersion="v1", kind="PersistentVolumeClaim") for claim in spec["volumeClaimTemplates"]]
        )


def _labels_from_template(owner: Fields) -> None:
    labels = dig(owner, ("spec", "template", "metadata", "labels"))
    if labels and "labels" not in owner["metadata"]:
        owner["metadata"] = replace(owner["metadata"], labels=InheritedLabels(labels))


def _selector_from_template(spec: Fields) -> None:
    if labels := dig(spec, ("template", "metadata", "labels")):
        spec.setdefault("selector", labels)


def _template_generation(daemon_set: Fields) -> None:
    """The count itself is set later. As a default, the annotation belongs to the DaemonSet's creator."""
    if TEMPLATE_GENERATION not in daemon_set["metadata"].get("annotations", EMPTY):
        daemon_set["metadata"] = merge(daemon_set["metadata"], {"annotations": {TEMPLATE_GENERATION: "0"}})


def _job(job: Fields) -> None:
    """These belong to the Job and not to its spec, as a CronJob's template gets none of them."""
    spec = dict(job["spec"])
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    defaults = {
        "parallelism": 1,
        "backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in spec else 6,
        "manualSelector": False,
        "completionMode": "NonIndexed",
        "suspend": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed",
    }
    if defaults.keys() - spec.keys():
        job["spec"] = FrozenDict(defaults | spec)


def _scaling_behavior(behavior: Fields) -> None:
    for key, defaults in (("scaleUp", _SCALE_UP), ("scaleDown", _SCALE_DOWN)):
        behavior[key] = FrozenDict({**defaults, **behavior.get(key, EMPTY)})


_RETAIN = FrozenDict(whenDeleted="Retain", whenScaled="Retain")

DEFAULTS: Defaults = {
    "core.v1.ReplicationController": (_labels_from_template,),
    "core.v1.ReplicationControllerSpec": ({"replicas": 1}, _selector_from_template),
    "apps.v1.ReplicaSetSpec": ({"replicas": 1},),
    "apps.v1.DeploymentSpec": ({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600},),
    "apps.v1.DeploymentStrategy": (
        {"type": "RollingUpdate"},
        lambda strategy: _roll(strategy, {"maxUnavailable": "25%", "maxSurge": "25%"}),
    ),
    "apps.v1.DaemonSet": (_template_generation,),
    "apps.v1.DaemonSetSpec": ({"revisionHistoryLimit": 10},),
    "apps.v1.DaemonSetUpdateStrategy": (
        {"type": "RollingUpdate"},
        lambda strategy: _roll(strategy, {"maxUnavailable": 1, "maxSurge": 0}),
    ),
    "apps.v1.StatefulSetSpec": (
        {
            "replicas": 1,
            "podManagementPolicy": "OrderedReady",
            "revisionHistoryLimit": 10,
            "persistentVolumeClaimRetentionPolicy": _RETAIN,
        },
        _claim_templates,
    ),
    "apps.v1.StatefulSetUpdateStrategy": (_stateful_set_strategy,),
    "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": (_RETAIN,),
    "batch.v1.Job": (_job, _labels_from_template),
    "batch.v1.PodFailurePolicyOnPodConditionsPattern": ({"status": "True"},),
    "batch.v1.CronJobSpec": (
        {"concurrencyPolicy": "Allow", "suspend": False, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1},
    ),
    "autoscaling.v1.HorizontalPodAutoscalerSpec": ({"minReplicas": 1},),
    "autoscaling.v2.HorizontalPodAutoscalerSpec": ({"minReplicas": 1, "metrics": _CPU_AT_80_PERCENT},),
    "autoscaling.v2.HorizontalPodAutoscalerBehavior": (_scaling_behavior,),
}
