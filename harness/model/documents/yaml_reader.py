"""Builds JSON values straight from the YAML parser's events.

PyYAML's own loader resolves scalars differently from kubectl, lets a key occur twice, has no limits, and takes several
times the time and memory on a dump of a cluster.
"""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

import yaml

from harness.core.errors import ManifestError
from harness.model.documents.scalars import as_key, resolve
from harness.model.frozen import MAX_DEPTH

FieldPath = tuple[str | int, ...]

MAX_ALIASED_VALUES = 100_000
"""How much aliases may add to a document, besides ten times what is written in it."""

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STANDARD_TAG = "tag:yaml.org,2002:"


class YamlReader:
    """Builds JSON values from the YAML parser's events.

    With `keep_lines`, `lines` has the line of every key and list item in the document that was read last.
    """

    def __init__(self, text: str, name: str, *, keep_lines: bool = False) -> None:
        self.lines: dict[FieldPath, int] = {}
        self._text = text
        self._name = name
        self._keep_lines = keep_lines
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._written = self._aliased = self._deepest = self._line = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        """Each document that is not empty, with its first line."""
        try:
            self._next = _Parser(self._text).get_event
            while (event := self._next()) is not None:
                if type(event) is yaml.DocumentStartEvent:
                    self.lines = {}
                    self._anchors = {}
                    self._written = self._aliased = 0
                    first = self._next()
                    if (content := self._value(first, 0, ())) is not None:
                        yield first.start_mark.line + 1, content
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
            problem = " ".join(filter(None, (error.problem, error.context)))
            raise self._error(marks, _TOO_DEEP if "nesting depth" in problem else problem) from None
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position)
            raise self._error([line], "a control character; is this a text file?") from None
        except ValueError as error:
            raise self._error([self._line], str(error)) from None

    def _value(self, event: Any, depth: int, path: FieldPath) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._node(event, depth, path)
        before = self._written + self._aliased
        outer_deepest = self._deepest
        self._deepest = depth
        value = self._node(event, depth, path)
        self._anchors[event.anchor] = value, self._written + self._aliased - before, self._deepest - depth
        self._deepest = max(self._deepest, outer_deepest)
        return value

    def _node(self, event: Any, depth: int, path: FieldPath) -> Any:
        self._written += 1
        self._line = event.start_mark.line
        if type(event) is yaml.ScalarEvent:
            if event.tag is not None:
                return _tagged(event.tag, event.value)
            return resolve(event.value) if event.implicit[0] else event.value
        self._reach(depth + 1)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth + 1, path)
        return self._sequence(depth + 1, path)

    def _sequence(self, depth: int, path: FieldPath) -> list[Any]:
        items: list[Any] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth, self._enter(path, len(items), event) if self._keep_lines else path))
        return items

    def _mapping(self, depth: int, path: FieldPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written: dict[str, int] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth, path)
            if key == "<<" and getattr(event, "implicit", (False,))[0]:
                self._merge(mapping, self._value(self._next(), depth, path))
                continue
            if type(key) is not str:
                if isinstance(key, (dict, list)):
                    raise ValueError("a key must be text")
                key = as_key(key)
            if key in written:
                hint = '; is a "---" missing?' if key in ("apiVersion", "kind") else ""
                raise ValueError(f'duplicate key "{key}", first on line {written[key] + 1}{hint}')
            written[key] = self._line
            mapping[key] = self._value(self._next(), depth, self._enter(path, key, event) if self._keep_lines else path)
        return mapping

    @staticmethod
    def _merge(mapping: dict[str, Any], merged: Any) -> None:
        """As in kubectl, a merge overrides the keys before it, and the first of several merged mappings wins."""
        parts = merged if isinstance(merged, list) else [merged]
        for part in reversed(parts):
            if not isinstance(part, dict):
                raise ValueError('"<<" takes a mapping, or a list of mappings')
            mapping.update(part)

    def _alias(self, event: Any, depth: int) -> Any:
        self._line = event.start_mark.line
        if event.anchor not in self._anchors:
            raise ValueError(f'no anchor "{event.anchor}" is complete here; quote the value if its "*" is text')
        value, size, height = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES + 10 * self._written:
            raise ValueError(f"aliases expand the document by more than {MAX_ALIASED_VALUES:,} values")
        self._reach(depth + height)
        return value

    def _reach(self, depth: int) -> None:
        if depth > self._deepest:
            if depth > MAX_DEPTH:
                raise ValueError(_TOO_DEEP)
            self._deepest = depth

    def _enter(self, path: FieldPath, step: str | int, event: Any) -> FieldPath:
        self.lines[*path, step] = event.start_mark.line + 1
        return (*path, step)

    def _error(self, suspects: list[int], problem: str) -> ManifestError:
        """The parser's words for the commonest causes don't name them, so look at the lines."""
        lines = self._text.split("\n")
        for number in suspects:
            line = lines[number] if number < len(lines) else ""
            if "\t" in line[: len(line) - len(line.lstrip(" \t-"))]:
                return ManifestError(f"{self._name}:{number + 1}: indented with a tab; YAML takes only spaces")
            if line.startswith("```"):
                return ManifestError(f"{self._name}:{number + 1}: a Markdown fence; remove the lines of backticks")
            for near in range(max(number - 1, 0), min(number + 1, len(lines))):  # The parser may notice a line late.
                if ":\xa0" in lines[near] or lines[near].lstrip(" -").startswith("\xa0"):
                    return ManifestError(f"{self._name}:{near + 1}: a no-break space; YAML takes only plain spaces")
            if "{{" in line and "duplicate" not in problem and "nested" not in problem:
                return ManifestError(
                    f"{self._name}:{number + 1}: unrendered template {line[line.index('{{') :].strip()[:60]}; "
                    "render it first (helm template), or quote it if it is text"
                )
        return ManifestError(f"{self._name}:{suspects[0] + 1 if suspects else 1}: {problem}")


def _tagged(tag: str, text: str) -> Any:
    name = tag.removeprefix(_STANDARD_TAG)
    if name == "binary":
        return base64.b64decode(text).decode(errors="replace")
    return resolve(text) if name in ("int", "float", "bool", "null") else text
