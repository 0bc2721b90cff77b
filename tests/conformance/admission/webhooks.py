"""Cases about webhooks, and the scripted server that plays all of them.

A webhook's URL is `/CASE/NAME/BEHAVIOUR`. Besides each answer, the reviews that the server got are compared.
"""

import base64
import copy
import json
import random
import re
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from tests.conformance.admission.requests import deployment, namespace, obj, plain_pod, request

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_SERVER, _BUNDLE = "https://127.0.0.1:PORT", "BUNDLE"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FREE_WORDING = re.compile(r"(undecodable patch|json parse error|x509:).*", re.DOTALL)
_SIDECAR = {"name": "sidecar", "image": "example.test/sidecar:1"}


def _patching(*operations):
    return {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(operations).encode()).decode()}


def _setting(path, value):
    return _patching({"op": "add", "path": path, "value": value})


_FIXED = {
    "allow": {},
    "warn": {"warnings": ["think again"]},
    "deny": {"allowed": False, "status": {"message": "not today"}},
    "deny-mute": {"allowed": False},
    "deny-reason": {"allowed": False, "status": {"reason": "Forbidden", "code": 403}},
    "deny-low-code": {"allowed": False, "status": {"message": "no", "code": 200}, "warnings": ["and another thing"]},
    "deny-causes": {
        "allowed": False,
        "status": {"message": "bad", "code": 422, "details": {"causes": [{"field": "spec", "reason": "Bad"}]}},
    },
    "wrong-uid": {"uid": "other"},
    "only-type": {"patchType": "JSONPatch"},
    "only-patch": {"patch": _patching()["patch"]},
    "empty-patch": _patching(),
    "garbled-patch": {"patchType": "JSONPatch", "patch": "bm8="},
    "same": _patching({"op": "copy", "from": "/kind", "path": "/kind"}),
    "unknown-field": _setting("/unknown", 1),
    "rename": _setting("/metadata/name", "renamed"),
    "move": _setting("/metadata/namespace", "default"),
    "invalid": _setting("/metadata/labels", {"not valid": "x"}),
}


def _response(name, behaviour, asked):
    target = asked["object"] or {}
    labels = target.get("metadata", {}).get("labels", {})
    if target.get("kind") in ("Scale", "Binding", "Eviction") and behaviour in ("label", "count"):
        return _setting("/spec/replicas", 3) if target["kind"] == "Scale" and behaviour == "count" else {}
    if behaviour == "label":
        return _setting("/metadata/labels", labels | {name: "yes"}) if target else {}
    if behaviour == "count":
        return _setting("/metadata/labels", labels | {name: str(len(labels))}) if target else {}
    if behaviour == "sidecar":
        lacks_it = target.get("kind") == "Pod" and len(target["spec"]["containers"]) == 1
        return _setting("/spec/containers/-", _SIDECAR) if lacks_it and asked["operation"] == "CREATE" else {}
    return _FIXED.get(behaviour, {})


def _converted(behaviour, asked):
    """`v1` has a `size`, and `v2` a `count`."""
    objects = copy.deepcopy(asked["objects"])
    for each in objects:
        value = each["spec"].get("size") or each["spec"].get("count")
        each["spec"] = {"size" if asked["desiredAPIVersion"].endswith("v1") else "count": value, "unknown": 1}
        if behaviour != "keep-version":
            each["apiVersion"] = asked["desiredAPIVersion"]
        changes = {"meddle": {"labels": {"converted": "yes"}, "finalizers": ["a.test/b"]}, "rename": {"name": "other"}}
        each["metadata"] |= changes.get(behaviour, {})
    results = {"refuse": {"status": "Failed", "message": "too old"}, "refuse-mute": {"status": "Failed"}}
    result = results.get(behaviour, {"status": "Success"})
    return {"result": result, "convertedObjects": [] if behaviour == "lose" else objects}


