"""The checks of literals that Kubernetes adds to the type checker's: they refuse what could never work."""

from __future__ import annotations

from collections.abc import Callable

from harness.api.cel import tree
from harness.api.cel.checker import Checked
from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.formatting import check_clause, clauses
from harness.api.cel.functions.text import check_regex
from harness.api.cel.tree import Expr
from harness.api.cel.types import DYN, OPTIONAL, Type

_CONVERSIONS = ("bool", "double", "duration", "int", "string", "timestamp", "uint")


def check_literals(checked: Checked, evaluate: Callable[[Expr], object]) -> None:
    """Raises `CompileError`. `evaluate` gives the value of a node that uses no variable."""

    def visit(expr: Expr, is_in_format: bool) -> None:
        if expr.HasField("call"):
            try:
                _check_call(checked, expr, evaluate)
            except EvaluationError as error:
                raise checked.error(expr, f"invalid {expr.call.function} argument: {error}") from None
        elif "`" in checked.text and expr.HasField("select") and not expr.select.field.isidentifier():
            raise checked.error(expr, "unsupported syntax: '`'")
        elif not is_in_format:
            _check_one_type(checked, expr)
        for child in tree.children(expr):
            visit(child, is_in_format or expr.call.function == "format")

    visit(checked.root, False)


def _check_call(checked: Checked, expr: Expr, evaluate: Callable[[Expr], object]) -> None:
    function, operands = expr.call.function, tree.operands(expr)
    if function in _CONVERSIONS and operands[0].HasField("constant"):
        evaluate(expr)
    elif function in ("matches", "find", "findAll") and operands[1].HasField("constant"):
        check_regex(operands[1].constant.string)
    elif function in ("indexOf", "lastIndexOf") and checked.type_of(operands[0]).name == "list":
        item, wanted = checked.type_of(operands[0]).element, checked.type_of(operands[1])
        if item.name != wanted.name and DYN not in (item, wanted):
            raise EvaluationError(f"expected type '{item}' but found '{wanted}'")
    elif function == "format" and operands[0].HasField("constant") and operands[1].HasField("list"):
        verbs, values = clauses(operands[0].constant.string), operands[1].list.elements
        if len(verbs) != len(values):
            raise EvaluationError(f"the string has {len(verbs)} clauses, and the list {len(values)} values")
        for verb, value in zip(verbs, values, strict=True):
            if checked.type_of(value) != DYN:
                check_clause(verb, checked.type_of(value).name)


def _check_one_type(checked: Checked, expr: Expr) -> None:
    """The items of a list, the keys of a map and its values must each be of one type, which may be `dyn`."""
    items = [(item, index in expr.list.optional_indices) for index, item in enumerate(expr.list.elements)]
    keys = [(entry.key, False) for entry in expr.map.entries]
    values = [(entry.value, entry.is_optional) for entry in expr.map.entries]
    for group in (items, keys, values):
        types = [_held(checked.type_of(each), is_optional) for each, is_optional in group]
        for (each, _), found in zip(group, types, strict=True):
            if found != types[0] and not _may_be_alike(checked, (group[0][0], each), (types[0], found)):
                raise checked.error(each, f"expected type '{types[0]}' but found '{found}'")


def _held(type_: Type, is_optional: bool) -> Type:
    return type_.element if is_optional and type_.name == OPTIONAL else type_


def _may_be_alike(checked: Checked, pair: tuple[Expr, Expr], types: tuple[Type, Type]) -> bool:
    """Whether a `dyn` in these types may only stand for what the checker did not work out, as in `[]`."""
    if not any(each.mentions("dyn") for each in types):
        return False
    return not checked.has_exact_types or any(_is_empty(part) for each in pair for part in tree.walk(each))


def _is_empty(expr: Expr) -> bool:
    is_literal = expr.HasField("list") or expr.HasField("map")
    return (is_literal and not tree.children(expr)) or expr.call.function == "optional.none"
