"""Conversations about what a user may do."""

from tests.conformance.access.objects import AUTHORIZATION, RBAC, binding, grant, named, namespace, rule

GROUP = "rbac.authorization.k8s.io"


def refusals(session):
    core = namespace(session, "refusals")
    for method, path in [
        ("GET", "/"),
        ("GET", "/metrics"),
        ("POST", "/version"),
        ("GET", "/no/such/<path>"),
        ("GET", "/apis/nothing.example/v1"),
        ("GET", "/apis/nothing.example/v1/things/one"),
        ("GET", "/api/v1/pods?watch=true"),
        ("GET", "/api/v1/pods?watch=false"),
        ("GET", "/api/v1/watch/namespaces/refusals/pods/one"),
        ("GET", f"{core}/pods?watch=1&fieldSelector=metadata.name%3D%3Done,spec.nodeName%3Da"),
        ("GET", f"{core}/pods?fieldSelector=metadata.name!%3Done"),
        ("GET", f"{core}/pods/one?watch=true"),
        ("GET", f"{core}/pods/one/log"),
        ("GET", f"{core}/pods/one/exec?command=ls"),
        ("GET", f"{core}/pods/one/proxy/a/b"),
        ("POST", f"{core}/pods/one/exec?command=ls"),
        ("POST", f"{core}/pods/one/eviction"),
        ("POST", f"{core}/pods"),
        ("POST", f"{core}/bindings"),
        ("POST", f"{core}/serviceaccounts/default/token"),
        ("DELETE", f"{core}/pods"),
        ("DELETE", f"{core}/pods?fieldSelector=metadata.name%3Done"),
        ("DELETE", core),
        ("PUT", f"{core}/finalize"),
        ("PATCH", "/apis/apps/v1/namespaces/refusals/deployments/one/scale"),
        ("GET", "/apis/events.k8s.io/v1/events"),
        ("POST", f"{AUTHORIZATION}/subjectaccessreviews"),
    ]:
        session.ask(method, path, user="nobody")
    session.ask("GET", "/api", user="system:anonymous")
    session.ask("GET", "/healthz", user="system:anonymous")


def writes_that_create(session):
    core = namespace(session, "creating")
    grant(session, "changer", rule("patch update", "configmaps limitranges"), namespace="creating")
    grant(session, "maker", rule("patch create", "configmaps", names="one"), namespace="creating")
    session.settle()
    applied = named("one", apiVersion="v1", kind="ConfigMap")
    session.ask("PATCH", f"{core}/configmaps/one?fieldManager=m", applied, user="changer")
    session.ask("PUT", f"{core}/limitranges/one", named("one"), user="changer")
    session.ask("PUT", f"{core}/configmaps/one", named("one"), user="changer")
    session.ask("POST", f"{core}/configmaps", applied, user="maker")
    session.ask("PATCH", f"{core}/configmaps/one?fieldManager=m", applied, user="maker")
    session.ask("PATCH", f"{core}/configmaps/one?fieldManager=m", applied, user="changer")


def escalation(session):
    namespace(session, "rising")
    roles, bindings = f"{RBAC}/namespaces/rising/roles", f"{RBAC}/namespaces/rising/rolebindings"
    manage = rule("create update patch", "roles rolebindings clusterroles clusterrolebindings", GROUP)
    grant(session, "riser", manage, rule("get", "pods */scale"), {"verbs": ["get"], "nonResourceURLs": ["/logs/*"]})
    grant(session, "binder", manage, rule("bind", "clusterroles", GROUP, "view"), namespace="rising")
    grant(session, "escalator", manage, rule("escalate", "roles", GROUP), namespace="rising")
    session.arrange("POST", bindings, binding("dangling", "gone", "binder", "Role"))
    session.arrange("POST", roles, named("secrets", rules=[rule("get", "secrets")]))
    session.settle()
    for user in ("riser", "binder", "escalator"):
        for rules in (
            [rule("get", "pods pods/scale", names="a")],
            [rule("list get watch", "pods secrets"), rule("*", "jobs", "batch"), rule("get", "nodes", names="b a")],
            [rule("get", "*")],
            [{"verbs": ["get"]}],
        ):
            session.ask("POST", f"{roles}?dryRun=All", named("new", rules=rules), user=user)
        for kind, role in (("Role", "secrets"), ("Role", "absent"), ("ClusterRole", "absent")):
            session.ask("POST", f"{bindings}?dryRun=All", binding("new", role, "friend", kind), user=user)
    session.ask("POST", f"{bindings}?dryRun=All", binding("new", "view", "friend"), user="binder")
    session.ask("POST", f"{bindings}?dryRun=All", binding("new", "view", "friend", "Rolle"), user="binder")
    session.ask("PATCH", f"{roles}/secrets", {"metadata": {"labels": {"a": "b"}}}, user="riser")
    session.ask("PATCH", f"{roles}/secrets", {"metadata": {"finalizers": ["a.example/b"]}}, user="riser")
    session.ask("PATCH", f"{bindings}/dangling", {"subjects": []}, user="riser")
    wide = f"{RBAC}/clusterroles?dryRun=All"
    urls = [{"verbs": ["get", "post"], "nonResourceURLs": ["/logs/a", "/metrics"]}]
    session.ask("POST", wide, named("new", rules=urls), user="riser")
    gathering = {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}
    session.ask("POST", wide, named("new", aggregationRule=gathering), user="riser")
    session.ask("POST", f"{RBAC}/clusterrolebindings", binding("new", "cluster-admin", "riser"), user="riser")


