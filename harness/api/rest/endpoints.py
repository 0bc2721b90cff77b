"""`Rest`: turns each of a client's requests into a call, and its result into a response. The caller holds the lock."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from harness.api import errors
from harness.api.bodies import in_namespace, read_built_in, typed_body
from harness.api.call import Call, Result
from harness.api.client import Api, server_of
from harness.api.kinds import Kind
from harness.api.options import CollectionOptions, ContainerOptions
from harness.api.pipeline import StandIn, connect, handle
from harness.api.rest.request import ResourceRequest, ResourceResponse, read_delete_options
from harness.api.verbs import reviews
from harness.api.verbs.binding import Binding
from harness.api.verbs.decoding import check_patch_type
from harness.api.verbs.watches import Deliver, Watch
from harness.api.versions import stored_resource
from harness.core.errors import ApiError, Unsupported
from harness.model.frozen import EMPTY, Json, dig
from harness.model.manifests import from_models
from harness.model.objects import Object, as_object

T = TypeVar("T")

_SUCCESS = {"kind": "Status", "apiVersion": "v1", "metadata": EMPTY, "status": "Success"}
_ACCEPTED = ResourceResponse(201, {**_SUCCESS, "code": 201})
_ORPHANED_PODS = (
    "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or "
    "set propagationPolicy=Orphan to suppress this warning"
)


class Rest:
    """The verbs of the REST API, for the clients of one cluster."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._server = server_of(api)

    def get(self, request: ResourceRequest) -> ResourceResponse:
        return ResourceResponse(200, handle(self._server, self._call("get", request, request.query)).value)

    def list(self, request: ResourceRequest, cached_version: int | None = None) -> ResourceResponse:
        """With `cached_version`, it is answered by a cache that has got no further, if the history goes back so far."""
        store, query = self._server.store, request.query
        version = store.version
        if cached_version is not None and query.get("resourceVersionMatch", "") in ("", "NotOlderThan"):
            version = max(cached_version, store.oldest_version(stored_resource(request.kind)))
            query = {**query, "resourceVersion": str(version), "resourceVersionMatch": "Exact", "limit": "0"}
        result = handle(self._server, self._call("list", request, query), _stand_in_objects)
        return _list_response(request.kind, result.value, result.metadata or {"resourceVersion": str(version)})

    def watch(self, request: ResourceRequest, deliver: Deliver) -> Watch:
        watch = Watch(self._server, request.kind, request.key, request.query, deliver)

        def stand_in(events: Any) -> bool | None:
            if not isinstance(events, list) or not all(dig(event, ("type",)) and "object" in event for event in events):
                return None
            watch.play(from_models(events))
            return True

        try:
            handle(self._server, self._call("watch", request, request.query, watch), stand_in)
        except BaseException:
            watch.stop()
            raise
        return watch

    def expire_history(self, kind: Kind | None) -> None:
        """Make every version so far too old to resume from, for one kind or for all."""
        store = self._server.store
        store.version += 1
        (store if kind is None else store.table(stored_resource(kind))).forgotten_before = store.version

    def create(self, request: ResourceRequest, body: Any) -> ResourceResponse:
        kind = request.kind
        if request.subresource == "binding" or kind.resource == "bindings":
            return self._bind(request, body)
        if request.subresource == "eviction":
            return self._evict(request, body)
        if request.subresource == "token":
            options = request.write_options("CreateOptions")
            wanted = read_built_in("authentication.k8s.io/v1", "TokenRequest", body, options)
            call = self._call("create", request, options, in_namespace(wanted, request.namespace))
        elif request.subresource:
            raise Unsupported(f"{kind.plural}/{request.subresource} is not simulated")
        elif kind in reviews.KINDS:
            question = read_built_in(kind.api_version, kind.kind, body, request.write_options("CreateOptions"))
            question = in_namespace(question, request.namespace)
            call = self._call("create", request, None, question, question)
        else:
            options = request.write_options("CreateOptions")
            body = typed_body(kind, body)
            submitted = _submitted(request, body)
            named = dataclasses.replace(request, name=str(submitted.name or ""))
            call = self._call("create", named, options, body, submitted)
        return ResourceResponse(201, handle(self._server, call).value)

    def update(self, request: ResourceRequest, body: Any) -> ResourceResponse:
        options = request.write_options("UpdateOptions")
        result = handle(self._server, self._call("update", request, options, body, _submitted(request, body)))
        return ResourceResponse(result.code, result.value)

    def patch(self, request: ResourceRequest, patch_type: str, body: Any) -> ResourceResponse:
        check_patch_type(request.kind, patch_type)
        options = request.write_options("PatchOptions", patch_type)
        is_creation = patch_type == "apply" and self._server.find(request.kind, request.key) is None
        about = _submitted(request, body) if is_creation else None
        result = handle(self._server, self._call("patch", request, options, body, about))
        return ResourceResponse(result.code, result.value)

    def delete(self, request: ResourceRequest, body: Any) -> ResourceResponse:
        """Without a name, every object that the query selects."""
        wire = request.delete_options(body)
        options = read_delete_options(wire, request.warnings)
        if request.kind.resource == "jobs.batch" and options.propagation is None:
            request.warnings.append(_ORPHANED_PODS)
        if not request.name:
            call = self._call("deletecollection", request, CollectionOptions(request.query, options))
            result = handle(self._server, call)
            return _list_response(request.kind, result.value, result.metadata or EMPTY)
        result = handle(self._server, self._call("delete", request, options))
        obj = result.value
        if not result.is_gone or request.kind.returns_deleted:
            return ResourceResponse(202 if not result.is_gone and wire.get("orphanDependents") is False else 200, obj)
        details = {"name": obj.name, "group": request.kind.group, "kind": request.kind.plural, "uid": obj.uid}
        return ResourceResponse(200, {**_SUCCESS, "details": {key: value for key, value in details.items() if value}})

    def log(
        self, request: ResourceRequest, options: ContainerOptions, read: Callable[[Any], str], stand_in: StandIn
    ) -> Result:
        """`read` turns the container's log into the text of the answer."""
        return handle(self._server, self._call("get", request, options, read), stand_in)

    def connect(self, verb: str, request: ResourceRequest, options: ContainerOptions) -> None:
        """Check that an exec may begin."""
        connect(self._server, self._call(verb, request, options))

    def exec(
        self,
        verb: str,
        request: ResourceRequest,
        options: ContainerOptions,
        outcome: Callable[..., T],
        stand_in: StandIn,
    ) -> T:
        """Run the command of an exec that has begun. `outcome` gets its output, error output and exit code."""
        result: T = handle(self._server, self._call(verb, request, options, outcome), stand_in).value
        return result

    def _bind(self, request: ResourceRequest, body: Any) -> ResourceResponse:
        options = request.write_options("CreateOptions")
        wanted = in_namespace(read_built_in("v1", "Binding", body, options), request.namespace)
        if request.name and wanted.name != request.name:
            raise ApiError(400, "name in URL does not match name in Binding object")
        version = wanted["metadata"].get("resourceVersion")
        binding = Binding(_target_node(wanted), wanted.annotations, wanted.uid, version)
        on_pod = dataclasses.replace(
            request, kind=self._api.kinds.named("Pod"), name=wanted.name, subresource="binding"
        )
        handle(self._server, self._call("create", on_pod, options, binding))
        return _ACCEPTED

    def _evict(self, request: ResourceRequest, body: Any) -> ResourceResponse:
        write_options = request.write_options("CreateOptions")
        if isinstance(body, dict) and body.get("apiVersion") == "policy/v1beta1":
            body = {**body, "apiVersion": "policy/v1"}
        wanted = in_namespace(read_built_in("policy/v1", "Eviction", body, write_options), request.namespace)
        if wanted.name != request.name:
            raise ApiError(400, "name in URL does not match name in Eviction object")
        options = read_delete_options(wanted.get("deleteOptions", EMPTY), request.warnings)
        options = dataclasses.replace(options, dry_run=options.dry_run or write_options.dry_run)
        handle(self._server, self._call("create", request, options))
        return _ACCEPTED

    def _call(
        self, verb: str, request: ResourceRequest, options: Any, body: Any = None, about: Object | None = None
    ) -> Call[Any]:
        user, actor = request.user or self._api.user, self._api.actor
        return Call(
            verb, request.kind, request.key, request.subresource, user, options, body, actor, about, from_wire=True
        )


