"""Requests about objects: which verb a method means, and the call of the API layer that carries it out."""

from __future__ import annotations

from harness.api import Api, rest
from harness.api.kinds import Kind
from harness.core.errors import ApiError
from harness.transport.rest import bodies, containers
from harness.transport.rest.discovery import verbs_of
from harness.transport.rest.messages import JSON, Request, Response
from harness.transport.rest.rendering import Renderer
from harness.transport.rest.routes import Route, method_not_allowed
from harness.transport.rest.watches import WatchStream

_ON_COLLECTION = {"GET": "list", "POST": "create", "DELETE": "deletecollection"}
_ON_OBJECT = {"GET": "get", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
PATCH_TYPES = {
    "application/json-patch+json": "json",
    "application/merge-patch+json": "merge",
    "application/strategic-merge-patch+json": "strategic",
    "application/apply-patch+yaml": "apply",
}


def verb_of(kind: Kind, route: Route, request: Request) -> str:
    verb = (_ON_OBJECT if route.name else _ON_COLLECTION).get(request.method)
    if route.subresource and request.method == "POST":
        verb = "create"
    if request.method == "GET" and (route.is_watch or (verb == "list" and request.flag("watch"))):
        verb = "watch"
    is_across_namespaces = kind.namespaced and not route.namespace
    if verb not in verbs_of(kind, route.subresource) or (is_across_namespaces and request.method != "GET"):
        raise method_not_allowed()
    return verb


class Resources:
    """Serves the requests that name a kind."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._rest = rest.Rest(api)

    def expire_history(self, kind: Kind | None) -> None:
        self._rest.expire_history(kind)

    def serve(self, verb: str, kind: Kind, route: Route, request: Request, guard: containers.Guard) -> Response:
        if route.subresource in ("log", "exec"):
            target = _as_resource_request(kind, route, request, bodies.Body(None))
            if route.subresource == "log":
                return containers.read_log(self._api, target, request)
            return containers.open_exec(self._api, verb, target, request, guard)
        renderer = Renderer(self._api, kind, request, is_list=verb in ("list", "deletecollection"))
        body = _decode(verb, request)
        target = _as_resource_request(kind, route, request, body)
        try:
            response = self._perform(verb, target, request, body, renderer)
        except ApiError as error:
            response = Response.of_error(error)
        for warning in target.warnings:
            response.warn(warning)
        return response

    def _perform(
        self, verb: str, target: rest.ResourceRequest, request: Request, body: bodies.Body, renderer: Renderer
    ) -> Response:
        match verb:
            case "watch":
                return Response(200, stream=WatchStream(self._api.runtime, self._rest, target, request, renderer))
            case "get":
                answer = self._rest.get(target)
            case "list":
                peer = request.peer if request.accepts_cached else None
                answer = self._rest.list(target, None if peer is None else peer.version_in_view(target.kind))
            case "create":
                answer = self._rest.create(target, body.value)
            case "update":
                answer = self._rest.update(target, body.value)
            case "patch":
                answer = self._rest.patch(target, PATCH_TYPES[request.content_type], body.value)
            case _:
                answer = self._rest.delete(target, body.value)
        if answer.objects is None:
            return renderer.one(answer.code, answer.body)
        return renderer.many(answer.code, answer.body, answer.objects)


def _decode(verb: str, request: Request) -> bodies.Body:
    if verb == "patch":
        patch_type = PATCH_TYPES.get(request.content_type)
        if patch_type is None:
            raise bodies.unknown_format(*PATCH_TYPES)
        body = bodies.decode_yaml(request.body) if patch_type == "apply" else bodies.decode_json(request.body)
        return bodies.of_type(list if patch_type == "json" else dict, body)
    if verb in ("create", "update") or (request.method == "DELETE" and request.body):
        return _decode_object(request)
    return bodies.Body(None)


def _decode_object(request: Request) -> bodies.Body:
    """The one object of a POST, PUT or DELETE."""
    if request.content_type == bodies.PROTOBUF:
        from harness.transport.rest.protobuf import decode_protobuf

        return bodies.Body(decode_protobuf(request.body))
    if request.content_type not in ("", JSON, bodies.YAML):
        raise bodies.unknown_format(JSON, bodies.YAML, bodies.PROTOBUF)
    return bodies.of_type(
        dict,
        bodies.decode_yaml(request.body) if request.content_type == bodies.YAML else bodies.decode_json(request.body),
    )


def _as_resource_request(kind: Kind, route: Route, request: Request, body: bodies.Body) -> rest.ResourceRequest:
    query = {name: values[0] for name, values in request.query.items()}
    user_agent = request.headers.get("user-agent", "")
    return rest.ResourceRequest(
        kind, route.namespace, route.name, route.subresource or None, query, user_agent, body.duplicates, request.user
    )
