"""Checks the `openAPIV3Schema` of a definition: it must be structural, and use only what Kubernetes supports."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.schema import custom_schema
from harness.api.schema.unknown import unknown_fields
from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing, under, unsupported
from harness.api.validation.cel_definitions import malformed_rules, unusable_rules
from harness.api.validation.cel_rules import RULES, broken_by_default
from harness.api.validation.checks import without
from harness.api.validation.custom import schema_faults
from harness.api.validation.patterns import syntax_error
from harness.model.frozen import EMPTY, Json

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_PRESERVE, _EMBEDDED, _INT_OR_STRING, _LIST_TYPE, _LIST_KEYS, _MAP_TYPE = (
    f"x-kubernetes-{name}"
    for name in (
        "preserve-unknown-fields",
        "embedded-resource",
        "int-or-string",
        "list-type",
        "list-map-keys",
        "map-type",
    )
)
_UNSUPPORTED = ("id", "$ref", "additionalItems", "patternProperties", "definitions", "dependencies")
_NOT_WITH_STATUS = (
    "default",
    "enum",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "minProperties",
    "maxProperties",
    "additionalProperties",
    "nullable",
    _EMBEDDED,
    _INT_OR_STRING,
    _LIST_TYPE,
    _LIST_KEYS,
    _MAP_TYPE,
    *_UNSUPPORTED,
)
_STRUCTURE_ONLY = {
    **dict.fromkeys(("type", "title", "description", _LIST_KEYS, RULES), "must be empty to be structural"),
    **dict.fromkeys(("additionalProperties", "default", _LIST_TYPE, _MAP_TYPE), "must be undefined to be structural"),
    **dict.fromkeys(("nullable", _PRESERVE, _EMBEDDED, _INT_OR_STRING), "must be false to be structural"),
}


def _children(node: Json) -> Iterator[tuple[str, Json]]:
    yield from ((f"properties[{name}]", child) for name, child in node.get("properties", EMPTY).items())
    yield from ((key, node[key]) for key in ("items", "additionalProperties") if isinstance(node.get(key), dict))


def _alternatives(node: Json) -> Iterator[tuple[str, Json]]:
    for key in ("allOf", "anyOf", "oneOf"):
        yield from ((f"{key}[{index}]", child) for index, child in enumerate(node.get(key, ())))
    if "not" in node:
        yield "not", node["not"]


def nodes(node: Json, path: str = "", *, alternatives: bool = False) -> Iterator[tuple[str, Json]]:
    """A schema and all that are nested in it, with their paths."""
    yield path, node
    for step, child in (*_children(node), *(_alternatives(node) if alternatives else ())):
        yield from nodes(child, f"{path}.{step}" if path else step, alternatives=alternatives)


def open_api_schema(root: Json) -> Causes:
    """Each stage makes sense only of a schema that passed the one before."""
    everything = list(nodes(root, alternatives=True))
    causes = [cause for path, node in everything for cause in under(path, _keyword_faults(node))]
    if root.get("nullable"):
        causes.append(forbidden("nullable", "nullable cannot be true at the root"))
    if any(_is_unreadable(node) for _, node in everything):
        return causes or [invalid("", "", "OpenAPIV3Schema 'schema' is not supported")]
    structure = [*_root_faults(root)]
    structure += [cause for path, node in nodes(root) for cause in under(path, _structure_faults(node, path))]
    structure += [
        cause
        for path, node in everything
        if "pattern" in node
        for cause in under(path, _pattern_faults(node["pattern"]))
    ]
    if structure:
        return causes + structure
    defaults = list(_faults_of_defaults(root))
    return causes + (defaults or list(unusable_rules(root, [cause.field for cause in causes])))


def suits_status(root: Json) -> Causes:
    """The status must be checkable apart from the rest."""
    detail = "is not allowed at the root of the schema if the status subresource is enabled"
    return [invalid("", root[key], f"{key} {detail}") for key in _NOT_WITH_STATUS if key in root]


def _is_unreadable(node: Json) -> bool:
    return (
        any(key in node for key in (*_UNSUPPORTED, "$schema"))
        or node.get(_PRESERVE) is False
        or not isinstance(node.get("items", EMPTY), dict)
    )


def _pattern_faults(pattern: str) -> Iterator[Cause]:
    if (problem := syntax_error(pattern)) is not None:
        why = f"must be a valid regular expression, but isn't: error parsing regexp: {problem}"
        yield invalid("pattern", pattern, why)


def _keyword_faults(node: Json) -> Iterator[Cause]:
    yield from (forbidden(key, f"{key} is not supported") for key in _UNSUPPORTED if key in node)
    if node.get("type", "object") not in _TYPES:
        yield unsupported("type", node["type"], _TYPES)
    if node.get("type") == "null":
        yield forbidden("type", "type cannot be set to null, use nullable as an alternative")
    if node.get("uniqueItems"):
        yield forbidden(
            "uniqueItems", "uniqueItems cannot be set to true since the runtime complexity becomes quadratic"
        )
    if not isinstance(node.get("items", EMPTY), dict):
        yield forbidden("items", "items must be a schema object and not an array")
    if "properties" in node and node.get("additionalProperties", True) is not True:
        yield forbidden("additionalProperties", "additionalProperties and properties are mutual exclusive")
    if node.get(_PRESERVE) is False:
        yield invalid(_PRESERVE, False, "must be true or undefined")
    for key, kind, choices in (
        (_LIST_TYPE, "array", ("atomic", "set", "map")),
        (_MAP_TYPE, "object", ("atomic", "granular")),
    ):
        if key in node and node[key] not in choices:
            yield unsupported(key, node[key], choices)
        if key in node and node.get("type") != kind:
            yield _needs("type", node.get("type"), f"must be {kind} if {key} is specified")
    yield from _list_faults(node)
    if RULES in node:
        yield from malformed_rules(node)


def _needs(field: str, found: str | None, detail: str) -> Cause:
    return missing(field, detail) if found is None else invalid(field, found, detail)


def _list_faults(node: Json) -> Iterator[Cause]:
    list_type, keys = node.get(_LIST_TYPE), node.get(_LIST_KEYS, ())
    items = node["items"] if isinstance(node.get("items"), dict) else EMPTY
    if keys and list_type != "map":
        yield _needs(_LIST_TYPE, list_type, f"must be map if {_LIST_KEYS} is non-empty")
    if list_type in ("set", "map") and items.get("nullable"):
        yield forbidden("items.nullable", f"cannot be nullable when {_LIST_TYPE} is {list_type}")
    if list_type == "set" and items.get("type") == "object" and items.get(_MAP_TYPE) != "atomic":
        yield invalid(f"items.{_MAP_TYPE}", None, f"must be atomic as item of a list with {_LIST_TYPE}=set")
    if list_type != "map":
        return
    if not keys:
        yield missing(_LIST_KEYS, f"must not be empty if {_LIST_TYPE} is map")
    if "items" not in node:
        yield missing("items", f"must have a schema if {_LIST_TYPE} is map")
    elif items.get("type") != "object":
        yield invalid("items.type", items.get("type", ""), f"must be object if parent array's {_LIST_TYPE} is map")
    else:
        yield from _key_faults(keys, items)


def _key_faults(keys: list[str], items: Json) -> Iterator[Cause]:
    if len({*keys}) < len(keys):
        yield invalid(_LIST_KEYS, keys, "must not contain duplicate entries")
    for key in keys:
        field, node = f"items.properties[{key}]", items.get("properties", EMPTY).get(key)
        if node is None:
            yield invalid(_LIST_KEYS, keys, "entries must all be names of item properties")
            continue
        if node.get("type") in ("array", "object"):
            yield invalid(f"{field}.type", "object", f"must be a scalar type if parent array's {_LIST_TYPE} is map")
        if key not in items.get("required", ()) and "default" not in node:
            yield missing(
                f"{field}.default",
                f"this property is in {_LIST_KEYS}, so it must have a default or be a required property",
            )
        if node.get("nullable"):
            yield forbidden(f"{field}.nullable", f"this property is in {_LIST_KEYS}, so it cannot be nullable")


def _root_faults(root: Json) -> Iterator[Cause]:
    if root.get("type", "object") != "object":
        yield invalid("type", root["type"], "must be object at the root")
    if "additionalProperties" in root:
        yield forbidden("additionalProperties", "must not be used at the root")
    properties = root.get("properties", EMPTY)
    for key, kind in (("apiVersion", "string"), ("kind", "string"), ("metadata", "object")):
        if key in properties and properties[key].get("type") != kind:
            yield invalid(f"properties[{key}].type", properties[key].get("type", ""), f"must be {kind}")
    metadata = properties.get("metadata", EMPTY)
    if metadata.keys() - {"type", "properties", "default"} or metadata.get("properties", EMPTY).keys() - {
        "name",
        "generateName",
    }:
        detail = "must not specify anything other than name and generateName, but metadata is implicitly specified"
        yield forbidden("properties[metadata]", detail)


def _structure_faults(node: Json, path: str) -> Iterator[Cause]:
    if node.get(_EMBEDDED):
        if node.get("type") != "object":
            yield _needs("type", node.get("type"), f"must be object if {_EMBEDDED} is true")
        if not node.get(_PRESERVE) and "properties" not in node:
            yield missing("properties", f"must not be empty if {_EMBEDDED} is true without {_PRESERVE}")
    elif not ("type" in node or node.get(_INT_OR_STRING) or node.get(_PRESERVE)):
        place = (
            "at the root"
            if not path
            else "for specified array items"
            if path.endswith("items")
            else "for specified object fields"
        )
        yield missing("type", f"must not be empty {place}")
    if node.get("type") == "array" and "items" not in node:
        yield missing("items", "must be specified")
    for key in (_PRESERVE, _EMBEDDED):
        if node.get(_INT_OR_STRING) and node.get(key):
            yield invalid(key, True, f"must be false if {_INT_OR_STRING} is true")
    if node.get(_EMBEDDED) and "additionalProperties" in node:
        yield forbidden("additionalProperties", f"must not be used if {_EMBEDDED} is set")
    yield from _alternative_faults(node)


def _is_int_or_string(node: Json) -> bool:
    """Whether its `anyOf` is the one in which types may be named. What only documents them does not count."""
    choices = [without(choice, "example", "externalDocs") for choice in node.get("anyOf", ())]
    return choices == [{"type": "integer"}, {"type": "string"}]


def _alternative_faults(node: Json) -> Iterator[Cause]:
    for step, alternative in _alternatives(node):
        if (step.startswith("anyOf") and _is_int_or_string(node)) or (
            step == "allOf[0]" and _is_int_or_string(alternative)
        ):
            continue
        for path, nested in nodes(alternative, step, alternatives=True):
            yield from (forbidden(f"{path}.{key}", detail) for key, detail in _STRUCTURE_ONLY.items() if key in nested)


def _faults_of_defaults(node: Json) -> Iterator[Cause]:
    """Those within the values of a map are not checked."""
    if "default" in node:
        yield from _default_faults(node)
    for step, child in _children(node):
        if step != "additionalProperties":
            yield from under(step, _faults_of_defaults(child))


def _default_faults(node: Json) -> Causes:
    default, schema = node["default"], custom_schema({"properties": {"default": node}}).fields["default"]
    causes = (
        [invalid("default", default, "must not have unknown fields")] if any(unknown_fields(schema, default)) else []
    )
    causes += [
        cause._replace(field=cause.field.replace("<nil>", "default"))
        for cause in schema_faults(node, default, "default")
    ]
    return causes or broken_by_default(node)
