"""`Document`: a value that was read from text, and can say on which line each of its fields stands."""

from __future__ import annotations

import gc
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from harness.core.errors import ManifestError
from harness.model.documents.scalars import json_number
from harness.model.documents.yaml_reader import FieldPath, YamlReader
from harness.model.frozen import MAX_DEPTH

_LOOKS_LIKE_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_CONTAINER_LOG = re.compile(r"^==== START (logs for container \S+ of pod \S+) ====$.*?==== END \1 ====$", re.M | re.S)
"""What `kubectl cluster-info dump` prints between its lists."""
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Document:
    """One YAML or JSON document of a file."""

    content: Any
    name: str
    line: int
    _text: str
    _position: int = 0
    """How many documents precede it in `_text`."""
    _lines_before: int = 0
    """How many lines of the file precede `_text`."""

    def locate(self, path: FieldPath = ()) -> str:
        """`web.yaml:12`: where the field stands, or else the nearest of its parents."""
        while path and path not in self._lines:
            path = path[:-1]
        return f"{self.name}:{self._lines_before + self._lines[path] if path else self.line}"

    @cached_property
    def _lines(self) -> dict[FieldPath, int]:
        """Lines are wanted only for errors, so they are found by reading the text again."""
        reader = YamlReader(self._text, self.name, keep_lines=True)
        with suppress(ManifestError):
            next(islice(reader.documents(), self._position, None))
        return reader.lines


class _Irregular(Exception):
    """Valid JSON that is refused, for a reason that the YAML reader can give with its line."""


def parse_documents(text: str, name: str) -> list[Document]:
    """The documents of YAML, or of JSON values in a row, without the empty ones. Raises `ManifestError`."""
    # Files that were joined together keep their byte-order marks.
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n").replace("\r\n", "\n")
    if "\n==== START logs for container " in text:
        text = _CONTAINER_LOG.sub(lambda log: "\n" * log[0].count("\n"), text)
    if not _LOOKS_LIKE_JSON.match(text):
        return _yaml_documents(text, name)
    try:
        return list(_json_documents(text, name))
    except json.JSONDecodeError as error:
        try:
            return _yaml_documents(text, name)
        except ManifestError:
            hint = "; JSON has no comments" if text.startswith(("//", "/*"), error.pos) else ""
            problem = error.msg.removesuffix(" starting at").removesuffix(" at")  # A position would follow.
            raise ManifestError(f"{name}:{error.lineno}: not valid JSON: {problem}{hint}") from None


def _yaml_documents(text: str, name: str) -> list[Document]:
    documents = enumerate(YamlReader(text, name).documents())
    return [Document(content, name, line, text, position) for position, (line, content) in documents]


def _json_documents(text: str, name: str) -> Iterator[Document]:
    decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_float=json_number, parse_constant=_no_constant)
    end = lines_before = counted = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        lines_before += text.count("\n", counted, start)
        counted = start
        try:
            content, end = decoder.raw_decode(text, start)
            _check_depth(content)
        except (_Irregular, RecursionError) as error:
            next(YamlReader("\n" * lines_before + text[start:].replace("\t", " "), name).documents())
            raise ManifestError(f"{name}:{lines_before + 1}: {error}") from None
        yield Document(content, name, lines_before + 1, text[start:end], 0, lines_before)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _Irregular("duplicate key")
    return mapping


def _no_constant(word: str) -> None:
    raise _Irregular(f"{word} is not a number that Kubernetes can hold")


def _check_depth(content: Any) -> None:
    level = [content]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # What the dicts and lists hold, several times faster than a loop finds it.
    if any(isinstance(value, (dict, list)) for value in level):
        raise _Irregular(f"nested more than {MAX_DEPTH} levels deep")
