"""What the expressions of admission policies and of webhooks' match conditions can name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.api.cel.compiling import compile_expression
from harness.api.cel.errors import CannotEvaluate, CompileError
from harness.api.cel.functions.authorizer import AUTHORIZER, RESOURCE_CHECK
from harness.api.cel.types import DYN, STRING, Type, object_of
from harness.model.frozen import Json

if TYPE_CHECKING:
    from harness.api.cel.program import Program


def _record(*strings: str, **others: Type) -> Type:
    return object_of(dict.fromkeys(strings, STRING) | others)


_INT, _TIME = Type("int"), Type("timestamp")
_STRINGS = Type("list", (STRING,))
_LABELS = Type("map", (STRING, STRING))
_KIND = _record("group", "version", "kind")
_RESOURCE = _record("group", "version", "resource")
_REQUEST = _record(
    *("name", "namespace", "operation", "subResource", "requestSubResource"),
    kind=_KIND,
    resource=_RESOURCE,
    requestKind=_KIND,
    requestResource=_RESOURCE,
    userInfo=_record("username", "uid", groups=_STRINGS, extra=Type("map", (STRING, _STRINGS))),
    dryRun=Type("bool"),
    options=DYN,
)
_CONDITION = _record("type", "status", "reason", "message", lastTransitionTime=_TIME)
_NAMESPACE = _record(
    metadata=_record(
        *("name", "generateName", "namespace", "UID", "resourceVersion"),
        labels=_LABELS,
        annotations=_LABELS,
        finalizers=_STRINGS,
        generation=_INT,
        creationTimestamp=_TIME,
        deletionTimestamp=_TIME,
        deletionGracePeriodSeconds=_INT,
    ),
    spec=_record(finalizers=_STRINGS),
    status=_record("phase", conditions=Type("list", (_CONDITION,))),
)
_ALWAYS = {"object": DYN, "oldObject": DYN, "request": _REQUEST, "namespaceObject": _NAMESPACE}
_AUTHORIZERS = {"authorizer": AUTHORIZER, "authorizer.requestResource": RESOURCE_CHECK}


class AdmissionScope:
    """Compiles the expressions of one policy or webhook. Its methods raise `CompileError` or `CannotEvaluate`."""

    def __init__(self, has_params: bool, variables: Iterable[Json] = ()) -> None:
        self._declared = _ALWAYS | ({"params": DYN} if has_params else {})
        self._definitions: dict[str, Program] = {}
        self._unknown: set[str] = set()
        self._has_variables = False
        for variable in variables:
            with suppress(CompileError, CannotEvaluate):
                self.define(variable["name"], variable["expression"])

    def define(self, name: str, text: str) -> None:
        """Add one of a policy's `variables`. If it fails it is still declared, so that no other is blamed."""
        self._has_variables = True
        program = compile_expression("dyn(null)", {})
        try:
            program = self._compile(text, (), has_authorizer=True)
        except CannotEvaluate:
            self._unknown.add(name)
            raise
        finally:
            if name.isascii() and name.isidentifier():
                self._definitions[name] = program

    def condition(self, text: str) -> Program:
        return self._compile(text, ("bool",), has_authorizer=True)

    def message(self, text: str) -> Program:
        return self._compile(text, ("string",), has_authorizer=False)

    def audit_annotation(self, text: str) -> Program:
        return self._compile(text, ("string", "null_type"), has_authorizer=True)

    def _compile(self, text: str, results: tuple[str, ...], *, has_authorizer: bool) -> Program:
        for name in re.findall(r"\bvariables\.(\w+)", text):
            if name in self._unknown:
                raise CannotEvaluate(f"its variable {name} can't be compiled")
        declared = self._declared | _AUTHORIZERS if has_authorizer else self._declared
        try:
            program = compile_expression(text, declared, self._definitions.items() if self._has_variables else None)
        except CompileError as error:
            raise CompileError(f"compilation failed: {error}") from None
        if results and not program.may_give(*results):
            wanted = results[0] if len(results) == 1 else f"one of [{' '.join(results)}]"
            raise CompileError(f"must evaluate to {wanted} but got {program.result}")
        return program
