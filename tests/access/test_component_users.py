"""Who policies and webhooks take the built-in components for."""

import pytest

from harness import ApiError, make
from tests.api.test_webhooks import NAME, answer, configuration
from tests.kinds.manifests import manifest

SYSTEM = "system:serviceaccount:kube-system:"


def test_a_webhook_sees_each_components_real_user(cluster):
    seen = set()

    def note(review):
        request = review["request"]
        seen.add((request["userInfo"]["username"], request["operation"], request["kind"]["kind"]))
        return answer(review)

    cluster.apply(make.node("a"), configuration(resources=["*/*"], operations=["*"]))
    cluster.webhook(NAME, note)
    cluster.apply(make.deployment("web"), manifest("Namespace", "team"))
    cluster.settle()
    cluster.delete("Deployment", "web")
    cluster.settle()

    assert {each for each in seen if each[0] == "kube-harness"} == {
        ("kube-harness", "CREATE", "Deployment"),
        ("kube-harness", "CREATE", "Namespace"),
        ("kube-harness", "DELETE", "Deployment"),
    }
    assert seen >= {
        (f"{SYSTEM}deployment-controller", "CREATE", "ReplicaSet"),
        (f"{SYSTEM}replicaset-controller", "CREATE", "Pod"),
        (f"{SYSTEM}generic-garbage-collector", "DELETE", "Pod"),
        (f"{SYSTEM}service-account-controller", "CREATE", "ServiceAccount"),
        (f"{SYSTEM}root-ca-cert-publisher", "CREATE", "ConfigMap"),
        ("system:kube-scheduler", "CREATE", "Binding"),
        ("system:node:a", "UPDATE", "Pod"),
    }


def test_a_policy_can_leave_pods_to_the_controllers(cluster):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    expressions = [
        "'system:serviceaccounts:kube-system' in request.userInfo.groups",
        "authorizer.requestResource.check('create').allowed()",
        "!authorizer.group('').resource('secrets').check('get').allowed()",
    ]
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": e} for e in expressions]}
    binding = {"policyName": "owned", "validationActions": ["Deny"]}
    cluster.apply(
        manifest("ValidatingAdmissionPolicy", "owned", "admissionregistration.k8s.io/v1", spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "owned", "admissionregistration.k8s.io/v1", spec=binding),
        make.deployment("web", replicas=2),
    )
    cluster.settle()

    assert len(cluster.list("Pod")) == 2
    with pytest.raises(ApiError, match="denied request"):
        cluster.apply(make.pod("bare"))
