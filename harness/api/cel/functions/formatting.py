"""`'%d of %s'.format([...])`, as the early version of the function that Kubernetes keeps to."""

from __future__ import annotations

import json
import re
from datetime import UTC
from typing import Any

from harness.api.cel.errors import CannotEvaluate, EvaluationError
from harness.api.cel.functions.registry import function, type_name
from harness.api.cel.functions.text import double_text, duration_text

_CLAUSE = re.compile(r"%(?:%|(?:\.(?P<precision>[0-9]{1,3}))?(?P<verb>.?))", re.DOTALL)
_WHOLE = ("int", "uint")
_TAKES = {
    "s": (*_WHOLE, "bool", "bytes", "double", "duration", "list", "map", "null_type", "string", "timestamp", "type"),
    "d": _WHOLE,
    "o": _WHOLE,
    "b": (*_WHOLE, "bool"),
    "x": (*_WHOLE, "bytes", "string"),
    "X": (*_WHOLE, "bytes", "string"),
    "f": ("double",),
    "e": ("double",),
}


def clauses(template: str) -> list[str]:
    """The letter of each clause."""
    verbs = [found["verb"] for found in _CLAUSE.finditer(template) if found[0] != "%%"]
    for verb in verbs:
        if verb not in _TAKES:
            raise EvaluationError(f'could not parse formatting clause: unrecognized formatting clause "{verb}"')
    return verbs


def check_clause(verb: str, given: str) -> None:
    if given not in _TAKES[verb]:
        takes = ", ".join(_TAKES[verb])
        raise EvaluationError(f"error during formatting: %{verb} can only be used on {takes}, was given {given}")


@function("format(list<dyn>)", "string", on="string", replaces="string_format")
def _format(template: str, values: list[Any]) -> str:
    if len(clauses(template)) > len(values):
        raise EvaluationError(f"index {len(values)} out of range")
    remaining = iter(values)
    return _CLAUSE.sub(lambda found: "%" if found[0] == "%%" else _clause(found, next(remaining)), template)


def _clause(clause: re.Match[str], value: Any) -> str:
    verb = clause["verb"]
    check_clause(verb, type_name(value))
    if verb == "s":
        return _text(value)
    if verb == "f":
        return f"{value:,.{clause['precision'] or 6}f}".replace("inf", "∞").replace("nan", "NaN")
    if verb == "e":
        raise CannotEvaluate("the clause %e is not implemented")
    if isinstance(value, int):
        return format(value, verb)
    digits = (value.encode() if isinstance(value, str) else value).hex()
    return digits.upper() if verb == "X" else digits


def _text(value: Any) -> str:
    check_clause("s", type_name(value))
    match type_name(value):
        case "list":
            return f"[{', '.join(map(_member, value))}]"
        case "map":
            return "{" + ", ".join(sorted(f"{_member(key)}:{_member(item)}" for key, item in value.items())) + "}"
        case "double":
            return double_text(value)
        case "bytes":
            return str(value.decode(errors="replace"))
        case "duration":
            return duration_text(value)
        case "timestamp":
            return re.sub(r"\.?0*\+00:00$", "Z", value.astimezone(UTC).isoformat(timespec="microseconds"))
        case "type":
            return str(value.name()).lower()
        case _:
            return value if isinstance(value, str) else json.dumps(value)


def _member(value: Any) -> str:
    """Within a list or a map, a value is written as its literal."""
    quoted = json.dumps(_text(value), ensure_ascii=False)
    match type_name(value):
        case "string":
            return quoted
        case "bytes":
            return f"b{quoted}"
        case "duration" | "timestamp" as name:
            return f"{name}({quoted})"
        case "double":
            return f"{value:.6f}"
        case _:
            return _text(value)