def aggregation(session):
    selectors = [{"matchLabels": {"gather": "b"}}, {"matchExpressions": [{"key": "gather", "operator": "Exists"}]}]
    whole = named("whole", aggregationRule={"clusterRoleSelectors": selectors}, rules=[rule("get", "secrets")])
    session.arrange("POST", f"{RBAC}/clusterroles", whole)
    session.settle()
    session.ask("GET", f"{RBAC}/clusterroles/whole")
    for name, label, resource in (("part-3", "b", "pods"), ("part-2", "a", "nodes"), ("part-1", "a", "events")):
        metadata = {"name": name, "labels": {"gather": label}}
        rules = [rule("get", resource), rule("list", "pods")]
        session.arrange("POST", f"{RBAC}/clusterroles", {"metadata": metadata, "rules": rules})
    session.settle()
    session.ask("GET", f"{RBAC}/clusterroles/whole")
    session.arrange("DELETE", f"{RBAC}/clusterroles/part-3")
    session.settle()
    session.ask("GET", f"{RBAC}/clusterroles/whole")


def access_reviews(session):
    namespace(session, "reviews")
    grant(session, "reader", rule("get", "pods"), rule("get", "secrets", names="one"), namespace="reviews")
    grant(session, "prober", {"verbs": ["get"], "nonResourceURLs": ["/metrics*"]})
    subjects = [{"kind": "ServiceAccount", "name": "robot"}, {"kind": "Group", "name": "team"}]
    shared = binding("shared", "view", "") | {"subjects": subjects}
    session.arrange("POST", f"{RBAC}/namespaces/reviews/rolebindings", shared)
    session.arrange("POST", f"{RBAC}/namespaces/reviews/rolebindings", binding("dangling", "gone", "reader"))
    session.settle()
    pods = {"resourceAttributes": {"namespace": "reviews", "verb": "get", "resource": "pods"}}
    jobs = {"resourceAttributes": {"namespace": "reviews", "verb": "get", "resource": "jobs", "group": "batch"}}
    everywhere = {"resourceAttributes": {"verb": "get", "resource": "pods"}}
    metrics = {"nonResourceAttributes": {"verb": "get", "path": "/metrics/slis"}}
    local = f"{AUTHORIZATION}/namespaces/reviews/localsubjectaccessreviews"
    for spec in (
        {"user": "reader", **pods},
        {"user": "reader", **jobs},
        {"user": "reader", **everywhere},
        {"user": "prober", **metrics},
        {"user": "system:serviceaccount:reviews:robot", **pods},
        {"groups": ["team"], **jobs},
        {"groups": ["system:masters"], **jobs},
        {"user": "reader", **pods, **metrics},
        {"user": "reader"},
        pods,
    ):
        session.ask("POST", f"{AUTHORIZATION}/subjectaccessreviews", {"spec": spec})
        session.ask("POST", local, {"spec": spec})
    session.ask("POST", f"{AUTHORIZATION}/subjectaccessreviews", named("a", spec={"user": "reader", **pods}))
    session.ask("POST", local, named("a", spec={"user": "reader", **pods}))
    for body in ({"spec": pods}, {"spec": jobs}, {"spec": metrics}, {}, named("a", spec=pods)):
        session.ask("POST", f"{AUTHORIZATION}/selfsubjectaccessreviews", body, user="reader")
    for body in ({"spec": {"namespace": "reviews"}}, {"spec": {"namespace": "default"}}, {}):
        session.ask("POST", f"{AUTHORIZATION}/selfsubjectrulesreviews", body, user="reader")
    session.ask("GET", f"{AUTHORIZATION}/subjectaccessreviews")


CONVERSATIONS = (refusals, writes_that_create, escalation, aggregation, access_reviews)
