"""Which writes a policy, a binding or a webhook is for: its rules, its selectors and its match conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from harness.api.admission.requests import AdmissionRequest
from harness.api.kinds import Kind
from harness.api.versions import stored_resource
from harness.api.write import Write
from harness.model.frozen import EMPTY, Json
from harness.model.selectors import label_selector

if TYPE_CHECKING:
    from harness.api.cel import Variables
    from harness.api.cel.program import Program


class ExpressionFailed(Exception):
    """An expression gave an error, so the failure policy decides. Its text is the real server's."""


def match(write: Write, criteria: Json, *, is_mutating: bool = False) -> AdmissionRequest | None:
    """The request in the version that the rules name, or `None` if the write is not meant.

    `criteria` is a webhook, or the `matchConstraints` of a policy, or the `matchResources` of a binding. Only the last
    may have no rules and still match, so a caller must pass over a webhook that has none.
    """
    if write.subresource != write.call.subresource:
        return None  # The update that a write to `scale` makes. The Scale itself was admitted already.
    policy = criteria.get("matchPolicy", "Equivalent")
    rules = criteria.get("rules") or criteria.get("resourceRules")
    kind = _matched_kind(write, rules, policy) if rules else write.kind
    if kind is None or _matched_kind(write, criteria.get("excludeResourceRules", ()), policy):
        return None
    request = AdmissionRequest(write, kind, is_mutating=is_mutating)
    is_selected = _selects_namespace(request, criteria.get("namespaceSelector"))
    return request if is_selected and _selects_object(request, criteria.get("objectSelector")) else None


def conditions_hold(request: AdmissionRequest, conditions: Sequence[Json], params: Json | None = None) -> bool:
    """Whether all `matchConditions` are true. Raises `ExpressionFailed`, unless another condition is false."""
    if not conditions:
        return True
    from harness.api import cel

    scope, variables = cel.AdmissionScope(has_params=True), request.variables(params)
    failures = []
    for condition in conditions:
        try:
            if not evaluate(request, scope.condition, condition["expression"], variables):
                return False
        except ExpressionFailed as failure:
            failures.append(str(failure))
    if failures:
        raise ExpressionFailed(failures[0] if len(failures) == 1 else f"[{', '.join(failures)}]")
    return True


def evaluate(
    request: AdmissionRequest, compile_text: Callable[[str], Program], text: str, variables: Variables
) -> object:
    """The value of an expression. One that can't be evaluated here warns, and gives `None`."""
    from harness.api import cel

    try:
        return compile_text(text).evaluate(variables)
    except cel.CompileError as error:
        raise ExpressionFailed(f"compilation error: {error}") from None
    except cel.EvaluationError as error:
        raise ExpressionFailed(f"expression '{text}' resulted in error: {error}") from None
    except cel.CannotEvaluate as reason:
        request.write.cannot_evaluate(text, str(reason))
        return None


def _matched_kind(write: Write, rules: Sequence[Json], match_policy: str) -> Kind | None:
    """The version that was written to, or else the first other version of its resource that a rule names."""
    relevant = [rule for rule in rules if _covers_request(rule, write)]
    if any(_covers_kind(rule, write.kind) for rule in relevant):
        return write.kind
    if not relevant or match_policy == "Exact":
        return None
    resource = stored_resource(write.kind)
    versions = [kind for kind in write.kinds if stored_resource(kind) == resource]
    return next((kind for rule in relevant for kind in versions if _covers_kind(rule, kind)), None)


def _lists(entries: Sequence[str], value: str) -> bool:
    return value in entries or "*" in entries


def _covers_kind(rule: Json, kind: Kind) -> bool:
    return _lists(rule["apiGroups"], kind.group) and _lists(rule["apiVersions"], kind.version)


def _covers_request(rule: Json, write: Write) -> bool:
    scope = "Namespaced" if write.kind.namespaced else "Cluster"
    if not _lists(rule["operations"], write.operation) or rule.get("scope", "*") not in ("*", scope):
        return False
    if rule.get("resourceNames") and write.new.name not in rule["resourceNames"]:
        return False
    paths = (entry.partition("/") for entry in rule["resources"])
    return any(
        resource in ("*", write.kind.plural) and subresource in ("*", write.subresource or "")
        for resource, _, subresource in paths
    )


def _selects_namespace(request: AdmissionRequest, selector: Json | None) -> bool:
    """Objects that are in no namespace always pass. A Namespace is judged by the labels that it is about to have."""
    write = request.write
    if not selector or not request.namespace:
        return True
    if write.kind.resource == "namespaces" and write.subresource is None:
        return label_selector(selector).matches(write.new.labels)
    namespace = write.objects("namespaces").get(("", request.namespace))
    return label_selector(selector).matches(EMPTY if namespace is None else namespace.labels)


def _selects_object(request: AdmissionRequest, selector: Json | None) -> bool:
    """Either the new object or the old may match. What has no metadata, such as the options of an exec, never does."""
    if not selector:
        return True
    objects = (obj for obj in (request.object, request.old_object) if obj is not None and "metadata" in obj)
    return any(label_selector(selector).matches(obj["metadata"].get("labels", EMPTY)) for obj in objects)
