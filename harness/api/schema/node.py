"""`Schema`: the type of one value, and how it is merged, patched and encoded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from harness.model.frozen import EMPTY, Json

Type = Literal[
    "object",
    "array",
    "string",
    "boolean",
    "int32",
    "int64",
    "number",
    "bytes",
    "quantity",
    "int-or-string",
    "time",
    "micro-time",
    "any",
]
Presence = Literal["omit-zero", "optional", "always"]


@dataclass(frozen=True, eq=False)
class Schema:
    """A node of a type tree, equal only to itself. A field's node joins the facts of the field and of its type."""

    type: Type
    name: str = ""
    """Of a built-in struct or opaque type, such as `core.v1.PodSpec` or `meta.v1.FieldsV1`."""
    load_fields: Callable[[], Mapping[str, Schema]] = field(default=dict, repr=False)
    values: Schema | None = None
    """The type of a map's values. A struct has `fields` instead."""
    items: Schema | None = None
    required: tuple[str, ...] = ()
    enum: tuple[Any, ...] = ()
    default: Any = None
    """For built-in kinds only what OpenAPI states, which covers the keys of lists."""
    presence: Presence = "optional"
    """A zero value (`""`, `0`, `false`, `[]`) is dropped, kept as given, or written even when the field is absent."""
    preserve_unknown: bool = False

    list_type: Literal["atomic", "set", "map"] = "atomic"
    list_keys: tuple[str, ...] = ()
    atomic: bool = False
    """Server-side apply replaces this map or struct as a whole."""
    patch_strategy: tuple[str, ...] = ()
    """For strategic merge: any of `merge`, `retainKeys` and `replace`."""
    merge_key: str = ""

    rules: Json = field(default_factory=lambda: EMPTY, repr=False)
    """The OpenAPI node that a custom resource's schema was made from."""

    @cached_property
    def fields(self) -> Mapping[str, Schema]:
        """A struct's fields, in the order in which the real server writes them."""
        return self.load_fields()

    def child(self, key: str) -> Schema | None:
        """The type of what an object holds under `key`, or `None` if the key is unknown."""
        return self.fields.get(key) or self.values or (ANY if self.preserve_unknown else None)


ANY = Schema("any", preserve_unknown=True)
