"""The paths and objects that the conversations share."""

RBAC = "/apis/rbac.authorization.k8s.io/v1"
AUTHENTICATION = "/apis/authentication.k8s.io/v1"
AUTHORIZATION = "/apis/authorization.k8s.io/v1"
WHO_AM_I = f"{AUTHENTICATION}/selfsubjectreviews"


def named(name, **rest):
    return {"metadata": {"name": name}, **rest}


def rule(verbs, resources, group="", names=""):
    made = {"verbs": verbs.split(), "apiGroups": [group], "resources": resources.split()}
    return made | {"resourceNames": names.split()} if names else made


def binding(name, role, user, kind="ClusterRole"):
    return named(name, roleRef={"kind": kind, "name": role}, subjects=[{"kind": "User", "name": user}])


def grant(session, user, *rules, namespace=None):
    """Give a user a role of their own name."""
    kind = "Role" if namespace else "ClusterRole"
    path = f"{RBAC}/namespaces/{namespace}/role" if namespace else f"{RBAC}/clusterrole"
    session.arrange("POST", f"{path}s", named(user, rules=list(rules)))
    session.arrange("POST", f"{path}bindings", binding(user, user, user, kind))


def namespace(session, name):
    """Create it, and return the path of its core objects."""
    session.arrange("POST", "/api/v1/namespaces", named(name))
    return f"/api/v1/namespaces/{name}"
