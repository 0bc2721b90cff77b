"""The rules of ValidatingAdmissionPolicies and their bindings. A policy's expressions must compile."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, under
from harness.api.validation.cel_definitions import message_faults
from harness.api.validation.checks import each, holds, one_of, repeats, required, struct, unique, unless_empty
from harness.api.validation.metadata import Rules, selector
from harness.api.validation.names import dns_subdomain, kind_name, letter_label, path_segment, qualified_name
from harness.api.validation.webhooks import (
    expression_faults,
    failure_policy,
    match_conditions,
    matching,
    resource_rule,
)
from harness.model.frozen import EMPTY, Json

_MOST_ANNOTATIONS = 20
_LONGEST_VALUE_EXPRESSION = 5 * 1024

_reason = struct(reason=one_of("Forbidden", "Invalid", "RequestEntityTooLarge"))
_named_rule = struct(resource_rule, resourceNames=each(path_segment, unique()))
_resources = struct(matching, resourceRules=each(_named_rule), excludeResourceRules=each(_named_rule))


def _api_version(text: str) -> Iterator[Cause]:
    group, _, version = text.rpartition("/")
    if "/" in group:
        yield invalid("", text, f"unexpected GroupVersion string: {text}")
        return
    if group:
        yield from dns_subdomain(group)
    yield from letter_label(version) if version else [invalid("", text, "version must be specified")]


def _checks_something(spec: Json) -> Causes:
    keys = ("validations", "auditAnnotations")
    if spec.keys() & keys:
        return []
    return [missing(key, "validations or auditAnnotations must contain at least one item") for key in keys]


def _expression(entry: Json, key: str, compile_text: Callable[[str], object]) -> Causes:
    if not entry[key].strip():
        return [missing(key, f"{key} is not specified")]
    return under(key, expression_faults(entry[key], compile_text))


def _expressions(spec: Json) -> Iterator[Cause]:
    from harness.api import cel

    has_params = "paramKind" in spec
    scope = cel.AdmissionScope(has_params)
    yield from under("matchConditions", match_conditions(has_params=has_params)(spec.get("matchConditions", [])))
    for index, variable in enumerate(spec.get("variables", ())):
        name = variable["name"]
        if not name.strip():
            yield missing(f"variables[{index}].name", "name is not specified")
        elif not cel.is_identifier(name):
            yield invalid(f"variables[{index}].name", name, "must be a valid CEL identifier")
        yield from under(f"variables[{index}]", _expression(variable, "expression", partial(scope.define, name)))
    for index, validation in enumerate(spec.get("validations", ())):
        causes = [*_expression(validation, "expression", scope.condition)]
        if (text := validation.get("messageExpression", "")).isspace():
            causes.append(invalid("messageExpression", text, "must be non-empty if specified"))
        elif text:
            causes += _expression(validation, "messageExpression", scope.message)
        causes += message_faults(validation.get("message", ""))
        yield from under(f"validations[{index}]", [*causes, *_reason(validation)])
    for index, annotation in enumerate(spec.get("auditAnnotations", ())):
        field = f"auditAnnotations[{index}]"
        if len(annotation["valueExpression"].strip()) > _LONGEST_VALUE_EXPRESSION:
            yield missing(f"{field}.valueExpression", f"must not exceed {_LONGEST_VALUE_EXPRESSION} bytes in length")
        else:
            yield from under(field, _expression(annotation, "valueExpression", scope.audit_annotation))


def _annotation_keys(policy: Json) -> Iterator[Cause]:
    annotations = policy.get("spec", EMPTY).get("auditAnnotations", ())
    keys = [annotation["key"] for annotation in annotations]
    if len(keys) > _MOST_ANNOTATIONS:
        detail = f"must not have more than {_MOST_ANNOTATIONS} auditAnnotations"
        yield invalid("spec.auditAnnotations", annotations, detail)
    for index, key in enumerate(keys):
        name = policy["metadata"].get("name", "")
        yield from under(f"spec.auditAnnotations[{index}].key", qualified_name(f"{name}/{key}"))
    yield from (duplicate(f"spec.auditAnnotations[{index}].key", key) for index, key in repeats(keys))


def _one_parameter_source(reference: Json) -> Iterator[Cause]:
    if "name" not in reference and "selector" not in reference:
        yield missing("", "one of name or selector must be specified")
    elif "name" in reference and "selector" in reference:
        yield from (forbidden(key, "name and selector are mutually exclusive") for key in ("name", "selector"))


_policy_spec = struct(
    _checks_something,
    _expressions,
    failurePolicy=failure_policy,
    paramKind=struct(apiVersion=required(_api_version), kind=required(kind_name)),
    matchConstraints=required(struct(_resources, resourceRules=required())),
)
_binding_spec = struct(
    policyName=required(dns_subdomain),
    matchResources=_resources,
    paramRef=struct(
        _one_parameter_source,
        name=unless_empty(path_segment),
        selector=selector,
        parameterNotFoundAction=required(one_of("Deny", "Allow")),
    ),
    validationActions=required(
        each(one_of("Audit", "Deny", "Warn"), unique()),
        holds(
            lambda actions: not {"Deny", "Warn"} <= {*actions},
            "must not contain both Deny and Warn (repeating the same validation failure information in the API "
            "response and headers serves no purpose)",
        ),
        detail="at least one validation action is required",
    ),
)
ADMISSION_POLICY = Rules(struct(_annotation_keys, spec=_policy_spec), allows_bare_finalizers=True)
ADMISSION_POLICY_BINDING = Rules(struct(spec=_binding_spec), allows_bare_finalizers=True)
