"""The Scale that stands for an object's replicas."""

from __future__ import annotations

from typing import Any

from harness.api.kinds import Kind, ScalePaths
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, as_object
from harness.model.selectors import Requirement

_SHOWN_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


def paths_of(kind: Kind) -> ScalePaths:
    if kind.scale is None:
        raise ValueError(f'a {kind.kind} has no subresource "scale"')
    return kind.scale


def replicas_field(kind: Kind) -> str:
    """As errors name it."""
    return f'the spec replicas field ".{".".join(paths_of(kind).spec_replicas)}"'


def read_scale(kind: Kind, parent: Object) -> Object:
    """As `scale_of`, but a custom resource that has no replicas is an error."""
    if dig(parent, paths_of(kind).spec_replicas) is None:
        why = f"{replicas_field(kind)} does not exist"
        raise ApiError(500, f"Internal error occurred: {why}", details={"causes": [{"message": why}]})
    return scale_of(kind, parent)


def scale_of(kind: Kind, parent: Object) -> Object:
    paths = paths_of(kind)
    replicas = dig(parent, paths.spec_replicas)
    status = {"replicas": dig(parent, paths.status_replicas) or 0}
    if selector := _selector(kind, parent, paths):
        status["selector"] = selector
    return as_object(
        {
            "kind": "Scale",
            "apiVersion": "autoscaling/v1",
            "metadata": {key: parent["metadata"][key] for key in _SHOWN_METADATA if key in parent["metadata"]},
            "spec": {"replicas": replicas} if replicas else EMPTY,
            "status": status,
        }
    )


def _selector(kind: Kind, parent: Json, paths: ScalePaths) -> Any:
    if kind.is_custom:
        return dig(parent, paths.selector) if paths.selector else None
    selector = parent["spec"].get("selector", EMPTY)
    return _as_query({"matchLabels": selector} if kind.resource == "replicationcontrollers" else selector)


def _as_query(selector: Json) -> str:
    """Term for term as it is written, where a `Selector` would simplify."""
    terms = [(key, f"{key}={value}") for key, value in selector.get("matchLabels", EMPTY).items()]
    terms += [
        (term.key, f"{term.key} in ({','.join(term.values)})" if term.operator == "In" else str(term))
        for term in map(Requirement.of, selector.get("matchExpressions", ()))
    ]
    return ",".join(text for _, text in sorted(terms, key=lambda term: term[0]))
