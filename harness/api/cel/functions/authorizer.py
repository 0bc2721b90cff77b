"""`authorizer.group('apps').resource('deployments').check('create').allowed()`, for admission.

A value is the attributes that were named so far, under the keys of a SubjectAccessReview's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import Any

from harness.api.cel.errors import TOO_COSTLY, EvaluationError
from harness.api.cel.functions.registry import function
from harness.api.cel.types import Type
from harness.api.validation.names import dns_label, dns_subdomain
from harness.model.frozen import Json

Authorize = Callable[[Json], tuple[bool, str]]
"""Gets `verb` with `path`, or with `group`, `resource`, `subresource`, `namespace` and `name`, if they were named.
`serviceAccount`, a namespace and a name, replaces the request's user. Returns whether it is allowed, and why."""

_AUTHORIZER, _PATH, _GROUP, _RESOURCE, _DECISION = (
    f"kubernetes.authorization.{name}"
    for name in ("Authorizer", "PathCheck", "GroupCheck", "ResourceCheck", "Decision")
)
AUTHORIZER = Type(_AUTHORIZER)
RESOURCE_CHECK = Type(_RESOURCE)
_MOST_CHECKS = 2
"""A third exceeds Kubernetes' limit on the cost of one expression."""
_current: ContextVar[Authorize] = ContextVar("authorize")


@contextmanager
def authorizing(authorize: Authorize | None, *, expressions: int) -> Iterator[None]:
    """Say who answers the checks of the expressions that are evaluated meanwhile."""
    checks = count(1)

    def answer(question: Json) -> tuple[bool, str]:
        assert authorize is not None, "the authorizer is declared only where there is one"
        if next(checks) > _MOST_CHECKS * expressions:
            raise EvaluationError(TOO_COSTLY)
        return authorize(question)

    token = _current.set(answer)
    try:
        yield
    finally:
        _current.reset(token)


def _with(key: str, attributes: Json, value: str) -> dict[str, Any]:
    if key in ("path", "resource") and not value.strip():
        raise EvaluationError(f"{key} must not be empty")
    return {**attributes, key: value}


function("path(string)", _PATH, on=_AUTHORIZER)(partial(_with, "path"))
function("group(string)", _GROUP, on=_AUTHORIZER)(partial(_with, "group"))
function("resource(string)", _RESOURCE, on=_GROUP)(partial(_with, "resource"))
for _key in ("subresource", "namespace", "name", "fieldSelector", "labelSelector"):
    function(f"{_key}(string)", _RESOURCE, on=_RESOURCE)(partial(_with, _key))


@function("serviceAccount(string, string)", _AUTHORIZER, on=_AUTHORIZER)
def _service_account(attributes: Json, namespace: str, name: str) -> dict[str, Any]:
    if dns_subdomain(name):
        raise EvaluationError("Invalid service account name")
    if dns_label(namespace):
        raise EvaluationError("Invalid service account namespace")
    return {"serviceAccount": [namespace, name]}


@function("check(string)", _DECISION, on=_PATH)
@function("check(string)", _DECISION, on=_RESOURCE)
def _check(attributes: Json, verb: str) -> dict[str, Any]:
    is_allowed, reason = _current.get()({**attributes, "verb": verb})
    return {"allowed": is_allowed, "reason": reason}


function("allowed()", "bool", on=_DECISION)(lambda decision: decision["allowed"])
function("reason()", "string", on=_DECISION)(lambda decision: decision["reason"])
# RBAC reads only its own objects, so it never fails to decide.
function("errored()", "bool", on=_DECISION)(lambda decision: False)
function("error()", "string", on=_DECISION)(lambda decision: "")
