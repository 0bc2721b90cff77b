"""Changes a checked tree so that the library's runtime gives Kubernetes' answers.

The replacements are themselves written in CEL, with capitals for the parts that are filled in. Whatever CEL can't say
becomes `python(N, [arguments])`, a call of the Nth entry in the program's list of callbacks.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NoReturn

from cel_expr_python import cel

from harness.api.cel import tree, unordered
from harness.api.cel.checker import EXTENSIONS, Checked
from harness.api.cel.errors import LONGEST_VALUE, TOO_COSTLY, CannotEvaluate, EvaluationError
from harness.api.cel.functions import OVERLOADS, OWN_TYPES, Overload, dispatch
from harness.api.cel.tree import Expr
from harness.api.cel.types import DYN, OPTIONAL, Type

RUNTIME = cel.NewEnv(
    config=cel.NewEnvConfigFromYaml(json.dumps({"extensions": [{"name": "bindings"}, *EXTENSIONS]})),
    functions=[cel.FunctionDecl("python", [cel.Overload("python", cel.Type.DYN, [cel.Type.INT, cel.Type.LIST])])],
    options=cel.Options(enable_pratt_parser=True),
)

# Kubernetes finds no field in null or in a scalar, where the library fails.
_SEARCHABLE = """cel.bind(_x, X,
    type(_x) in [map, list] ? _x
    : type(_x) != optional_type ? {}
    : _x.hasValue() && type(_x.value()) in [map, list] ? _x : optional.none())"""
_BOUNDED = f"cel.bind(_x, X, type(_x) in [string, bytes, list] && size(_x) > {LONGEST_VALUE} ? REFUSAL : _x)"
_SCALAR_ONLY = "cel.bind(_x, X, type(_x) in [optional_type, list, map] ? REFUSAL : _x)"
_AS_LIST = "[?X]"
_UNWRAPPED = "X.map(_x, _x.hasValue(), _x.value())"
_RUNTIME_KINDS = {"duration": "google.protobuf.Duration", "net.IP": "map", "net.CIDR": "map"}
_KEEP_THE_TYPE = ("value", "orValue", "or", "optional.of", "_+_")


@cache
def _parsed(template: str) -> Expr:
    return tree.read(RUNTIME.compile(template, disable_check=True).serialize()).expr


def _filled(template: str, **parts: Expr) -> Expr:
    expr = tree.node()
    expr.CopyFrom(_parsed(template))
    for gap in [each for each in tree.walk(expr) if each.ident.name in parts]:
        gap.CopyFrom(parts[gap.ident.name])
    return expr


def _too_costly() -> NoReturn:
    raise EvaluationError(TOO_COSTLY)


def _holds_optionals() -> NoReturn:
    raise CannotEvaluate("it gives one of Kubernetes' functions a list or a map that may hold optional values")


class Rewriter:
    """Rewrites one expression together with the policy's variables that it uses."""

    def __init__(self, main: Checked, definitions: Mapping[str, Checked]) -> None:
        self.callbacks: list[Callable[..., Any]] = []
        self._main = main
        self._definitions = definitions
        self._may_hide_optionals = any(map(_hides_optionals, (main, *definitions.values()))) or any(
            each.type_of(each.root).name == OPTIONAL for each in definitions.values()
        )

    def rewrite(self, root: Expr) -> Expr:
        """A changed copy of a node of the main expression. `cel.bind` evaluates each variable once, if it is needed."""
        expr = self._copy(self._main, root)
        for name, definition in reversed(list(self._definitions.items())):
            value = self._copy(definition, definition.root)
            expr = _filled(f"cel.bind(_variables_{name}, VALUE, BODY)", VALUE=value, BODY=expr)
        return expr

    def _copy(self, checked: Checked, root: Expr) -> Expr:
        expr = tree.node()
        expr.CopyFrom(root)
        self._change(checked, expr, is_summand=False)
        return expr

    def _change(self, checked: Checked, expr: Expr, *, is_summand: bool) -> None:
        function = expr.call.function
        left = _declared(checked, tree.operands(expr)[0]) if function in ("_==_", "_!=_", "_+_") else DYN
        for child in tree.children(expr):
            self._change(checked, child, is_summand=function == "_+_")
        if left.is_unordered or (left.has_unordered_lists and function != "_+_"):
            replacement = self._unordered(checked, expr, left)
        elif function == "_+_":
            replacement = None if is_summand else self._bounded(checked, expr)
        elif function:
            replacement = self._call(checked, expr)
        elif expr.HasField("select"):
            replacement = self._select(checked, expr)
        else:
            replacement = _identifier(checked, expr)
        if replacement is not None:
            replacement.id = expr.id
            expr.CopyFrom(replacement)

    def _select(self, checked: Checked, expr: Expr) -> Expr | None:
        select = expr.select
        if select.operand.ident.name == "variables" and select.field in self._definitions:
            return _filled("true" if select.test_only else f"_variables_{select.field}")
        if select.test_only or checked.type_of(select.operand).name == OPTIONAL:
            _make_searchable(checked, select.operand)
        return None

    def _call(self, checked: Checked, expr: Expr) -> Expr | None:
        function, operands = expr.call.function, tree.operands(expr)
        if function in ("_?._", "_[?_]") or (function == "_[_]" and checked.type_of(operands[0]).name == OPTIONAL):
            _make_searchable(checked, operands[0])
        if function in ("optional.unwrap", "unwrapOpt"):
            return _filled(_UNWRAPPED, X=operands[0])
        if function == "cel.@mapInsert" and checked.type_of(expr).mentions("uint"):
            raise CannotEvaluate("it builds a map of unsigned numbers")
        candidates = checked.overloads.get(expr.id, [])
        own = [OVERLOADS[each] for each in candidates if each in OVERLOADS]
        if not own:
            return None
        if len(own) == len(candidates):
            return self._own_call(checked, own, operands)
        # The first operand is `dyn`, so its value decides between our overloads and the library's.
        first = tree.node()
        first.CopyFrom(operands[0])
        operands[0].CopyFrom(tree.node(id=first.id, ident={"name": "_first"}))
        kinds = ", ".join(_RUNTIME_KINDS.get(each.parameters[0], each.parameters[0].partition("<")[0]) for each in own)
        template = f"cel.bind(_first, FIRST, type(_first) in [{kinds}] ? OWN : PLAIN)"
        return _filled(template, FIRST=first, OWN=self._own_call(checked, own, operands), PLAIN=expr)

    def _own_call(self, checked: Checked, overloads: list[Overload], operands: list[Expr]) -> Expr:
        result = self._python(partial(dispatch, overloads), *(self._guarded(checked, each) for each in operands))
        return tree.call(overloads[0].then, result) if overloads[0].then else result

    def _unordered(self, checked: Checked, expr: Expr, type_: Type) -> Expr:
        operands = tree.operands(expr)
        if expr.call.function == "_+_":
            return self._python(partial(unordered.merge, type_), *(self._guarded(checked, each) for each in operands))
        if all(checked.type_of(each).name == OPTIONAL for each in operands):
            operands, type_ = [_filled(_AS_LIST, X=each) for each in operands], Type("list", (type_,))
        else:
            operands = [self._guarded(checked, each) for each in operands]
        equal = self._python(partial(unordered.are_equal, type_), *operands)
        return equal if expr.call.function == "_==_" else tree.call("!_", equal)

    def _bounded(self, checked: Checked, expr: Expr) -> Expr | None:
        """The library bounds iterations, but a value can double at each of them. An accumulator grows by one."""
        is_accumulator = expr.call.args[0].ident.name.startswith("@")
        if is_accumulator or checked.type_of(expr).name not in ("string", "bytes", "list", "dyn"):
            return None
        return _filled(_BOUNDED, X=expr, REFUSAL=self._python(_too_costly))

    def _guarded(self, checked: Checked, operand: Expr) -> Expr:
        """The library crashes if it has to hand an optional value to Python."""
        type_ = checked.type_of(operand)
        _, is_variable, name = operand.ident.name.partition("_variables_")
        if is_variable and (definition := self._definitions.get(name)):
            type_ = definition.type_of(definition.root)
        if type_.mentions(OPTIONAL) or (self._may_hide_optionals and type_.mentions("dyn")):
            return _filled(_SCALAR_ONLY, X=operand, REFUSAL=self._python(_holds_optionals))
        return operand

    def _python(self, callback: Callable[..., Any], *arguments: Expr) -> Expr:
        self.callbacks.append(callback)
        return tree.call("python", tree.constant(len(self.callbacks) - 1), tree.node(list={"elements": arguments}))


