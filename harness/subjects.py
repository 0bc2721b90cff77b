"""From whatever a user passes to `explain`, to the pod that the scheduler is asked about."""

import re
from dataclasses import replace

from harness.api import Api, direct
from harness.core.errors import NotFound, suggestion
from harness.model.frozen import dig
from harness.model.manifests import SUFFIXES, Manifest, Source, read_manifests
from harness.model.objects import Object, full_name, key_of

_POD_NAME = re.compile(r"([\w-]+/)?[\w.-]+")
_TEMPLATE_PATHS = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"))


def pod_to_explain(api: Api, pod: Source, namespace: str) -> Object:
    """A manifest gets the defaults and admission that a new pod would, unless it has been through a server."""
    __tracebackhide__ = True
    if isinstance(pod, Object) and pod.kind == "Pod":
        return pod
    if isinstance(pod, str) and _POD_NAME.fullmatch(pod) and not pod.endswith(SUFFIXES):
        if pod.startswith(("pod/", "pods/")) and api.find("Namespace", pod.partition("/")[0]) is None:
            pod = pod.partition("/")[2]  # As `kubectl get -o name` prints it.
        return _stored(api, pod if "/" in pod else f"{namespace}/{pod}")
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
            api.server.store.remove("pods", key_of(namesake))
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


def _stored(api: Api, name: str) -> Object:
    __tracebackhide__ = True
    namespace, _, short_name = name.partition("/")
    if (pod := api.find("Pod", short_name, namespace)) is None:
        known = [full_name(pod) for pod in api.objects("Pod").values()]
        namesakes = [other for other in known if other.endswith(f"/{short_name}")]
        hint = f'; did you mean "{namesakes[0]}"?' if namesakes else suggestion(name, known)
        raise NotFound(f'pods "{short_name}" not found in the namespace {namespace}{hint}')
    return pod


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