def _submitted(request: ResourceRequest, body: Any) -> Object:
    """A body as its action shows it, however malformed it is."""
    content = body if isinstance(body, dict) else EMPTY
    metadata = content["metadata"] if isinstance(content.get("metadata"), dict) else EMPTY
    place = {"namespace": request.namespace} if request.kind.namespaced else EMPTY
    head = {"apiVersion": request.kind.api_version, "kind": request.kind.kind}
    return as_object({**head, **content, "metadata": {**metadata, **place}})


def _target_node(wanted: Object) -> str:
    target = wanted["target"]
    if target.get("kind", "Node") != "Node":
        raise errors.untyped(f'target.kind: Unsupported value: "{target["kind"]}": supported values: "Node", "<empty>"')
    if "name" not in target:
        raise errors.untyped("target.name: Required value")
    return str(target["name"])


def _list_response(kind: Kind, objects: Sequence[Object], metadata: Json) -> ResourceResponse:
    if kind.is_custom:
        metadata = {"continue": "", **metadata}
    body = {"kind": kind.list_kind, "apiVersion": kind.api_version, "metadata": metadata, "items": []}
    return ResourceResponse(200, body, objects)


def _stand_in_objects(value: Any) -> Sequence[Object] | None:
    """A reactor may answer a list with objects, or with a list object that holds them."""
    value = from_models(value)
    items = value.get("items") if isinstance(value, dict) else value
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    return [as_object(item) for item in items]
