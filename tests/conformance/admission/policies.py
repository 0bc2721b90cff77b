"""ValidatingAdmissionPolicies: random ones about Deployments, and the rows of `cases/policies.yaml`."""

import json

from tests.conformance.admission.requests import deployment, namespace, obj, request

POLICY = "/apis/admissionregistration.k8s.io/v1"
_VERSION = "admissionregistration.k8s.io/v1"
_EVERY_WRITE = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}


def policy(name, rng):
    checks = [
        {"expression": "object.spec.replicas <= 3"},
        {
            "expression": "object.spec.replicas <= int(params.data.most)",
            "messageExpression": "'at most ' + params.data.most",
            "reason": "Forbidden",
        },
        {"expression": "variables.images.all(image, !image.endsWith(':latest'))", "message": "pin the image"},
        {"expression": "has(object.metadata.labels) && 'team' in object.metadata.labels", "message": "name a team"},
        {"expression": "object.metadata.labels['team'] != 'red'"},
        {"expression": "oldObject == null || object.spec.replicas >= oldObject.spec.replicas", "message": "only grows"},
        {
            "expression": "namespaceObject.metadata.labels.?tier.orValue('test') != 'prod' "
            "|| object.spec.replicas >= 2",
            "message": "two in prod",
        },
        {
            "expression": "object.spec.template.spec.containers.all(c, "
            "quantity(c.?resources.?limits.?memory.orValue('0')).isLessThan(quantity('1Gi')))"
        },
        {
            "expression": "request.operation != 'UPDATE' || request.userInfo.username == 'release'",
            "reason": "Forbidden",
        },
    ]
    operations = rng.choice([["CREATE", "UPDATE"], ["CREATE", "UPDATE"], ["CREATE"], ["UPDATE"]])
    spec = {
        "failurePolicy": rng.choice(["Fail", "Fail", "Ignore"]),
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {
            "resourceRules": [
                {"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": operations, "resources": ["deployments"]}
            ]
        },
        "variables": [{"name": "images", "expression": "object.spec.template.spec.containers.map(c, c.image)"}],
        "validations": rng.sample(checks, rng.randint(1, 3)),
        **rng.choice([{}, {}, {"matchConditions": [{"name": "running", "expression": "object.spec.replicas > 1"}]}]),
    }
    binding = {
        "policyName": name,
        "validationActions": rng.choice([["Deny"], ["Deny"], ["Deny"], ["Warn"], ["Audit"]]),
        "paramRef": {
            "name": rng.choice(["limits"] * 6 + ["missing"]),
            "namespace": name,
            "parameterNotFoundAction": rng.choice(["Allow", "Deny"]),
        },
        "matchResources": {
            "namespaceSelector": {"matchLabels": {"case": name}},
            **rng.choice([{}, {}, {"objectSelector": {"matchExpressions": [{"key": "team", "operator": "Exists"}]}}]),
        },
    }

    def workload(own_name):
        container = {
            "name": "web",
            "image": rng.choice(["web:1", "web:latest"]),
            "resources": rng.choice([{}, {"limits": {"memory": "2Gi"}}]),
        }
        made = deployment(
            {"containers": [container]}, rng.choice([0, 1, 2, 5]), rng.choice([{}, {"team": "red"}, {"team": "blue"}])
        )
        made["metadata"]["name"], made["spec"]["paused"] = own_name, True
        return made

    path = f"/apis/apps/v1/namespaces/{name}/deployments"
    setup = [
        namespace(name, rng.choice([{}, {"tier": "prod"}])),
        request("POST", path, workload("old")),
        request("POST", f"/api/v1/namespaces/{name}/configmaps", obj("v1", "ConfigMap", "limits", data={"most": "2"})),
        request(
            "POST",
            f"{POLICY}/validatingadmissionpolicies",
            obj("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", name, spec=spec),
        ),
        request(
            "POST",
            f"{POLICY}/validatingadmissionpolicybindings",
            obj("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", name, spec=binding),
        ),
    ]
    probes = [request("POST", f"{path}?dryRun=All", workload("new")) for _ in range(3)]
    return {
        "setup": setup,
        "probes": probes + [request("PUT", f"{path}/old?dryRun=All", workload("old")) for _ in range(2)],
    }


def written_policy(name, row):
    row = json.loads(json.dumps(row).replace("$NS", name))
    spec = {"validations": [{"expression": "false"}], **row.get("policy", {})}
    spec["matchConstraints"] = {
        "resourceRules": row.get("rules", [_EVERY_WRITE]),
        "namespaceSelector": {"matchLabels": {"case": name}},
        **spec.get("matchConstraints", {}),
    }
    binding = {"policyName": name, "validationActions": ["Deny"], **row.get("binding", {})}
    posts = [
        (f"{POLICY}/validatingadmissionpolicies", obj(_VERSION, "ValidatingAdmissionPolicy", name, spec=spec)),
        (
            f"{POLICY}/validatingadmissionpolicybindings",
            obj(_VERSION, "ValidatingAdmissionPolicyBinding", name, spec=binding),
        ),
    ]
    if "requests" not in row:
        path, body = posts[1] if "binding" in row else posts[0]
        return {"setup": [], "probes": [request("POST", f"{path}?dryRun=All", body)]}
    old = (f"/api/v1/namespaces/{name}/configmaps", obj("v1", "ConfigMap", "old", metadata={"labels": {"age": "old"}}))
    setup = [request("POST", path, body) for path, body in (old, *row.get("objects", ()), *posts)]
    probes = [request(method, f"{path}?dryRun=All", *body) for method, path, *body in row["requests"]]
    return {"setup": [namespace(name), *setup], "probes": probes}
