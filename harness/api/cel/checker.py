"""Parses an expression and checks its types, with the library's compiler.

The library knows objects only as protocol buffer messages, so each object type is declared to it as one. Setting up
a compiler costs more than compiling, so it is told only of the fields and functions that the text names.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from cel_expr_python import cel
from google.protobuf import descriptor_pool, duration_pb2, struct_pb2, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from harness.api.cel import tree
from harness.api.cel.errors import CannotEvaluate, CompileError
from harness.api.cel.functions import DECLARED, OWN_TYPES
from harness.api.cel.tree import Expr
from harness.api.cel.types import DYN, Type

EXTENSIONS = (
    {"name": "optional"},
    {"name": "sets"},
    {"name": "strings", "version": 2},
    {"name": "two-var-comprehensions"},
)
_OPTIONS = cel.Options(enable_pratt_parser=True)
_IMPORTS = (duration_pb2.DESCRIPTOR, struct_pb2.DESCRIPTOR, timestamp_pb2.DESCRIPTOR)
_FIELD_TYPES = {
    "bool": "bool",
    "bytes": "bytes",
    "double": "double",
    "int": "int64",
    "string": "string",
    "uint": "uint64",
    "duration": ".google.protobuf.Duration",
    "timestamp": ".google.protobuf.Timestamp",
    "list": ".google.protobuf.ListValue",
    "map": ".google.protobuf.Struct",
}
_NUMBERS = (cel.Type.INT, cel.Type.UINT, cel.Type.DOUBLE)
_ALSO_THE_LIBRARYS = ("indexOf", "lastIndexOf", "string")
"""Only an extension may add overloads to a function, and only the configuration can declare optional types."""
_TOO_LARGE = re.compile(r"recursion|exceeds? .*limit|limit .*exceeded|max.* exceeded", re.IGNORECASE)


@dataclass(frozen=True)
class Checked:
    """An expression's tree, and what the checker found out about each node."""

    text: str
    root: Expr
    variables: Mapping[str, Type]
    types: Mapping[int, Type]
    overloads: Mapping[int, list[str]]
    offsets: Mapping[int, int]
    has_exact_types: bool
    """False if the checker took a part for `dyn` that has a type in the schema, so that `dyn` proves nothing."""

    def type_of(self, expr: Expr) -> Type:
        return self.types.get(expr.id, DYN)

    def error(self, expr: Expr, problem: str) -> CompileError:
        before = self.text[: self.offsets.get(expr.id, 0)].split("\n")
        return CompileError(f"ERROR: <input>:{len(before)}:{len(before[-1]) + 1}: {problem}")


class _Messages:
    """The messages that stand for the object types of one expression."""

    def __init__(self, words: frozenset[str]) -> None:
        self.objects: dict[str, Type] = {}
        self.are_exact = True
        self._words = words
        self._file = FileDescriptorProto(name="objects.proto", dependency=[each.name for each in _IMPORTS])

    def signature(self, type_: Type, path: str) -> str:
        if type_.name == "object":
            return self._message(type_, path)
        if type_.parameters:
            return f"{type_.name}<{','.join(self.signature(each, path) for each in type_.parameters)}>"
        return type_.name

    def pool(self) -> Any:
        pool = descriptor_pool.DescriptorPool()
        for file in (*_shared_files(), self._file.SerializeToString()):
            pool.AddSerializedFile(file)
        return pool

    def _message(self, type_: Type, path: str) -> str:
        """As in Kubernetes, objects at two places of a schema have two types, even if they look alike."""
        known = next((name for name, each in self.objects.items() if each is type_), None)
        if known is not None:
            return known
        name = f"{path}Type"
        self.objects[name] = type_
        # The option keeps the library from complaining, on stderr, of `jwks_uri` next to `jwksUri`.
        message = self._file.message_type.add(name=name, options={"deprecated_legacy_json_field_conflicts": True})
        for number, field in enumerate(sorted(self._words & type_.fields.keys()), 1):
            self._add_field(message, number, field, type_.fields[field])
        return name

    def _add_field(self, message: Any, number: int, field: str, type_: Type) -> None:
        path = f"{message.name.removesuffix('Type')}_{field}{number}"
        entry_name = "".join(word[:1].upper() + word[1:] for word in field.split("_")) + "Entry"
        is_entry_free = entry_name not in self._words and all(each.name != entry_name for each in message.nested_type)
        if type_.name == "list":
            tree.declare_field(message, number, field, self._field_type(type_.element, path), is_repeated=True)
        elif type_.name == "map" and is_entry_free:
            entry = message.nested_type.add(name=entry_name, options={"map_entry": True})
            tree.declare_field(entry, 1, "key", "string")
            tree.declare_field(entry, 2, "value", self._field_type(type_.element, path))
            tree.declare_field(message, number, field, f".{message.name}.{entry_name}", is_repeated=True)
        else:
            tree.declare_field(message, number, field, self._field_type(type_, path))

    def _field_type(self, type_: Type, path: str) -> str:
        if type_.name == "object":
            return f".{self._message(type_, path)}"
        if type_.parameters and type_.element.name != "dyn":
            self.are_exact = False  # A field can't be a list or a map of typed lists or maps.
        return _FIELD_TYPES.get(type_.name, ".google.protobuf.Value")


