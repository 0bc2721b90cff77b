"""Comparing an object's fields with the `has` of an expectation.

A path is keys joined by dots. `[0]` takes a list's item, `[type=Ready]` the item with that field, and `[a.b/c]` a key
that has dots itself.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.core.errors import suggestion
from harness.model.frozen import Json
from harness.scenario.counts import Count

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


def differences(obj: Json, expected: Json) -> Iterator[str]:
    for path, wanted in expected.items():
        found, hint = _lookup(obj, path)
        if not _agrees(found, wanted):
            shown = "nothing" if found is None else json.dumps(found, ensure_ascii=False)[:200]
            yield f"expected {path} to be {json.dumps(wanted, ensure_ascii=False)}, found {shown}{hint}"


def _lookup(value: Any, path: str) -> tuple[Any, str]:
    for bracketed, plain in _STEP.findall(path):
        step = bracketed or plain
        if isinstance(value, dict):
            if step not in value:
                return None, suggestion(step, value)
            value = value[step]
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            key, _, wanted = step.partition("=")
            value = next((item for item in value if isinstance(item, dict) and str(item.get(key)) == wanted), None)
        else:
            return None, ""
    return value, ""


def _agrees(found: Any, wanted: Any) -> bool:
    """A mapping need only name some of the keys. `null` is a missing field, and `{min, max}` bounds a number."""
    if isinstance(wanted, dict):
        if wanted and wanted.keys() <= {"min", "max"} and not isinstance(found, dict):
            return isinstance(found, int) and found in Count.of(wanted)
        return isinstance(found, dict) and all(_agrees(found.get(key), item) for key, item in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_agrees, found, wanted))
    if isinstance(found, str) and isinstance(wanted, (bool, int, float)):
        return found == str(wanted)  # An unquoted True or 2, where Kubernetes has the text "True" or "2".
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)
