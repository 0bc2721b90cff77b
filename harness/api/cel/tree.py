"""The library's syntax trees, which it reads and writes as `cel.expr` protocol buffers.

It ships no classes for them, so the fields that are used here are declared here. Others pass through untouched.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from harness.api.cel.types import DYN, Type

Expr = Any
"""A node. It has an `id`, and one of `constant`, `ident`, `select`, `call`, `list`, `map` and `comprehension`."""

_MESSAGES = {
    "CheckedExpr": {2: "references Referring*", 3: "types Typing*", 4: "expr Expr", 5: "source Source"},
    "ParsedExpr": {2: "expr Expr"},
    "Referring": {1: "id int64", 2: "reference Reference"},
    "Reference": {3: "overloads string*"},
    "Typing": {1: "id int64", 2: "type Type"},
    "Source": {4: "positions Position*"},
    "Position": {1: "id int64", 2: "offset int32"},
    "Expr": {
        2: "id int64",
        3: "constant Constant",
        4: "ident Ident",
        5: "select Select",
        6: "call Call",
        7: "list List",
        8: "map Map",
        9: "comprehension Comprehension",
    },
    "Constant": {3: "int int64", 6: "string string"},
    "Ident": {1: "name string"},
    "Select": {1: "operand Expr", 2: "field string", 3: "test_only bool"},
    "Call": {1: "target Expr", 2: "function string", 3: "args Expr*"},
    "List": {1: "elements Expr*", 2: "optional_indices int32*"},
    "Map": {2: "entries Entry*"},
    "Entry": {3: "key Expr", 4: "value Expr", 5: "is_optional bool"},
    "Comprehension": {
        1: "iter_var string",
        2: "iter_range Expr",
        3: "accu_var string",
        4: "accu_init Expr",
        5: "loop_condition Expr",
        6: "loop_step Expr",
        7: "result Expr",
        8: "iter_var2 string",
    },
    "Type": {
        2: "null int32",
        3: "primitive int32",
        5: "well_known int32",
        6: "list ListType",
        7: "map MapType",
        9: "message string",
        11: "type Type",
        14: "abstract AbstractType",
    },
    "ListType": {1: "element Type"},
    "MapType": {1: "key Type", 2: "value Type"},
    "AbstractType": {1: "name string", 2: "parameters Type*"},
}
_PRIMITIVES = {1: "bool", 2: "int", 3: "uint", 4: "double", 5: "string", 6: "bytes"}
_WELL_KNOWN = {1: "dyn", 2: "timestamp", 3: "duration"}


def declare_field(message: Any, number: int, name: str, type_name: str, *, is_repeated: bool = False) -> None:
    """Add a field to a message's descriptor. A type's name with a dot in front is that of a message."""
    label = FieldDescriptorProto.LABEL_REPEATED if is_repeated else FieldDescriptorProto.LABEL_OPTIONAL
    # Left to itself, protobuf 5 gives `foo_bar` the JSON name `fooBar`, and then refuses a field that has that name.
    field = message.field.add(name=name, json_name=name, number=number, label=label)
    if type_name.startswith("."):
        field.type = FieldDescriptorProto.TYPE_MESSAGE
        field.type_name = type_name
    else:
        field.type = FieldDescriptorProto.Type.Value(f"TYPE_{type_name.upper()}")


def _classes() -> dict[str, Any]:
    file = FileDescriptorProto(name="tree.proto", package="cel.expr")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            field, type_name = declaration.removesuffix("*").split()
            qualified = f".cel.expr.{type_name}" if type_name in _MESSAGES else type_name
            declare_field(message, number, field, qualified, is_repeated=declaration.endswith("*"))
    described = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(each) for name, each in described.message_types_by_name.items()}


_CLASSES = _classes()
node = _CLASSES["Expr"]


def read(serialized: bytes) -> Any:
    """The `CheckedExpr` or `ParsedExpr` that the library serialized."""
    packed = any_pb2.Any.FromString(serialized)
    return _CLASSES[packed.TypeName().rpartition(".")[2]].FromString(packed.value)


def write(expr: Expr) -> bytes:
    packed = any_pb2.Any()
    packed.Pack(_CLASSES["ParsedExpr"](expr=expr))
    return bytes(packed.SerializeToString())


def read_type(message: Any, objects: Mapping[str, Type]) -> Type:
    """`objects` has the types that were declared to the checker as messages, by those messages' names."""
    for field, value in message.ListFields():
        match field.name:
            case "primitive":
                return Type(_PRIMITIVES[value])
            case "well_known":
                return Type(_WELL_KNOWN[value])
            case "message":
                return objects.get(value) or Type(value)
            case "list":
                return Type("list", (read_type(value.element, objects),))
            case "map":
                return Type("map", (read_type(value.key, objects), read_type(value.value, objects)))
            case "abstract":
                return Type(value.name, tuple(read_type(each, objects) for each in value.parameters))
            case "null":
                return Type("null_type")
            case "type":
                return Type("type")
    return DYN


def constant(value: str | int) -> Expr:
    return node(constant={"string" if isinstance(value, str) else "int": value})


def call(function: str, *arguments: Expr) -> Expr:
    return node(call={"function": function, "args": arguments})


def operands(expr: Expr) -> list[Expr]:
    """The arguments of a call, with its target first if it has one."""
    return [expr.call.target, *expr.call.args] if expr.call.HasField("target") else list(expr.call.args)


def children(expr: Expr) -> list[Expr]:
    if expr.HasField("call"):
        return operands(expr)
    if expr.HasField("select"):
        return [expr.select.operand]
    if expr.HasField("comprehension"):
        loop = expr.comprehension
        return [loop.iter_range, loop.accu_init, loop.loop_condition, loop.loop_step, loop.result]
    return [*expr.list.elements, *(part for entry in expr.map.entries for part in (entry.key, entry.value))]


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    for child in children(expr):
        yield from walk(child)
