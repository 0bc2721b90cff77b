"""Reads manifests from HCL or from their JSON form, and refuses what could not run."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from harness.agent.soil import hcl
from harness.agent.soil.constraints import interpolate
from harness.agent.soil.hcl import Block, Item, Number, SoilSyntaxError, Value
from harness.agent.soil.manifest import COMMANDS, DEFAULT_TARGET, BlobSpec, Manifest, Provider, Resource, UnitSpec
from harness.core.errors import suggestion
from harness.model.frozen import freeze

_BLOCKS = ("constraint", "unit", "blob", "provider", "resource")
_NAME_COUNTS = {0: "no name", 1: "one name", 2: "two names"}
_JSON_LISTS = {
    "Units": ("unit", ("Name",)),
    "Blobs": ("blob", ("Name",)),
    "Providers": ("provider", ("Kind", "Name")),
    "Resources": ("resource", ("Provider", "Name")),
}


def parse_pods(text: str, namespace: str = "private") -> list[Manifest]:
    """The pods in HCL or JSON text, sorted by name. Raises `SoilSyntaxError`, and nothing else, for bad text."""
    if text.lstrip().startswith("["):
        pods = _parse_json(text, namespace)
    else:
        items = _labelled(hcl.read(text).items, "pod", 1)
        pods = [(_pod(item, namespace, dedent=True), item) for item in items]
    _refuse_repeats("pod", [(pod.name, item) for pod, item in pods])
    return sorted((pod for pod, _ in pods), key=lambda pod: pod.name)


def dedent_source(source: str) -> str:
    """A heredoc without the indentation that all its lines share."""
    lines = source.split("\n")
    if len(lines) == 1:
        return source
    indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=len(source))
    if not lines[-1].strip() and len(lines[-1]) < indent:
        lines[-1] = ""
    return "\n".join(line[indent:] if len(line) >= indent else line for line in lines)


def _error(item: Item, problem: str) -> SoilSyntaxError:
    title = " ".join([item.key, *(f'"{label}"' for label in item.labels)])
    return SoilSyntaxError(f"{title[:120]}: {problem}", item.line or None)


def _pod(item: Item, namespace: str, dedent: bool) -> Manifest:
    (name,) = item.labels
    if not _is_file_name(name):
        raise _error(item, "the name must be usable as part of a file name")
    body = _body(item)
    fields = _fields([part for part in body if part.key not in _BLOCKS], {"runtime": bool, "target": str}, _BLOCKS)
    units = _labelled(body, "unit", 1)
    blobs = _labelled(body, "blob", 1)
    providers = _labelled(body, "provider", 2)
    resources = _labelled(body, "resource", 2)
    _refuse_repeats("provider", [(part.labels[1], part) for part in providers])
    _refuse_repeats("resource", [(part.labels[1], part) for part in resources])
    manifest = Manifest(
        name,
        namespace,
        fields.get("runtime", True),
        fields.get("target", DEFAULT_TARGET),
        freeze(dict(_pair(pair) for block in _labelled(body, "constraint", 0) for pair in _body(block))),
        tuple(_unit(part, dedent) for part in units),
        tuple(_blob(part, dedent) for part in blobs),
        tuple(_provider(part) for part in providers),
        tuple(Resource(part.labels[0], part.labels[1], _plain(part.value)) for part in resources),
    )
    _check_paths(manifest, units, blobs)
    return manifest


def _labelled(items: Iterable[Item], key: str, count: int) -> list[Item]:
    """The blocks of one type, sorted by name."""
    blocks = [item for item in items if item.key == key]
    for block in blocks:
        if len(block.labels) != count:
            raise _error(block, f"takes {_NAME_COUNTS[count]}, found {len(block.labels)}")
        _body(block)
    return sorted(blocks, key=lambda block: block.labels[-1:])


def _body(item: Item) -> list[Item]:
    if not isinstance(item.value, Block):
        raise _error(item, "must be a block")
    return item.value.items


def _fields(items: Sequence[Item], types: Mapping[str, type], also_known: Sequence[str] = ()) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for item in items:
        if item.key not in types:
            raise _error(item, f"unknown field{suggestion(item.key[:80], [*types, *also_known])}")
        if item.key in fields:
            raise _error(item, "is set twice")
        fields[item.key] = _typed(item, types[item.key])
    return fields


def _typed(item: Item, wanted: type) -> object:
    if wanted is int:
        return _mode(item)
    if not isinstance(item.value, wanted):
        raise _error(item, "must be true or false" if wanted is bool else "must be a string")
    if item.key in ("create", "update", "destroy") and item.value not in ("", *COMMANDS):
        command = str(item.value)[:80]
        raise _error(item, f"unknown command {command!r}{suggestion(command, COMMANDS)}")
    return item.value


def _mode(item: Item) -> int:
    value = item.value
    mode: object = value.value if isinstance(value, Number) else None
    if isinstance(value, str) and re.fullmatch("0[0-7]{0,5}|[1-9][0-9]{0,4}", value):
        mode = int(value, 8 if value.startswith("0") else 10)
    if not isinstance(mode, int) or not 0 <= mode <= 0o7777:
        raise _error(item, "must be a file mode, such as 0644")
    return mode


def _unit(item: Item, dedent: bool) -> UnitSpec:
    types = {"source": str, "permanent": bool, "create": str, "update": str, "destroy": str}
    unit = UnitSpec(item.labels[0], **_fields(_body(item), types))
    return unit._replace(source=dedent_source(unit.source)) if dedent else unit


def _blob(item: Item, dedent: bool) -> BlobSpec:
    blob = BlobSpec(item.labels[0], **_fields(_body(item), {"source": str, "permissions": int, "leave": bool}))
    return blob._replace(source=dedent_source(blob.source)) if dedent else blob


def _provider(item: Item) -> Provider:
    provider = Provider(item.labels[0], item.labels[1], _plain(item.value))
    if provider.kind == "range":
        for bound in _body(item):
            if bound.key in ("min", "max") and not re.fullmatch("-?[0-9]{1,20}", str(provider.config[bound.key])):
                raise _error(bound, "must be a whole number")
    return provider


def _pair(item: Item) -> tuple[str, str]:
    if isinstance(item.value, Number):
        return item.key, item.value.text
    if not isinstance(item.value, str):
        raise _error(item, "a constraint must be a string or a number")
    return item.key, item.value


def _plain(value: Value) -> Any:
    if isinstance(value, Block):
        return freeze({item.key: _nested(item) for item in value.items})
    if isinstance(value, Number):
        return value.value if math.isfinite(value.value) else value.text
    return freeze([_plain(part) for part in value]) if isinstance(value, list) else value


def _nested(item: Item) -> Any:
    """The value of `key "a" "b" { ... }` is `{"a": {"b": {...}}}`."""
    if len(item.labels) > 2:
        raise _error(item, "takes at most two names")
    value = _plain(item.value)
    for label in reversed(item.labels):
        value = {label: value}
    return value


def _is_file_name(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name and name.isprintable()


def _check_paths(manifest: Manifest, units: list[Item], blobs: list[Item]) -> None:
    variables = manifest.name_variables
    unit_names = [(interpolate(item.labels[0], variables), item) for item in units]
    blob_paths = [(interpolate(item.labels[0], variables), item) for item in blobs]
    for name, item in unit_names:
        if not _is_file_name(name):
            raise _error(item, "the name must be a file name, without a folder")
        if name == f"pod-{manifest.namespace}-{manifest.name}.service":
            raise _error(item, "this is the name of the pod's own unit")
    for path, item in blob_paths:
        if not path.startswith("/") or not all(map(_is_file_name, path[1:].split("/"))):
            raise _error(item, "the name must be an absolute path to a file, without '.', '..' or '//'")
    _refuse_repeats("unit", unit_names)
    _refuse_repeats("blob", blob_paths)


def _refuse_repeats(what: str, named: Iterable[tuple[str, Item]]) -> None:
    seen = set()
    for name, item in sorted(named, key=lambda pair: pair[1].line):
        if name in seen:
            raise _error(item, f"another {what} has this name")
        seen.add(name)


# The JSON form is rewritten as HCL items, so that both forms pass the same checks.


def _parse_json(text: str, namespace: str) -> list[tuple[Manifest, Item]]:
    try:
        documents = json.loads(text)
    except json.JSONDecodeError as error:
        raise SoilSyntaxError(f"invalid JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError):
        raise SoilSyntaxError("invalid JSON: a number is too long, or it is nested too deeply") from None
    pods = []
    for document in _objects(documents, "the document"):
        own_namespace = document.pop("Namespace", None) or namespace
        if not isinstance(own_namespace, str) or not _is_file_name(own_namespace):
            raise SoilSyntaxError("Namespace: must be a name")
        item = Item("pod", _json_labels(document, ("Name",), "pod"), Block(list(_json_pod_items(document))), 0)
        pods.append((_pod(item, own_namespace, dedent=False), item))
    return pods


def _json_pod_items(document: dict[str, Any]) -> Iterator[Item]:
    for field, (key, label_fields) in _JSON_LISTS.items():
        for entry in _objects(document.pop(field, None) or [], field):
            labels = _json_labels(entry, label_fields, key)
            if key in ("provider", "resource"):
                config = entry.pop("Config", None) or {}
                _fields(_json_items(entry), {})
                yield Item(key, labels, _json_value(config), 0)
            else:
                commands = {"Create": "", "Update": "", "Destroy": ""} if key == "unit" else {}
                yield Item(key, labels, Block(_json_items(commands | entry)), 0)
    yield from _json_items(document)


def _objects(value: object, what: str) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise SoilSyntaxError(f"{what} must be a list of objects")
    return [{key: item for key, item in entry.items() if item is not None} for entry in value]


def _json_labels(entry: dict[str, Any], fields: Sequence[str], what: str) -> tuple[str, ...]:
    labels = tuple(entry.pop(field, None) for field in fields)
    if not all(isinstance(label, str) for label in labels):
        raise SoilSyntaxError(f"each {what} needs {' and '.join(fields)}, as text")
    return labels


def _json_items(entry: Mapping[str, Any]) -> list[Item]:
    return [Item(key.lower(), (), _json_value(value), 0) for key, value in entry.items()]


def _json_value(value: Any, depth: int = 0) -> Value:
    if depth > hcl.MAX_DEPTH:
        raise SoilSyntaxError(f"nested more than {hcl.MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        present = {key: item for key, item in value.items() if item is not None}
        return Block([Item(key, (), _json_value(item, depth + 1), 0) for key, item in present.items()])
    if isinstance(value, list):
        return [_json_value(item, depth + 1) for item in value if item is not None]
    if isinstance(value, (str, bool)):
        return value
    if isinstance(value, int) and value.bit_length() > 256:
        raise SoilSyntaxError("a number is too long")
    return Number(value, str(value))
