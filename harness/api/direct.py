"""The test's own writes: `apply`, `load`, and a patch that may touch the status."""

from collections.abc import Callable, Sequence

from harness.api.client import Api
from harness.core.action import Action
from harness.core.errors import ApiError, ManifestError
from harness.core.loop import gc_paused
from harness.model.frozen import Json, merge, replace
from harness.model.manifests import Manifest, from_models
from harness.model.objects import Object, as_object, with_metadata

_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_PRIORITY_CLASSES = {"system-node-critical": 2000001000, "system-cluster-critical": 2000000000}


def bootstrap(api: Api) -> None:
    """Store what every cluster has from the start. That is no action."""
    server = api.server
    for name in _NAMESPACES:
        metadata = {"name": name, "labels": {"kubernetes.io/metadata.name": name}}
        server.create(server.kinds.named("Namespace"), {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    for name, value in _PRIORITY_CLASSES.items():
        manifest = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
        server.create(server.kinds.of(manifest), {**manifest, "value": value})


def apply(api: Api, manifests: Sequence[Manifest]) -> list[Object]:
    return _all_or_nothing(api, manifests, _apply_one)


def load(api: Api, manifests: Sequence[Manifest]) -> list[Object]:
    return _all_or_nothing(api, manifests, _load_one)


def patch(api: Api, obj: Object, changes: Json) -> Object:
    changes = from_models(changes)
    if "status" not in changes or "status" not in api.server.kinds.of(obj).subresources:
        return api.patch(obj, changes)
    with api.server.store.transaction():
        if rest := {key: value for key, value in changes.items() if key != "status"}:
            obj = api.patch(obj, rest)
        return api.patch(obj, {"status": changes["status"]}, "status")


def _all_or_nothing(api: Api, manifests: Sequence[Manifest], write: Callable[[Api, Object], Object]) -> list[Object]:
    log, stored = api.runtime.log.entries, []
    recorded = len(log)
    with gc_paused(), api.server.store.transaction():
        for manifest in manifests:
            prefix = f"{manifest.origin}: " if manifest.origin else ""
            try:
                stored.append(write(api, _addressed(api, manifest.content)))
            except ApiError as error:
                del log[recorded:]
                error.message = prefix + error.message
                raise
            except ValueError as error:
                del log[recorded:]
                raise ManifestError(f"{prefix}{error}") from None
    return stored


def _addressed(api: Api, content: Json) -> Object:
    kind = api.server.kinds.of(content)
    obj = as_object({**from_models(content), "apiVersion": kind.api_version})
    obj = obj if obj.get("metadata") else replace(obj, metadata={})
    return with_metadata(obj, namespace=(obj.namespace or "default") if kind.namespaced else None)


def _apply_one(api: Api, obj: Object) -> Object:
    current = api.server.find(api.server.kinds.of(obj), (obj.namespace, obj.name))
    return api.create(obj) if current is None else api.update(merge(current, obj))


def _load_one(api: Api, raw: Object) -> Object:
    server = api.server
    kind = server.kinds.of(raw)
    obj, _ = kind.decode(raw, None)
    obj = with_metadata(obj, uid=obj.uid or server.identities.uid())
    api.runtime.log.record(Action.about("api.create", api.actor, obj))
    return (server.store.restore if "resourceVersion" in obj["metadata"] else server.store.put)(kind.resource, obj)
