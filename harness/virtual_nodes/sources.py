"""Where each vendor keeps its selectors: Aliyun in `Selector` objects, and CDS in one ConfigMap.

They are read from the store and cached on the stored object, so a pod sees a selector that is applied along with it.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.api.schema import named_schema
from harness.api.schema.unknown import unknown_fields
from harness.core.errors import suggestion
from harness.model.frozen import EMPTY, derived
from harness.model.objects import Object
from harness.virtual_nodes.selector import Selector
from harness.virtual_nodes.vendors import ALIYUN, CDS, Vendor

CONFIG_MAP = ("kube-system", "eci-profile")

# An entry's keys, and what a Selector object calls them.
_SPEC_KEYS = {"namespaceSelector": "namespaceLabels", "objectSelector": "objectLabels", "effect": "effect"}


class Contents(NamedTuple):
    """The valid selectors of one stored object, and what had to be skipped."""

    vendor: Vendor
    selectors: tuple[Selector, ...]
    problems: tuple[str, ...] = ()


@derived
def read_selector(obj: Object) -> Contents:
    try:
        return Contents(ALIYUN, (Selector.from_manifest(obj),))
    except ValueError as error:
        return Contents(ALIYUN, (), (f"the selector is skipped: {error}",))


@derived
def read_config_map(config_map: Object) -> Contents:
    data = config_map.get("data") or EMPTY
    vendor = CDS
    selectors = []
    problems = []
    try:
        vendor = CDS.with_extra_taints(data.get("taints") or ())
    except ValueError as error:
        problems.append(f"data.taints is skipped: {error}")
    try:
        entries = _parse_entries(data.get("selectors") or "[]")
    except (ValueError, RecursionError) as error:
        return Contents(vendor, (), (*problems, f"data.selectors is skipped: {error}"))
    for index, entry in enumerate(entries):
        try:
            selectors.append(_read_entry(entry))
        except ValueError as error:
            problems.append(f"data.selectors[{index}] is skipped: {error}")
    return Contents(vendor, tuple(selectors), tuple(problems))


def _parse_entries(text: str) -> list[Any]:
    """Numbers and booleans become the text that they were written as."""
    try:
        entries = _booleans_as_text(json.loads(text, parse_int=str, parse_float=str))
    except json.JSONDecodeError as error:
        raise ValueError(f"invalid JSON: {error}") from None
    if not isinstance(entries, list):
        raise ValueError("must be a JSON list")
    return entries


def _booleans_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _booleans_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_booleans_as_text, value))
    return json.dumps(value) if isinstance(value, bool) else value


def _read_entry(entry: Any) -> Selector:
    if not isinstance(entry, dict) or not isinstance(entry.get("name", ""), str):
        raise ValueError('must be an object with a "name"')
    if unknown := next(_unknown_keys(entry), None):
        raise ValueError(unknown)
    spec = {spec_key: entry.get(key) for key, spec_key in _SPEC_KEYS.items()}
    try:
        return Selector.from_manifest({"metadata": {"name": entry.get("name", "")}, "spec": spec})
    except ValueError as error:
        message = str(error)
        for key, spec_key in _SPEC_KEYS.items():
            message = message.replace(f"spec.{spec_key}", key)
        raise ValueError(message) from None


def _unknown_keys(entry: dict[str, Any]) -> Iterator[str]:
    """A misspelt selector would match every pod."""
    for key, value in entry.items():
        if key not in ("name", *_SPEC_KEYS):
            yield f'unknown field "{key}"{suggestion(key, _SPEC_KEYS)}'
        elif key.endswith("Selector"):
            for path in unknown_fields(named_schema("meta.v1.LabelSelector"), value, key):
                yield f'unknown field "{path}"{path.suggestion}'