def _summary(review):
    """What does not depend on the server's own identity and clock."""

    def shown(value):
        if value is None or "metadata" not in value:
            return value
        metadata, spec = value["metadata"], value.get("spec", {})
        kept = {key: metadata.get(key) for key in ("name", "generateName", "namespace", "labels")}
        has = [key for key in ("uid", "creationTimestamp", "resourceVersion", "managedFields") if metadata.get(key)]
        if value["kind"] in ("Scale", "Binding") and "managedFields" in has:
            has.remove("managedFields")
        mounts = [len(container.get("volumeMounts", ())) for container in spec.get("containers", ())]
        return [value["apiVersion"], value["kind"], kept, has, mounts, spec.get("replicas"), value.get("target")]

    asked = {key: value for key, value in review["request"].items() if key not in ("uid", "userInfo")}
    return asked | {key: shown(asked[key]) for key in ("object", "oldObject")} | {"apiVersion": review["apiVersion"]}


class ScriptedServer(ThreadingHTTPServer):
    """It listens on loopback, with a certificate of its own."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.reviews = []
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.ca_bundle = base64.b64encode(authority.cert_pem.bytes()).decode()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A caller that has timed out is gone."""

    def addressed(self, request):
        """The request with this server's port and certificate."""
        text = json.dumps(request).replace(":PORT", f":{self.server_port}").replace(_BUNDLE, self.ca_bundle)
        return json.loads(text)

    def observe(self, ask, probe):
        """The answer to a probe, with the reviews that it caused. Validating webhooks are called in no fixed order."""
        self.reviews.clear()
        answer = ask(probe)
        mutating = [each for each in self.reviews if each[0].startswith("m")]
        others = sorted((each for each in self.reviews if each not in mutating), key=lambda each: each[0])
        if "message" in answer:
            answer["causes"] = sorted(set(map(tuple, answer["causes"])))
            answer["message"] = _FREE_WORDING.sub(r"\1", answer["message"])
        text = _UUID.sub("UID", json.dumps(answer | {"reviews": mutating + others}))
        return json.loads(re.sub(r"made-\w{5}", "made-*", text).replace(f":{self.server_port}", ":PORT"))


