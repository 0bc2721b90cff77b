"""Admission of storage and of ingresses: default classes, protective finalizers and growing a claim."""

from __future__ import annotations

from harness.api.admission.common import refusal
from harness.api.write import AdmissionStep, Write
from harness.model.frozen import dig, replace
from harness.model.ingresses import CLASS_ANNOTATION
from harness.model.objects import Object, with_metadata
from harness.model.storage import LEGACY_CLASS, class_name, requested_size

_STORAGE_CLASSES = "storageclasses.storage.k8s.io"


def _default_class(write: Write, resource: str, *marks: str) -> str | None:
    """Of several, the newest, and then the first by name."""
    marked = [
        each for each in write.objects(resource).values() if any(each.annotations.get(mark) == "true" for mark in marks)
    ]
    marked.sort(key=lambda each: each.name)
    return max(marked, key=lambda each: each["metadata"].get("creationTimestamp", "")).name if marked else None


def default_storage_class(write: Write) -> Object | None:
    claim = write.new
    if "storageClassName" in claim["spec"] or LEGACY_CLASS in claim.annotations:
        return None
    marks = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
    return Object(claim, spec=replace(claim["spec"], storageClassName=_default_class(write, _STORAGE_CLASSES, *marks)))


def default_ingress_class(write: Write) -> Object | None:
    ingress = write.new
    if "ingressClassName" in ingress["spec"] or CLASS_ANNOTATION in ingress.annotations:
        return None
    name = _default_class(write, "ingressclasses.networking.k8s.io", "ingressclass.kubernetes.io/is-default-class")
    return Object(ingress, spec=replace(ingress["spec"], ingressClassName=name))


def protect(finalizer: str) -> AdmissionStep:
    """StorageObjectInUseProtection: a controller lifts the finalizer when nothing uses the object."""

    def add_finalizer(write: Write) -> Object | None:
        finalizers = write.new["metadata"].get("finalizers", ())
        if finalizer in finalizers:
            return None
        return with_metadata(write.new, finalizers=[*finalizers, finalizer])

    return add_finalizer


def time_phase(write: Write) -> Object | None:
    """A volume's status says when its phase last changed, unless the writer does."""
    status, before = write.new["status"], write.old["status"] if write.old else {}
    given, previous = status.get("lastPhaseTransitionTime"), before.get("lastPhaseTransitionTime")
    if status["phase"] == before.get("phase"):
        moment = given or previous
    else:
        moment = write.runtime.clock.timestamp if given in (None, previous) else given
    return Object(write.new, status=replace(status, lastPhaseTransitionTime=moment))


def check_expansion(write: Write) -> None:
    if write.old is None:
        return
    if requested_size(write.new) > requested_size(write.old):
        name = class_name(write.new)
        if not dig(write.objects(_STORAGE_CLASSES).get(("", name)), ("allowVolumeExpansion",)):
            raise refusal(
                write,
                "only dynamically provisioned pvc can be resized "
                "and the storageclass that provisions the pvc must support resize",
            )