def _identifier(checked: Checked, expr: Expr) -> Expr | None:
    name = expr.ident.name
    if name in OWN_TYPES:
        return _filled("map")
    if checked.variables.get(name, DYN).name == OPTIONAL == checked.type_of(expr).name:
        return _filled("X[?0]", X=expr)
    return None


def _make_searchable(checked: Checked, operand: Expr) -> None:
    type_ = checked.type_of(operand)
    if (type_.element if type_.name == OPTIONAL else type_) == DYN:
        operand.CopyFrom(_filled(_SEARCHABLE, X=operand))


def _declared(checked: Checked, expr: Expr) -> Type:
    """The type of a node as the schema gives it, which says more of lists than the checker's. Optionals are opened."""
    function, found = expr.call.function, checked.type_of(expr)
    if expr.ident.name in checked.variables:
        found = checked.variables[expr.ident.name]
    elif expr.HasField("select") and not expr.select.test_only:
        found = _member(_declared(checked, expr.select.operand), expr.select.field, found)
    elif function in ("_?._", "_[_]", "_[?_]"):
        found = _member(_declared(checked, expr.call.args[0]), expr.call.args[1].constant.string, found)
    elif function in _KEEP_THE_TYPE:
        found = _declared(checked, tree.operands(expr)[0])
    elif function == "_?_:_":
        found = _declared(checked, expr.call.args[1])
    return found.element if found.name == OPTIONAL else found


def _member(type_: Type, name: str, otherwise: Type) -> Type:
    return type_.element if type_.parameters else type_.fields.get(name, otherwise)


def _hides_optionals(checked: Checked) -> bool:
    """Whether an optional value gets into a list, a map or a `dyn`, after which types no longer show where it is."""
    for expr in tree.walk(checked.root):
        held = [each for index, each in enumerate(expr.list.elements) if index not in expr.list.optional_indices]
        held += [entry.value for entry in expr.map.entries if not entry.is_optional]
        if expr.call.function in ("dyn", "_?_:_") and checked.type_of(expr) == DYN:
            held += expr.call.args
        if any(checked.type_of(each).name == OPTIONAL for each in held):
            return True
    return False
