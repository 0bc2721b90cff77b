"""What even a loaded object must have for components to make sense of it. It is filled in, or else refused."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.admission.services import allocate
from harness.api.kinds import Cause, Kind
from harness.api.server import ApiServer, own_call
from harness.api.validation.causes import missing, under
from harness.api.validation.metadata import selector
from harness.api.validation.workloads import selects_template
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, is_terminating

_POD_SPECS = {
    "pods": "spec",
    "cronjobs.batch": "spec.jobTemplate.spec.template.spec",
    "jobs.batch": "spec.template.spec",
}
_KEEPERS = ("replicationcontrollers", "daemonsets.apps", "deployments.apps", "replicasets.apps", "statefulsets.apps")
_POD_SPECS |= dict.fromkeys(_KEEPERS, "spec.template.spec")


def completed(server: ApiServer, kind: Kind, obj: Object, old: Object | None) -> Object:
    """A plain manifest lacks what a server sets on creation, and components and clients rely on some of that."""
    spec = obj.get("spec", EMPTY)
    match kind.resource:
        case "jobs.batch" if "selector" not in spec:
            return kind.on_write(obj, None)
        case "namespaces" if not spec and not is_terminating(obj):
            return kind.on_write(obj, None)
        case "services" if "clusterIP" not in spec and "resourceVersion" not in obj["metadata"]:
            return allocate(server.new_write(own_call("load", kind, obj), obj, old)) or obj
    return obj


def faults(kind: Kind, obj: Object) -> list[Cause]:
    path = _POD_SPECS.get(kind.resource)
    if path is None:
        return []
    causes = under(path, _of_pod_spec(dig(obj, path.split(".")) or {}))
    if kind.resource in _KEEPERS or kind.resource == "jobs.batch":
        causes = under("spec", _of_selector(kind, obj["spec"])) + causes
    return causes


def _of_pod_spec(spec: Json) -> Iterator[Cause]:
    if "containers" not in spec:
        yield missing("containers")
    for index, volume in enumerate(spec.get("volumes", ())):
        if "ephemeral" in volume and "volumeClaimTemplate" not in volume["ephemeral"]:
            yield missing(f"volumes[{index}].ephemeral.volumeClaimTemplate")


def _of_selector(kind: Kind, spec: Json) -> list[Cause]:
    """A controller that does not recognise the pods that it makes would make them for ever."""
    if "selector" not in spec:
        return [missing("selector")]
    chosen = {"matchLabels": spec["selector"]} if kind.resource == "replicationcontrollers" else spec["selector"]
    return under("selector", selector(chosen)) or [*(selects_template(spec, chosen) if "template" in spec else ())]
