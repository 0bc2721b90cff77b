"""The types of an expression's variables, and how an OpenAPI schema gives them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from harness.model.frozen import EMPTY, Json, derived

_KEYWORDS = re.compile(
    "as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return|true|var|"
    "void|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


@dataclass(frozen=True)
class Type:
    """A CEL type. Equal types compile equally, so they serve as keys of caches."""

    name: str
    """Such as `int`, `list`, `map`, `optional_type`, `object` or `net.IP`."""
    parameters: tuple[Type, ...] = ()
    properties: tuple[tuple[str, Type], ...] = ()
    """Of an object, by their names in JSON."""
    is_unordered: bool = False
    """Of a list whose `x-kubernetes-list-type` is `set` or `map`."""
    keys: tuple[str, ...] = ()
    """Its `x-kubernetes-list-map-keys`, escaped."""
    max_size: int = 0
    """The most bytes, items or entries that a value can have. A request's size bounds what the schema does not."""
    min_json_size: int = 2
    """The fewest bytes that a value takes in a request."""

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})" if self.parameters else self.name

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.parameters, self.properties, self.max_size))

    @cached_property
    def fields(self) -> Mapping[str, Type]:
        """The properties, by every name that an expression may use for them."""
        return {spelling: type_ for name, type_ in self.properties for spelling in spellings(name)}

    @cached_property
    def by_json_name(self) -> Mapping[str, tuple[tuple[str, ...], Type]]:
        """The spellings and the type of each property."""
        return {name: (spellings(name) or (name,), type_) for name, type_ in self.properties}

    @property
    def element(self) -> Type:
        """What a list, a map or an optional holds."""
        return self.parameters[-1] if self.parameters else DYN

    @cached_property
    def has_unordered_lists(self) -> bool:
        parts = (*self.parameters, *(type_ for _, type_ in self.properties))
        return self.is_unordered or any(part.has_unordered_lists for part in parts)

    def mentions(self, name: str) -> bool:
        return self.name == name or any(parameter.mentions(name) for parameter in self.parameters)


DYN = Type("dyn")
STRING = Type("string")
OPTIONAL = "optional_type"


def optional_of(element: Type) -> Type:
    return Type(OPTIONAL, (element,))


def object_of(properties: Mapping[str, Type]) -> Type:
    return Type("object", properties=tuple(properties.items()))


def is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not _KEYWORDS.fullmatch(name)


def spellings(name: str) -> tuple[str, ...]:
    """How an expression names a property: `on-call` is `on__dash__call`. Some names have no spelling."""
    if _KEYWORDS.fullmatch(name):
        return f"__{name}__", name
    if not re.fullmatch(r"[a-zA-Z_./-][a-zA-Z0-9_./-]*", name):
        return ()
    return (re.sub(r"__|[./-]", lambda found: _ESCAPES[found[0]], name),)


MAX_REQUEST_SIZE = 3 * 1024 * 1024
_LONGEST_TEXT = MAX_REQUEST_SIZE - 2
_SCALARS = {
    "boolean": Type("bool", min_json_size=4),
    "integer": Type("int", min_json_size=1),
    "number": Type("double", min_json_size=1),
}
_TIMES = {
    "date": Type("timestamp", max_size=12, min_json_size=12),
    "date-time": Type("timestamp", max_size=32, min_json_size=21),
    "duration": Type("duration", max_size=32, min_json_size=3),
}
_ANY_TEXT = Type("string", max_size=_LONGEST_TEXT)
_RESOURCE = {
    "apiVersion": _ANY_TEXT,
    "kind": _ANY_TEXT,
    "metadata": object_of({"name": _ANY_TEXT, "generateName": _ANY_TEXT}),
}


def schema_type(schema: Json, *, is_root: bool = False) -> Type | None:
    """The type of the values of a structural schema. It has none if it leaves their type open."""
    found = _schema_type(schema)
    return _as_resource(found) if is_root and found else found


@derived
def _schema_type(schema: Json) -> Type | None:
    if schema.get("x-kubernetes-int-or-string"):
        return Type("dyn", max_size=_longest(schema), min_json_size=1)
    match schema.get("type", ""):
        case "string":
            return _string_type(schema)
        case "array":
            return _list_type(schema)
        case "object" if isinstance(schema.get("additionalProperties"), dict):
            return _map_type(schema)
        case "object":
            found = _object_type(schema)
            return _as_resource(found) if schema.get("x-kubernetes-embedded-resource") else found
        case other:
            return _SCALARS.get(other)


def _longest(schema: Json) -> int:
    """In bytes, of which a character has up to four."""
    return max(int(schema["maxLength"]), 0) * 4 if "maxLength" in schema else _LONGEST_TEXT


def _string_type(schema: Json) -> Type:
    if schema.get("format") == "byte":
        return Type("bytes", max_size=max(schema.get("maxLength", _LONGEST_TEXT), 0))
    if schema.get("enum") and "maxLength" not in schema:
        longest = max(len(choice) if isinstance(choice, str) else 0 for choice in schema["enum"])
    else:
        longest = _longest(schema)
    return _TIMES.get(schema.get("format", "")) or Type("string", max_size=longest)


def _list_type(schema: Json) -> Type | None:
    item = _schema_type(schema.get("items", EMPTY))
    if item is None:
        return None
    return Type(
        "list",
        (item,),
        is_unordered=schema.get("x-kubernetes-list-type") in ("set", "map"),
        keys=tuple((spellings(key) or (key,))[0] for key in schema.get("x-kubernetes-list-map-keys", ())),
        max_size=max(schema.get("maxItems", _LONGEST_TEXT // (item.min_json_size + 1)), 0),
    )


def _map_type(schema: Json) -> Type | None:
    value = _schema_type(schema["additionalProperties"])
    if value is None:
        return None
    most = schema.get("maxProperties", _LONGEST_TEXT // (value.min_json_size + 6))
    return Type("map", (STRING, value), max_size=max(most, 0))


def _object_type(schema: Json) -> Type:
    properties = schema.get("properties", EMPTY)
    typed = {name: type_ for name, child in properties.items() if (type_ := _schema_type(child))}
    needed = [name for name in typed if name in schema.get("required", ()) and "default" not in properties[name]]
    least = 2 + sum(len(name) + typed[name].min_json_size + 4 for name in needed)
    return Type("object", properties=tuple(typed.items()), min_json_size=least)


def _as_resource(found: Type) -> Type:
    """A resource has a kind and a name whether its schema says so or not, and no other metadata unless it does."""
    declared = dict(found.properties)
    named = declared.get("metadata", DYN).fields
    if {"apiVersion", "kind"} <= declared.keys() and "name" in named and "generateName" in named:
        return found
    return replace(found, properties=tuple((declared | _RESOURCE).items()))
