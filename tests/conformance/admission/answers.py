"""Sends a case's requests, and keeps what is compared of each answer.

That is the code, the message, the causes' fields and reasons, the warnings, and the fields that the request names in
`keep`. The wording of CEL's own errors is not compared. Users other than the administrator are impersonated.
"""

import json
import re
from functools import partial

from harness import Cluster
from harness.cluster import wiring_of
from harness.transport.rest.messages import Request

_FREE_WORDING = re.compile(
    r"(compilation failed|resulted in error|not currently held|estimated (?:rule|messageExpression) cost).*", re.DOTALL
)
_MISSING_ROLES = re.compile(r"(?<=RBAC: \[)[^]]*")


def ask(send, request):
    """`send` takes a method, a path, headers and a body, and gives the code, the headers and the body."""
    headers = {"Content-Type": "application/json-patch+json" if request["method"] == "PATCH" else "application/json"}
    if "user" in request:
        headers["Impersonate-User"] = request["user"]
        if request["groups"]:
            [headers["Impersonate-Group"]] = request["groups"]
    body = b"" if request["body"] is None else json.dumps(request["body"]).encode()
    code, answered, content = send(request["method"], request["path"], headers, body)
    text = re.sub(r"kube-api-access-\w{5}", "kube-api-access-*", content.decode())
    result = json.loads(text) if text.startswith("{") else {}
    warnings = sorted(_FREE_WORDING.sub(r"\1", value) for name, value in answered if name == "Warning")
    answer = {"code": code, "warnings": warnings}
    if code >= 400:
        return answer | _refusal(result)
    for path in request.get("keep", []):
        outer, inner = path.split(".")
        answer[path] = result.get(outer, {}).get(inner)
    return answer


def _refusal(status):
    details, message = status.get("details", {}), status.get("message", "")
    causes = sorted([each.get("field", ""), each.get("reason", "")] for each in details.get("causes", []))
    is_cels_own = "evaluating rule" in message or details.get("kind") == "CustomResourceDefinition"
    return {"causes": causes, "message": "" if is_cels_own else _FREE_WORDING.sub(r"\1", message)}


def comparable(answers):
    """A real server names missing roles in no fixed order, even from one request to the next."""

    def in_order(match):
        return ", ".join(sorted(match[0].split(", ")))

    return [each | {"message": _MISSING_ROLES.sub(in_order, each.get("message", ""))} for each in answers]


def asker(cluster):
    def send(*request):
        response = wiring_of(cluster).gateway.handle(Request.of(*request))
        return response.code, response.headers, response.body

    return partial(ask, send)


def play_on_harness(case):
    with Cluster() as cluster:
        ask_harness = asker(cluster)
        for request in case["setup"]:
            answer = ask_harness(request)
            assert answer["code"] < 300, (request, answer)
        cluster.advance(20)
        return [ask_harness(request) for request in case["probes"]]
