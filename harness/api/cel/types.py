"""The types of an expression's variables, and how an OpenAPI schema gives them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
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
    parameters: tuple["Type", ...] = ()
    properties: tuple[tuple[str, "Type"], ...] = ()
    """Of an object, by their names in JSON."""
    is_unordered: bool = False
    """Of a list whose `x-kubernetes-list-type` is `set` or `map`."""
    keys: tuple[str, ...] = ()
    """Its `x-kubernetes-list-map-keys`, escaped."""

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})" if self.parameters else self.name

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.parameters, self.properties))

    @cached_property
    def fields(self) -> Mapping[str, "Type"]:
        """The properties, by every name that an expression may use for them."""
        return {spelling: type_ for name, type_ in self.properties for spelling in spellings(name)}

    @cached_property
    def by_json_name(self) -> Mapping[str, tuple[tuple[str, ...], "Type"]]:
        """The spellings and the type of each property."""
        return {name: (spellings(name) or (name,), type_) for name, type_ in self.properties}

    @property
    def element(self) -> "Type":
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


_SCALARS = {"boolean": Type("bool"), "integer": Type("int"), "number": Type("double")}
_FORMATS = {
    "byte": Type("bytes"),
    "date": Type("timestamp"),
    "date-time": Type("timestamp"),
    "duration": Type("duration"),
}
_RESOURCE = {"apiVersion": STRING, "kind": STRING, "metadata": object_of({"name": STRING, "generateName": STRING})}


def schema_type(schema: Json, *, is_root: bool = False) -> Type | None:
    """The type of the values of a structural schema. It has none if it leaves their type open."""
    found = _schema_type(schema)
    return _as_resource(found) if is_root and found else found


@derived
def _schema_type(schema: Json) -> Type | None:
    if schema.get("x-kubernetes-int-or-string"):
        return DYN
    match schema.get("type", ""):
        case "string":
            return _FORMATS.get(schema.get("format", ""), STRING)
        case "array":
            return _list_type(schema)
        case "object" if isinstance(schema.get("additionalProperties"), dict):
            value = _schema_type(schema["additionalProperties"])
            return Type("map", (STRING, value)) if value else None
        case "object":
            properties = schema.get("properties", EMPTY).items()
            found = object_of({name: type_ for name, child in properties if (type_ := _schema_type(child))})
            return _as_resource(found) if schema.get("x-kubernetes-embedded-resource") else found
        case other:
            return _SCALARS.get(other)


def _list_type(schema: Json) -> Type | None:
    item = _schema_type(schema.get("items", EMPTY))
    if item is None:
        return None
    keys = tuple((spellings(key) or (key,))[0] for key in schema.get("x-kubernetes-list-map-keys", ()))
    return Type("list", (item,), is_unordered=schema.get("x-kubernetes-list-type") in ("set", "map"), keys=keys)


def _as_resource(found: Type) -> Type:
    """A resource has a kind and a name whether its schema says so or not, and no other metadata unless it does."""
    declared = dict(found.properties)
    named = declared.get("metadata", DYN).fields
    if {"apiVersion", "kind"} <= declared.keys() and "name" in named and "generateName" in named:
        return found
    return object_of(declared | _RESOURCE)
