"""Handlers that serve webhooks. What a real server makes of each answer is in `conformance/test_webhooks`."""

import asyncio
import base64
import http.client
import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kubernetes import client

from harness import ApiError, NotSimulatedWarning, make
from tests.kinds.manifests import manifest

NAME = "check.example.com"
SERVICE = {"service": {"namespace": "default", "name": "hook"}}


def configuration(noun="Validating", resources=("configmaps",), operations=("CREATE", "UPDATE"), **fields):
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": operations, "resources": resources}
    webhook = {"name": NAME, "clientConfig": SERVICE, "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    webhooks = [{**webhook, "rules": [rule], **fields}]
    return manifest(f"{noun}WebhookConfiguration", "a", "admissionregistration.k8s.io/v1", webhooks=webhooks)


def answer(review, **response):
    return {**review, "response": {"uid": review["request"]["uid"], "allowed": True, **response}}


def deny(review):
    return answer(review, allowed=False, status={"message": "not today"})


def test_a_sidecar_that_is_injected_into_a_controllers_pod_runs_with_a_token(cluster):
    def inject(review):
        assert "name" not in review["request"]["object"]["metadata"]
        patch = [{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "proxy"}}]
        return answer(review, patchType="JSONPatch", patch=base64.b64encode(json.dumps(patch).encode()).decode())

    cluster.webhook(NAME, inject)
    cluster.apply(make.nodes(1), configuration("Mutating", ["pods"], ["CREATE"]), make.deployment("web", replicas=1))
    cluster.settle()
    [pod] = cluster.list("Pod")
    assert [status["ready"] for status in pod["status"]["containerStatuses"]] == [True, True]
    assert pod["spec"]["containers"][1]["volumeMounts"] == pod["spec"]["containers"][0]["volumeMounts"]


@pytest.mark.parametrize("host", ["hook.invalid", "127.0.0.1.invalid"])
def test_a_webhook_that_nothing_serves_is_skipped_with_a_warning(cluster, host):
    cluster.webhook("chek.example.com", deny)
    cluster.apply(configuration(clientConfig={"url": f"https://{host}"}))
    with pytest.warns(NotSimulatedWarning, match=f'"{NAME}" was skipped.*Is the handler of "chek.example.com" meant'):
        cluster.apply(manifest("ConfigMap"))


def test_the_failure_policy_applies_while_the_services_pods_are_down(cluster):
    deployment = make.deployment("hook", replicas=1)
    spec = {"selector": deployment["spec"]["selector"]["matchLabels"], "ports": [{"port": 443}]}
    cluster.webhook(NAME, deny)
    cluster.apply(make.nodes(1), deployment, manifest("Service", "hook", spec=spec), configuration())
    with pytest.raises(ApiError, match='no endpoints available for service "hook"'):
        cluster.apply(manifest("ConfigMap"))
    cluster.settle()
    with pytest.raises(ApiError, match="not today"):
        cluster.fork().apply(manifest("ConfigMap"))


def test_an_exception_is_a_failed_call_and_is_logged(cluster, caplog):
    cluster.webhook(NAME, lambda review: review["typo"])
    cluster.apply(configuration())
    with pytest.raises(ApiError, match=r"500 InternalError: .*failed calling webhook.*KeyError: 'typo'"):
        cluster.apply(manifest("ConfigMap"))
    cluster.apply(configuration(failurePolicy="Ignore"), manifest("ConfigMap"))
    assert len(caplog.records) == 2


def test_a_failed_assert_fails_the_test_whatever_the_policy(cluster):
    async def handler(review):
        assert review["request"]["name"] == "other"

    cluster.webhook(NAME, handler)
    with pytest.raises(AssertionError, match="other"):
        cluster.apply(configuration(failurePolicy="Ignore"), manifest("ConfigMap"))


def test_a_handler_that_forgets_to_answer_is_told_so(cluster):
    cluster.webhook(NAME, lambda review: None)
    with pytest.raises(TypeError, match="must return a review"):
        cluster.apply(configuration(), manifest("ConfigMap"))
    with pytest.raises(TypeError, match="is a function"):
        cluster.webhook(NAME, {})


@pytest.mark.cluster(freeze_time=True)
@pytest.mark.parametrize(("seconds", "message"), [(9, "not today"), (3600, "context deadline exceeded")])
def test_sleeping_takes_no_time_and_counts_against_the_timeout(cluster, seconds, message):
    async def handler(review):
        await asyncio.sleep(seconds)
        return deny(review)

    cluster.webhook(NAME, handler)
    with pytest.raises(ApiError, match=message):
        cluster.apply(configuration(timeoutSeconds=15), manifest("ConfigMap"))


