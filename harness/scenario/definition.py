"""The scenario format as one JSON Schema, which serves both the parser and editors."""

import copy
from typing import Any

from harness.scenario import nodes, shapes
from harness.scenario.expectations import SUBJECTS
from harness.scenario.shapes import FLAG, TEXT, list_of, record, short_or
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
    nodes=short_or("integer", shapes.NATURAL, list_of(nodes.GROUP)),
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
    cluster=_CLUSTER,
    steps=list_of(_STEP | {"title": "step", "minProperties": 1, "maxProperties": 1}) | {"minItems": 1},
)
_DEFINITIONS = {"count": shapes.COUNT, "duration": shapes.DURATION, "selector": shapes.SELECTOR, **SUBJECTS}


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a scenario file."""
    definitions = {name: _with_references(shape) for name, shape in _DEFINITIONS.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_with_references(SCENARIO),
        "definitions": definitions,
    }


def _with_references(shape: dict[str, Any]) -> dict[str, Any]:
    """A copy in which the shapes that occur often are only referred to."""

    def part(value: Any) -> Any:
        if name := next((name for name, defined in _DEFINITIONS.items() if value is defined), None):
            return {"$ref": f"#/definitions/{name}"}
        return _with_references(value) if isinstance(value, dict) else copy.copy(value)

    return {key: part(value) for key, value in shape.items()}
