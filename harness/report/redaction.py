"""Keeping Secrets' values and tokens out of pages and reports, which get attached to CI runs and passed around.

A Secret itself is masked, annotations and all, since kubectl and kopf copy its data there. But a value also travels:
into a log line, an error or another object. So every text is searched for each value that a Secret of the cluster has
had or was meant to have, in the forms in which code prints it.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.api import Api
from harness.model.frozen import dig

HIDDEN = "(hidden)"
_SHORTEST = 4
"""A shorter value, such as `1` or `yes`, is in texts by chance."""
_SHORTEST_PART = 8
"""From this length on, a value is also found inside a word, and a line of one by itself."""
_DATA_FIELDS = ("data", "stringData")
_PUBLIC_KEYS = ("ca.crt", "namespace")
_TOKEN = re.compile(r"eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|(?<=\b[Bb]earer )[\w.~+/=-]{16,}")
_CUT_BY_PYTEST = re.compile(
    r"""[^\s'"]{4,}?(?=\.\.\.)|(?<=\.\.\.)[^\s'"]{4,}|(?<=^  [-+] ).{8,}|(?<=^[-+] ).{8,}""", re.MULTILINE
)
"""What may be a piece of a value: either side of an ellipsis, and a line of a comparison of two strings."""


@dataclass(frozen=True, slots=True)
class Masked:
    """Stands in for a value. It compares as the value does, so a diff still shows that it changed."""

    value: Any

    def __repr__(self) -> str:
        return HIDDEN


def masked(obj: Mapping[str, Any]) -> Mapping[str, Any]:
    """The object as it may be shown."""
    if obj.get("kind") != "Secret":
        return obj
    shown = {key: _mask_each(value) if key in _DATA_FIELDS else value for key, value in obj.items()}
    if annotations := dig(obj, ("metadata", "annotations")):
        shown["metadata"] = {**obj["metadata"], "annotations": _mask_each(annotations)}
    return shown


def _mask_each(values: Any) -> Any:
    return {key: Masked(value) for key, value in values.items()} if isinstance(values, Mapping) else Masked(values)


class Redactor:
    """Takes one cluster's secrets out of texts."""

    def __init__(self, api: Api) -> None:
        objects = list(_every_version(api))
        values = set(api.bearer_tokens)
        for secret in {id(obj): obj for obj in objects if obj.get("kind") == "Secret"}.values():
            values.update(_values_of(secret))
        for action in api.runtime.log.entries.kept:
            if action.kind == "Secret" and action.patch is not None:
                values.update(_values_in_patch(action.patch))
        forms = {form for value in values for form in _forms(value) if len(form) >= _SHORTEST}
        if forms:  # A name is no secret, although a Secret may hold it, as it may the name of a database.
            forms -= {name for obj in objects if isinstance(name := dig(obj, ("metadata", "name")), str)}
            forms -= {action.actor for action in api.runtime.log.entries.kept}
        self._by_beginning: dict[str, list[str]] = {}
        for form in sorted(forms, key=lambda form: (-len(form), form)):
            self._by_beginning.setdefault(form[:_SHORTEST], []).append(form)

    def __call__(self, text: str) -> str:
        text = _TOKEN.sub(HIDDEN, text)
        if not self._by_beginning:
            return text
        parts = []
        shown_from = 0
        for start in range(len(text) - _SHORTEST + 1):
            for form in self._by_beginning.get(text[start : start + _SHORTEST], ()):
                if _is_at(text, start, form):
                    if start >= shown_from:  # Values that overlap are hidden as one.
                        parts += [text[shown_from:start], HIDDEN]
                    shown_from = max(shown_from, start + len(form))
                    break
        return "".join(parts) + text[shown_from:]

    def failure(self, text: str) -> str:
        """Also takes out the pieces that are left when pytest shortens a value in the account of an `assert`."""
        forms = [form for alike in self._by_beginning.values() for form in alike]

        def shown(piece: re.Match[str]) -> str:
            return HIDDEN if any(piece[0] in form for form in forms) else piece[0]

        return _CUT_BY_PYTEST.sub(shown, self(text)) if forms else self(text)


def _is_at(text: str, start: int, form: str) -> bool:
    if not text.startswith(form, start):
        return False
    end = start + len(form)
    return len(form) >= _SHORTEST_PART or not (
        text[max(start - 1, 0) : start].isalnum() or text[end : end + 1].isalnum()
    )


def _every_version(api: Api) -> Iterator[Mapping[str, Any]]:
    """What is stored, what was, and the Secrets that requests brought, accepted or not."""
    yield from api.stored_objects()
    for _, _, _, old, new in api.journal.changes:
        yield from (version for version in (old, new) if version is not None)
    for action in api.runtime.log.entries.kept:
        if action.kind == "Secret":
            yield from (value for value in (action.object, action.outcome) if isinstance(value, Mapping))


def _values_of(secret: Mapping[str, Any]) -> Iterator[str]:
    is_token = secret.get("type") == "kubernetes.io/service-account-token"
    for field in _DATA_FIELDS:
        entries = secret.get(field)
        if is_token and isinstance(entries, Mapping):
            entries = {key: value for key, value in entries.items() if key not in _PUBLIC_KEYS}
        yield from _strings_in(entries)


def _values_in_patch(patch: Any) -> Iterator[str]:
    if isinstance(patch, Mapping):
        yield from _values_of(patch)
    elif isinstance(patch, list):
        for operation in patch:
            if str(dig(operation, ("path",))).startswith(("/data", "/stringData")):
                yield from _strings_in(operation.get("value"))


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for each in value.values():
            yield from _strings_in(each)
    elif isinstance(value, (str, int)):
        yield str(value)


def _forms(value: str) -> Iterable[str]:
    """Encoded and not, quoted as JSON and as Python do, and line by line."""
    raw = value.encode(errors="replace")
    contents = [raw]
    with suppress(ValueError):
        contents.append(base64.b64decode(value, validate=True))
    forms = [base64.b64encode(raw).decode()]
    for content in contents:
        text = content.decode(errors="replace").strip()
        forms += [text, json.dumps(text)[1:-1], repr(text)[1:-1], repr(content)[2:-1]]
        forms += [line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_PART]
    return forms
