"""Random roles and bindings, and what their subjects then ask for."""

from tests.conformance.admission.requests import namespace, obj, request

RBAC = "/apis/rbac.authorization.k8s.io/v1"
GROUP_OF = {
    "pods": "",
    "configmaps": "",
    "secrets": "",
    "nodes": "",
    "namespaces": "",
    "deployments": "apps",
    "jobs": "batch",
    "roles": "rbac.authorization.k8s.io",
    "rolebindings": "rbac.authorization.k8s.io",
    "leases": "coordination.k8s.io",
}
VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]


def rbac(name, rng):
    account = rng.random() < 0.6
    user = f"system:serviceaccount:{name}:operator" if account else f"user-{name}"
    groups = [] if account else [f"team-{name}"]
    subjects = (
        [
            {"kind": "ServiceAccount", "name": "operator", "namespace": name},
            {"kind": "Group", "name": f"system:serviceaccounts:{name}"},
        ]
        if account
        else [{"kind": "User", "name": user}, {"kind": "Group", "name": groups[0]}]
    )
    focus = rng.sample(sorted(GROUP_OF), 3)

    def rule():
        resource = rng.choice(focus)
        made = {
            "apiGroups": [rng.choice([GROUP_OF[resource]] * 6 + ["*", ""])],
            "resources": [rng.choice([resource] * 6 + [f"{resource}/status", "*", "*/status"])],
            "verbs": rng.choice([["*"], rng.sample(VERBS, 3), rng.sample(VERBS, 5), ["get", "list", "watch"]]),
        }
        return {**made, "resourceNames": ["one"]} if rng.random() < 0.2 else made

    def bind(index, role_kind, role, is_wide):
        body = obj(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding" if is_wide else "RoleBinding",
            f"{name}-{index}",
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": role},
            subjects=[rng.choice(subjects)],
        )
        return request(
            "POST", f"{RBAC}/clusterrolebindings" if is_wide else f"{RBAC}/namespaces/{name}/rolebindings", body
        )

    setup = [namespace(name), request("POST", f"/api/v1/namespaces/{name}/configmaps", obj("v1", "ConfigMap", "one"))]
    for index in range(rng.randint(1, 3)):
        role, style = (
            f"{name}-{index}",
            rng.choice(["Role", "Role", "ClusterRole", "ClusterRole", "built-in", "aggregated", "missing"]),
        )
        rules = [rule() for _ in range(rng.randint(1, 3))]
        if style == "Role":
            setup.append(
                request(
                    "POST",
                    f"{RBAC}/namespaces/{name}/roles",
                    obj("rbac.authorization.k8s.io/v1", "Role", role, rules=rules),
                )
            )
        elif style == "built-in":
            role = rng.choice(["view", "edit", "admin", "cluster-admin"])
        elif style != "missing":
            part = obj(
                "rbac.authorization.k8s.io/v1", "ClusterRole", role, rules=rules, metadata={"labels": {"part-of": role}}
            )
            setup.append(request("POST", f"{RBAC}/clusterroles", part))
            if style == "aggregated":
                whole = {"clusterRoleSelectors": [{"matchLabels": {"part-of": role}}]}
                role += "-all"
                setup.append(
                    request(
                        "POST",
                        f"{RBAC}/clusterroles",
                        obj("rbac.authorization.k8s.io/v1", "ClusterRole", role, aggregationRule=whole),
                    )
                )
        setup.append(
            bind(index, "Role" if style == "Role" else "ClusterRole", role, style != "Role" and rng.random() < 0.5)
        )

    probes, who = [], {"user": user, "groups": groups}
    for _ in range(10):
        resource = rng.choice(focus)
        group, where = (
            GROUP_OF[resource],
            "" if resource in ("nodes", "namespaces") else rng.choice([name, name, name, "default", ""]),
        )
        if rng.random() < 0.5:
            attributes = {
                "group": group,
                "resource": resource,
                "verb": rng.choice(VERBS),
                "namespace": where,
                "name": rng.choice(["", "one", "two"]),
                "subresource": rng.choice(["", "", "", "status"]),
            }
            review = {
                "apiVersion": "authorization.k8s.io/v1",
                "kind": "SelfSubjectAccessReview",
                "spec": {"resourceAttributes": attributes},
            }
            probes.append(
                request(
                    "POST",
                    "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                    review,
                    keep=["status.allowed"],
                    **who,
                )
            )
            continue
        path = (
            (f"/apis/{group}/v1" if group else "/api/v1") + (f"/namespaces/{where}" if where else "") + f"/{resource}"
        )
        endings = [("GET", "?limit=1"), ("GET", "?fieldSelector=metadata.name%3Done")]
        if where or resource in ("nodes", "namespaces"):
            endings += [("GET", "/one"), ("GET", "/two"), ("DELETE", "/one?dryRun=All")]
        method, ending = rng.choice(endings)
        probes.append(request(method, path + ending, **who))
    granted = obj("rbac.authorization.k8s.io/v1", "Role", "granted", rules=[rule()])
    probes.append(request("POST", f"{RBAC}/namespaces/{name}/roles?dryRun=All", granted, **who))
    probes.append(
        request("GET", rng.choice(["/version", "/apis", "/api/v1", "/healthz", f"/api/v1/namespaces/{name}"]), **who)
    )
    return {"setup": setup, "probes": probes}
