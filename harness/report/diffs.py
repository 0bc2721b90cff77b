"""What a write changed, as the lines of a YAML diff. Each line begins with `+`, `-` or a space."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from harness.report.redaction import Masked, masked

_LONGEST_VALUE = 600
_BOOKKEEPING = ("managedFields", "resourceVersion", "uid", "creationTimestamp")
_ITEM_KEYS = ("name", "type", "key")
_PLAIN = re.compile(r"(?!(true|false|null)$)[A-Za-z/][^\n]*(?<! )")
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
            else:
                for sign, value in (("-", before), ("+", after)):
                    if value is not _ABSENT:
                        yield from (f"{sign}{indent}{line}" for line in self._entry(key, value))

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
        text = self._redact(value)  # First, as half of a secret would not be known for one.
        if len(text) > _LONGEST_VALUE:
            text = f"{text[:_LONGEST_VALUE]}... ({len(text):,} characters)"
        return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _shown(obj: Mapping[str, Any]) -> Mapping[str, Any]:
    obj = masked(obj)
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
    return {**obj, "metadata": metadata}


def _is_keyed(items: Sequence[Any], key: str) -> bool:
    names = [item.get(key) for item in items if isinstance(item, Mapping)]
    return len({name for name in names if isinstance(name, str)}) == len(items)
