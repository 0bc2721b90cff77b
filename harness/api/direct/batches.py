"""Writing many manifests as one: in an order that works, all or nothing, with errors that say where they are."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from harness.api.bodies import UnknownFields
from harness.api.client import Api, server_of
from harness.api.kinds import Kind
from harness.api.schema import UnreadableField
from harness.core.collector import gc_paused
from harness.core.errors import ApiError, ManifestError, NotFound, suggestion
from harness.model.frozen import EMPTY, FrozenDict, Json, dig
from harness.model.manifests import Manifest, freeze_given
from harness.model.objects import Object

_NEEDED_BY_OTHERS = (
    "Namespace",
    "CustomResourceDefinition",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "LimitRange",
    "ServiceAccount",
)
_RANKS = {kind: rank for rank, kind in enumerate(_NEEDED_BY_OTHERS, -len(_NEEDED_BY_OTHERS))}


@contextmanager
def all_or_nothing(api: Api) -> Iterator[None]:
    """After an error, neither the store nor the action log shows what came before it."""
    log = api.runtime.log.entries
    with gc_paused(), server_of(api).store.transaction():
        server_of(api).store.on_undo(partial(log.take_back, len(log)))
        yield


def write_each(
    api: Api, manifests: Sequence[Manifest], write: Callable[[Kind, Object], Object], *, only_decodes: bool = False
) -> list[Object]:
    """The results are in the order of the manifests. With `only_decodes`, `write` may get unfrozen parts."""
    stored = {}
    for index in sorted(range(len(manifests)), key=lambda index: _RANKS.get(manifests[index].content["kind"], 0)):
        manifest = manifests[index]
        try:
            kind = _kind_of(api, manifest.content)
            # What was read from text holds no models, and decoding a built-in kind copies all that it keeps.
            as_it_is = only_decodes and manifest.document is not None and not kind.is_custom
            stored[index] = write(kind, _addressed(kind, Object(manifest.content) if as_it_is else manifest.content))
        except ApiError as error:
            raise explained(api, error, manifest) from None
        except ValueError as error:
            raise ManifestError(manifest.explain(str(error))) from None
    return [stored[index] for index in range(len(manifests))]


def explained(api: Api, error: ApiError, manifest: Manifest) -> ApiError:
    """The error with the file and the object in its message, and a suggestion for what looks misspelt."""
    name = dig(manifest.content, ("metadata", "name")) or dig(manifest.content, ("metadata", "generateName")) or ""
    field = next((cause.get("field", "") for cause in error.details.get("causes", ())), "")
    if isinstance(error, UnknownFields):
        field = error.paths[0]
        problems = [f'unknown field "{path}"{getattr(path, "suggestion", "")}' for path in error.paths]
        error = ApiError(400, ", ".join(problems))
    elif isinstance(error, UnreadableField):
        field = error.path
    elif isinstance(error, NotFound) and error.details.get("kind") == "namespaces":
        error.message += suggestion(error.details["name"], (name for _, name in api.objects("Namespace")))
    subject = "" if error.details.get("name") == name else f'{manifest.content["kind"]} "{name}": '
    error.message = manifest.explain(subject + error.message, field)
    error.args = (error.message,)
    return error.with_traceback(None)


def _kind_of(api: Api, content: Json) -> Kind:
    server = server_of(api)
    if not isinstance(content.get("apiVersion"), str | None):
        raise ValueError(f"the apiVersion of a {content['kind']} must be text, got {content['apiVersion']!r}")
    expected = server.definitions.on_demand.get(content["kind"])
    group = (content.get("apiVersion") or "").partition("/")[0]
    if expected and group in ("", expected.resource.partition(".")[2]) and not server.kinds.find(expected.resource):
        server.create_itself(expected.load())
    return server.kinds.of(content if content.get("apiVersion") else {"kind": content["kind"]})


def _addressed(kind: Kind, content: Json) -> Object:
    """The manifest in wire format, in the namespace `default` unless it says otherwise."""
    obj = content if type(content) is Object else freeze_given(content)
    metadata = obj.get("metadata") or EMPTY
    if not isinstance(metadata, dict):
        raise ValueError(f"the metadata of a {kind.kind} must be a mapping, got {metadata!r}")
    for key in ("name", "namespace"):
        if not isinstance(metadata.get(key), str | None):
            raise ValueError(f"metadata.{key} of a {kind.kind} must be text, got {metadata[key]!r}")
    if kind.namespaced and not metadata.get("namespace"):
        metadata = FrozenDict(metadata, namespace="default")
    elif not kind.namespaced and "namespace" in metadata:
        metadata = FrozenDict({key: value for key, value in metadata.items() if key != "namespace"})
    return Object(obj, apiVersion=kind.api_version, kind=kind.kind, metadata=metadata)
