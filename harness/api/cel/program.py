"""`Program`: a compiled expression."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

from cel_expr_python import cel
from google.protobuf.message import DecodeError

from harness.api.cel import tree
from harness.api.cel.checker import Checked, check
from harness.api.cel.cost import estimate_cost
from harness.api.cel.errors import CannotEvaluate, EvaluationError
from harness.api.cel.functions.authorizer import authorizing
from harness.api.cel.literals import check_literals
from harness.api.cel.rewriting import RUNTIME, Rewriter
from harness.api.cel.tree import Expr
from harness.api.cel.types import DYN, Type, object_of
from harness.api.cel.values import Variables, to_cel

_KUBERNETES_WORDING = {
    r'Key not found in map : "?(.*?)"?': r"no such key: \1",
    r"No matching overloads found.*\bsize\(.*": "no such overload: size",
    r"No matching overloads found : (?:[_!@<-]|.*\b(?:contains|endsWith|matches|startsWith)\().*": "no such overload",
    r"No matching overloads found : \((\w+)\)\.(\w+)\(\)": r"no such overload: \2(\1)",
    r"No matching overloads found : \((\w+)\)\.(\w+)\((.*)": r"no such overload: \2(\1, \3",
    r"No matching overloads found ?(.*)": r"no such overload\1",
    r"Index error: index=(-?\d+).*": r"index out of bounds: \1",
    r"Applying SELECT to non-message type": "no such key: the value is null, or no object",
    r"divide by zero": "division by zero",
}


class Program:
    """An expression that compiles. It holds no state, so clusters share it."""

    def __init__(self, checked: Checked, definitions: Mapping[str, Program]) -> None:
        self.text = checked.text
        self.result = checked.type_of(checked.root)
        self.checked = checked
        nodes = list(tree.walk(checked.root))
        named = {each.select.field for each in nodes if each.select.operand.ident.name == "variables"}
        direct = [program for name, program in definitions.items() if name in named]
        self.definitions: dict[str, Program] = {
            name: program
            for name, program in definitions.items()
            if name in named or any(name in each.definitions for each in direct)
        }
        self.has_exact_types: bool = checked.has_exact_types and all(each.has_exact_types for each in direct)
        names = {each.ident.name for each in nodes}.union(*(each.reads for each in direct))
        self.reads: Mapping[str, Type] = {
            name: type_ for name, type_ in checked.variables.items() if name in names and name != "variables"
        }

    def may_give(self, *type_names: str) -> bool:
        """Whether the result is known to be of one of these types, or is only unknown to this implementation."""
        return self.result.name in type_names or (self.result == DYN and not self.has_exact_types)

    @cached_property
    def cost(self) -> int:
        """At worst, for a rule in a definition."""
        return estimate_cost(self.checked)

    def evaluate(self, variables: Variables) -> Any:
        """The result, if it is a scalar. Raises `EvaluationError` or `CannotEvaluate`."""
        values = {name: variables.get(name, type_) for name, type_ in self.reads.items()}
        # A policy's variables have cost limits of their own, but are evaluated as a part of the expression.
        with authorizing(variables.authorize, expressions=1 + len(self.definitions)):
            return self._plan.run(values)

    @cached_property
    def _plan(self) -> _Plan:
        definitions = {name: program.checked for name, program in self.definitions.items()}
        return _Plan(Rewriter(self.checked, definitions), self.checked.root)


class _Plan:
    """A tree as the library's runtime holds it."""

    def __init__(self, rewriter: Rewriter, root: Expr) -> None:
        try:
            self._expression = RUNTIME.deserialize(tree.write(rewriter.rewrite(root)))
        except (DecodeError, RuntimeError):
            raise CannotEvaluate("it is nested too deeply") from None
        self._callbacks: list[Callable[..., Any]] = rewriter.callbacks

    def run(self, values: Mapping[str, Any]) -> Any:
        escaped: list[BaseException] = []

        def call_back(index: int, arguments: list[Any]) -> Any:
            try:
                return to_cel(self._callbacks[index](*arguments))
            except BaseException as error:
                if not isinstance(error, EvaluationError):
                    escaped.append(error)  # The library makes any exception a value, which `||` may absorb.
                raise

        function = cel.Function("python", [cel.Type.INT, cel.Type.LIST], False, call_back)
        try:
            result = self._expression.eval(data=values, functions=[function])
        except RuntimeError as error:
            is_long = "Iteration budget" in str(error)
            raise CannotEvaluate("it takes 10,000 iterations or more" if is_long else str(error)) from None
        if escaped:
            raise escaped[0]
        if result.type() == cel.Type.ERROR:
            raise EvaluationError(_reworded(result.value()))
        return result.value()


def _reworded(error: str) -> str:
    message = re.sub(r"^[A-Z_]+: ", "", error)
    if message.startswith("No matching overloads"):
        message = message.replace("int64", "int")
    for pattern, wording in _KUBERNETES_WORDING.items():
        if found := re.fullmatch(pattern, message):
            return found.expand(wording)
    return message


@lru_cache(maxsize=4096)
def compile_program(
    text: str, variables: tuple[tuple[str, Type], ...], definitions: tuple[tuple[str, Program], ...] | None
) -> Program:
    declared = dict(variables)
    if definitions is not None:
        declared["variables"] = object_of({name: _as_variable(program.result) for name, program in definitions})
    checked = check(text, declared)
    check_literals(checked, lambda expr: _Plan(Rewriter(checked, {}), expr).run({}))
    return Program(checked, dict(definitions or ()))


def _as_variable(type_: Type) -> Type:
    """Kubernetes remembers only the scalars, lists and maps in the type of a policy's variable."""
    if type_.name == "list" or (type_.name == "map" and type_.parameters[0].name == "string"):
        return Type(type_.name, tuple(map(_as_variable, type_.parameters)))
    is_scalar = type_.name in ("bool", "bytes", "double", "duration", "int", "string", "timestamp", "uint")
    return type_ if is_scalar else DYN
