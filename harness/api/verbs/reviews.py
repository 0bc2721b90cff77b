"""Reviews and token requests, which are created but never stored. The code that answers them is imported on use."""

from __future__ import annotations

from typing import Any

from harness.api.call import Call, Result
from harness.api.kinds import Kind
from harness.api.server import ApiServer

_AUTHORIZATION = "authorization.k8s.io/v1"
_AUTHENTICATION = "authentication.k8s.io/v1"
KINDS = (
    Kind(_AUTHORIZATION, "LocalSubjectAccessReview", "localsubjectaccessreviews"),
    Kind(_AUTHORIZATION, "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False),
    Kind(_AUTHORIZATION, "SelfSubjectRulesReview", "selfsubjectrulesreviews", namespaced=False),
    Kind(_AUTHORIZATION, "SubjectAccessReview", "subjectaccessreviews", namespaced=False),
    Kind(_AUTHENTICATION, "SelfSubjectReview", "selfsubjectreviews", namespaced=False),
    Kind(_AUTHENTICATION, "TokenReview", "tokenreviews", namespaced=False),
)


def answer(server: ApiServer, call: Call[Any]) -> Result:
    from harness.api.access import reviews

    return Result(reviews.answer(server, call), 201)


def issue_token(server: ApiServer, call: Call[Any]) -> Result:
    from harness.api.access import token_requests

    return token_requests.issue(server, call)
