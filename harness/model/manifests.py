"""Turning what users hand us (dicts, client models, YAML text, files and folders) into manifests."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.clock import format_time
from harness.core.collector import gc_paused
from harness.core.errors import ConfigError, ManifestError, NotSimulatedWarning
from harness.core.loading import deferred
from harness.model.frozen import MAX_DEPTH, FrozenDict, FrozenList, Json, freeze, too_deep

if TYPE_CHECKING:
    from harness.model.documents import Document, FieldPath

Source = Any
"""A dict, a model of the official client, YAML or JSON text, a file or folder, or a list of those."""

# A test that gives only dicts does not wait for PyYAML.
_parse_documents: Callable[[str, str], list[Document]] = deferred("harness.model.documents:parse_documents")
_read_text: Callable[[Path], str] = deferred("harness.model.documents:read_text")

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_NOT_FOR_A_CLUSTER = ("kustomize.config.k8s.io/", "kube-harness/", "descheduler/", "kubescheduler.config.k8s.io/")
_PATH_STEP = re.compile(r"\[([0-9]+)\]|\[([^\]]*)\]|([^.\[]+)")


@dataclass(frozen=True, slots=True)
class Manifest:
    """An object or a configuration as it was given, and where it came from. It is a source itself."""

    content: Any
    document: Document | None = None
    path: FieldPath = ()
    """Where it is within the document."""

    @property
    def origin(self) -> str:
        """`web.yaml:12`, or nothing for a dict. This may read the file again, so ask only for an error."""
        return self.locate()

    def locate(self, field: str | FieldPath = ()) -> str:
        """As `origin`, with the line of a field such as `spec.containers[0].image`."""
        if isinstance(field, str):
            field = tuple(int(index) if index else key or word for index, key, word in _PATH_STEP.findall(field))
        return self.document.locate((*self.path, *field)) if self.document else ""

    def explain(self, problem: str, field: str | FieldPath = ()) -> str:
        """A message that starts with the file and line, if there are any."""
        return f"{self.locate(field)}: {problem}" if self.document else problem

    def __getitem__(self, step: str | int) -> Manifest:
        return Manifest(self.content[step], self.document, (*self.path, step))


def read_manifests(*sources: Source) -> list[Manifest]:
    """Every object in the sources, in order, with lists of objects unpacked. Raises `ManifestError`."""
    with gc_paused():
        documents = list(read_documents(*sources))
        # As with kubectl, one empty file among others is fine. By itself, it is what a failed export leaves.
        if not documents and (file := next(filter(_names_a_file, sources), None)):
            raise ManifestError(f"{file}: the file holds no object")
        return [manifest for document in documents for manifest in _unpack(document)]


def in_namespace(manifests: Iterable[Manifest], namespace: str) -> list[Manifest]:
    """The manifests, with this namespace in those that name none. A kind without namespaces ignores it."""
    if not isinstance(namespace, str) or not namespace:
        raise TypeError(f"namespace is the name of one, got {namespace!r}")
    placed = []
    for manifest in manifests:
        metadata = from_models(manifest.content.get("metadata") or {})
        if isinstance(metadata, dict) and not metadata.get("namespace"):
            placed.append(
                replace(manifest, content={**manifest.content, "metadata": metadata | {"namespace": namespace}})
            )
        else:
            placed.append(manifest)
    return placed


def read_config(source: Source, what: str) -> Manifest:
    """The one document of a configuration, which errors call `what`. Raises `ConfigError`."""
    try:
        documents = list(read_documents(source))
    except ManifestError as error:
        raise ConfigError(f"{what}: {error}") from None
    if len(documents) != 1 or not isinstance(documents[0].content, Mapping):
        found = "something else" if len(documents) == 1 else f"{len(documents)} documents"
        where = f"{source}: {what}" if _names_a_file(source) else what
        raise ConfigError(f"{where}: expected one mapping, found {found}")
    return documents[0]


def is_model(value: object) -> bool:
    return hasattr(value, "attribute_map") or hasattr(value, "model_dump")


def from_models(value: Any, levels: int = MAX_DEPTH) -> Any:
    """Wire format for a model of the official client, or for JSON that has models or datetimes in it.

    A value that is nested more than `levels` deep is a `ManifestError`, as in `freeze`.
    """
    if isinstance(value, (str, int, float)) or value is None:
        return value
    if isinstance(value, datetime):
        return value.isoformat() if value.microsecond else format_time(value)
    if not levels:
        raise too_deep()
    if isinstance(value, Mapping):
        return {key: from_models(item, levels - 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [from_models(item, levels - 1) for item in value]
    if hasattr(value, "attribute_map"):
        fields = {wire: getattr(value, name) for name, wire in value.attribute_map.items()}
        return {wire: from_models(item, levels - 1) for wire, item in fields.items() if item is not None}
    if hasattr(value, "model_dump"):
        return from_models(value.model_dump(by_alias=True, exclude_none=True), levels)
    return value


def freeze_given(value: Any, levels: int = MAX_DEPTH) -> Any:
    """As `from_models` and then `freeze`, but plain JSON is copied only once."""
    kind = type(value)
    if levels and kind is dict:
        return FrozenDict(
            {key: item if type(item) is str else freeze_given(item, levels - 1) for key, item in value.items()}
        )
    if levels and kind is list:
        return FrozenList([freeze_given(item, levels - 1) for item in value])
    return value if kind is int or kind is str else freeze(from_models(value, levels))


def read_documents(*sources: Source, levels: int = MAX_DEPTH) -> Iterator[Manifest]:
    """Whatever the sources hold, document by document."""
    if not levels:
        raise too_deep()
    for source in sources:
        if isinstance(source, Manifest):
            yield source
        elif isinstance(source, Mapping):
            yield Manifest(source)
        elif _names_a_file(source):
            path = Path(source)
            yield from _folder(path) if path.is_dir() else _file(path)
        elif isinstance(source, str):
            yield from parse_text(source, "<text>")
        elif is_model(source):
            yield Manifest(_typed(source))
        elif isinstance(source, Iterable) and not isinstance(source, bytes):
            yield from read_documents(*source, levels=levels - 1)
        else:
            raise TypeError(f"expected a dict, a client model, YAML text, a path or a list of those, got {source!r}")


def parse_text(text: str, name: str) -> list[Manifest]:
    return [Manifest(document.content, document) for document in _parse_documents(text, name)]


def is_path(text: str) -> bool:
    """Whether a string names a file, rather than being YAML itself."""
    return "\n" not in text and text.strip() != "" and (os.path.lexists(text) or not (": " in text or text[0] in "{["))


def _names_a_file(source: Source) -> bool:
    return isinstance(source, os.PathLike) or (isinstance(source, str) and is_path(source))


def _file(path: Path) -> list[Manifest]:
    return parse_text(_read_text(path), str(path))


def _folder(folder: Path) -> list[Manifest]:
    """The manifests in and below a folder, without the values, charts and settings that may lie beside them."""
    found: list[Manifest] = []
    files = [file for file in sorted(folder.rglob("*")) if file.is_file() and not _is_hidden(file.relative_to(folder))]
    kustomizations = [file for file in files if file.name in KUSTOMIZATIONS]
    if kustomizations:
        nearest = min(kustomizations, key=lambda file: len(file.parts))
        advice = f'build it with harness.kustomize("{nearest.parent}"), a kustomize step or kubectl kustomize'
        warnings.warn(
            f"{nearest} is ignored, and the folder's files are taken as they are; {advice}",
            NotSimulatedWarning,
            stacklevel=2,
        )
    for file in files:
        if file.suffix.lower() in SUFFIXES and file.name not in KUSTOMIZATIONS:
            found += filter(_is_for_a_cluster, _file(file))
    if not found:
        raise ManifestError(f"{folder}: the folder has no Kubernetes object in a {', '.join(SUFFIXES)} file")
    return found


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _is_for_a_cluster(manifest: Manifest) -> bool:
    content = manifest.content[0] if isinstance(manifest.content, list) and manifest.content else manifest.content
    if not isinstance(content, dict) or str(content.get("apiVersion")).startswith(_NOT_FOR_A_CLUSTER):
        return False
    # Two keys are enough, so that a manifest which lacks the third is refused and not skipped.
    return len(content.keys() & {"apiVersion", "kind", "metadata"}) >= 2


def _typed(model: Any) -> Json:
    """Models are often built without `api_version` and `kind`, which their class implies."""
    return {"kind": re.sub(r"^[A-Za-z]*V[0-9]+((alpha|beta)[0-9]+)?", "", type(model).__name__), **from_models(model)}


def _unpack(manifest: Manifest) -> Iterator[Manifest]:
    content = manifest.content
    if len(manifest.path) > MAX_DEPTH:
        raise too_deep()
    if isinstance(content, list):
        for index in range(len(content)):
            yield from _unpack(manifest[index])
        return
    if not isinstance(content, Mapping):
        raise ManifestError(manifest.explain(f"expected a Kubernetes object, found {str(content)[:60]!r}"))
    kind = content.get("kind")
    if not isinstance(kind, str) or not kind:
        keys = ", ".join(map(str, content)) or "none"
        raise ManifestError(manifest.explain(f'an object has no "kind"; its keys are {keys}'))
    if kind.endswith("List") and isinstance(content.get("items", "") or [], list) and "items" in content:
        yield from _items(manifest["items"], content.get("apiVersion"), kind.removesuffix("List"))
    else:
        yield manifest


def _items(items: Manifest, api_version: str | None, kind: str) -> Iterator[Manifest]:
    """The server leaves the type out of the items of a typed list, such as a `PodList`."""
    implied = {"apiVersion": api_version, "kind": kind} if kind else {}
    for index, item in enumerate(items.content or ()):
        if is_model(item):
            content = _typed(item)
        elif isinstance(item, Mapping):
            content = {**implied, **item}
        else:
            content = item
        yield from _unpack(Manifest(content, items.document, (*items.path, index)))
