"""Random edits of an object, guided by its schema: most are of the right type, and about half are refused."""

from harness.api.schema import ANY, named_schema
from harness.api.validation.volume_sources import DISK_SOURCES
from tests.conformance.kind_requests import edited

_TEXTS = (
    *("", "a", "web", "main", "data", "http", "Bad_Name", "a.b", "example.com/key", "-", "x" * 64, " a", "a/b/c"),
    *("/abs", "../up", "10.0.0.2", "10.0.0.0/24", "*", "*.example.com", "None", "50%", "Always", "true"),
)
_SCALARS = {
    "string": _TEXTS,
    "boolean": (True, False),
    "int32": (-1, 0, 1, 2, 3, 80, 101, 70000),
    "int64": (-1, 0, 1, 2, 60, 100, 2**31),
    "number": (-1, 0, 0.5, 0.7, 10),
    "bytes": ("", "AAE=", "e30=", "!"),
    "quantity": ("0", "-1", "1", 2, "0.5", "1500m", "0.0001", "1Mi", "1.5Gi", "1e3", "3Gi", "1GB"),
    "int-or-string": (-1, 0, 1, 80, 70000, "", "0%", "50%", "150%", "http", "5"),
    "time": ("2030-01-01T00:00:00Z", "2029-06-01T12:00:00.5+02:00", "yesterday"),
    "micro-time": ("2030-01-01T00:00:00.000123Z", "2030-01-01T00:00:00Z"),
    "any": (1, "a", {}, {"a": 1}, [], True),
}
_BY_FIELD = {
    "generateName": ("generated-",),
    "image": ("web", "web:latest", "web:2", "example.com:5000/web", "Web", "web@sha256:" + "0" * 64, " web", ""),
    "schedule": (
        "@daily",
        "@every 5m",
        "0 0 * *",
        "61 * * * *",
        "0 9 * jan-mar MON",
        "TZ=UTC 0 0 * * *",
        "5-1 * * * *",
    ),
    "timeZone": ("Europe/Paris", "Mars/Olympus", "Local", ""),
    "fieldPath": ("metadata.name", "metadata.labels['a']", "metadata.labels", "spec.nodeName", "status.phase", "x", ""),
    "clusterIP": ("None", "10.96.0.50", "10.0.0.1", "x", ""),
    "nodePort": (0, 30001),  # A dry run does not check the range.
    "healthCheckNodePort": (0, 30002),
    "ipFamilyPolicy": ("SingleStack", "PreferDualStack", "RequireDualStack", "x"),
    "type": (
        "object",
        "string",
        "array",
        "integer",
        "Ready",
        "Complete",
        "Failed",
        "Pod",
        "Container",
        "Opaque",
        "",
        "x",
    ),
    "status": ("True", "False", "x", ""),
    "pattern": ("^a+$", "(", "(?=a)", r"^[[:alpha:]]\p{L}*\z"),
    "x-kubernetes-list-type": ("atomic", "set", "map", "x"),
    "x-kubernetes-map-type": ("atomic", "granular", "x"),
}
_KEYS = ("app", "a", "bad key", "example.com/key", "..", "Upper.Case")
_RESOURCES = ("cpu", "memory", "storage", "pods", "ephemeral-storage", "example.com/gpu", "hugepages-2Mi", "gpu")
_WRONG = ("3", 3, 1.5, True, [], {}, None)
# What the request's address fixes, what only the server writes, and CEL, which the real server compiles.
_LEFT_ALONE = {"managedFields", "resourceVersion", "uid", "selfLink", "deletionTimestamp", "deletionGracePeriodSeconds"}
_LEFT_ALONE |= {"x-kubernetes-validations", "expression", "messageExpression", "valueExpression"}
_LEFT_ALONE_AT = {("apiVersion",), ("kind",), ("metadata", "namespace"), ("metadata", "generation")}


# Retired volume plugins, and schema keywords that Kubernetes refuses outright.
_RARE = {*DISK_SOURCES} - {"hostPath", "nfs"} | {
    "id",
    "$ref",
    "$schema",
    "definitions",
    "dependencies",
    "patternProperties",
    "additionalItems",
}


def random_edits(rng, schema, obj, focus=None):
    """One to three edits. `focus` is a top-level key that most of them are under."""
    edits = []
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        places = [place for place in _places(schema, obj, ()) if place[0][:1] != ("metadata",) or rng.random() < 0.3]
        focused = [place for place in places if place[0][:1] == (focus,)]
        edit = _edit(rng, *rng.choice(focused if focused and rng.random() < 0.9 else places))
        if not (tuple(edit[1]) in _LEFT_ALONE_AT or _LEFT_ALONE.intersection(edit[1])):
            edits.append(edit)
            obj = edited(obj, [edit])
    return edits


def _places(schema, value, path):
    schema = _resolved(schema)
    if isinstance(value, dict) and schema.type == "object":
        # A struct with many fields has many ways to be wrong.
        yield from [(path, schema, value)] * (1 + len(schema.fields) // 4)
        for key, item in value.items():
            if child := schema.child(key):
                yield from _places(child, item, (*path, key))
    elif path:
        yield path, schema, value
        for index, item in enumerate(value if isinstance(value, list) and schema.items else ()):
            yield from _places(schema.items, item, (*path, index))


def _resolved(schema):
    return named_schema("apiextensions.v1.JSONSchemaProps") if "JSONSchemaPropsOr" in schema.name else schema


def _edit(rng, path, schema, value):
    roll = rng.random()
    if path and roll < 0.12:
        return ["remove", list(path)]
    if path and roll < 0.14:
        return ["set", list(path), rng.choice(_WRONG)]
    if isinstance(value, dict) and schema.type == "object":
        key = "surplus" if roll > 0.98 else _key(rng, schema)
        return ["set", [*path, key], _value(rng, schema.child(key) or ANY, key)]
    if isinstance(value, list) and value and roll < 0.6:
        return ["repeat", list(path)]
    return ["set", list(path), _value(rng, schema, path[-1])]


def _key(rng, schema):
    if schema.fields:
        key = rng.choice(list(schema.fields))
        return _key(rng, schema) if key in _RARE and rng.random() < 0.9 else key
    return rng.choice(_RESOURCES if schema.values and schema.values.type == "quantity" else _KEYS)


def _value(rng, schema, key, depth=0):
    schema = _resolved(schema)
    if schema.items:
        return [_value(rng, schema.items, key, depth) for _ in range(rng.choice((0, 1, 1, 1, 2)))]
    if schema.type == "object":
        keys = [key for key in schema.required if rng.random() < 0.9]
        keys += [_key(rng, schema) for _ in range(rng.choice((0, 1, 2)) if depth < 3 else 0)]
        fields = [(key, schema.child(key)) for key in keys if key not in _LEFT_ALONE]
        return {key: _value(rng, child, key, depth + 1) for key, child in fields if child}
    if schema.enum:
        return rng.choice((*schema.enum, *schema.enum, "Other", ""))
    if key in _BY_FIELD and schema.type in ("string", "int32"):
        return rng.choice(_BY_FIELD[key])
    return "a" if depth and schema.type == "string" and rng.random() < 0.5 else rng.choice(_SCALARS[schema.type])
