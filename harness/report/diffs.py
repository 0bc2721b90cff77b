"""What a write changed, as the lines of a YAML diff. Each line begins with `+`, `-` or a space."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from harness.report.redaction import Masked, masked

_LONGEST_VALUE = 600
_CONTEXT_CHARACTERS = 40
_CONTEXT_LINES = 2
_HEAD = ("apiVersion", "kind", "metadata")
_BOOKKEEPING = ("managedFields", "resourceVersion", "uid", "creationTimestamp")
_ITEM_KEYS = ("name", "type", "key")
_PLAIN = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z/][^\n]*(?<! )")
_ABSENT: Any = object()


class Differ:
    """Writes diffs with no secret in them. A part that two versions share is not looked into."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact

    def diff(self, old: Mapping[str, Any] | None, new: Mapping[str, Any]) -> list[str]:
        return list(self._mapping(_shown(old) if old else {}, _shown(new), ""))

    def text(self, value: Any) -> list[str]:
        """The lines of a request's body."""
        return [f" {line}" for line in self._block(value)]

    def _mapping(self, old: Mapping[str, Any], new: Mapping[str, Any], indent: str) -> Iterator[str]:
        for key in {**old, **new}:
            before, after = old.get(key, _ABSENT), new.get(key, _ABSENT)
            if before is after or before == after:
                continue
            if isinstance(before, Mapping) and isinstance(after, Mapping):
                yield f" {indent}{key}:"
                yield from self._mapping(before, after, f"{indent}  ")
            elif isinstance(before, list) and isinstance(after, list):
                yield f" {indent}{key}:"
                yield from self._list(before, after, indent)
            elif isinstance(before, str) and isinstance(after, str) and (lines := self._texts(key, before, after)):
                yield from (f"{line[0]}{indent}{line[1:]}" for line in lines)
            else:
                for sign, value in (("-", before), ("+", after)):
                    if value is not _ABSENT:
                        yield from (f"{sign}{indent}{line}" for line in self._entry(key, value))

    def _texts(self, key: str, old: str, new: str) -> list[str]:
        """Only the part that changed of a document in a string, or of a long value. Nothing for any other."""
        old, new = self._redact(old), self._redact(new)
        if old == new:
            return []
        before, after = _document_in(old), _document_in(new)
        if before and after and before != after:
            return [f" {key}: # JSON", *self._mapping(before, after, "  ")]
        if _has_lines(old) or _has_lines(new):
            return [f" {key}: |", *(f"{sign}  {_cut(line)}" for sign, line in _changed_lines(old, new))]
        if max(len(old), len(new)) > _LONGEST_VALUE:
            return [
                f"{sign}{key}: {self._scalar(text)}" for sign, text in zip("-+", _from_change(old, new), strict=True)
            ]
        return []

    def _list(self, old: list[Any], new: list[Any], indent: str) -> Iterator[str]:
        """Items that have a name are compared by it. Of a list that was only reordered, both orders are shown."""
        key = next((key for key in _ITEM_KEYS if _is_keyed(old, key) and _is_keyed(new, key)), None)
        removed = [item for item in old if item not in new]
        added = [item for item in new if item not in old]
        if not removed and not added:
            removed, added = old, new
        elif key is not None:
            earlier = {item[key]: item for item in removed}
            for item in added:
                if item[key] in earlier:
                    yield f" {indent}- {key}: {self._scalar(item[key])}"
                    yield from self._mapping(earlier[item[key]], item, f"{indent}  ")
            later = {item[key] for item in added}
            removed = [item for item in removed if item[key] not in later]
            added = [item for item in added if item[key] not in earlier]
        for sign, items in (("-", removed), ("+", added)):
            if items:
                yield from (f"{sign}{indent}{line}" for line in self._block(items))

    def _entry(self, key: str, value: Any) -> list[str]:
        if isinstance(value, str):
            text = self._redact(value)
            if document := _document_in(text):
                return [f"{key}: # JSON", *(f"  {line}" for line in self._block(document))]
            if _has_lines(text):
                return [f"{key}: |", *(f"  {_cut(line)}" for line in text.rstrip("\n").split("\n"))]
        lines = self._block(value)
        if not value or not isinstance(value, (Mapping, list)):
            return [f"{key}: {lines[0]}"]
        indent = "" if isinstance(value, list) else "  "
        return [f"{key}:", *(indent + line for line in lines)]

    def _block(self, value: Any) -> list[str]:
        if isinstance(value, Mapping) and value:
            return [line for key, each in value.items() for line in self._entry(key, each)]
        if isinstance(value, list) and value:
            lines = []
            for first, *others in map(self._block, value):
                lines += [f"- {first}", *(f"  {line}" for line in others)]
            return lines
        return [self._scalar(value)]

    def _scalar(self, value: Any) -> str:
        if isinstance(value, Masked):
            return repr(value)
        if not isinstance(value, str):
            return json.dumps(value, default=repr)
        text = _cut(self._redact(value))  # In this order, as half of a secret would not be known for one.
        return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _cut(text: str) -> str:
    return f"{text[:_LONGEST_VALUE]}... ({len(text):,} characters)" if len(text) > _LONGEST_VALUE else text


def _has_lines(text: str) -> bool:
    return "\n" in text.rstrip("\n")


def _document_in(text: str) -> dict[str, Any] | None:
    """kopf and kubectl keep their state in annotations, as JSON on one line."""
    if not text.startswith('{"') or _has_lines(text):
        return None
    try:
        return dict(json.loads(text))
    except (ValueError, RecursionError):
        return None


def _from_change(old: str, new: str) -> tuple[str, str]:
    """Both from shortly before their first difference, if cutting their ends would hide it."""
    differences = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    same = next(differences, min(len(old), len(new)))
    if same < _LONGEST_VALUE - _CONTEXT_CHARACTERS:
        return old, new
    return f"...{old[same - _CONTEXT_CHARACTERS :]}", f"...{new[same - _CONTEXT_CHARACTERS :]}"


def _changed_lines(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each with its sign, and a few unchanged ones around them."""
    before, after = old.split("\n"), new.split("\n")
    if before[-1] == after[-1] == "":
        before, after = before[:-1], after[:-1]
    for hunk in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES):
        if hunk[0][1] > 0:
            yield " ", "..."
        for change, old_start, old_end, new_start, new_end in hunk:
            removed, added = before[old_start:old_end], after[new_start:new_end]
            if change == "equal":
                yield from ((" ", line) for line in removed)
                continue
            if len(removed) == len(added) == 1:
                removed[0], added[0] = _from_change(removed[0], added[0])
            yield from (("-", line) for line in removed)
            yield from (("+", line) for line in added)


def _shown(obj: Mapping[str, Any]) -> Mapping[str, Any]:
    obj = masked(obj)
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
    return {**{key: obj[key] for key in _HEAD if key in obj}, **obj, "metadata": metadata}


def _is_keyed(items: Sequence[Any], key: str) -> bool:
    names = [item.get(key) for item in items if isinstance(item, Mapping)]
    return len({name for name in names if isinstance(name, str)}) == len(items)