@cache
def _shared_files() -> list[bytes]:
    """The messages for times and `dyn`, and an empty one for each type of Kubernetes' functions."""
    files = [each.serialized_pb for each in _IMPORTS]
    for name in OWN_TYPES:
        package, _, message = name.rpartition(".")
        files.append(
            FileDescriptorProto(name=name, package=package, message_type=[{"name": message}]).SerializeToString()
        )
    return files


def _configured_type(signature: str) -> dict[str, Any]:
    """`list<~T>` or `map<string,int>` in the form of the library's configuration. A map's key is never nested."""
    name, _, inner = signature.removesuffix(">").partition("<")
    parameters = inner.split(",", 1) if name == "map" else [inner]
    return {
        "type_name": name.removeprefix("~"),
        "is_type_param": name.startswith("~"),
        "params": [_configured_type(each) for each in parameters if each],
    }


@cache
def _configured_function(name: str) -> dict[str, Any]:
    overloads = []
    for each in DECLARED[name]:
        arguments = list(map(_configured_type, each.parameters))
        target = {"target": arguments.pop(0)} if each.is_method else {}
        overloads.append({"id": each.id, **target, "args": arguments, "return": _configured_type(each.result)})
    return {"name": name, "overloads": overloads}


@cache
def _added_overloads(name: str) -> cel.FunctionDecl:
    overloads = [
        cel.Overload(each.id, cel.Type(each.result), list(map(cel.Type, each.parameters)), each.is_method)
        for each in DECLARED[name]
    ]
    return cel.FunctionDecl(name, overloads)


@cache
def _comparison(operator: str) -> cel.FunctionDecl:
    """Kubernetes lets numbers of two types be compared. The library's runtime does too, but not its checker."""
    pairs = [[left, right] for left in _NUMBERS for right in _NUMBERS if left is not right]
    overloads = [cel.Overload(f"{operator}{index}", cel.Type.BOOL, pair) for index, pair in enumerate(pairs)]
    return cel.FunctionDecl(f"_{operator}_", overloads)


def check(text: str, variables: Mapping[str, Type]) -> Checked:
    words = frozenset(re.findall(r"\w+", text, re.ASCII))
    messages = _Messages(words)
    declared = [
        {"name": name, **_configured_type(messages.signature(type_, name))}
        for name, type_ in variables.items()
        if name.partition(".")[0] in words
    ]
    names = [name for name in DECLARED if name.rpartition(".")[2] in words]
    functions = [_configured_function(name) for name in names if name not in _ALSO_THE_LIBRARYS]
    added = [_added_overloads(name) for name in names if name in _ALSO_THE_LIBRARYS]
    added += [_comparison(operator) for operator in ("<", "<=", ">", ">=") if operator in text]
    config = {"extensions": EXTENSIONS, "variables": declared, "functions": functions}
    compiler = cel.NewEnv(
        messages.pool(),
        config=cel.NewEnvConfigFromYaml(json.dumps(config)),
        extensions=[cel.CelExtension("kubernetes", added)],
        options=_OPTIONS,
    )
    checked = _compile(compiler, text)
    return Checked(
        text,
        checked.expr,
        variables,
        {each.id: tree.read_type(each.type, messages.objects) for each in checked.types},
        {each.id: list(each.reference.overloads) for each in checked.references},
        {each.id: each.offset for each in checked.source.positions},
        messages.are_exact,
    )


def _compile(compiler: cel.Env, text: str) -> Any:
    # With two variables, Kubernetes takes both spellings of this macro, and the library only one.
    source = re.sub(r"\.exists_one(?=\s*\(\s*\w+\s*,\s*\w+\s*,)", ".existsOne ", text)
    try:
        return tree.read(compiler.compile(source.encode(errors="replace").decode()).serialize())
    except DecodeError:
        raise CannotEvaluate("it is nested too deeply") from None
    except RuntimeError as error:
        message = str(error).removeprefix("INVALID_ARGUMENT: ").removesuffix(" [INVALID_ARGUMENT]")
        if _TOO_LARGE.search(message.partition("\n")[0]):
            raise CannotEvaluate("it is too long, or nested too deeply") from None
        if not message.startswith("ERROR: "):
            raise CannotEvaluate(message) from None
        raise CompileError(re.sub(r"(undefined field '\w+') not found in struct '\w+'", r"\1", message)) from None