class _Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        _, _, name, behaviour = self.path.partition("?")[0].split("/")
        asked, answer = review["request"], {key: review[key] for key in ("apiVersion", "kind")}
        if review["kind"] == "ConversionReview":
            answer["response"] = {"uid": asked["uid"], **_converted(behaviour, asked)}
        else:
            self.server.reviews.append([name, _summary(review)])
            answer["response"] = {"uid": asked["uid"], "allowed": True, **_response(name, behaviour, asked)}
        if behaviour == "slow":
            time.sleep(1.3)
        answer.pop({"absent": "response", "no-kind": "kind"}.get(behaviour), None)
        code = {"crash": 500, "missing": 404}.get(behaviour, 200)
        body = json.dumps(answer).encode() if code == 200 else b"out of order"
        self.send_response(code)
        self.send_header("Content-Type", "application/json" if code == 200 else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _rule(resources, operations=("*",), groups=("*",), versions=("*",)):
    return {
        "apiGroups": list(groups),
        "apiVersions": list(versions),
        "operations": list(operations),
        "resources": list(resources),
    }


def _client_config(case, name, behaviour):
    return {"url": f"{_SERVER}/{case}/{name}/{behaviour}", "caBundle": _BUNDLE}


def _webhook(case, name, behaviour, rule, **fields):
    """It is only for the namespace of its case."""
    return {
        "name": f"{name}.example.test",
        "clientConfig": _client_config(case, name, behaviour),
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "namespaceSelector": {"matchLabels": {"case": case}},
        **fields,
    }


def _configuration(name, webhooks):
    noun = "Mutating" if webhooks[0]["name"].startswith("m") else "Validating"
    body = obj("admissionregistration.k8s.io/v1", f"{noun}WebhookConfiguration", name, webhooks=webhooks)
    return request("POST", f"{_CONFIGURATIONS}/{noun.lower()}webhookconfigurations", body)


def _config_map_case(case, webhook):
    path, keep = f"/api/v1/namespaces/{case}/configmaps", ["metadata.name", "metadata.labels"]
    probes = [
        request("POST", f"{path}?dryRun=All", obj("v1", "ConfigMap", "new"), keep=keep),
        request("PUT", f"{path}/old?dryRun=All", obj("v1", "ConfigMap", "old"), keep=keep),
        request("DELETE", f"{path}/old?dryRun=All"),
    ]
    setup = [namespace(case), request("POST", path, obj("v1", "ConfigMap", "old")), _configuration(case, [webhook])]
    return {"setup": setup, "probes": probes[:1] if webhook.get("timeoutSeconds") else probes}


def _answer_cases():
    """Each way to answer, or to fail to."""
    behaviours = [*_FIXED, "absent", "no-kind", "crash", "missing"]
    variants = [(name, behaviour, {}) for name in "mv" for behaviour in behaviours]
    variants += [("m", each, {"failurePolicy": "Ignore"}) for each in ("crash", "deny", "garbled-patch", "invalid")]
    variants += [("m", each, {"admissionReviewVersions": ["v1beta1"]}) for each in ("wrong-uid", "only-patch")]
    variants.append(("v", "slow", {"timeoutSeconds": 1}))
    variants.append(("v", "allow", {"clientConfig": {"url": f"{_SERVER}/untrusted/v/allow"}}))
    for policy in ("Fail", "Ignore"):
        conditions = [{"name": "broken", "expression": "object.data.missing == 'a'"}]
        variants.append(("v", "deny", {"failurePolicy": policy, "matchConditions": conditions}))
    for index, (name, behaviour, fields) in enumerate(variants):
        case = f"answer-{index}"
        yield _config_map_case(case, _webhook(case, name, behaviour, _rule(["configmaps"]), **fields))


def _chain_case(case, rng):
    """Several webhooks, with random rules, selectors and conditions."""

    def webhook(name, behaviours):
        resources = rng.choice([["*"], ["*/*"], ["*/*"], ["pods", "configmaps"], ["pods/*", "*/scale"], ["*/status"]])
        rule = _rule(resources, rng.choice([["*"], ["*"], ["CREATE"], ["UPDATE", "DELETE"]]), ["", "apps"])
        rule["scope"] = "Namespaced"
        fields = rng.choice(
            [
                {},
                {},
                {"objectSelector": {"matchExpressions": [{"key": "m0", "operator": "DoesNotExist"}]}},
                {"objectSelector": {"matchLabels": {"m1": "yes"}}},
                {"matchConditions": [{"name": "named", "expression": "request.name != 'old'"}]},
            ]
        )
        if name.startswith("m"):
            fields = fields | {"reinvocationPolicy": rng.choice(["IfNeeded", "IfNeeded", "Never"])}
        return _webhook(case, name, rng.choice(behaviours), rule, **fields)

    mutating = [webhook(f"m{index}", ["label", "count", "sidecar", "warn", "same"]) for index in range(3)]
    validating = [webhook("v0", ["allow", "allow", "warn", "deny"]), webhook("v1", ["allow", "warn"])]
    core, apps = f"/api/v1/namespaces/{case}", f"/apis/apps/v1/namespaces/{case}/deployments"
    setup = [
        namespace(case),
        request("POST", f"{core}/serviceaccounts", obj("v1", "ServiceAccount", "default")),
        request("POST", f"{core}/pods", obj("v1", "Pod", "old", spec=plain_pod())),
        request("POST", apps, deployment(plain_pod())),
        _configuration(f"{case}-b", mutating[:2]),
        _configuration(f"{case}-a", mutating[2:]),
        _configuration(case, validating),
    ]
    unnamed = obj("v1", "Pod", "", metadata={"generateName": "made-"}, spec=plain_pod())
    replicas = [{"op": "add", "path": "/spec/replicas", "value": 2}]
    labels = ["metadata.labels"]
    binding = obj("v1", "Binding", "old", target={"kind": "Node", "name": "node-0"})
    probes = [
        request("POST", f"{core}/pods?dryRun=All", unnamed, keep=[*labels, "spec.containers"]),
        request("POST", f"{core}/configmaps?dryRun=All", obj("v1", "ConfigMap", "new"), keep=labels),
        request("PATCH", f"{apps}/web?dryRun=All", replicas, keep=labels),
        request("PATCH", f"{apps}/web/scale?dryRun=All", replicas, keep=["spec.replicas"]),
        request("PATCH", f"{core}/pods/old/status?dryRun=All", [{"op": "add", "path": "/status/reason", "value": "A"}]),
        request("POST", f"{core}/pods/old/binding?dryRun=All", binding),
        request("POST", f"{core}/pods/old/eviction?dryRun=All", obj("policy/v1", "Eviction", "old")),
        request("DELETE", f"{core}/pods/old?dryRun=All"),
    ]
    return {"setup": setup, "probes": probes}


def _conversion_case(case, behaviour, match_policy=None):
    group = f"{case}.example.test"

    def version(name, field):
        schema = {
            "type": "object",
            "properties": {"spec": {"type": "object", "properties": {field: {"type": "integer"}}}},
        }
        return {"name": name, "served": True, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}}

    settings = {"conversionReviewVersions": ["v1"], "clientConfig": _client_config(case, "c", behaviour)}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [version("v1", "size"), version("v2", "count")],
        "conversion": {"strategy": "Webhook", "webhook": settings},
    }
    old, new = (f"/apis/{group}/{name}/namespaces/{case}/things" for name in ("v1", "v2"))
    definition = obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"things.{group}", spec=spec)
    setup = [namespace(case), request("POST", _DEFINITIONS, definition)]
    keep = ["spec.size", "spec.count", "spec.unknown", "metadata.labels", "metadata.finalizers"]
    probes = [request("GET", f"{old}/old", keep=keep), request("GET", f"{new}/old", keep=keep)]
    setup.append(request("POST", old, obj(f"{group}/v1", "Thing", "old", spec={"size": 1})))
    if behaviour == "convert":
        probes += [
            request("POST", new, obj(f"{group}/v2", "Thing", "new", spec={"count": 2}), keep=keep),
            request("PATCH", f"{new}/new", [{"op": "add", "path": "/spec/count", "value": 3}], keep=keep),
            request("GET", f"{old}/new", keep=keep),
        ]
    if match_policy:
        rule = _rule(["things"], groups=[group], versions=["v1"])
        setup.append(_configuration(case, [_webhook(case, "m", "label", rule, matchPolicy=match_policy)]))
    return {"setup": setup, "probes": probes}


def webhook_cases(seed, count):
    rng = random.Random(seed)
    conversions = [("convert", None), ("convert", "Exact"), ("convert", "Equivalent")]
    conversions += [(each, None) for each in ("meddle", "rename", "keep-version", "lose", "refuse", "refuse-mute")]
    conversions += [(each, None) for each in ("crash", "absent")]
    families = {
        "answer": _answer_cases(),
        "chain": (_chain_case(f"chain-{index}", rng) for index in range(count)),
        "conversion": (_conversion_case(f"convert-{index}", *each) for index, each in enumerate(conversions)),
    }
    return [{"family": family, **case} for family, cases in families.items() for case in cases]


def play_webhook_case(server, ask, case):
    for step in case["setup"]:
        answer = ask(server.addressed(step))
        assert answer["code"] < 300, (step, answer)
    return [server.observe(ask, probe) for probe in case["probes"]]
