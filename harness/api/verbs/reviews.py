"""A client's questions about itself, which are created but never stored."""

from typing import Any

from harness.api.call import Call, Result
from harness.api.kinds import Kind
from harness.model.frozen import replace

_ACCESS = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False)
_IDENTITY = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)
KINDS = (_ACCESS, _IDENTITY)


def answer(call: Call[Any]) -> Result:
    """Everything is allowed, whatever RBAC objects are stored."""
    status = {"allowed": True} if call.kind is _ACCESS else {"userInfo": call.user.to_user_info()}
    return Result(replace(call.body, status=status), 201)
