"""From whatever a user passes to `get` or `explain`, to the object that is meant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

from harness.api import Api, direct
from harness.core.errors import NotFound, suggestion
from harness.model.frozen import dig
from harness.model.manifests import SUFFIXES, Manifest, Source, from_models, in_namespace, read_manifests
from harness.model.objects import Object, as_object
from harness.model.storage import claim_name, class_name

_POD_NAME = re.compile(r"([\w-]+/)?[\w.-]+")
_TEMPLATE_PATHS = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"))
_CLAIM = "PersistentVolumeClaim"
_MOST_COMPARED = 200


def stored(api: Api, kind: str, name: str, namespace: str) -> Object:
    """The object, or a `NotFound` that suggests a namesake in another namespace, or a near name."""
    if not isinstance(name, str):
        raise TypeError(f"an object's name is text, such as obj.name, not a value of type {type(name).__name__}")
    try:
        return api.get(kind, name, namespace)
    except NotFound as error:
        raise NotFound(error.message + _hint(api, kind, name, namespace), details=error.details) from None


def _hint(api: Api, kind: str, name: str, namespace: str) -> str:
    served, objects = api.kinds.find(kind), api.objects(kind)
    if served is None or not served.namespaced:
        return suggestion(name, (other for _, other in islice(objects, _MOST_COMPARED)))
    if tuple(name.split("/")) in objects:
        return "; give the name and the namespace separately"
    meant = next((key for key in objects if key[1] == name), None)
    neighbours = islice((other for place, other in objects if place == namespace), _MOST_COMPARED)
    if meant is None and (close := get_close_matches(name, list(neighbours), n=1)):
        meant = (namespace, close[0])
    return f" in the namespace {namespace}" + (f'; did you mean "{"/".join(meant)}"?' if meant else "")


@contextmanager
def pod_to_explain(api: Api, pod: Source, namespace: str) -> Iterator[Object]:
    """The pod that is meant. Within the block, the claims that would come with it exist.

    A manifest gets the defaults and admission that a new pod would, unless it has been through a server.
    """
    if isinstance(pod, str) and _POD_NAME.fullmatch(pod) and not pod.endswith(SUFFIXES):
        pod = named(api, pod, namespace)
    if isinstance(pod, Object) and pod.kind == "Pod":
        yield pod
        return
    manifests = in_namespace(read_manifests(pod), namespace)
    workloads = list(filter(has_pods, manifests))
    if len(workloads) != 1:
        kinds = ", ".join(manifest.content["kind"] for manifest in manifests) or "nothing"
        raise ValueError(f"explain takes one pod or workload, or a pod's name; got {kinds}")
    if workloads[0].content["kind"] == "DaemonSet":
        lacking = "the tolerations and the node that a DaemonSet adds to each pod"
        api.runtime.warn_once(lacking, f"explain takes the template as it is, without {lacking}")
    claims = [manifest for manifest in manifests if manifest.content["kind"] == _CLAIM]
    with api.dry_run():
        subject = _admitted(api, workloads[0], claims)
    # Admission has left no trace, so the scheduler sees the cluster as it is, but for these claims.
    with api.dry_run():
        yield _with_new_claims(api, *subject)


def named(api: Api, name: str, namespace: str) -> Object:
    """The object for `web`, `shop/web` or, as `kubectl get -o name` prints them, `pod/web` and `deployment/web`."""
    prefix, _, name = name.rpartition("/")
    kind = api.kinds.find(prefix) if prefix and api.find("Namespace", prefix) is None else None
    if kind:
        return stored(api, prefix, name, namespace)
    namespace = prefix or namespace
    try:
        return stored(api, "Pod", name, namespace)
    except NotFound as error:
        for workload in ("deployment", "statefulset", "daemonset", "job"):
            if api.find(workload, name, namespace) is not None:
                problem = f'pods "{name}" not found in the namespace {namespace}; did you mean "{workload}/{name}"?'
                raise NotFound(problem, details=error.details) from None
        raise


def has_pods(manifest: Manifest) -> bool:
    """Whether it is a pod, or a workload with a template for some."""
    content = manifest.content
    return content["kind"] == "Pod" or any(isinstance(dig(content, path), dict) for path in _TEMPLATE_PATHS)


def _admitted(api: Api, workload: Manifest, claims: list[Manifest]) -> tuple[Object, list[Manifest]]:
    """The workload's next pod, and the claims that come with it."""
    pod = _as_pod(workload)
    if dig(workload.content, ("spec", "volumeClaimTemplates")):
        pod, own = _with_claims_of_member(api, workload, pod)
        claims = [*claims, *own]
    metadata = pod.content["metadata"]
    if "uid" in metadata:
        return direct.load(api, [pod])[0], claims
    if (namesake := api.find("Pod", metadata.get("name", ""), metadata["namespace"])) is not None:
        direct.discard(api, namesake)
    direct.supply_accounts(api, [pod.content])
    return direct.apply(api, [pod])[0], claims


def _with_claims_of_member(api: Api, workload: Manifest, pod: Manifest) -> tuple[Manifest, list[Manifest]]:
    """Of a StatefulSet that exists, the member is the one that scaling up would add. Of a new one, it is the first."""
    from harness.controllers.builtin.statefulset import identity

    owner = api.kinds.named("StatefulSet").decode(from_models(workload.content), None)[0]
    live = api.find("StatefulSet", owner.name, owner.namespace)
    ordinal = identity.ordinals(owner).start if live is None else identity.ordinals(live).stop
    templates = identity.claims_of(owner, ordinal)
    claims = [Manifest(identity.new_claim(owner, name, template)) for name, template in templates.items()]
    spec = from_models(pod.content["spec"] or {})
    spec["volumes"] = identity.volumes_of(owner, ordinal, spec)
    return replace(pod, content={**pod.content, "spec": spec}), claims


def _with_new_claims(api: Api, pod: Object, claims: list[Manifest]) -> Object:
    """Create the claims that are missing. One that a provisioner would bind at once is left out of the pod."""
    missing = [
        claim for claim in claims if api.find(_CLAIM, claim.content["metadata"].get("name", ""), pod.namespace) is None
    ]
    bound_at_once = [claim.name for claim in direct.apply(api, missing) if _is_provisioned_at_once(api, claim)]
    volumes = pod["spec"].get("volumes", ())
    kept = [volume for volume in volumes if claim_name(pod, volume) not in bound_at_once]
    if len(kept) == len(volumes):
        return pod
    message = "a new claim whose class binds at once is taken to get a volume that every node can reach"
    api.runtime.warn_once("claims that bind at once", message)
    return as_object({**pod, "spec": {**pod["spec"], "volumes": kept}})


def _is_provisioned_at_once(api: Api, claim: Object) -> bool:
    storage_class = api.find("StorageClass", class_name(claim)) if class_name(claim) else None
    if storage_class is None or storage_class["provisioner"] == "kubernetes.io/no-provisioner":
        return False
    return storage_class.get("volumeBindingMode") != "WaitForFirstConsumer"


def _as_pod(workload: Manifest) -> Manifest:
    """The pod itself, or one that the workload would make."""
    content = workload.content
    if content["kind"] == "Pod":
        return workload
    path = next(path for path in _TEMPLATE_PATHS if isinstance(dig(content, path), dict))
    template = dig(content, path)
    metadata = {
        **(template.get("metadata") or {}),
        "name": content["metadata"].get("name", "pod"),
        "namespace": content["metadata"]["namespace"],
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec")}
    return Manifest(pod, workload.document, (*workload.path, *path))
