"""Resources that can only be created, and are never stored: bindings, and a client's questions about itself."""

from harness.api import Api
from harness.api.client import stand_in_object
from harness.api.kinds import Kind
from harness.core.action import Action
from harness.model.frozen import Json, replace
from harness.model.objects import Object, as_object

BINDING = Kind("v1", "Binding", "bindings")
_ACCESS = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False)
_IDENTITY = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)
KINDS = (BINDING, _ACCESS, _IDENTITY)

# A client is an administrator, whatever RBAC objects are stored.
REVIEWS: dict[Kind, Json] = {
    _ACCESS: {"allowed": True},
    _IDENTITY: {"userInfo": {"username": "kube-harness", "groups": ["system:masters", "system:authenticated"]}},
}


def review(api: Api, kind: Kind, body: Json) -> Object:
    """It is an `api.create`, so that a test can script a refusal."""
    question = as_object(kind.decode({**body, "apiVersion": kind.api_version, "kind": kind.kind}, None)[0])
    action = Action("api.create", api.actor, kind.kind, object=question)
    return api.reactors.step(action, lambda: replace(question, status=REVIEWS[kind]), stand_in_object)
