"""`Handler`: answers one request under the cluster's lock, and lets the cluster settle afterwards."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from harness.api import Api
from harness.api.kinds import Kind
from harness.core.errors import ApiError, Failure, ScriptedException, Unsupported
from harness.core.loop import Interrupted
from harness.model.frozen import Json
from harness.model.objects import Object
from harness.transport.rest import bodies, discovery
from harness.transport.rest.encoding import encode
from harness.transport.rest.identities import Identities
from harness.transport.rest.logs import LogStream
from harness.transport.rest.messages import TEXT, Request, Response
from harness.transport.rest.resources import Resources, verb_of
from harness.transport.rest.routes import Route, method_not_allowed, no_such_path, parse_route
from harness.transport.rest.streams import Stream
from harness.transport.rest.unserved import check_path_is_served, check_route_is_served
from harness.transport.rest.watches import WatchStream

T = TypeVar("T")

_OPENAPI_PROTOBUF = "application/com.github.proto-openapi.spec.v2"


class Handler:
    """The REST API of one cluster, with the streams that it has open."""

    def __init__(self, api: Api, auto_settle: bool) -> None:
        self._api = api
        self._runtime = api.runtime
        self._kinds = api.kinds
        self._auto_settle = auto_settle
        self.identities = Identities(api)
        self._resources = Resources(api)
        self._streams: list[Stream] = []
        self._follows_pods = False

    def handle(self, request: Request) -> Response:
        """The answer, with refusals as a `Status`. What is raised is a scripted exception, or fails the test."""
        try:
            return self._guard(partial(self._answer, request))
        except ScriptedException as scripted:
            raise scripted.original from None

    def end_streams(self) -> None:
        with self._runtime.lock:
            for stream in self._streams:
                stream.finish()

    def sever_streams(self) -> None:
        for stream in self._streams:
            if not stream.is_finished:
                stream.sever()

    def interrupt_watches(self, kind: Kind | None, *, expire: bool) -> int:
        """End the open watches of a kind, or of all. Returns how many there were."""
        watches = [
            stream
            for stream in self._streams
            if isinstance(stream, WatchStream) and not stream.is_finished
            if kind is None or stream.kind.resource == kind.resource
        ]
        if expire:
            self._resources.expire_history(kind)
        for watch in watches:
            (watch.expire if expire else watch.finish)()
        return len(watches)

    def _guard(self, work: Callable[[], T]) -> T:
        with self._runtime.lock:
            try:
                result = work()
            except (Failure, Unsupported):
                self._settle()
                raise
            except BaseException as error:
                self._runtime.keep(error)
                raise
            self._settle()
            return result

    def _settle(self) -> None:
        if self._auto_settle and not self._runtime.loop.holds:
            try:
                self._runtime.loop.settle()
            except Interrupted:
                pass  # The request is done, and a closed cluster owes it no more.
            except BaseException as error:
                self._runtime.keep(error)
                raise

    def _answer(self, request: Request) -> Response:
        try:
            route = parse_route(request.path)
            request = self.identities.check(request, route)
            if len(request.body) > bodies.MAX_BYTES:
                raise bodies.too_large()
            response = self._serve(route, request) if route and route.plural else self._describe(route, request)
        except ApiError as error:
            return Response.of_error(error)
        except ScriptedException:
            raise
        except (Failure, Unsupported) as error:
            return Response.of_error(ApiError(500 if isinstance(error, Failure) else 501, str(error)))
        if response.stream is not None:
            self._track(response.stream)
        return response

    def _serve(self, route: Route, request: Request) -> Response:
        kind = discovery.find_kind(self._kinds, route)
        check_route_is_served(route, kind)
        if kind is None or not _fits(kind, route):
            raise no_such_path()
        verb = verb_of(kind, route, request)
        return self._resources.serve(verb, kind, route, request, self._guard)

    def _describe(self, route: Route | None, request: Request) -> Response:
        path = request.path.rstrip("/")
        check_path_is_served(path)
        if path in ("/healthz", "/livez", "/readyz"):
            return Response(200, b"ok", TEXT)
        if path == "/openapi/v2":
            return _openapi_v2(request)
        if f"{path}/".startswith("/openapi/v3/"):
            from harness.transport.rest import openapi

            return openapi.serve(self._kinds, request)
        document: Json | bytes | None
        if route is None:
            document = {
                "": lambda: discovery.paths(self._kinds),
                "/version": lambda: discovery.VERSION,
                "/api": lambda: discovery.core_versions(request.headers.get("host", "127.0.0.1:443")),
                "/apis": lambda: discovery.group_list(self._kinds),
            }.get(path, lambda: None)()
        elif route.version:
            document = discovery.resource_list(self._kinds, route.api_version)
        else:
            document = discovery.group(self._kinds, route.group)
        if document is None:
            raise no_such_path()
        if request.method != "GET":
            raise method_not_allowed()
        return Response(200, (document if isinstance(document, bytes) else encode(document)) + b"\n")

    def _track(self, stream: Stream) -> None:
        for each in self._streams:
            if each.is_finished:
                each.finish()
        self._streams = [*(each for each in self._streams if not each.is_finished), stream]
        if isinstance(stream, LogStream) and not self._follows_pods:
            self._follows_pods = True
            self._api.watch("Pod", self._wake_followers)

    def _wake_followers(self, old: Object | None, new: Object | None) -> None:
        for stream in self._streams:
            if isinstance(stream, LogStream):
                stream.wake()


def _fits(kind: Kind, route: Route) -> bool:
    is_scoped_right = (bool(route.namespace) or not route.name) if kind.namespaced else not route.namespace
    return is_scoped_right and (not route.subresource or route.subresource in discovery.subresources_of(kind))


def _openapi_v2(request: Request) -> Response:
    """Given a document with no types, kubectl and helm leave validation to the server."""
    if _OPENAPI_PROTOBUF not in request.headers.get("accept", ""):
        raise Unsupported("kube-harness does not serve OpenAPI v2; use /openapi/v3")
    return Response(200, b"", f"{_OPENAPI_PROTOBUF}.v1.0+protobuf")
