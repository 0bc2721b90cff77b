"""The answers to reviews: questions about identity and access, which are created but never stored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.api import errors
from harness.api.access import rbac, tokens
from harness.api.access.attributes import Attributes
from harness.api.call import Call
from harness.api.server import ApiServer
from harness.api.users import User
from harness.api.validation.causes import Cause, invalid
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, freeze, replace
from harness.model.objects import Object, with_metadata

_RESOURCE_KEYS = ("group", "resource", "subresource", "namespace", "name")


def answer(server: ApiServer, call: Call[Any]) -> Object:
    """The call's body is the decoded review."""
    review: Object = call.body
    match call.kind.kind:
        case "SelfSubjectReview":
            review = with_metadata(review, creationTimestamp=server.runtime.clock.timestamp)
            status: Json = {"userInfo": call.user.to_user_info()}
        case "TokenReview":
            status = _token_status(server, review["spec"])
        case "SelfSubjectRulesReview":
            status = _rules_status(server, call.user, review["spec"].get("namespace", ""))
            review = replace(review, spec=EMPTY)
        case _:
            status = _access_status(server, call)
    return replace(review, status=freeze(status))


def _token_status(server: ApiServer, spec: Json) -> Json:
    token, audiences = spec.get("token"), spec.get("audiences", ())
    if not token:
        raise ApiError(400, "token is required for TokenReview in authentication")
    owner = server.access.static_tokens.get(token) or server.access.connection_tokens.get(token)
    if owner is not None and (not audiences or tokens.ISSUER in audiences):
        proof = tokens.Authenticated(owner, [tokens.ISSUER])
    elif not tokens.is_ours(token):
        return {"user": {}, "error": "invalid bearer token"}
    else:
        try:
            proof = tokens.authenticate(server.store, server.runtime.clock, token, audiences)
        except tokens.InvalidToken as error:
            return {"user": {}, "error": f"[invalid bearer token, {error}]"}
    return {"authenticated": True, "user": proof.user.to_user_info(), "audiences": proof.audiences}


def _rules_status(server: ApiServer, user: User, namespace: str) -> Json:
    if not namespace:
        raise ApiError(400, "no namespace on request")
    grants = list(rbac.grants(server.store, user, namespace))
    rules = [rule for grant in grants for rule in grant.rules or ()]
    status = {
        "resourceRules": [rule for rule in rules if rule.get("resources")],
        "nonResourceRules": [rule for rule in rules if rule.get("nonResourceURLs")],
        "incomplete": False,
    }
    absent = rbac.absent_roles(grants)
    return status | {"evaluationError": absent} if absent else status


def _access_status(server: ApiServer, call: Call[Any]) -> Json:
    spec = call.body["spec"]
    if causes := list(_faults(call)):
        raise errors.invalid_value("", call.kind.group, "", causes)
    user = call.user
    if call.kind.kind != "SelfSubjectAccessReview":
        user = User(spec.get("user", ""), tuple(spec.get("groups", ())))
    if (about := spec.get("resourceAttributes")) is not None:
        asked = Attributes(user, about.get("verb", ""), **{key: about.get(key, "") for key in _RESOURCE_KEYS})
    else:
        about = spec["nonResourceAttributes"]
        asked = Attributes(user, about.get("verb", ""), path=about.get("path", ""))
    verdict = server.access.decide(asked)
    return {"allowed": verdict.allowed, "reason": verdict.reason} if verdict.reason else {"allowed": verdict.allowed}


def _faults(call: Call[Any]) -> Iterator[Cause]:
    metadata, spec = call.body["metadata"], call.body["spec"]
    resource, other = spec.get("resourceAttributes"), spec.get("nonResourceAttributes")
    shown = None if other is None else {"Path": other.get("path", ""), "Verb": other.get("verb", "")}
    if resource is not None and other is not None:
        yield invalid("spec.nonResourceAttributes", shown, "cannot be specified in combination with resourceAttributes")
    if resource is None and other is None:
        why = "exactly one of nonResourceAttributes or resourceAttributes must be specified"
        yield invalid("spec.resourceAttributes", None, why)
    if call.kind.kind != "SelfSubjectAccessReview" and not (spec.get("user") or spec.get("groups")):
        yield invalid("spec.user", "", "at least one of user or group must be specified")
    if metadata.keys() - {"namespace", "managedFields"}:
        yield invalid("metadata", metadata, "must be empty except for namespace" if call.key[0] else "must be empty")
    if call.kind.namespaced:
        if resource is not None and (namespace := resource.get("namespace", "")) != call.key[0]:
            yield invalid("spec.resourceAttributes.namespace", namespace, "must match metadata.namespace")
        if other is not None:
            yield invalid("spec.nonResourceAttributes", shown, "disallowed on this kind of request")
