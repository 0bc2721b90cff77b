"""What the server sets on particular kinds as they are written."""

from __future__ import annotations

from functools import cache

from harness.api.defaults.workloads import TEMPLATE_GENERATION, InheritedLabels
from harness.model.frozen import EMPTY, FrozenDict, Json, derived, merge, replace
from harness.model.jobs import generated_labels
from harness.model.node_affinity import PREFERRED, REQUIRED
from harness.model.objects import Object, with_metadata
from harness.model.qos import qos_class


def pod(new: Object, old: Object | None) -> Object:
    if old is not None:
        return new
    spec = new["spec"]
    if "affinity" in spec or "topologySpreadConstraints" in spec:
        spec = _with_own_labels(spec, new.labels)
    status = _pending(qos_class(spec))
    if "schedulingGates" in spec:
        gated = {
            "type": "PodScheduled",
            "status": "False",
            "lastTransitionTime": new["metadata"]["creationTimestamp"],
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
        }
        status = replace(status, conditions=[gated])
    return Object(new, spec=spec, status=status)


@cache
def _pending(qos: str) -> FrozenDict:
    return FrozenDict(phase="Pending", qosClass=qos)


def _with_own_labels(spec: FrozenDict, labels: Json) -> FrozenDict:
    """Turns `matchLabelKeys` and `mismatchLabelKeys` into requirements on the values that the pod has now."""
    if not _uses_label_keys(spec):
        return spec

    def narrowed(term: FrozenDict) -> FrozenDict:
        added = [
            {"key": key, "operator": operator, "values": [labels[key]]}
            for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
            for key in term.get(field, ())
            if key in labels and "labelSelector" in term
        ]
        if not added:
            return term
        chosen = term["labelSelector"]
        return replace(
            term, labelSelector=replace(chosen, matchExpressions=[*chosen.get("matchExpressions", ()), *added])
        )

    affinity = {
        side: {
            REQUIRED: [narrowed(term) for term in terms.get(REQUIRED, ())] or None,
            PREFERRED: [
                replace(each, podAffinityTerm=narrowed(each["podAffinityTerm"])) for each in terms.get(PREFERRED, ())
            ]
            or None,
        }
        for side, terms in spec.get("affinity", EMPTY).items()
        if side != "nodeAffinity"
    }
    constraints = [narrowed(each) for each in spec.get("topologySpreadConstraints", ())]
    changed: FrozenDict = merge(
        spec, {"topologySpreadConstraints": constraints or None} | ({"affinity": affinity} if affinity else {})
    )
    return changed


@derived
def _uses_label_keys(spec: Json) -> bool:
    text = repr((spec.get("affinity"), spec.get("topologySpreadConstraints")))
    return "matchLabelKeys" in text  # Which is also the end of `mismatchLabelKeys`.


def pod_status(new: Object, old: Object | None) -> Object:
    """A writer that does not know these fields does not clear them."""
    status, stored = new["status"], old["status"] if old else EMPTY
    lost = {key: stored[key] for key in ("qosClass", "observedGeneration") if key in stored and key not in status}
    return Object(new, status=FrozenDict(status, **lost)) if lost else new


def pod_resize(new: Object, old: Object) -> Object:
    """The stored pod with the new resources. Containers that are added, removed or renamed are left for validation."""
    lists = {}
    for key in ("containers", "initContainers"):
        given = new["spec"].get(key, ())
        stored = old["spec"].get(key, ())
        if len(given) == len(stored):
            given = [
                replace(
                    before, name=after["name"], resources=after["resources"], resizePolicy=after.get("resizePolicy")
                )
                for after, before in zip(given, stored, strict=True)
            ]
        lists[key] = given or None
    return _with_spec(old, replace(old["spec"], **lists))


def pod_ephemeral_containers(new: Object, old: Object) -> Object:
    """The stored pod with the new ephemeral containers."""
    return _with_spec(old, replace(old["spec"], ephemeralContainers=new["spec"].get("ephemeralContainers")))


def _with_spec(old: Object, spec: Json) -> Object:
    if spec == old["spec"]:
        return old
    return with_metadata(Object(old, spec=spec), generation=old["metadata"].get("generation", 0) + 1)


