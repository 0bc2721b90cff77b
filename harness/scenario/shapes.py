"""The words in which the scenario format is defined. Each makes a piece of JSON Schema."""

from __future__ import annotations

from typing import Any

Shape = dict[str, Any]

TEXT: Shape = {"type": "string"}
FLAG: Shape = {"type": "boolean"}
INTEGER: Shape = {"type": "integer"}
NATURAL: Shape = {"type": "integer", "minimum": 0}
POSITIVE: Shape = {"type": "integer", "minimum": 1}
MAPPING: Shape = {"type": "object"}
LABELS: Shape = {"type": "object", "additionalProperties": TEXT}
DURATION: Shape = {
    "type": ["number", "string"],
    "format": "go-duration",
    "description": "Seconds, or text such as 1h30m",
}
QUANTITY: Shape = {"type": ["number", "string"], "format": "quantity"}
SELECTOR: Shape = {"type": ["string", "object"], "format": "selector", "description": "Such as app=web,tier!=db"}
POINT: Shape = {"type": "string", "format": "extension-point", "description": "Such as api.evict or scheduler.*"}
CONFIGURATION: Shape = {"type": ["string", "object"], "description": "A file, relative to this one, or its content"}


def record(*required: str, **fields: Shape) -> Shape:
    """A mapping with these keys and no others."""
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


def list_of(shape: Shape) -> Shape:
    return {"type": "array", "items": shape}


def one_of(*words: str) -> Shape:
    return {"enum": list(words)}


def short_or(type_: str, short: Shape, full: Shape) -> Shape:
    """`short` for a value of this type, and `full` for any other. Unlike `anyOf`, that has one clear error."""
    return {"if": {"type": type_}, "then": short, "else": full}


def several(shape: Shape) -> Shape:
    """One, or a list."""
    return short_or("array", list_of(shape) | {"minItems": 1}, shape)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


COUNT = short_or("object", record(min=NATURAL, max=NATURAL) | {"minProperties": 1, "format": "bounds"}, NATURAL)
ACTION_FIELDS: dict[str, Shape] = {
    **dict.fromkeys(("actor", "user", "kind", "namespace", "name", "subresource", "node"), TEXT),
    **dict.fromkeys(("program", "plugin", "command", "path", "container", "outcome"), TEXT),
    "labels": SELECTOR,
}
NODE_OPTIONS: dict[str, Shape] = {
    "zones": short_or("array", list_of(TEXT), POSITIVE),
    "zone": TEXT,
    "cpu": QUANTITY,
    "memory": QUANTITY,
    "pods": NATURAL,
    "resources": {"type": "object", "additionalProperties": QUANTITY},
    "labels": LABELS,
    "annotations": LABELS,
    "taints": list_of({"type": ["string", "object"]}),
}
"""What `make.nodes` takes for each node."""
DRAIN_OPTIONS: dict[str, Shape] = {
    "timeout": DURATION,
    "force": FLAG,
    "delete_emptydir_data": FLAG,
    "grace_period": NATURAL,
}
