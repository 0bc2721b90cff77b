"""The `paths` of a document. They tell tools a resource's kind, and the patches and parameters that it takes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.api.kinds import Kind
from harness.api.schema import schema_of
from harness.model.frozen import Json
from harness.transport.rest import discovery
from harness.transport.rest.bodies import YAML
from harness.transport.rest.messages import JSON
from harness.transport.rest.openapi.schemas import Schemas
from harness.transport.rest.resources import PATCH_TYPES

# Parameters of the query, each with its type.
_SELECT = {
    "continue": "string",
    "fieldSelector": "string",
    "labelSelector": "string",
    "limit": "integer",
    "resourceVersion": "string",
    "resourceVersionMatch": "string",
    "sendInitialEvents": "boolean",
    "timeoutSeconds": "integer",
}
_LIST = {**_SELECT, "allowWatchBookmarks": "boolean", "watch": "boolean"}
_WRITE = {"dryRun": "string", "fieldManager": "string", "fieldValidation": "string"}
_DELETE = {
    "dryRun": "string",
    "gracePeriodSeconds": "integer",
    "orphanDependents": "boolean",
    "propagationPolicy": "string",
}
# The subresources that answer with a stream and not with an object.
_STREAMS = {
    "log": {
        **dict.fromkeys(("follow", "previous", "timestamps"), "boolean"),
        **dict.fromkeys(("limitBytes", "sinceSeconds", "tailLines"), "integer"),
        "container": "string",
    },
    "exec": {
        **dict.fromkeys(("stdin", "stdout", "stderr", "tty"), "boolean"),
        **dict.fromkeys(("command", "container"), "string"),
    },
}


class _Verb(NamedTuple):
    """How OpenAPI describes one of discovery's verbs."""

    method: str
    action: str
    operation_id: str
    """With a gap for the group and version."""
    parameters: dict[str, str]
    codes: tuple[str, ...] = ("200",)


_VERBS = {
    "list": _Verb("get", "list", "list{}", _LIST),
    "create": _Verb("post", "post", "create{}", _WRITE, ("200", "201", "202")),
    "deletecollection": _Verb("delete", "deletecollection", "delete{}Collection", _SELECT | _DELETE),
    "get": _Verb("get", "get", "read{}", {}),
    "update": _Verb("put", "put", "replace{}", _WRITE, ("200", "201")),
    "patch": _Verb("patch", "patch", "patch{}", _WRITE | {"force": "boolean"}, ("200", "201")),
    "delete": _Verb("delete", "delete", "delete{}", _DELETE, ("200", "202")),
}
_ON_COLLECTION = ("list", "create", "deletecollection")
_PHRASES = {"200": "OK", "201": "Created", "202": "Accepted"}


def paths_of(kind: Kind, schemas: Schemas) -> Iterator[tuple[str, Json]]:
    """Each path of a kind, with its operations. The schemas that they name are added to `schemas`."""
    root = discovery.root_of(kind)
    collection = f"{root}/namespaces/{{namespace}}/{kind.plural}" if kind.namespaced else f"{root}/{kind.plural}"
    verbs = [verb for verb in _VERBS if verb in discovery.verbs_of(kind)]

    def item(path: str, chosen: list[str], subresource: str = "") -> tuple[str, Json]:
        operations = {_VERBS[verb].method: _operation(kind, verb, path, subresource, schemas) for verb in chosen}
        names = sorted(re.findall(r"\{(\w+)\}", path))
        parameters = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names]
        return path, {**operations, "parameters": parameters}

    yield item(collection, [verb for verb in verbs if verb in _ON_COLLECTION])
    if kind.namespaced and "list" in verbs:
        yield item(f"{root}/{kind.plural}", ["list"])
    if "get" in verbs:
        yield item(f"{collection}/{{name}}", [verb for verb in verbs if verb not in _ON_COLLECTION])
    for name in discovery.subresources_of(kind):
        yield item(f"{collection}/{{name}}/{name}", list(discovery.verbs_of(kind, name)), name)


def _operation(kind: Kind, verb: str, path: str, subresource: str, schemas: Schemas) -> Json:
    group, version, name = discovery.kind_served_by(kind, subresource)
    described = _VERBS[verb]
    if subresource == "exec":
        method = described.method.capitalize()
        described = described._replace(action="connect", operation_id=f"connect{{}}{method}")
    parameters = _STREAMS.get(subresource, described.parameters)
    operation: dict[str, Any] = {
        "operationId": _operation_id(kind, described, path, subresource),
        "parameters": [{"name": key, "in": "query", "schema": {"type": parameters[key]}} for key in sorted(parameters)],
        "x-kubernetes-action": described.action,
        "x-kubernetes-group-version-kind": {"group": group, "version": version, "kind": name},
    }
    is_own_kind = (group, name) == (kind.group, kind.kind)
    if subresource in _STREAMS or not (is_own_kind or schema_of(f"{group}/{version}", name)):
        text = {"description": "OK", "content": {"*/*": {"schema": {"type": "string"}}}}
        return operation | {"responses": {"200": text}}
    answer = subject = schemas.of_kind(kind) if is_own_kind else schemas.of_built_in_kind(group, version, name)
    if verb == "list":
        answer = schemas.of_list(kind)
    elif verb in ("create", "update"):
        operation["requestBody"] = {"content": {"*/*": {"schema": subject}}, "required": True}
    elif verb == "patch":
        patch = {"schema": schemas.of_type("meta.v1.Patch")}
        taken = [media for media, how in PATCH_TYPES.items() if how != "strategic" or not kind.is_custom]
        operation["requestBody"] = {"content": dict.fromkeys(taken, patch), "required": True}
    elif described.method == "delete":
        operation["requestBody"] = {"content": {"*/*": {"schema": schemas.of_type("meta.v1.DeleteOptions")}}}
        if verb == "deletecollection" or not kind.returns_deleted:
            answer = schemas.of_built_in_kind("", "v1", "Status")
    content = {media: {"schema": answer} for media in (JSON, YAML)}
    responses = {code: {"description": _PHRASES[code], "content": content} for code in described.codes}
    return operation | {"responses": responses | {"401": {"description": "Unauthorized"}}}


def _operation_id(kind: Kind, verb: _Verb, path: str, subresource: str) -> str:
    """Such as `readAppsV1NamespacedDeploymentScale`, from which generators name a client's methods."""
    words = [*re.split(r"[.-]", kind.group.removesuffix(".k8s.io") or "core"), kind.version]
    start = verb.operation_id.format("".join(word.capitalize() for word in words))
    if "{namespace}" in path:
        return f"{start}Namespaced{kind.kind}{subresource.capitalize()}"
    return f"{start}{kind.kind}{'ForAllNamespaces' if kind.namespaced else subresource.capitalize()}"
