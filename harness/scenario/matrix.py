"""A scenario's `matrix`: the sets of values that it runs with, and putting those in place of each `$(name)`.

The spelling is that of Kubernetes' own variables. Unlike `${name}`, it needs no quotes inside YAML's braces.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.core.errors import ManifestError, suggestion
from harness.model.documents import FieldPath
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.scenario import shapes
from harness.scenario.checking import check

_NAME = "[A-Za-z_][A-Za-z0-9_-]*"
_VARIABLE = re.compile(rf"\$\(({_NAME})\)")
_HOLDS_OBJECTS = {"apply", "load", "patch", "helm", "image", "has", "command"}
"""Under these keys, a `$(NAME)` that the matrix lacks may be a container's variable, or a shell's command."""

VARIABLE = {"type": "string", "pattern": f"^{_VARIABLE.pattern}$", "description": "A value of the matrix"}
SHAPE = shapes.short_or(
    "array",
    shapes.list_of(shapes.MAPPING) | {"minItems": 1},
    shapes.MAPPING | {"additionalProperties": {"type": "array", "minItems": 1}},
) | {"description": "Lists of values, to run in every combination, or a list of cases. $(name) stands for a value"}


def cases(document: Manifest, chosen: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """The values of each run. A `chosen` value keeps the cases that have it or, if none does, is tried in all."""
    if not isinstance(document.content, dict) or "matrix" not in document.content:
        return [{}]
    check(document, {"properties": {"matrix": SHAPE}})
    found = _written_cases(document["matrix"])
    _check_use(document, list(found[0]))
    for name in [name for name in chosen if name in found[0]]:
        found = [case for value in chosen[name] for case in _with_value(found, name, value)]
    return list({title(case): case for case in found}.values())


def filled(document: Manifest, values: Json) -> Manifest:
    """The document with these values in it. Its lines stay those of the file."""
    if not values:
        return document
    content = {key: _fill(part, values) for key, part in document.content.items() if key != "matrix"}
    return replace(document, content=content)


def title(values: Json) -> str:
    return ", ".join(f"{name}={as_text(value)}" for name, value in values.items())


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _written_cases(matrix: Manifest) -> list[dict[str, Any]]:
    written = matrix.content
    if isinstance(written, dict):
        written = [dict(zip(written, values, strict=True)) for values in itertools.product(*written.values())]
    if not written[0]:
        raise ManifestError(matrix.explain("the matrix has no values"))
    for index, case in enumerate(written):
        if case.keys() != written[0].keys():
            problem = f"each case needs the same names; this has {', '.join(case)}, and the first"
            raise ManifestError(matrix[index].explain(f"{problem} {', '.join(written[0])}"))
    return [{name: case[name] for name in written[0]} for case in written]


def _with_value(found: list[dict[str, Any]], name: str, value: Any) -> list[dict[str, Any]]:
    having = [case for case in found if as_text(case[name]) == as_text(value)]
    if isinstance(value, int | float) and all(isinstance(case[name], str) for case in found):
        value = as_text(value)
    return having or [case | {name: value} for case in found]


def _check_use(document: Manifest, names: list[str]) -> None:
    """A misspelt name would otherwise make every run the same, or go into a selector that chooses nothing."""
    if misread := next((name for name in names if name in ("true", "false")), None):
        words = "y, yes and on" if misread == "true" else "n, no and off"
        problem = f"YAML reads {words} as {misread}, which can't name a value; quote the name, or choose another"
        raise ManifestError(document["matrix"].explain(problem, (misread,)))
    used = set()
    for path, name in _variables({key: part for key, part in document.content.items() if key != "matrix"}, ()):
        used.add(name)
        if name not in names and path[0] != "description" and not _HOLDS_OBJECTS.intersection(path):
            hint = suggestion(name, names) or f"; it has {', '.join(names)}"
            raise ManifestError(document.explain(f'the matrix has no "{name}"{hint}', path))
    for name in names:
        if not re.fullmatch(_NAME, str(name)):
            problem = f'"{name}" can\'t name a value: use letters, digits, _ and -, and begin with a letter'
            raise ManifestError(document["matrix"].explain(problem, (name,)))
        if name not in used:
            problem = f'nothing uses the matrix\'s "{name}"; write $({name}) where it belongs, in this file'
            raise ManifestError(document["matrix"].explain(problem, (name,)))


def _variables(content: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(content, str):
        yield from ((path, name) for name in _VARIABLE.findall(content))
    elif isinstance(content, dict | list):
        for key, part in content.items() if isinstance(content, dict) else enumerate(content):
            yield from _variables(key, (*path, key))
            yield from _variables(part, (*path, key))


def _fill(content: Any, values: Json) -> Any:
    """A variable that stands alone takes its value's type. Within other text, it is text."""
    if isinstance(content, dict):
        return {_fill_text(key, values): _fill(part, values) for key, part in content.items()}
    if isinstance(content, list):
        return [_fill(part, values) for part in content]
    if not isinstance(content, str):
        return content
    alone = _VARIABLE.fullmatch(content)
    return values[alone[1]] if alone and alone[1] in values else _fill_text(content, values)


def _fill_text(text: str, values: Json) -> str:
    return _VARIABLE.sub(lambda match: as_text(values.get(match[1], match[0])), text)
