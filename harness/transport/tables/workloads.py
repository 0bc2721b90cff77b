"""The columns of workloads, and of the kinds that scale and guard them."""

from __future__ import annotations

from datetime import datetime

from harness.model.frozen import Json, dig
from harness.model.objects import controller_of
from harness.transport.tables.columns import (
    AGE,
    NAME,
    NONE,
    UNKNOWN,
    UNSET,
    Cell,
    Column,
    Row,
    containers,
    count,
    field,
    labels,
    number,
    selector,
    short_duration,
    wide,
)

_METRICS_SHOWN = 2


def _template(path: str = "spec.template") -> tuple[Column, Column]:
    return wide("Containers", containers(path, "name")), wide("Images", containers(path, "image"))


def _ready(row: Row) -> str:
    return f"{row.get('status.readyReplicas', 0)}/{row.get('spec.replicas', 0)}"


def _job_status(row: Row) -> str:
    if ended := next(filter(row.holds, ("Complete", "Failed")), None):
        return ended
    if row.is_terminating:
        return "Terminating"
    return next(filter(row.holds, ("Suspended", "FailureTarget", "SuccessCriteriaMet")), "Running")


def _job_completions(row: Row) -> str:
    wanted, parallelism = row.get("spec.completions"), row.get("spec.parallelism", 0)
    if wanted is None:
        wanted = f"1 of {parallelism}" if parallelism > 1 else 1
    return f"{row.get('status.succeeded', 0)}/{wanted}"


def _job_duration(row: Row) -> str:
    start, end = row.get("status.startTime"), row.get("status.completionTime")
    if start and end:
        return short_duration((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds())
    return row.since(start, "")


def _controller(row: Row) -> str:
    owner = controller_of(row.object)
    if owner is None:
        return NONE
    group = owner["apiVersion"].rpartition("/")[0]
    return f"{owner['kind'].lower()}{'.' if group else ''}{group}/{owner['name']}"


def _text(path: str, default: str) -> Cell:
    return lambda row: str(row.get(path, default))


def _metric(spec: Json, status: Json) -> str:
    source = spec["type"][0].lower() + spec["type"][1:]
    target, current = dig(spec, (source, "target")) or {}, dig(status, (source, "current")) or {}
    is_resource = source in ("resource", "containerResource")
    key = "averageValue" if "averageValue" in target else "averageUtilization" if is_resource else "value"
    unit = "%" if key == "averageUtilization" else ""
    text = f"{current[key]}{unit}" if key in current else UNKNOWN
    text += f"/{target[key]}{unit}" if key in target else "/<auto>"
    if is_resource:
        return f"{spec[source]['name']}: {text}"
    return f"{text} (avg)" if key == "averageValue" and source != "pods" else text


def _targets(row: Row) -> str:
    if (percent := row.get("spec.targetCPUUtilizationPercentage")) is not None:
        current = row.get("status.currentCPUUtilizationPercentage")
        return f"cpu: {UNKNOWN if current is None else f'{current}%'}/{percent}%"
    specs = row.each("spec.metrics")
    statuses: list[Json] = [*row.each("status.currentMetrics"), *[{}] * len(specs)]
    shown = ", ".join(map(_metric, specs[:_METRICS_SHOWN], statuses)) or NONE
    return f"{shown} + {len(specs) - _METRICS_SHOWN} more..." if len(specs) > _METRICS_SHOWN else shown


_SELECTOR = wide("Selector", selector("spec.selector"))
_REPLICAS = (
    NAME,
    number("Desired", "spec.replicas"),
    number("Current", "status.replicas"),
    number("Ready", "status.readyReplicas"),
    AGE,
    *_template(),
)

COLUMNS = {
    "Deployment": (
        NAME,
        Column("Ready", _ready),
        Column("Up-to-date", field("status.updatedReplicas", 0)),
        Column("Available", field("status.availableReplicas", 0)),
        AGE,
        *_template(),
        _SELECTOR,
    ),
    "Scale": (NAME, number("Desired", "spec.replicas"), number("Available", "status.replicas"), AGE),
    "ReplicaSet": (*_REPLICAS, _SELECTOR),
    "ReplicationController": (*_REPLICAS, wide("Selector", labels("spec.selector"))),
    "StatefulSet": (NAME, Column("Ready", _ready), AGE, *_template()),
    "DaemonSet": (
        NAME,
        number("Desired", "status.desiredNumberScheduled"),
        number("Current", "status.currentNumberScheduled"),
        number("Ready", "status.numberReady"),
        number("Up-to-date", "status.updatedNumberScheduled"),
        number("Available", "status.numberAvailable"),
        Column("Node Selector", labels("spec.template.spec.nodeSelector")),
        AGE,
        *_template(),
        _SELECTOR,
    ),
    "ControllerRevision": (NAME, Column("Controller", _controller), Column("Revision", field("revision", 0)), AGE),
    "PodTemplate": (
        NAME,
        Column("Containers", containers("template", "name")),
        Column("Images", containers("template", "image")),
        Column("Pod Labels", labels("template.metadata.labels")),
    ),
    "Job": (
        NAME,
        Column("Status", _job_status),
        Column("Completions", _job_completions),
        Column("Duration", _job_duration),
        AGE,
        *_template(),
        _SELECTOR,
    ),
    "CronJob": (
        NAME,
        Column("Schedule", field("spec.schedule")),
        Column("Timezone", field("spec.timeZone", NONE)),
        Column("Suspend", _text("spec.suspend", UNSET), "boolean"),
        Column("Active", count("status.active"), "integer"),
        Column("Last Schedule", lambda row: row.since(row.get("status.lastScheduleTime"), NONE)),
        AGE,
        *_template("spec.jobTemplate.spec.template"),
        wide("Selector", selector("spec.jobTemplate.spec.selector")),
    ),
    "HorizontalPodAutoscaler": (
        NAME,
        Column("Reference", lambda row: "{kind}/{name}".format(**row.get("spec.scaleTargetRef"))),
        Column("Targets", _targets),
        Column("MinPods", _text("spec.minReplicas", UNSET)),
        Column("MaxPods", field("spec.maxReplicas", 0)),
        Column("Replicas", field("status.currentReplicas", 0)),
        AGE,
    ),
    "PodDisruptionBudget": (
        NAME,
        Column("Min Available", _text("spec.minAvailable", "N/A")),
        Column("Max Unavailable", _text("spec.maxUnavailable", "N/A")),
        number("Allowed Disruptions", "status.disruptionsAllowed"),
        AGE,
    ),
}
