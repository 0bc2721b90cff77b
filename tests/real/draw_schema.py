"""Draws the table of API types, `harness/api/schema/types.json`, from a real kube-apiserver.

    python -m tests.real.draw_schema

Types, merge keys, list types, enums and `required` come from the server's OpenAPI v3 documents. What happens to a zero
value, and protobuf field numbers, come from the struct tags in its binary. `harness.api.schema.table` has the format.
"""

import json
import re
import time
from pathlib import Path

from tests.real.go_types import POINTER, STRUCT, GoTypes
from tests.real.realkube import RealKube

TABLE = Path(__file__).parents[2] / "harness/api/schema/types.json"
LEFT_OUT = re.compile(r"flowcontrol|resource\.k8s\.io")
SCALARS = {
    "resource.Quantity": "quantity",
    "meta.v1.Time": "time",
    "meta.v1.MicroTime": "micro-time",
    "intstr.IntOrString": "int-or-string",
}
EXTENSIONS = {
    "x-kubernetes-list-type": "list_type",
    "x-kubernetes-list-map-keys": "list_keys",
    "x-kubernetes-map-type": "map_type",
    "x-kubernetes-patch-strategy": "patch_strategy",
    "x-kubernetes-patch-merge-key": "merge_key",
    "enum": "enum",
    "default": "default",
}


def short_name(name):
    """`io.k8s.api.core.v1.Pod` becomes `core.v1.Pod`."""
    parts = name.split(".")
    return ".".join(parts[-3:] if re.fullmatch(r"v\d", parts[-2]) else parts[-2:])


def go_name(name):
    *package, type_name = name.removeprefix("io.k8s.").split(".")
    return f"k8s.io/{'/'.join(package)}.{type_name}"


def type_of(node):
    if reference := node.get("allOf", [node])[0].get("$ref"):
        name = short_name(reference.rpartition("/")[2])
        return SCALARS.get(name, name)
    if node["type"] == "array":
        return "[]" + type_of(node["items"])
    if node["type"] == "object":
        return "{}" + type_of(node["additionalProperties"])
    return {"int32": "int32", "int64": "int64", "byte": "bytes"}.get(node.get("format"), node["type"])


def presence_of(field, type_name):
    if field.kind == POINTER:
        return "optional"
    if field.kind == STRUCT:
        return "omit-zero" if type_name in ("time", "micro-time") or "omitzero" in field.json_options else "always"
    return "omit-zero" if "omitempty" in field.json_options or type_name[0] in "[{" else "always"


def go_fields(go, address, numbers=()):
    """Each field with its protobuf numbers: several, where JSON inlines a struct that protobuf nests."""
    for field in go.fields(address):
        if field.json_name:
            yield field, [*numbers, field.number]
        else:
            yield from go_fields(go, field.type_address, (*numbers, field.number))


def draw_type(name, schema, go):
    if "properties" not in schema:
        return {} if name.endswith("SubresourceStatus") else {"opaque": True}
    fields = {}
    for field, numbers in go_fields(go, go.structs[go_name(name)]):
        node = schema["properties"][field.json_name]
        extras = {ours: node[theirs] for theirs, ours in EXTENSIONS.items() if node.get(theirs)}
        if enum := node.get("items", {}).get("enum"):
            extras["enum"] = enum
        type_name = type_of(node)
        row = [type_name, presence_of(field, type_name), numbers if all(numbers) else []]
        fields[field.json_name] = [*row, extras] if extras else row
    assert fields.keys() == schema["properties"].keys(), name
    extras = {"required": schema.get("required"), "map_type": schema.get("x-kubernetes-map-type")}
    return {"fields": fields} | {key: value for key, value in extras.items() if value}


def fetch(kube, path):
    code, body = kube.request("GET", path)
    assert code == 200, body
    return json.loads(body) if isinstance(body, str) else body  # The index is served as plain text.


def document_paths(kube):
    """The last documents are published a moment after the server is ready."""
    for _ in range(100):
        paths = fetch(kube, "/openapi/v3")["paths"]
        if {"api/v1", "apis/apiextensions.k8s.io/v1", "apis/apiregistration.k8s.io/v1"} <= paths.keys():
            return paths
        time.sleep(0.2)
    raise TimeoutError("the server did not publish all its OpenAPI documents")


def draw(kube):
    schemas = {}
    for path in document_paths(kube):
        if re.search(r"/v\d$", path) and not LEFT_OUT.search(path):
            schemas |= fetch(kube, f"/openapi/v3/{path}")["components"]["schemas"]
    go = GoTypes(kube.bin / "kube-apiserver")
    return {
        short_name(name): draw_type(name, schema, go)
        for name, schema in schemas.items()
        if short_name(name) not in SCALARS and not (name.endswith("List") and "items" in schema["properties"])
    }


def write(types):
    lines = [f'"{name}":{json.dumps(types[name], separators=(",", ":"))}' for name in sorted(types)]
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with RealKube() as real:
        write(draw(real))