def job(new: Object, old: Object | None) -> Object:
    spec = new["spec"]
    if old is not None or spec["manualSelector"]:
        return new
    labels = generated_labels(new) | spec["template"]["metadata"].get("labels", EMPTY)
    chosen = {"batch.kubernetes.io/controller-uid": new.uid} | spec.get("selector", EMPTY).get("matchLabels", EMPTY)
    new = merge(new, {"spec": {"selector": {"matchLabels": chosen}, "template": {"metadata": {"labels": labels}}}})
    return with_metadata(new, labels=labels) if not new.labels or isinstance(new.labels, InheritedLabels) else new


def daemon_set(new: Object, old: Object | None) -> Object:
    """An annotation counts the versions of the template."""
    given = (old or new).annotations.get(TEMPLATE_GENERATION, "")
    count = max(int(given), 1) if given.isascii() and given.isdigit() and len(given) < 19 else 1
    if old is not None and new["spec"]["template"] != old["spec"]["template"]:
        count += 1
    counted: Object = merge(new, {"metadata": {"annotations": {TEMPLATE_GENERATION: str(count)}}})
    return counted


def namespace(new: Object, old: Object | None) -> Object:
    if old is not None:
        return Object(new, spec=old["spec"])
    finalizers = new["spec"].get("finalizers", [])
    spec = {"finalizers": finalizers if "kubernetes" in finalizers else [*finalizers, "kubernetes"]}
    named: Object = merge(new, {"metadata": {"labels": {"kubernetes.io/metadata.name": new.name}}, "spec": spec})
    return named


def service(new: Object, old: Object | None) -> Object:
    if new["spec"]["type"] == "ExternalName" and new["spec"].get("internalTrafficPolicy") in ("Cluster", "Local"):
        new = Object(new, spec=replace(new["spec"], internalTrafficPolicy=None))
    if new["spec"]["type"] != "LoadBalancer" and new["status"]["loadBalancer"]:
        return Object(new, status=replace(new["status"], loadBalancer=EMPTY))
    return new


def limit_range(new: Object, old: Object | None) -> Object:
    """The one kind that needs no name: it is given a UUID."""
    return new if new.name else with_metadata(new, name=new.uid)


def service_account(new: Object, old: Object | None) -> Object:
    """Only the names of its secrets count."""
    if "secrets" not in new:
        return new
    return replace(new, secrets=[{"name": each["name"]} if "name" in each else {} for each in new["secrets"]])


def volume(new: Object, old: Object | None) -> Object:
    if old is not None:
        return new
    return Object(new, status=replace(new["status"], lastPhaseTransitionTime=new["metadata"]["creationTimestamp"]))


def claim(new: Object, old: Object | None) -> Object:
    """`dataSource` and `dataSourceRef` mirror each other. Alone, the older field takes only claims and snapshots."""
    spec = new["spec"]
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    if reference is not None and "namespace" in reference:
        reference = None
    if source is not None and reference is None:
        known = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
        source = source if (source.get("apiGroup", ""), source["kind"]) in known else None
    mirrored = replace(spec, dataSource=source or reference, dataSourceRef=reference or source)
    return new if mirrored == spec else Object(new, spec=mirrored)


def priority_class(new: Object, old: Object | None) -> Object:
    """It has a generation, which never rises."""
    return with_metadata(new, generation=1) if old is None else new


def csi_driver(new: Object, old: Object | None) -> Object:
    """It has no generation until its spec first changes."""
    if old is None or new["spec"] == old["spec"]:
        return new
    return with_metadata(new, generation=old["metadata"].get("generation", 0) + 1)


def api_service(new: Object, old: Object | None) -> Object:
    if old is not None or "service" in new["spec"]:
        return new
    available = {
        "type": "Available",
        "status": "True",
        "lastTransitionTime": new["metadata"]["creationTimestamp"],
        "reason": "Local",
        "message": "Local APIServices are always available",
    }
    return replace(new, status={"conditions": [available]})


def definition(new: Object, old: Object | None) -> Object:
    """Every version that ever was the storage version is listed."""
    stored = old["status"].get("storedVersions", []) if old else []
    current = [version["name"] for version in new["spec"].get("versions", ()) if version["storage"]][:1]
    versions = list(dict.fromkeys([*stored, *current]))
    listed: Object = merge(new, {"status": {"storedVersions": versions or None}})
    return listed


def approval(new: Object, old: Object) -> Object:
    """A write to a CertificateSigningRequest's `approval` changes only its conditions and metadata."""
    status = replace(old["status"], conditions=new["status"].get("conditions"))
    return Object(old, metadata=new["metadata"], status=status)
