"""Applying manifests as people ship them, which count on a cluster that has more than a dump shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.api import Api, direct
from harness.autoscaling.nodes.groups import zone_of
from harness.core.wording import abridged
from harness.model.frozen import dig
from harness.model.manifests import Manifest
from harness.model.objects import Object
from harness.model.pods import TEMPLATE_PATHS
from harness.model.references import required_references
from harness.model.rendering import hooks_of

_MOST_NAMED = 4
_REPLACED_WHOLE = ("Deployment", "StatefulSet", "DaemonSet", "PodDisruptionBudget")
_SET_BY_OTHERS = ("replicas", "paused")
_DEFAULT_CLASS = {"storageclass.kubernetes.io/is-default-class": "true"}


def is_plain(manifest: Manifest) -> bool:
    """Whether it is an object as people write it, which has yet to be admitted, rather than one of a dump."""
    content = manifest.content
    return content["kind"] != "Node" and not dig(content, ("metadata", "uid")) and not dig(content, ("status", "phase"))


def apply_with_assumptions(api: Api, manifests: Sequence[Manifest]) -> list[str]:
    """Apply them, and take what they need and the cluster lacks to exist. Returns notes on that."""
    hooks = [each for each in manifests if _is_hook_that_runs(each)]
    kept = [each for each in manifests if not _is_hook_that_runs(each)]
    with api.runtime:
        notes = _add_storage_classes(api, kept)
        _assume_earlier_releases(api, kept)
        applied = direct.apply(api, kept)
        direct.supply_accounts(api, applied)
        notes += _add_placeholders(api, applied)
    if hooks:
        names = [dig(each.content, ("metadata", "name")) for each in hooks]
        notes.append(f"helm's hooks and tests are not run: {abridged(names, _MOST_NAMED)}")
    return notes


def _is_hook_that_runs(manifest: Manifest) -> bool:
    return manifest.content["kind"] in ("Job", "Pod") and bool(hooks_of(manifest))


def _assume_earlier_releases(api: Api, manifests: Sequence[Manifest]) -> None:
    """helm and server-side apply remove what a release drops, but a dump does not show what the last one had.

    So all of a `spec` is taken to have come from it, apart from what autoscalers and `kubectl rollout` set.
    """
    for content in (each.content for each in manifests):
        name, namespace = (dig(content, ("metadata", key)) for key in ("name", "namespace"))
        is_whole = content["kind"] in _REPLACED_WHOLE and dig(content, ("spec", "selector")) is not None
        if not (is_whole and isinstance(name, str) and isinstance(namespace, str)):
            continue
        if (live := api.find(content["kind"], name, namespace)) is not None:
            spec = {key: value for key, value in live["spec"].items() if key not in _SET_BY_OTHERS}
            if "template" in spec:
                spec["template"] = {"spec": spec["template"]["spec"]}
            direct.assume_applied(api, live, {"spec": spec})


def _add_placeholders(api: Api, applied: Sequence[Object]) -> list[str]:
    missing: dict[tuple[str, str, str], list[str]] = {}
    for obj in applied:
        path = () if obj.kind == "Pod" else TEMPLATE_PATHS.get(api.kinds.of(obj).resource)
        if path is not None:
            for kind, name, keys in required_references(dig(obj, (*path, "spec"))):
                if api.find(kind, name, obj.namespace) is None:
                    missing.setdefault((kind, obj.namespace, name), []).extend(keys)
    direct.add_placeholders(api, missing)
    names = [f"{kind} {namespace}/{name}" for kind, namespace, name in missing]
    return [f"taken to exist, though the input lacks them: {abridged(names, _MOST_NAMED)}"] if names else []


def _add_storage_classes(api: Api, manifests: Sequence[Manifest]) -> list[str]:
    """Only if the input says nothing of storage. Otherwise a class that is missing is a finding."""
    kinds = ("StorageClass", "PersistentVolume")
    if any(map(api.objects, kinds)) or any(each.content["kind"] in kinds for each in manifests):
        return []
    names = dict.fromkeys(name for each in manifests for name in _class_names(each) if name != "")
    nodes = api.objects("Node").values()
    is_one_zone = bool(nodes) and not any(map(zone_of, nodes))  # A volume would be tied to its node.
    for name in names:
        metadata = {"name": name} if name else {"name": "assumed-default", "annotations": _DEFAULT_CLASS}
        storage_class = {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": metadata,
            "provisioner": "disk.kube-harness.io",
            "volumeBindingMode": "Immediate" if is_one_zone else "WaitForFirstConsumer",
        }
        direct.apply(api, [Manifest(storage_class)])
    place = "that every node can reach" if is_one_zone else "in its pod's zone"
    return [f"the input has no StorageClass, so a claim is taken to get a volume {place}"] if names else []


def _class_names(manifest: Manifest) -> Iterator[str | None]:
    """Of the manifest's claims. `None` asks for the default class."""
    content = manifest.content
    is_claim = content["kind"] == "PersistentVolumeClaim"
    claims = [content] if is_claim else dig(content, ("spec", "volumeClaimTemplates"))
    for claim in claims if isinstance(claims, list) else ():
        name = dig(claim, ("spec", "storageClassName"))
        if isinstance(name, str | None):
            yield name
