import json

import pytest
from kubernetes import client

RBAC = "rbac.authorization.k8s.io"
ROBOT = "system:serviceaccount:default:robot"
ACCOUNT = {"kind": "ServiceAccount", "metadata": {"name": "robot"}}


def rule(verbs, resources, group="", **more):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), **more}


def binding(user, role, kind="ClusterRole", namespace=None):
    return {
        "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
        "metadata": {"name": f"{user}-{role}", "namespace": namespace},
        "roleRef": {"kind": kind, "name": role},
        "subjects": [{"kind": "User", "name": user}],
    }


def granted(user, *rules, namespace=None):
    """A role of the user's name, and its binding."""
    kind = "Role" if namespace else "ClusterRole"
    role = {"kind": kind, "metadata": {"name": user, "namespace": namespace}, "rules": list(rules)}
    return [role, binding(user, user, kind, namespace)]


def who_am_i(api_client=None):
    return client.AuthenticationV1Api(api_client).create_self_subject_review({}).status.user_info


def refusal(call, *arguments, code=403):
    """The message with which a client's call fails."""
    with pytest.raises(client.ApiException) as caught:
        call(*arguments)
    assert caught.value.status == code
    return json.loads(caught.value.body)["message"]