def test_a_handler_may_call_the_cluster_from_other_threads_inside_a_running_loop(cluster):
    async def handler(review):
        await asyncio.to_thread(client.CoreV1Api().read_namespace, "default")
        with ThreadPoolExecutor() as pool:
            return answer(review, warnings=[pool.submit(cluster.get, "Namespace", "default").result().name])

    async def create():
        return client.CoreV1Api().create_namespaced_config_map_with_http_info("default", manifest("ConfigMap"))

    cluster.webhook(NAME, handler)
    cluster.apply(configuration())
    assert asyncio.run(create())[2]["Warning"] == '299 - "default"'


def test_a_handler_may_call_the_cluster_over_https_during_a_request_over_https(cluster):
    server = cluster.serve()
    context = ssl.create_default_context(cafile=server.certificate_authority)

    def send(method, path, body=None):
        with closing(http.client.HTTPSConnection("127.0.0.1", server.port, context=context, timeout=20)) as connection:
            headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
            connection.request(method, f"/api/v1/namespaces/default{path}", body and json.dumps(body), headers)
            return connection.getresponse().status

    cluster.webhook(NAME, lambda review: answer(review, allowed=send("GET", "") == 200))
    cluster.apply(configuration())
    assert send("POST", "/configmaps", manifest("ConfigMap")) == 201


def test_what_a_handler_writes_to_the_object_under_review_is_not_lost(cluster):
    calls = []

    def handler(review):
        calls.append(review)
        if len(calls) == 1:
            cluster.patch("ConfigMap", "a", {"data": {"inner": "1"}})
        return answer(review)

    cluster.apply(manifest("ConfigMap"), configuration())
    cluster.webhook(NAME, handler)
    assert cluster.patch("ConfigMap", "a", {"data": {"outer": "1"}})["data"] == {"inner": "1", "outer": "1"}


def test_a_handler_that_calls_itself_without_end_fails_the_test(cluster):
    cluster.webhook(NAME, lambda review: cluster.apply(manifest("ConfigMap")))
    with pytest.raises(RecursionError, match="keeps making requests"):
        cluster.apply(configuration(), manifest("ConfigMap"))


def test_explain_is_a_dry_run(cluster):
    cluster.webhook(NAME, lambda review: answer(review, allowed=review["request"]["dryRun"]))
    cluster.apply(make.nodes(1), configuration(resources=["pods"]))
    assert cluster.explain(make.pod("web")).best == ["node-0"]


def things(storage):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [{"name": v, "served": True, "storage": v == storage, "schema": schema} for v in ("v1", "v2")],
        "conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": SERVICE}},
    }
    return manifest("CustomResourceDefinition", "things.example.com", "apiextensions.k8s.io/v1", spec=spec)


def test_objects_outlast_a_change_of_storage_version_while_conversion_fails(cluster):
    def convert(review):
        [old] = review["request"]["objects"]
        new = {**old, "apiVersion": "example.com/v2", "spec": {"count": old["spec"]["size"]}}
        return answer(review, result={"status": "Success"}, convertedObjects=[new])

    cluster.webhook("things.example.com", lambda review: 1 / 0)
    cluster.apply(things("v1"), manifest("Thing", "a", "example.com/v1", spec={"size": 3}))
    cluster.apply(things("v2"))
    with pytest.raises(ApiError, match=r"conversion webhook for example\.com/v1, Kind=Thing failed"):
        cluster.get("Thing", "a")
    cluster.webhook("things.example.com", convert)
    assert [thing["spec"] for thing in cluster.list("Thing")] == [{"count": 3}]


def test_a_scenario_serves_a_webhook_and_switches_a_plugin_off(run_scenario, tmp_path):
    (tmp_path / "hooks.py").write_text(f"from {__name__} import deny")
    steps = [{"apply": configuration()}, {"webhook": {"name": NAME, "handler": "hooks.py:deny"}}]
    scenario = {"apiVersion": "kube-harness/v1", "kind": "Scenario", "cluster": {"admission": ["-ServiceAccount"]}}
    (tmp_path / "s.yaml").write_text(json.dumps({**scenario, "steps": steps}))
    cluster = run_scenario(tmp_path / "s.yaml")
    assert "volumes" not in cluster.apply(make.pod("web"))[0]["spec"]
    with pytest.raises(ApiError, match="not today"):
        cluster.apply(manifest("ConfigMap"))


def test_the_warning_of_a_skipped_webhook_says_when_a_real_call_would_fail(cluster):
    spec = {"selector": {"app": "hook"}, "ports": [{"port": 443}]}
    cluster.apply(manifest("Service", "hook", spec=spec), configuration())
    with pytest.warns(NotSimulatedWarning, match="Its Service has no ready pod, so in a real cluster the call would"):
        cluster.apply(manifest("ConfigMap"))
