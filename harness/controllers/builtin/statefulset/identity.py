"""What makes a pod the member of a StatefulSet that it is: its ordinal, its names and its claims."""

from __future__ import annotations

from harness.controllers.framework.revisions import template_in
from harness.controllers.framework.selection import owners_of
from harness.controllers.framework.workload import pod_from
from harness.model.frozen import EMPTY, Json, dig, replace
from harness.model.objects import Object, controller_reference, with_metadata

REVISION = "controller-revision-hash"


def ordinals(owner: Json) -> range:
    first = dig(owner, ("spec", "ordinals", "start")) or 0
    return range(first, first + owner["spec"].get("replicas", 1))


def ordinal_of(owner: Object, pod: Object) -> int | None:
    """The pod's ordinal, or `None` for a pod whose name is not that of a member."""
    parent, _, digits = pod.name.rpartition("-")
    return int(digits) if parent == owner.name and digits.isdecimal() else None


def identity_labels(owner: Object, ordinal: int) -> dict[str, str]:
    return {
        "statefulset.kubernetes.io/pod-name": f"{owner.name}-{ordinal}",
        "apps.kubernetes.io/pod-index": str(ordinal),
    }


def claims_of(owner: Object, ordinal: int) -> dict[str, Json]:
    """A member's claim templates, by the name of its claim."""
    templates = owner["spec"].get("volumeClaimTemplates") or ()
    return {f"{_name_of(template)}-{owner.name}-{ordinal}": template for template in templates}


def _name_of(template: Json) -> str:
    """A claim template's name. The server takes a template without one, and then refuses its claims."""
    return dig(template, ("metadata", "name")) or ""


def volumes_of(owner: Object, ordinal: int, spec: Json) -> list[Json]:
    """A member's claims, and those volumes of the template's `spec` that they don't replace."""
    claimed = {_name_of(template): claim for claim, template in claims_of(owner, ordinal).items()}
    volumes = [{"name": volume, "persistentVolumeClaim": {"claimName": claim}} for volume, claim in claimed.items()]
    return [*volumes, *(volume for volume in spec.get("volumes") or () if volume["name"] not in claimed)]


def new_pod(owner: Object, ordinal: int, revision: Object) -> Object:
    pod = pod_from(owner, template_in(revision))
    name = f"{owner.name}-{ordinal}"
    volumes = volumes_of(owner, ordinal, pod["spec"])
    spec = replace(
        pod["spec"], hostname=name, subdomain=owner["spec"].get("serviceName") or None, volumes=volumes or None
    )
    labels = {**pod.labels, **identity_labels(owner, ordinal), REVISION: revision.name}
    return with_metadata(replace(pod, spec=spec), name=name, labels=labels)


def new_claim(owner: Object, name: str, template: Json) -> Json:
    given = template.get("metadata") or EMPTY
    labels = {**given.get("labels", EMPTY), **owner["spec"]["selector"].get("matchLabels", EMPTY)}
    metadata = {**given, "name": name, "namespace": owner.namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": template["spec"]}


def retention(owner: Json, occasion: str) -> str:
    """`Retain` or `Delete`, for `whenScaled` or `whenDeleted`."""
    return dig(owner, ("spec", "persistentVolumeClaimRetentionPolicy", occasion)) or "Retain"


def claim_owners(owner: Object, pod: Object, claim: Object) -> list[Json]:
    """The owner references that the retention policy asks for: a claim that is to go is owned by what it goes with."""
    others = [each for each in owners_of(claim) if each["uid"] not in (owner.uid, pod.uid)]
    if any(each.get("controller") for each in others):
        return others
    if retention(owner, "whenScaled") == "Delete" and ordinal_of(owner, pod) not in ordinals(owner):
        return [*others, controller_reference(pod)]
    return [*others, controller_reference(owner)] if retention(owner, "whenDeleted") == "Delete" else others
