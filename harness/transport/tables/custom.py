"""The columns of a custom resource: its definition's `additionalPrinterColumns`, each a JSONPath."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any

from harness.model.frozen import Json
from harness.transport.tables.columns import NAME, Column, Row

_DEFAULT = ({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},)
_STEP = re.compile(
    r"""\.?\[\?\(\s*@(?P<path>[^=!<>\s)]*)\s*(?:(?P<operator>[=!<>]=|[<>])\s*(?P<literal>.*?)\s*)?\)\]
      | \.?\[(?P<index>-?\d+)\]
      | \.?\[(?P<start>-?\d*):(?P<stop>-?\d*)\]
      | (?P<all>\.?\[\*\]|\.\*)
      | \.?\[['"](?P<quoted>.*?)['"]\]
      | \.(?P<key>(?:\\.|[^.\[])+)""",
    re.VERBOSE,
)
_COMPARE = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def printer_columns(declared: Sequence[Json]) -> tuple[Column, ...]:
    return (NAME, *map(_column, declared or _DEFAULT))


def _column(declared: Json) -> Column:
    def cell(row: Row) -> Any:
        value = next(_matches(row.object, declared["jsonPath"]), None)
        return None if value is None else _convert(value, declared["type"], row)

    extras = {key: declared[key] for key in ("format", "priority", "description") if key in declared}
    return Column(declared["name"], cell, declared["type"], **extras)


def _convert(value: Any, kind: str, row: Row) -> Any:
    """A value as a cell of the declared type, or `None` if it is of another."""
    if kind == "string":
        return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), sort_keys=True)
    if kind == "date" and isinstance(value, str):
        try:
            return row.since(value)
        except (ValueError, TypeError):
            return "<invalid>"
    if type(value) in (int, float):
        return {"integer": int(value), "number": value}.get(kind)
    return value if kind == "boolean" and isinstance(value, bool) else None


def _matches(value: Any, path: str) -> Iterator[Any]:
    if not path:
        yield value
    elif step := _STEP.match(path):
        for child in _children(value, step):
            yield from _matches(child, path[step.end() :])


def _children(value: Any, step: re.Match[str]) -> list[Any]:
    if isinstance(value, dict):
        key = step["quoted"] or re.sub(r"\\(.)", r"\1", step["key"] or "")
        return list(value.values()) if step["all"] else [value[key]] if key in value else []
    if not isinstance(value, list) or step["key"] or step["quoted"]:
        return []
    if step["path"] is not None:
        return [item for item in value if _passes(item, step)]
    if step["index"]:
        index = int(step["index"])
        return [value[index]] if -len(value) <= index < len(value) else []
    return value[int(step["start"] or 0) : int(step["stop"]) if step["stop"] else None]


def _passes(item: Any, step: re.Match[str]) -> bool:
    found = next(_matches(item, step["path"]), None)
    if found is None or not step["operator"]:
        return found is not None
    literal = step["literal"]
    try:
        return bool(_COMPARE[step["operator"]](found, literal[1:-1] if literal[0] in "'\"" else json.loads(literal)))
    except (ValueError, TypeError, IndexError):
        return False
