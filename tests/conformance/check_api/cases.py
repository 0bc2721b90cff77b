"""Reading the cases, and carrying out their steps."""

import contextlib
import copy
import hashlib
import json
import re
import secrets
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import yaml

from tests.conformance.check_api.connection import EVENTUALLY_S, JSON, Broken, Exchange, Reply, Server
from tests.conformance.check_api.paths import assign, canonical, lookup, segments

QUIET_S = 0.2  # silence that shows a watch has no further event
SETTLE_S = 1.5  # the pause that stands in for those two waits while recording

VERBS = {  # step verb: (method, content type)
    "get": ("GET", JSON),
    "watch": ("GET", JSON),
    "read": ("", ""),
    "post": ("POST", JSON),
    "create": ("POST", JSON),
    "put": ("PUT", JSON),
    "edit": ("PUT", JSON),
    "delete": ("DELETE", JSON),
    "merge": ("PATCH", "application/merge-patch+json"),
    "strategic": ("PATCH", "application/strategic-merge-patch+json"),
    "jsonpatch": ("PATCH", "application/json-patch+json"),
    "apply": ("PATCH", "application/apply-patch+yaml"),
}
OPTIONS = {"body", "raw", "set", "query", "headers", "by", "see", "skip", "as", "eventually"}
SHAPES = {  # placeholder: (the keys it applies under, the values it stands for)
    "<time>": ("(?i).*time.*", r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"),
    "<uid>": (".*", r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "<version>": ("resourceVersion", r"\d+"),
    "<ip>": ("clusterIPs?", r"\d+(\.\d+){3}"),
    "<node-port>": ("nodePort|healthCheckNodePort", r"3[0-2]\d{3}"),
}
FILTERS: dict[str, Callable[[Any], Any]] = {
    "present": lambda value: value not in (None, ""),
    "count": lambda value: len(value) if isinstance(value, list | dict) else 0,
    "sorted": lambda value: sorted(value, key=canonical) if isinstance(value, list | dict) else value,
}

Step = dict[str, Any]
Answer = dict[str, Any]


@dataclass
class Case:
    name: str  # family/title
    steps: list[Step]
    resources: dict[str, Any]
    alone: bool

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def digest(self) -> str:
        """Changes with the steps and with the templates they use, which shows stale answers."""
        used = [self.resources.get(step[verb_of(step)].partition("/")[0]) for step in self.steps]
        return hashlib.sha256(canonical([self.steps, used]).encode()).hexdigest()[:12]


def verb_of(step: Step) -> str:
    verbs = step.keys() - OPTIONS
    if len(verbs) != 1 or not verbs <= VERBS.keys():
        sys.exit(f"a step needs exactly one verb and only known options: {step}")
    return verbs.pop()


def label(step: Step) -> str:
    return f"{verb_of(step)} {step[verb_of(step)]}"


def flatten(steps: list[Any]) -> list[Step]:
    return [step for item in steps for step in (flatten(item) if isinstance(item, list) else [item])]


def load_cases(path: Path) -> list[Case]:
    document = yaml.safe_load(path.read_text())
    return [
        Case(f"{family}/{title}", flatten(steps), document["resources"], title in document.get("alone", ()))
        for family, cases in document["cases"].items()
        for title, steps in cases.items()
    ]


class Run:
    """One pass through one case, in a namespace of its own."""

    def __init__(self, server: Server, case: Case) -> None:
        self.server, self.case = server, case
        self.namespace = f"t{secrets.token_hex(5)}"
        self.saved: dict[str, Any] = {}
        self.watches: dict[str, Exchange] = {}
        self.leftovers: list[str] = []
        self.written = canonical(case.steps)

    def __enter__(self) -> Self:
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}
        reply = self.server.request("POST", "/api/v1/namespaces", json.dumps(body).encode(), {"Content-Type": JSON})
        if reply.code >= 300:
            raise Broken(f"creating the namespace gave {reply.code}")
        return self

    def __exit__(self, *_: object) -> None:
        for watch in self.watches.values():
            watch.close()
        for path in reversed(self.leftovers):
            with contextlib.suppress(Broken):
                self.server.request("DELETE", path)

    def perform(self, step: Step, expected: Answer | None) -> Answer:
        """Carry out a step and return what it observes. `expected` is None while recording."""
        if expected is None and step.get("eventually"):
            time.sleep(SETTLE_S)
        deadline = time.monotonic() + EVENTUALLY_S
        while True:
            reply = self._send(self._expand(step), expected)
            answer = self._observe(step, reply)
            if expected is None or not step.get("eventually") or time.monotonic() > deadline:
                break
            if not differences(expected, answer):
                break
            time.sleep(0.05)
        if "as" in step:
            self.saved[step["as"]] = reply.body
        return answer

    def _expand(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._expand(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._expand(item) for item in value]
        if not isinstance(value, str):
            return value
        if value.startswith("$") and value[1:].partition(".")[0] in self.saved:
            found = lookup(self.saved, segments(value[1:]))
            if found is None:
                raise Broken(f"an earlier answer lacks {value}")
            return copy.deepcopy(found)
        return value.replace("$ns", self.namespace)

    def _locate(self, target: str) -> tuple[str, str, dict[str, Any]]:
        """Turn `plural[/name[/subresource]]` into the collection's path, the rest, and the resource's entry."""
        if target.startswith("/"):
            return target, "", {}
        plural, slash, rest = target.partition("/")
        resource = self._expand(self.case.resources[plural])
        root = "/api/v1" if resource["apiVersion"] == "v1" else f"/apis/{resource['apiVersion']}"
        scope = "" if resource.get("cluster") else f"/namespaces/{self.namespace}"
        return f"{root}{scope}/{plural}", slash + rest, resource

    def _send(self, step: Step, expected: Answer | None) -> Reply:
        verb = verb_of(step)
        if verb == "read":
            return self._read(self.watches[step[verb]], step, expected)
        method, content_type = VERBS[verb]
        collection, rest, resource = self._locate(step[verb])
        query = {"watch": True} if verb == "watch" else {"fieldManager": step["by"]} if "by" in step else {}
        query = {**query, **step.get("query", {})}
        encoded = urlencode({key: item if isinstance(item, str) else canonical(item) for key, item in query.items()})
        path = (collection if verb == "create" else collection + rest) + (f"?{encoded}" if query else "")
        if verb == "watch":
            watch = self.watches[step.get("as", path)] = Exchange(self.server, method, path, None, step.get("headers"))
            if watch.code != 200:
                return watch.whole()
            return Reply(watch.code, {}) if "as" in step else self._read(watch, step, expected)
        payload = self._payload(verb, step, collection, rest, resource)
        headers = {**({} if payload is None else {"Content-Type": content_type}), **step.get("headers", {})}
        reply = self.server.request(method, path, payload, headers)
        if verb == "create" and resource.get("cluster") and rest and reply.code < 300:
            self.leftovers.append(collection + rest)
        return reply

    def _payload(self, verb: str, step: Step, collection: str, rest: str, resource: dict[str, Any]) -> bytes | None:
        if "raw" in step:
            return str(step["raw"]).encode()
        body = step.get("body")
        if verb == "edit":
            current = self.server.request("GET", collection + rest)
            if current.code != 200:
                raise Broken(f"reading before the update gave {current.code}")
            body = current.body
        elif verb in ("create", "apply"):
            content = resource.get("template", {}) if body is None else body
            body = {"apiVersion": resource["apiVersion"], "kind": resource["kind"], "metadata": {}, **content}
            if rest:
                body["metadata"].setdefault("name", rest.split("/")[1])
        for path, value in step.get("set", {}).items():
            try:
                assign(body, segments(path), value)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise Broken(f"the object has no place for {path}") from error
        return None if body is None else json.dumps(body).encode()

    @staticmethod
    def _read(watch: Exchange, step: Step, expected: Answer | None) -> Reply:
        quiet_s = EVENTUALLY_S if "closed" in step.get("see", "").split() else QUIET_S
        if expected is None:
            return watch.events(0, max(quiet_s, SETTLE_S))
        return watch.events(len(expected.get("events", ())), quiet_s)

    def _observe(self, step: Step, reply: Reply) -> Answer:
        body = reply.body if isinstance(reply.body, dict) else {}
        answer: Answer = {"http": reply.code}
        if reply.code >= 400:
            answer["reason"] = body.get("reason")
        if reply.code == 422:
            causes = lookup(body, segments("details.causes.*")) or []
            answer["causes"] = sorted({f"{lookup(c, ['field'])} {lookup(c, ['reason'])}" for c in causes})
        if isinstance(body.get("events"), list):
            name = segments("object.metadata.name")
            answer["events"] = [f"{lookup(e, ['type'])} {lookup(e, name) or ''}".strip() for e in body["events"]]
        for expression in step.get("see", "").split():
            answer[expression] = self._evaluate(expression, {**body, "http": reply.http})
        skipped = step.get("skip", "").split()
        return {key: self._scrub(value, "") for key, value in answer.items() if key not in skipped}

    def _evaluate(self, expression: str, body: dict[str, Any]) -> Any:
        path, operator, operand = [*re.split(r"(==|~|\|)", expression, maxsplit=1), "", ""][:3]
        value = lookup(body, segments(path))
        if operator == "|":
            return FILTERS[operand](self._scrub(value, ""))
        if operator == "~":
            return isinstance(value, str) and re.fullmatch(self._expand(operand), value) is not None
        if operator == "==":
            other = lookup(self.saved, segments(operand if "." in operand else f"{operand}.{path}"))
            return None if value is None or other is None else value == other
        return self._scrub(value, next(part for part in reversed(segments(path)) if not re.match(r"\d|\*", part)))

    def _scrub(self, value: Any, key: str) -> Any:
        """Drop nulls from maps, and put placeholders for the volatile values that the server chose."""
        if isinstance(value, dict):
            return {name: self._scrub(item, name) for name, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self._scrub(item, key) for item in value]
        for placeholder, (keys, shape) in SHAPES.items():
            typed = isinstance(value, int if placeholder == "<node-port>" else str)
            if typed and re.fullmatch(keys, key) and re.fullmatch(shape, str(value)):
                return value if key != "resourceVersion" and canonical(value) in self.written else placeholder
        return value.replace(self.namespace, "$ns") if isinstance(value, str) else value


def differences(expected: Any, actual: Any, path: str = "") -> list[str]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return [
            line
            for key in {**expected, **actual}
            for line in differences(expected.get(key), actual.get(key), f"{path}.{key}" if path else key)
        ]
    if canonical(expected) == canonical(actual):
        return []
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = enumerate(zip(expected, actual, strict=True))
        return [line for index, pair in pairs for line in differences(*pair, f"{path}.{index}")]
    return [f"{path}: expected {canonical(expected)[:300]}, got {canonical(actual)[:300]}"]
