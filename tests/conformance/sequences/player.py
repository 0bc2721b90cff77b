"""Plays a sequence against one server, and takes what a server chooses for itself out of the answers."""

import json
import re
from urllib.parse import urlencode

from harness.model.frozen import freeze, merge
from tests.conformance.sequences.objects import TIME

JSON = "application/json"
REQUESTS = {
    "create": ("POST", JSON),
    "post": ("POST", JSON),
    "get": ("GET", JSON),
    "put": ("PUT", JSON),
    "delete": ("DELETE", JSON),
    "merge": ("PATCH", "application/merge-patch+json"),
    "strategic": ("PATCH", "application/strategic-merge-patch+json"),
    "json": ("PATCH", "application/json-patch+json"),
    "apply": ("PATCH", "application/apply-patch+yaml"),
}
CHOSEN = {
    "<uid>": re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "<time>": re.compile(rf"(?!{TIME[:4]})\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\dZ"),
    "<ip>": re.compile(r"10\.\d+\.\d+\.\d+"),
}


class Player:
    """`send(method, path, body, content_type)` gives the code, the warnings and the raw body of a response."""

    def __init__(self, send, namespace):
        self._send, self._namespace = send, namespace
        self._versions = {}

    def play(self, sequence):
        """One answer for each step."""
        created = self._request("create", "/api/v1/namespaces", {"metadata": {"name": self._namespace}})[2]
        self._first_version = created["metadata"]["resourceVersion"]
        return [self._answer(*self._perform(step)) for step in sequence.steps]

    def watch_path(self, sequence):
        """A watch that replays what `play` did."""
        query = {"watch": "true", "resourceVersion": self._first_version, **sequence.watch_query}
        return f"{sequence.watched.replace('$ns', self._namespace)}?{urlencode(query)}"

    def events(self, lines):
        """The last answer: what the watch delivered."""
        return {"events": self.scrub([json.loads(line) for line in lines])}

    def scrub(self, value, key=""):
        if isinstance(value, dict):
            return {name: self.scrub(item, name) for name, item in value.items() if item is not None}
        if isinstance(value, list):
            items = [self.scrub(item) for item in value]
            # Their order depends on the second in which each was written.
            return sorted(items, key=_manager) if key == "managedFields" else items
        if key == "resourceVersion":
            return self._versions.setdefault(value, f"<version {len(self._versions)}>")
        if key == "nodePort":
            return "<port>"
        if not isinstance(value, str):
            return value
        for placeholder, pattern in CHOSEN.items():
            value = pattern.sub(placeholder, value)
        return value.replace(self._namespace, "$ns")

    def _perform(self, step):
        if step.verb == "pages":
            return self._pages(step)
        if step.verb != "edit":
            return self._request(step.verb, step.path, step.body, step.query)
        code, warnings, current = self._request("get", step.path)
        if code != 200:
            return code, warnings, current
        return self._request("put", step.path, merge(freeze(current), step.body), step.query)

    def _pages(self, step):
        items, query = [], step.query
        while True:
            code, warnings, page = self._request("get", step.path, query=query)
            items += page.get("items", [])
            if code != 200 or not page["metadata"].get("continue"):
                return code, warnings, {**page, "items": items}
            query = {**step.query, "continue": page["metadata"]["continue"]}

    def _request(self, verb, path, body=None, query=None):
        method, content_type = REQUESTS[verb]
        url = path.replace("$ns", self._namespace) + (f"?{urlencode(query)}" if query else "")
        payload = None if body is None else json.dumps(body).replace("$ns", self._namespace).encode()
        code, warnings, raw = self._send(method, url, payload, content_type)
        return code, warnings, json.loads(raw) if raw[:1] == b"{" else {"message": raw.decode()}

    def _answer(self, code, warnings, body):
        if code >= 400:
            causes = {f"{c.get('field')} {c.get('reason')}" for c in body.get("details", {}).get("causes", ())}
            return {"code": code, "reason": body.get("reason"), "causes": sorted(causes), "message": body["message"]}
        if "items" in body:
            body = {**body, "metadata": None, "items": body["items"] or []}
        return {"code": code, "warnings": sorted(warnings), "body": self.scrub(body)}


def _manager(entry):
    return [entry.get(key, "") for key in ("manager", "operation", "apiVersion", "subresource")]


def first_difference(sequence, expected, actual):
    """A description of the first step whose answers differ, or `None`."""
    for index, (step, *answers) in enumerate(zip([*sequence.steps, "the watch"], expected, actual, strict=True)):
        if lines := differences(*answers):
            messages = [answer["message"] for answer in answers if "message" in answer]
            return "\n  ".join([f"step {index}, {step}", *(line[:500] for line in [*lines[:6], *messages])])
    return None


def differences(expected, actual, path=""):
    """Where two answers differ. An error's wording is not compared."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        keys = [key for key in {**expected, **actual} if path or key != "message"]
        return [line for key in keys for line in differences(expected.get(key), actual.get(key), f"{path}.{key}")]
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = enumerate(zip(expected, actual, strict=True))
        return [line for index, pair in pairs for line in differences(*pair, f"{path}[{index}]")]
    return [] if expected == actual else [f"{path}: expected {json.dumps(expected)}, got {json.dumps(actual)}"]
