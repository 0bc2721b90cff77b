"""Indexed Jobs: reading a pod's index, and giving it one."""

from __future__ import annotations

from harness.model.frozen import Json, replace
from harness.model.objects import Object, with_metadata

INDEX = "batch.kubernetes.io/job-completion-index"
FAILURES = "batch.kubernetes.io/job-index-failure-count"
IGNORED_FAILURES = "batch.kubernetes.io/job-index-ignored-failure-count"
_VARIABLE = {
    "name": "JOB_COMPLETION_INDEX",
    "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": f"metadata.labels['{INDEX}']"}},
}
_LONGEST_PREFIX = 58


def is_indexed(job: Json) -> bool:
    return bool(job["spec"].get("completionMode") == "Indexed" and "completions" in job["spec"])


def number_in(pod: Object, annotation: str, missing: int = 0) -> int:
    text = pod.annotations.get(annotation, "")
    return int(text) if text.isdecimal() else missing


def index_of(job: Json, pod: Object) -> int | None:
    """The pod's index, or `None` unless it has one that the Job wants."""
    index = number_in(pod, INDEX, -1)
    return index if is_indexed(job) and 0 <= index < job["spec"]["completions"] else None


def with_index(job: Object, pod: Object, index: int, annotations: Json) -> Object:
    """The pod to create for an index, which it learns from its name, its host name, a label and a variable."""
    spec = pod["spec"]
    suffix = f"-{index}-"
    containers = {
        key: [_with_variable(each) for each in spec[key]] for key in ("initContainers", "containers") if key in spec
    }
    return with_metadata(
        replace(pod, spec=replace(spec, hostname=f"{job.name}-{index}", **containers)),
        generateName=job.name[: _LONGEST_PREFIX - len(suffix)] + suffix,
        labels={**pod.labels, INDEX: str(index)},
        annotations={**pod.annotations, INDEX: str(index), **annotations},
    )


def _with_variable(container: Json) -> Json:
    variables = container.get("env") or ()
    if any(variable["name"] == _VARIABLE["name"] for variable in variables):
        return container
    return {**container, "env": [*variables, _VARIABLE]}
