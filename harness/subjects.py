"""From whatever a user passes to `get` or `explain`, to the object that is meant."""

import re
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

from harness.api import Api, direct
from harness.core.errors import NotFound, suggestion
from harness.model.frozen import dig
from harness.model.manifests import SUFFIXES, Manifest, Source, read_manifests
from harness.model.objects import Object

_POD_NAME = re.compile(r"([\w-]+/)?[\w.-]+")
_TEMPLATE_PATHS = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"))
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


def pod_to_explain(api: Api, pod: Source, namespace: str) -> Object:
    """A manifest gets the defaults and admission that a new pod would, unless it has been through a server."""
    if isinstance(pod, Object) and pod.kind == "Pod":
        return pod
    if isinstance(pod, str) and _POD_NAME.fullmatch(pod) and not pod.endswith(SUFFIXES):
        prefix, _, name = pod.rpartition("/")
        kind = api.kinds.find(prefix) if prefix and api.find("Namespace", prefix) is None else None
        # `pod/web` and `deployment/web` are how `kubectl get -o name` prints them.
        named = stored(api, prefix, name, namespace) if kind else stored(api, "Pod", name, prefix or namespace)
        return pod_to_explain(api, named, namespace)
    manifests = read_manifests(pod)
    candidates = [found for manifest in manifests if (found := _as_pod(manifest, namespace))]
    if len(candidates) != 1:
        kinds = ", ".join(manifest.content["kind"] for manifest in manifests) or "nothing"
        raise ValueError(f"explain takes one pod or workload, or a pod's name; got {kinds}")
    _warn_of_additions(api, manifests)
    metadata = candidates[0].content["metadata"]
    with api.dry_run():
        if "uid" in metadata:
            return direct.load(api, candidates)[0]
        if (namesake := api.find("Pod", metadata.get("name", ""), metadata["namespace"])) is not None:
            direct.discard(api, namesake)
        direct.supply_accounts(api, [candidates[0].content])
        return direct.apply(api, candidates)[0]


def _warn_of_additions(api: Api, manifests: list[Manifest]) -> None:
    """Some controllers add to their template what decides where its pods can go."""
    for content in (manifest.content for manifest in manifests):
        if content["kind"] == "DaemonSet":
            lacking = "the tolerations and the node that a DaemonSet adds to each pod"
        elif dig(content, ("spec", "volumeClaimTemplates")):
            lacking = f"the claims that a {content['kind']} adds to each pod"
        else:
            continue
        api.runtime.warn_once(lacking, f"explain takes the template as it is, without {lacking}")


def _as_pod(manifest: Manifest, namespace: str) -> Manifest | None:
    """The pod itself, or one that the workload would make."""
    content = manifest.content
    metadata = {"namespace": namespace, **(content.get("metadata") or {})}
    if content["kind"] == "Pod":
        return replace(manifest, content={**content, "metadata": metadata})
    for path in _TEMPLATE_PATHS:
        if isinstance(template := dig(content, path), dict):
            metadata = {
                **(template.get("metadata") or {}),
                "name": metadata.get("name", "pod"),
                "namespace": metadata["namespace"],
            }
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec")}
            return Manifest(pod, manifest.document, (*manifest.path, *path))
    return None
