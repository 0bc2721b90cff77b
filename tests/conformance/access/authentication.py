"""Conversations about who a user is."""

import base64

from tests.conformance.access.objects import AUTHENTICATION, WHO_AM_I, grant, named, namespace, rule

REVIEWS = f"{AUTHENTICATION}/tokenreviews"


def impersonation(session):
    scopes = rule("impersonate", "userextras/scopes", "authentication.k8s.io", "read")
    grant(session, "actor", rule("impersonate", "users groups", names="jane team"), scopes)
    for user, groups in (
        ("jane", []),
        ("jane", ["b", "cn=a,dc=b"]),
        ("jane", ["system:unauthenticated"]),
        ("jane", ["system:authenticated", "a"]),
        ("system:serviceaccount:a:b", []),
        ("system:serviceaccount:a:b", ["team"]),
        ("system:serviceaccount:a:B_", []),
        ("system:anonymous", ["system:masters"]),
        (None, ["team"]),
    ):
        session.ask("POST", WHO_AM_I, {}, user=user, groups=groups)
    more = [
        ("Impersonate-Uid", "7"),
        ("Impersonate-Extra-A.example%2FB", "1"),
        ("Impersonate-Extra-A.example%2FB", "2"),
    ]
    session.ask("POST", WHO_AM_I, {}, user="jane", headers=more)

    core = namespace(session, "acting")
    session.arrange("POST", f"{core}/serviceaccounts", named("actor"))
    subjects = [{"kind": "ServiceAccount", "namespace": "acting", "name": "actor"}]
    session.arrange("PATCH", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/actor", {"subjects": subjects})
    session.settle()
    token = session.arrange("POST", f"{core}/serviceaccounts/actor/token", {})["status"]["token"]
    for options in (
        {"user": "jane", "groups": ["team"]},
        {"user": "john"},
        {"user": "jane", "groups": ["system:masters"]},
        {"user": "system:serviceaccount:a:b"},
        {"user": "jane", "headers": [("Impersonate-Uid", "7")]},
        {"user": "jane", "headers": [("Impersonate-Extra-Scopes", "read")]},
        {"user": "jane", "headers": [("Impersonate-Extra-Scopes", "write")]},
    ):
        session.ask("POST", WHO_AM_I, {}, token=token, **options)


def token_requests(session):
    core = namespace(session, "tokens")
    request = f"{core}/serviceaccounts/robot/token"
    containers = [{"name": "a", "image": "a"}]
    for name in ("robot", "other"):
        session.arrange("POST", f"{core}/serviceaccounts", named(name))
        spec = {"serviceAccountName": name, "nodeName": "host", "containers": containers}
        session.arrange("POST", f"{core}/pods", named(name, spec=spec))
    session.arrange("POST", f"{core}/secrets", named("anchor"))
    session.arrange("POST", "/api/v1/nodes", named("host"))
    session.settle()
    session.ask("POST", f"{core}/serviceaccounts/absent/token", {})
    session.ask("POST", request, named("other"))
    session.ask("POST", f"{request}?dryRun=All", {})
    session.ask("GET", request)
    for spec in (
        {},
        {"audiences": ["vault", "mesh"], "expirationSeconds": 600},
        {"expirationSeconds": 599},
        {"expirationSeconds": 2**32 + 1},
        {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "robot"}},
        {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "other"}},
        {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "absent"}},
        {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor"}},
        {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor", "uid": "7"}},
        {"boundObjectRef": {"apiVersion": "v1", "kind": "Node", "name": "host"}},
        {"boundObjectRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}},
    ):
        answer = session.ask("POST", request, {"spec": spec})
        if answer["kind"] == "TokenRequest":
            token = answer["status"]["token"]
            session.ask("POST", WHO_AM_I, {}, token=token)
            session.ask("POST", REVIEWS, {"spec": {"token": token}})
            session.ask("POST", REVIEWS, {"spec": {"token": token, "audiences": ["mesh", "web"]}})
    session.ask("POST", REVIEWS, {"spec": {"token": "nonsense"}})
    session.ask("POST", REVIEWS, {})


def revoked_tokens(session):
    """Each token is first used after its end, since a real server remembers a good one for ten seconds."""
    core = namespace(session, "revoked")
    tokens = []
    for name in ("deleted", "replaced", "bound"):
        session.arrange("POST", f"{core}/serviceaccounts", named(name))
        session.arrange("POST", f"{core}/secrets", named(name))
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}
        tokens.append(session.arrange("POST", f"{core}/serviceaccounts/{name}/token", {"spec": spec}))
    for path in ("serviceaccounts/deleted", "serviceaccounts/replaced", "secrets/bound"):
        session.arrange("DELETE", f"{core}/{path}")
    session.arrange("POST", f"{core}/serviceaccounts", named("replaced"))
    session.settle()
    for token in tokens:
        session.ask("POST", REVIEWS, {"spec": {"token": token["status"]["token"]}})
        session.ask("GET", "/api", token=token["status"]["token"])


def token_secrets(session):
    core = namespace(session, "legacy")
    session.arrange("POST", f"{core}/serviceaccounts", named("robot"))
    session.settle()
    for name, account in (("used", "robot"), ("unused", "robot"), ("kept", "robot"), ("orphan", "absent")):
        metadata = {"name": name, "annotations": {"kubernetes.io/service-account.name": account}}
        session.arrange(
            "POST", f"{core}/secrets", {"metadata": metadata, "type": "kubernetes.io/service-account-token"}
        )
    session.settle()
    session.ask("GET", f"{core}/secrets/orphan")
    used, unused = (session.ask("GET", f"{core}/secrets/{name}")["data"]["token"] for name in ("used", "unused"))
    session.ask("POST", WHO_AM_I, {}, token=base64.b64decode(used).decode())
    session.arrange("DELETE", f"{core}/secrets/unused")
    session.settle()
    session.ask("POST", REVIEWS, {"spec": {"token": base64.b64decode(unused).decode()}})
    session.arrange("DELETE", f"{core}/serviceaccounts/robot")
    session.settle()
    session.ask("GET", f"{core}/secrets/kept")


CONVERSATIONS = (impersonation, token_requests, revoked_tokens, token_secrets)
