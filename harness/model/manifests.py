"""Turning what users hand us (dicts, client models, YAML text, files and folders) into manifests."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from harness.core.clock import format_time
from harness.core.errors import ConfigError, ManifestError
from harness.model.documents import parse_documents, read_text
from harness.model.frozen import Json

Source = Any
"""A dict, a model of the official client, YAML or JSON text, a file or folder, or a list of those."""

SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True, slots=True)
class Manifest:
    content: Json
    origin: str = ""
    """Where it was read, such as `web.yaml:12`; empty for a dict."""


def read_manifests(*sources: Source) -> list[Manifest]:
    """Every object in the sources, in order, with lists of objects unpacked. Raises `ManifestError`."""
    return [manifest for document in _documents(sources) for manifest in _unpack(document.content, document.origin)]


def read_config(source: Source, what: str) -> Manifest:
    """The one document of a configuration, which errors call `what`. Raises `ConfigError`."""
    try:
        documents = list(_documents([source]))
    except ManifestError as error:
        raise ConfigError(f"{what}: {error}") from None
    if len(documents) != 1 or not isinstance(documents[0].content, Mapping):
        raise ConfigError(f"{what}: expected one mapping, found {len(documents)} document(s) of another form")
    return documents[0]


def is_model(value: object) -> bool:
    return hasattr(value, "attribute_map") or hasattr(value, "model_dump")


def from_models(value: Any) -> Any:
    """Wire format for a model of the official client, or for JSON that has models or datetimes in it."""
    if isinstance(value, (str, int, float)) or value is None:
        return value
    if isinstance(value, Mapping):
        return {key: from_models(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [from_models(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat() if value.microsecond else format_time(value)
    if hasattr(value, "attribute_map"):
        fields = {wire: getattr(value, name) for name, wire in value.attribute_map.items()}
        return {wire: from_models(item) for wire, item in fields.items() if item is not None}
    if hasattr(value, "model_dump"):
        return from_models(value.model_dump(by_alias=True, exclude_none=True))
    return value


def _documents(sources: Iterable[Source]) -> Iterator[Manifest]:
    for source in sources:
        if isinstance(source, Mapping):
            yield Manifest(source)
        elif isinstance(source, os.PathLike) or (isinstance(source, str) and _is_path(source)):
            for path in _files(Path(source)):
                yield from _parse(read_text(path), str(path))
        elif isinstance(source, str):
            yield from _parse(source, "<text>")
        elif is_model(source):
            yield Manifest(_typed(source))
        elif isinstance(source, Iterable) and not isinstance(source, bytes):
            yield from _documents(source)
        else:
            raise TypeError(f"expected a dict, a client model, YAML text, a path or a list of those, got {source!r}")


def _is_path(text: str) -> bool:
    return "\n" not in text and text.strip() != "" and (os.path.lexists(text) or not (": " in text or text[0] in "{["))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and not file.name.startswith("."))
    if not files:
        raise ManifestError(f"{path}: the folder has no {', '.join(SUFFIXES)} file")
    return files


def _parse(text: str, name: str) -> Iterator[Manifest]:
    for line, content in parse_documents(text, name):
        yield Manifest(content, f"{name}:{line}")


def _typed(model: Any) -> Json:
    """Models are often built without `api_version` and `kind`, which their class implies."""
    class_name = type(model).__name__
    kind = class_name[class_name.rfind(next((char for char in class_name if char.isdigit()), "V")) + 1 :]
    return {"kind": kind, **from_models(model)}


def _unpack(content: Any, origin: str) -> Iterator[Manifest]:
    prefix = f"{origin}: " if origin else ""
    if isinstance(content, list):
        for item in content:
            yield from _unpack(item, origin)
        return
    if not isinstance(content, Mapping):
        raise ManifestError(f"{prefix}expected a Kubernetes object, found {str(content)[:60]!r}")
    kind = content.get("kind")
    if not isinstance(kind, str) or not kind:
        raise ManifestError(f'{prefix}an object has no "kind"; its keys are {", ".join(map(str, content)) or "none"}')
    if not (kind.endswith("List") and "items" in content):
        yield Manifest(content, origin)
        return
    implied = {} if kind == "List" else {"apiVersion": content.get("apiVersion"), "kind": kind.removesuffix("List")}
    for item in content["items"] or ():
        yield from _unpack({**implied, **item} if implied and isinstance(item, Mapping) else item, origin)
