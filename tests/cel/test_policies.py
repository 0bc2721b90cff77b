"""Admission policies, where recorded answers can't speak: the cluster's own components, forks and limits."""

import pytest

from harness import ApiError, ApiWarning, Cluster, NotSimulatedWarning, make
from tests.cel.helpers import config_map, definition, policy, thing


def test_a_policy_holds_from_its_binding_until_that_is_deleted(cluster):
    guard, binding = policy("false")
    cluster.apply(guard, config_map("before"))

    cluster.apply(binding)
    with pytest.raises(ApiError, match="'guard' with binding 'guard' denied request: failed expression: false"):
        cluster.apply(config_map("during"))

    cluster.delete("ValidatingAdmissionPolicyBinding", "guard")
    cluster.apply(config_map("after"))


def test_a_fork_keeps_the_policies(cluster):
    cluster.apply(policy("false"))

    with cluster.fork() as fork, pytest.raises(ApiError, match="denied request"):
        fork.apply(config_map())


def test_a_loaded_policy_holds(cluster):
    dump = cluster.apply(policy("false"))

    with Cluster() as other:
        other.apply(config_map("before"))
        other.load(dump)
        with pytest.raises(ApiError, match="denied request"):
            other.apply(config_map())


def test_the_pods_of_a_controller_are_denied_too(cluster):
    cluster.apply(make.nodes(1), policy("object.spec.containers.all(c, has(c.livenessProbe))", "pods"))
    cluster.apply(make.deployment("web"))
    cluster.settle()

    [replica_set] = cluster.list("ReplicaSet")
    assert cluster.list("Pod") == []
    assert "denied request" in replica_set["status"]["conditions"][0]["message"]


def test_a_denied_delete_leaves_the_object(cluster):
    cluster.apply(config_map(keep="yes"), policy("!has(oldObject.data.keep)", operation="DELETE"))

    with pytest.raises(ApiError, match="denied request"):
        cluster.delete("ConfigMap", "settings")
    assert cluster.get("ConfigMap", "settings")


def test_a_warning_reaches_the_test(cluster):
    cluster.apply(policy("false", action="Warn"))

    with pytest.warns(ApiWarning, match="Validation failed for ValidatingAdmissionPolicy 'guard'"):
        cluster.apply(config_map())


def test_a_custom_resource_serves_as_the_parameter(cluster):
    guard, binding = policy(
        "size(object.data) <= params.spec", paramKind={"apiVersion": "example.com/v1", "kind": "Thing"}
    )
    binding["spec"]["paramRef"] = {"name": "one", "parameterNotFoundAction": "Deny"}
    cluster.apply(definition({"type": "integer"}, "true"), thing(1), guard, binding)

    with pytest.raises(ApiError, match="denied request"):
        cluster.apply(config_map(a="1", b="2"))
    cluster.patch("Thing", "one", {"spec": 2})
    cluster.apply(config_map(a="1", b="2"))


def test_an_error_names_the_missing_key(cluster):
    cluster.apply(policy("object.data.size == '1'"))

    with pytest.raises(ApiError, match="resulted in error: no such key: size"):
        cluster.apply(config_map(other="1"))


@pytest.mark.parametrize(
    ("expression", "spec"),
    [
        ("variables.deep", {"variables": [{"name": "deep", "expression": "(" * 40 + "false" + ")" * 40}]}),
        ("object.data.a.split('').all(a, object.data.a.split('').all(b, true)) == false", {}),
    ],
    ids=["variable", "iterations"],
)
def test_an_expression_that_cannot_be_evaluated_warns_with_its_text(cluster, expression, spec):
    cluster.apply(policy(expression, **spec))

    with pytest.warns(NotSimulatedWarning) as caught:
        cluster.apply(config_map(a="a" * 101))

    assert f"`{expression}`" in str(caught[0].message)


@pytest.mark.parametrize("growth", ["a + a", "a.replace('a', a)"])
def test_a_value_that_grows_again_and_again_is_an_error(cluster, growth):
    cluster.apply(policy("[object.data.a]" + f".map(a, {growth})" * 20 + ".size() == 1"))

    with pytest.raises(ApiError, match="cost limit exceeded"):
        cluster.apply(config_map(a="a" * 1000))


def test_a_webhooks_match_condition_must_compile(cluster):
    webhook = {
        "name": "guard.example.com",
        "clientConfig": {"service": {"name": "guard", "namespace": "default"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "matchConditions": [{"name": "user", "expression": "request.user == 'a'"}],
    }
    configuration = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "guard"},
        "webhooks": [webhook],
    }
    with pytest.raises(ApiError, match="undefined field 'user'"):
        cluster.apply(configuration)
