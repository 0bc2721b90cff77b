"""Kinds that are served in several versions and stored in one."""

from harness.api.kinds import Kind
from harness.api.versions import autoscalers, events
from harness.model.frozen import Json
from harness.model.objects import Object

_CONVERSIONS = {
    ("v1", "events.k8s.io/v1"): events.from_core,
    ("events.k8s.io/v1", "v1"): events.to_core,
    ("autoscaling/v2", "autoscaling/v1"): autoscalers.to_v1,
    ("autoscaling/v1", "autoscaling/v2"): autoscalers.to_v2,
}


def stored_resource(kind: Kind) -> str:
    """The name of the kind's table in the store."""
    return (kind.stored_as or kind).resource


def as_version(kind: Kind, obj: Object) -> Object:
    """An object as the version `kind` shows it. A custom resource with no webhook is only pruned and defaulted."""
    if obj["apiVersion"] == kind.api_version:
        return obj
    convert = _CONVERSIONS.get((obj["apiVersion"], kind.api_version))
    converted: Json = obj if convert is None else convert(obj)
    if kind.converter is not None:
        converted = kind.converter(obj, kind.api_version)
    return kind.decode({**converted, "apiVersion": kind.api_version}, obj if convert is None else None)[0]


def as_stored(kind: Kind, obj: Object) -> Object:
    return as_version(kind.stored_as or kind, obj)


def between(source: Kind, target: Kind, obj: Object) -> Object:
    """From one version to any other. Those of a built-in kind convert only to and from the stored one."""
    return as_version(target, obj if source.is_custom else as_stored(source, obj))


__all__ = ["as_stored", "as_version", "between", "stored_resource"]
