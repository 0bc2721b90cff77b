"""A service account's `token` subresource."""

from __future__ import annotations

from harness.api import errors
from harness.api.access import tokens
from harness.api.call import Call, Result
from harness.api.options import WriteOptions
from harness.api.server import ApiServer
from harness.api.validation.causes import invalid
from harness.core.errors import ApiError
from harness.model.frozen import FrozenDict, Json, freeze
from harness.model.objects import Object, with_metadata

_DEFAULT_SECONDS = 3600


def issue(server: ApiServer, call: Call[WriteOptions]) -> Result:
    """The call's body is the decoded TokenRequest."""
    request, clock = call.body, server.runtime.clock
    account = server.get(call.kind, call.key)
    spec = {"audiences": None, "expirationSeconds": _DEFAULT_SECONDS, "boundObjectRef": None, **request["spec"]}
    spec["audiences"] = spec["audiences"] or [tokens.ISSUER]
    _validate(request, spec["expirationSeconds"], account)
    bound_to = {} if spec["boundObjectRef"] is None else _bound_to(server, account, spec["boundObjectRef"])
    seconds = spec["expirationSeconds"]
    token = tokens.bound_token(account, bound_to, spec["audiences"], seconds, clock, server.generator.uid())
    status = FrozenDict(token=token, expirationTimestamp=clock.timestamp_in(seconds))
    answer = Object(request, spec=freeze(spec), status=status)
    return Result(with_metadata(answer, name=account.name, uid=account.uid, creationTimestamp=clock.timestamp), 201)


def _validate(request: Object, seconds: int, account: Object) -> None:
    name = ""
    if request.name and request.name != account.name:
        name = account.name
        cause = invalid("metadata.name", request.name, "must match the service account name if specified")
    elif seconds < 600:
        cause = invalid("spec.expirationSeconds", seconds, "may not specify a duration less than 10 minutes")
    elif seconds > 2**32:
        cause = invalid("spec.expirationSeconds", seconds, "may not specify a duration larger than 2^32 seconds")
    else:
        return
    raise errors.invalid_value("TokenRequest", "authentication.k8s.io", name, [cause])


def _bound_to(server: ApiServer, account: Object, reference: Json) -> dict[str, Json]:
    """The claims for the object that the token will not outlive."""
    group, _, version = reference.get("apiVersion", "").rpartition("/")
    noun = reference.get("kind", "")
    if group or noun not in ("Pod", "Secret", "Node"):
        raise ApiError(400, f"cannot bind token to object of type {group}/{version}, Kind={noun}")
    kind = server.kinds.named(noun)
    anchor = server.get(kind, (account.namespace, reference.get("name", "")))
    claims = {noun.lower(): tokens.reference_to(anchor)}
    if noun == "Pod":
        if anchor["spec"].get("serviceAccountName") != account.name:
            why = "to pod running with different serviceaccount name."
            raise ApiError(400, f'cannot bind token for serviceaccount "{account.name}" {why}')
        if node_name := anchor["spec"].get("nodeName"):
            node = server.find(server.kinds.named("Node"), ("", node_name))
            claims["node"] = {"name": node_name} if node is None else tokens.reference_to(node)
    if reference.get("uid", anchor.uid) != anchor.uid:
        why = (
            f"the UID in the bound object reference ({reference['uid']}) does not match the UID in record. "
            "The object might have been deleted and then recreated"
        )
        raise errors.conflict(kind, anchor.name, why, noun)
    return claims
