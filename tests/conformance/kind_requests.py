"""Requests that edit a valid object of some kind, and what is compared in their answers.

A case is `[seed, verb, edits]`. All are dry runs, so none depends on another. `send(method, target, body)` is a server,
real or ours, and returns the code, the body and the warnings.
"""

import copy
import json
import re
import zlib
from pathlib import Path

import yaml

from harness.api.kinds import Kinds
from harness.cluster import wiring_of
from harness.transport.rest.messages import Request

CASES = Path(__file__).with_name("cases")
RECORDED = CASES / "kinds.answers.jsonl.gz"
_CORPUS = json.loads(json.dumps(yaml.load((CASES / "kinds.yaml").read_text(), yaml.CSafeLoader)))
SEEDS = _CORPUS["seeds"]

_CHOSEN_BY_SERVER = re.compile(
    r"(?P<uid>[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})|(?P<time>202\d-\d\d-\d\dT[\d:]{8}Z)|(?P<ip>10\.96\.\d+\.\d+)"
    r'|(?P<port>(?<=odePort": )3\d{4})|(?P<suffix>(?<=generated-)[a-z0-9]{5})'
)


def name_of(case):
    """A short name, by which `kinds.differences.yaml` refers to a case."""
    seed, verb, edits = case
    return f"{seed}-{verb}-{zlib.crc32(json.dumps(edits).encode()):08x}"


def sender_for(cluster):
    gateway = wiring_of(cluster).gateway

    def send(method, target, body=None):
        headers = {"Content-Type": "application/json"}
        response = gateway.handle(Request.of(method, target, headers, body and json.dumps(body)))
        return response.code, json.loads(response.body), [text for name, text in response.headers if name == "Warning"]

    return send


def manifest(seed, name):
    obj = copy.deepcopy(SEEDS[seed])
    obj["metadata"] = {"name": name, **obj.get("metadata", {})}
    if seed == "api-service":
        obj["metadata"]["name"], obj["spec"]["group"] = f"v1.{name}.example.com", f"{name}.example.com"
    if seed == "definition":
        obj["metadata"]["name"] = f"{name}.example.com"
        obj["spec"]["names"] = {"plural": name, "kind": name.capitalize().replace("-", "")}
    return obj


def collection_of(obj):
    kind = None if obj["kind"] == "Widget" else Kinds().of(obj)
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    scope = f"/namespaces/{obj['metadata'].get('namespace', 'kinds')}" if kind is None or kind.namespaced else ""
    return f"{root}{scope}/{kind.plural if kind else 'widgets'}"


def address_of(obj):
    return f"{collection_of(obj)}/{obj['metadata']['name']}"


def set_up(send, wait=lambda: None):
    """Store each seed as `fresh-SEED`, and if it has a status also as `used-SEED`, with that status."""

    def write(method, target, obj):
        code, answer, _ = send(method, target, obj)
        assert code < 300, answer
        return answer

    for obj in _CORPUS["given"]:
        write("POST", collection_of(obj), obj)
    wait()
    for seed in SEEDS:
        write("POST", collection_of(obj := manifest(seed, f"fresh-{seed}")), obj)
        if "status" in obj:
            stored = write("POST", collection_of(obj := manifest(seed, f"used-{seed}")), obj)
            write("PUT", f"{address_of(obj)}/status", {**stored, "status": obj["status"]})
    wait()


def request_for(send, seed, verb):
    """The method, the target and the unedited body."""
    new = manifest(seed, "new")
    if verb in ("create", "create-by-update"):
        return ("POST", collection_of(new), new) if verb == "create" else ("PUT", address_of(new), new)
    state, _, action = verb.partition("-")
    address = address_of(manifest(seed, f"{state}-{seed}"))
    stored = send("GET", address)[1]
    stored["metadata"].pop("managedFields", None)
    if action == "status":
        return "PUT", f"{address}/status", {**stored, "status": {**stored.get("status", {}), **new["status"]}}
    return ("DELETE", address, None) if action == "delete" else ("PUT", address, stored)


def edited(obj, edits):
    """An edit is `["set", path, value]`, `["remove", path]` or `["repeat", path]`, which appends its first item."""
    obj = copy.deepcopy(obj)
    for operation, (*route, last), *value in edits:
        parent = obj
        for step in route:
            parent = parent[step]
        if operation == "set":
            parent[last] = copy.deepcopy(value[0])
        elif operation == "remove":
            del parent[last]
        else:
            parent[last].append(copy.deepcopy(parent[last][0]))
    return obj


def answer_to(send, seed, verb, edits):
    method, target, body = request_for(send, seed, verb)
    code, answer, warnings = send(method, f"{target}?dryRun=All", edited(body, edits))
    if code >= 300:
        causes = answer.get("details", {}).get("causes", ()) if code == 422 else ()
        seen = {"causes": sorted({f"{cause.get('field')} {cause.get('reason')}" for cause in causes})}
        wording = sorted({cause["message"] for cause in causes}) or [answer["message"]]
    else:
        for key in ("resourceVersion", "managedFields"):
            answer["metadata"].pop(key, None)
        seen, wording = {"kind": answer["kind"]} if method == "DELETE" else {"object": answer}, sorted(warnings)
    return _comparable({"code": code, **seen}), _comparable(wording)


def _comparable(value):
    text = _CHOSEN_BY_SERVER.sub(lambda match: "30000" if match["port"] else f"<{match.lastgroup}>", json.dumps(value))
    return json.loads(text, object_hook=lambda fields: {key: item for key, item in fields.items() if item is not None})
