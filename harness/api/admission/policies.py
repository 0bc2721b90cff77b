"""The ValidatingAdmissionPolicy plugin: each binding applies its policy, once for each of its parameters.

All bindings are evaluated, so that every warning is given, and the first denial is the answer. Where a real server
takes them in no fixed order, they go by name.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from harness.api import errors
from harness.api.admission.configurations import BINDINGS, POLICIES
from harness.api.admission.matching import ExpressionFailed, conditions_hold, evaluate, match
from harness.api.admission.requests import AdmissionRequest
from harness.api.kinds import Kind
from harness.api.validation.cel_rules import usable_message
from harness.api.versions import as_version, stored_resource
from harness.api.write import Write
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, derived
from harness.model.objects import Object
from harness.model.selectors import label_selector

if TYPE_CHECKING:
    from harness.api.cel import AdmissionScope, Variables

_CODES = {"Forbidden": 403, "Invalid": 422, "RequestEntityTooLarge": 413, "Unauthorized": 401}


class _Failure(NamedTuple):
    message: str
    reason: str = "Invalid"
    always_denies: bool = False
    """Whatever the binding's `validationActions` say."""


class _Misconfigured(Exception):
    """A binding's parameters can't be had."""


def validate(write: Write) -> None:
    if write.kind.resource in (POLICIES, BINDINGS):
        return  # So that a broken policy can always be mended.
    denials: list[_Failure] = []
    policies, bindings = write.objects(POLICIES), write.objects(BINDINGS).values()
    for binding in sorted(bindings, key=lambda binding: (binding["spec"]["policyName"], binding.name)):
        policy = policies.get(("", binding["spec"]["policyName"]))
        if policy is not None and (request := match(write, policy["spec"]["matchConstraints"])):
            denials += _denials(request, policy, binding)
    if denials:
        message, reason, _ = denials[0]
        refusal = errors.forbidden(write.kind, write.new.name, message)
        details = refusal.details | {"causes": [{"message": message}]}
        raise ApiError(_CODES[reason], refusal.message, reason=reason, details=details)


def _denials(request: AdmissionRequest, policy: Object, binding: Object) -> Iterator[_Failure]:
    write, spec, actions = request.write, policy["spec"], binding["spec"]["validationActions"]
    subject = f"ValidatingAdmissionPolicy '{policy.name}'"
    kind = _parameter_kind(write, spec)
    if "paramKind" in spec and kind is None:
        group, _, version = spec["paramKind"]["apiVersion"].rpartition("/")
        why = f"failed to find resource referenced by paramKind: '{group}/{version}, Kind={spec['paramKind']['kind']}'"
        yield from _unless_ignored(spec, _Failure(f"{subject} denied request: failed to configure policy: {why}"))
        return
    if not match(write, binding["spec"].get("matchResources", EMPTY)):
        return
    subject += f" with binding '{binding.name}'"
    try:
        parameters = _parameters(request, kind, binding["spec"].get("paramRef"))
        failures = [failure for params in parameters for failure in _failures(request, spec, params)]
    except _Misconfigured as error:
        failures = _unless_ignored(spec, _Failure(f"failed to configure binding: {error}", always_denies=True))
    for failure in failures:
        if failure.always_denies or "Deny" in actions:
            yield failure._replace(message=f"{subject} denied request: {failure.message}")
        elif "Warn" in actions:
            write.warn(f"Validation failed for {subject}: {failure.message}")


def _unless_ignored(spec: Json, failure: _Failure) -> list[_Failure]:
    return [] if spec["failurePolicy"] == "Ignore" else [failure]


def _parameter_kind(write: Write, spec: Json) -> Kind | None:
    try:
        return write.kinds.of(spec["paramKind"]) if "paramKind" in spec else None
    except ValueError:
        return None


def _parameters(request: AdmissionRequest, kind: Kind | None, reference: Json | None) -> Sequence[Json | None]:
    if kind is None or reference is None:
        return [None]
    namespace = reference.get("namespace", "")
    if kind.namespaced and not (namespace := namespace or request.namespace):
        raise _Misconfigured("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
    if namespace and not kind.namespaced:
        raise _Misconfigured("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
    objects = request.write.objects(stored_resource(kind))
    if "name" in reference:
        keys = [(namespace, reference["name"])]
    else:
        selector = label_selector(reference["selector"])
        keys = sorted(key for key, obj in objects.items() if key[0] == namespace and selector.matches(obj.labels))
    found = [as_version(kind, objects[key]) for key in keys if key in objects]
    if not found and reference.get("parameterNotFoundAction") == "Deny":
        raise _Misconfigured("no params found for policy binding with `Deny` parameterNotFoundAction")
    return found


@derived
def _scope(spec: Json) -> AdmissionScope:
    from harness.api import cel

    return cel.AdmissionScope("paramKind" in spec, spec.get("variables", ()))


def _failures(request: AdmissionRequest, spec: Json, params: Json | None) -> Iterator[_Failure]:
    try:
        if not conditions_hold(request, spec.get("matchConditions", ()), params):
            return
    except ExpressionFailed as error:
        yield from _unless_ignored(spec, _Failure(str(error)))
        return
    namespaces = request.write.objects("namespaces")
    variables = request.variables(params, namespaces.get(("", request.namespace)) if request.kind.namespaced else None)
    scope = _scope(spec)
    for validation in spec.get("validations", ()):
        try:
            if evaluate(request, scope.condition, validation["expression"], variables) is False:
                yield _Failure(_message(request, scope, validation, variables), validation.get("reason", "Invalid"))
        except ExpressionFailed as error:
            yield from _unless_ignored(spec, _Failure(str(error)))
    # There is no audit log, but an annotation that fails still denies.
    for annotation in spec.get("auditAnnotations", ()):
        try:
            evaluate(request, scope.audit_annotation, annotation["valueExpression"], variables)
        except ExpressionFailed as error:
            yield from _unless_ignored(spec, _Failure(str(error), always_denies=True))


def _message(request: AdmissionRequest, scope: AdmissionScope, validation: Json, variables: Variables) -> str:
    message = ""
    if validation.get("messageExpression"):
        with suppress(ExpressionFailed):
            message = usable_message(evaluate(request, scope.message, validation["messageExpression"], variables))
    return message or validation.get("message", "").strip() or f"failed expression: {validation['expression'].strip()}"
