"""The scenario format as one JSON Schema, which serves both the parser and editors."""

from __future__ import annotations

import copy
from typing import Any

from harness.scenario import matrix, nodes, selection, shapes
from harness.scenario.expectations import SUBJECTS
from harness.scenario.shapes import FLAG, TEXT, as_list, list_of, record, short_or
from harness.scenario.steps import STEPS

API_VERSION = "kube-harness/v1"

_CLUSTER = record(
    seed=shapes.INTEGER,
    start=TEXT | {"format": "start-time"},
    pace={"type": "number", "minimum": 0},
    scheduler=FLAG,
    controllers=short_or("array", list_of(TEXT), FLAG),
    admission=short_or("array", list_of(TEXT), FLAG),
    agents=FLAG,
    auto_settle=FLAG,
    max_actions={"type": "integer", "minimum": 1},
    user=TEXT | {"minLength": 1},
    authorization=shapes.one_of("enforce", "audit"),
    scheduler_config=shapes.CONFIGURATION,
    descheduler_policy=shapes.CONFIGURATION,
    nodes=nodes.NODES,
)
_STEP = record(**{name: {**kind.shape, "description": kind.description} for name, kind in STEPS.items()})

SCENARIO = record(
    "apiVersion",
    "kind",
    "steps",
    apiVersion=shapes.one_of(API_VERSION),
    kind=shapes.one_of("Scenario"),
    name=TEXT,
    description=TEXT,
    matrix=matrix.SHAPE,
    cluster=_CLUSTER,
    steps=list_of(_STEP | {"title": "step", "minProperties": 1, "maxProperties": 1}) | {"minItems": 1},
)
_DEFINITIONS = {
    "count": shapes.COUNT,
    "duration": shapes.DURATION,
    "selector": shapes.SELECTOR,
    **SUBJECTS,
    "names": selection.NAMES,
    "new_nodes": nodes.NODES,
    "natural": shapes.NATURAL,
    "positive": shapes.POSITIVE,
    "flag": FLAG,
}


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a scenario file."""
    definitions = {name: _for_editors(shape) for name, shape in _DEFINITIONS.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_with_references(SCENARIO),
        "definitions": definitions | {"variable": dict(matrix.VARIABLE)},
    }


def _for_editors(shape: dict[str, Any]) -> dict[str, Any]:
    """Editors see a file before a matrix's values are in it, so a `$(name)` passes where other text would not."""
    written = _with_references(shape)
    if "enum" not in shape and "string" in as_list(shape.get("type", "string")):
        return written
    described = {"description": shape["description"]} if "description" in shape else {}
    return {**described, "if": {"$ref": "#/definitions/variable"}, "else": written}


def _with_references(shape: dict[str, Any]) -> dict[str, Any]:
    """A copy in which the shapes that occur often are only referred to."""

    def part(key: str, value: Any) -> Any:
        if name := next((name for name, defined in _DEFINITIONS.items() if value is defined), None):
            return {"$ref": f"#/definitions/{name}"}
        if key == "properties":
            return {field: part("", it) for field, it in value.items()}
        if key == "if" or value is matrix.SHAPE or not isinstance(value, dict):
            return copy.deepcopy(value)
        return _with_references(value) if key == "then" else _for_editors(value)

    return {key: part(key, value) for key, value in shape.items()}
