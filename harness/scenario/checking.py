"""Checks a document against its shape, and words the first problem for people.

Scenarios are not read by `model.decoding`, as configurations are: their format is a JSON Schema that editors use too,
and checking with that same schema keeps the two from drifting apart.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jsonschema import Draft7Validator, FormatChecker, ValidationError

from harness.core.clock import parse_time, seconds
from harness.core.errors import ManifestError, suggestion
from harness.core.points import points_matching
from harness.model.manifests import Manifest
from harness.model.quantity import parse_quantity
from harness.model.selectors import as_selector, parse_field_selector
from harness.scenario.counts import Count
from harness.scenario.shapes import Shape, as_list

_TYPE_NAMES = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "object": "a mapping",
    "array": "a list",
    "null": "nothing",
}
_MOST_KEYS = 16
_RANKS = {"additionalProperties": 0, "maxProperties": 1, "type": 2}
"""Causes come first: a misspelt key also shows as a missing one, and a lost indent as a wrong type."""


def _start_time(text: str) -> None:
    if text != "now" and parse_time(text).utcoffset() is None:
        raise ValueError(f"{text} has no time zone; end it in Z")


def _format_checker(parsers: dict[str, Callable[[Any], object]]) -> FormatChecker:
    def check_with(parse: Callable[[Any], object]) -> Callable[[object], bool]:
        def is_valid(value: object) -> bool:
            parse(value)
            return True

        return is_valid

    checker = FormatChecker(())
    for name, parse in parsers.items():
        checker.checks(name, raises=(TypeError, ValueError))(check_with(parse))
    return checker


_FORMATS = _format_checker(
    {
        "bounds": Count.of,
        "go-duration": seconds,
        "lifetime": lambda value: value == "forever" or seconds(value),
        "quantity": parse_quantity,
        "selector": as_selector,
        "field-selector": parse_field_selector,
        "extension-point": points_matching,
        "start-time": _start_time,
    }
)


def check(document: Manifest, shape: Shape) -> None:
    """Refuse a document that lacks the shape, with a `ManifestError` that has the file, the line and the cause."""
    errors = list(Draft7Validator(shape, format_checker=_FORMATS).iter_errors(document.content))
    if errors:
        error = min(errors, key=lambda error: _RANKS.get(str(error.validator), len(_RANKS)))
        path, problem = _describe(error, shape)
        if isinstance(error.instance, str) and "$(" in error.instance:
            problem += "; $(name) stands only for a name in the scenario's matrix"
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
        raise ManifestError(document.explain(f"{where.lstrip('.')}: {problem}".removeprefix(": "), path))


def _describe(error: ValidationError, whole: Shape) -> tuple[tuple[str | int, ...], str]:
    path = tuple(error.absolute_path)
    found: Any = error.instance
    shape: Any = error.schema
    match error.validator:
        case "additionalProperties":
            known = shape["properties"]
            key = next(key for key in found if key not in known)
            noun = shape.get("title", "key")
            hint = suggestion(key, known) or f"; the {noun}s here are {', '.join(known)}"
            if found[key] is None and ":" in key:
                hint = "; a colon needs a space after it"
            elif found[key] is None and ("=" in key or " " in key):
                hint = "; inside braces a comma ends a value, so quote text that has one"
            return (*path, key), f'unknown {noun} "{key}"{hint}'
        case "type":
            return path, _wrong_type(found, _alternatives(whole, list(error.absolute_schema_path)[:-1]))
        case "required":
            return path, f'"{next(key for key in shape["required"] if key not in found)}" is missing'
        case "enum":
            return path, f"{found!r} is not one of {', '.join(shape['enum'])}{suggestion(str(found), shape['enum'])}"
        case "minProperties":
            return path, f"this needs one of {', '.join(key for key in shape['properties'] if key not in found)}"
        case "minItems":
            return path, "the list is empty"
        case "maxProperties":
            return path, f"a step does one thing, but this has {' and '.join(found)}; is a dash or an indent missing?"
    return path, str(error.cause or error.message)


def _wrong_type(found: object, shapes: list[Shape]) -> str:
    names = list(dict.fromkeys(_TYPE_NAMES[name] for shape in shapes for name in as_list(shape["type"])))
    wanted = f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
    keys = [key for shape in shapes for key in shape.get("properties", ())]
    hint = ""
    if found in keys:
        hint = "; is a colon missing?"
    elif "text" in names and isinstance(found, bool | int | float):
        hint = "; quote it if it is text" if keys else "; quote it"
    if 0 < len(keys) <= _MOST_KEYS and found not in keys:
        hint += f"; a mapping here takes {', '.join(keys)}"
    return f"expected {wanted}, found {'nothing' if found is None else repr(found)[:60]}{hint}"


def _alternatives(whole: Any, schema_path: list[Any]) -> list[Shape]:
    """The shape at this path, and those that would have done in its place."""
    others: list[Shape] = []
    for key in schema_path:
        others = [*others, whole["then"]] if key == "else" else []
        whole = whole[key]
    return [whole, *reversed(others)]
