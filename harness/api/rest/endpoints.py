"""`Rest`: each of a client's verbs, as an action that reactors may fail or answer. The caller holds the lock."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from harness.api import errors
from harness.api.bodies import in_namespace, read_built_in, read_object, typed_body
from harness.api.client import perform, stand_in_object
from harness.api.kinds import Kind
from harness.api.options import SERVER_ITSELF, DeleteOptions
from harness.api.rest.lists import Lister, Page, requested_version
from harness.api.rest.request import Request, Response, read_delete_options
from harness.api.rest.watches import Deliver, Watch
from harness.api.server import Server
from harness.api.verbs import binding, deletion, eviction, updates
from harness.api.verbs.targets import target_of
from harness.api.versions import stored_resource
from harness.core.action import Action
from harness.core.errors import ApiError, NotFound, Unsupported
from harness.model.frozen import EMPTY, Json, dig
from harness.model.manifests import from_models
from harness.model.objects import Object, as_object, with_metadata

T = TypeVar("T")

_SUCCESS = {"kind": "Status", "apiVersion": "v1", "metadata": EMPTY, "status": "Success"}
_ACCEPTED = Response(201, {**_SUCCESS, "code": 201})
_ORPHANED_PODS = (
    "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or "
    "set propagationPolicy=Orphan to suppress this warning"
)


class Rest:
    def __init__(self, server: Server, actor: str = "client") -> None:
        self._server = server
        self._actor = actor
        self._lister = Lister(server.store)

    def get(self, request: Request) -> Response:
        def real() -> Object:
            requested_version(request, self._server.store.version)
            return target_of(self._server, request.kind, request.key, request.subresource, SERVER_ITSELF).view()

        return Response(200, self._perform("api.get", request, real))

    def list(self, request: Request) -> Response:
        metadata: Json = {"resourceVersion": str(self._server.store.version)}

        def real() -> Sequence[Object]:
            nonlocal metadata
            objects, metadata = self._lister.page(request)
            return objects

        objects = self._perform("api.list", request, real, stand_in=_stand_in_objects)
        return _list_response(request, Page(objects, metadata))

    def watch(self, request: Request, deliver: Deliver) -> Watch:
        watch = Watch(self._server, request, deliver)

        def real() -> bool:
            watch.start()
            return True

        def stand_in(events: Any) -> bool | None:
            if not isinstance(events, list) or not all(dig(event, ("type",)) and "object" in event for event in events):
                return None
            watch.play(from_models(events))
            return True

        try:
            self._perform("api.watch", request, real, stand_in=stand_in)
        except BaseException:
            watch.stop()
            raise
        return watch

    def expire_history(self, kind: Kind | None) -> None:
        """Make every version so far too old to resume from, for one kind or for all."""
        store = self._server.store
        store.version += 1
        (store if kind is None else store.table(stored_resource(kind))).forgotten_before = store.version

    def create(self, request: Request, body: Any) -> Response:
        if request.subresource == "binding" or request.kind.resource == "bindings":
            return self._bind(request, body)
        if request.subresource == "eviction":
            return self._evict(request, body)
        if request.subresource:
            raise Unsupported(f"{request.kind.plural}/{request.subresource} is not simulated")
        kind, options = request.kind, request.write_options("CreateOptions")
        body = typed_body(kind, body)
        submitted = _submitted(request, body)
        prefix = submitted["metadata"].get("generateName")
        if prefix and isinstance(prefix, str) and not submitted.name:
            submitted = with_metadata(submitted, name=self._server.free_name(kind, request.key[0], prefix))

        def real() -> Object:
            obj = in_namespace(read_object(kind, body, None, options), request.key[0])
            return self._server.create(
                kind, obj if obj.name else with_metadata(obj, name=submitted.name or None), options
            )

        named = dataclasses.replace(request, name=str(submitted.name or ""))
        return Response(201, self._perform("api.create", named, real, submitted))

    def update(self, request: Request, body: Any) -> Response:
        options = request.write_options("UpdateOptions")
        return self._write(
            "api.update",
            request,
            lambda: updates.put(target_of(self._server, request.kind, request.key, request.subresource, options), body),
            _submitted(request, body),
        )

    def patch(self, request: Request, patch_type: str, body: Any) -> Response:
        updates.check_patch_type(request.kind, patch_type)
        options = request.write_options("PatchOptions", is_apply=patch_type == "apply")

        def real() -> updates.Written:
            target = target_of(self._server, request.kind, request.key, request.subresource, options)
            return updates.patch(target, patch_type, body)

        is_creation = patch_type == "apply" and self._server.find(request.kind, request.key) is None
        return self._write("api.patch", request, real, _submitted(request, body) if is_creation else None, patch=body)

    def delete(self, request: Request, body: Any) -> Response:
        """Without a name, every object that the query selects, each as an action of its own."""
        wire = request.delete_options(body)
        options = read_delete_options(wire)
        if request.kind.resource == "jobs.batch" and options.propagation is None:
            request.warnings.append(_ORPHANED_PODS)
        if not request.name:
            return self._delete_collection(request, options)
        obj, is_gone = self._delete_one(request, options)
        if not is_gone or request.kind.returns_deleted:
            return Response(202 if not is_gone and wire.get("orphanDependents") is False else 200, obj)
        details = {"name": obj.name, "group": request.kind.group, "kind": request.kind.plural, "uid": obj.uid}
        return Response(200, {**_SUCCESS, "details": {key: value for key, value in details.items() if value}})

    def _delete_collection(self, request: Request, options: DeleteOptions) -> Response:
        page = self._lister.page(request)
        for obj in page.objects:
            with suppress(NotFound):
                self._delete_one(dataclasses.replace(request, namespace=obj.namespace, name=obj.name), options)
        return _list_response(request, page)

    def _delete_one(self, request: Request, options: DeleteOptions) -> deletion.Deleted:
        is_gone = False

        def real() -> Object:
            nonlocal is_gone
            obj, is_gone = deletion.delete(self._server, request.kind, request.key, options)
            return obj

        obj = self._perform("api.delete", request, real)
        return deletion.Deleted(obj, is_gone)

    def _bind(self, request: Request, body: Any) -> Response:
        options, kind = request.write_options("CreateOptions"), self._server.kinds.named("Pod")
        wanted = in_namespace(read_built_in("v1", "Binding", body, options), request.namespace)
        if request.name and wanted.name != request.name:
            raise ApiError(400, "name in URL does not match name in Binding object")
        node, request = (
            _target_node(wanted),
            dataclasses.replace(request, kind=kind, name=wanted.name, subresource=None),
        )

        def real() -> Object:
            self._server.check_namespace(kind, *request.key)
            pod = self._server.get(kind, request.key)
            if wanted.uid and wanted.uid != pod.uid:
                raise errors.replaced(kind, pod.name, wanted.uid, pod.uid)
            if wanted["metadata"].get("resourceVersion") not in (None, pod["metadata"]["resourceVersion"]):
                raise errors.modified(kind, pod.name)
            return binding.bind(self._server, kind, pod, node, options, wanted.annotations)

        self._perform("api.bind", request, real, node=node)
        return _ACCEPTED

    def _evict(self, request: Request, body: Any) -> Response:
        write_options = request.write_options("CreateOptions")
        if isinstance(body, dict) and body.get("apiVersion") == "policy/v1beta1":
            body = {**body, "apiVersion": "policy/v1"}
        wanted = in_namespace(read_built_in("policy/v1", "Eviction", body, write_options), request.namespace)
        if wanted.name != request.name:
            raise ApiError(400, "name in URL does not match name in Eviction object")
        options = read_delete_options(wanted.get("deleteOptions", EMPTY))
        options = dataclasses.replace(options, dry_run=options.dry_run or write_options.dry_run)
        on_pod = dataclasses.replace(request, subresource=None)
        self._perform("api.evict", on_pod, lambda: eviction.evict(self._server, request.kind, request.key, options))
        return _ACCEPTED

    def _write(
        self, point: str, request: Request, write: Callable[[], updates.Written], obj: Object | None, **details: Any
    ) -> Response:
        is_new = False

        def real() -> Object:
            nonlocal is_new
            written, is_new = write()
            return written

        result = self._perform(point, request, real, obj, **details)
        return Response(201 if is_new else 200, result)

    def _perform(
        self,
        point: str,
        request: Request,
        real: Callable[[], T],
        obj: Object | None = None,
        stand_in: Callable[[Any], Any] = stand_in_object,
        **details: Any,
    ) -> T:
        """The action is about `obj`, or else about the stored object that the request names."""
        kind, (namespace, name) = request.kind, request.key
        if obj is None and name:
            obj = self._server.find(kind, request.key)
        if kind.resource == "pods":
            details.setdefault("node", dig(obj, ("spec", "nodeName")))
        action = Action(
            point,
            self._actor,
            kind.kind,
            namespace or None,
            name or None,
            obj,
            subresource=request.subresource,
            **details,
        )
        return perform(self._server, action, real, stand_in)


def _submitted(request: Request, body: Any) -> Object:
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


def _list_response(request: Request, page: Page) -> Response:
    kind = request.kind
    metadata = {"continue": "", **page.metadata} if kind.is_custom else page.metadata
    body = {"kind": kind.list_kind, "apiVersion": kind.api_version, "metadata": metadata, "items": []}
    return Response(200, body, page.objects)


def _stand_in_objects(value: Any) -> Sequence[Object] | None:
    """A reactor may answer a list with objects, or with a list object that holds them."""
    value = from_models(value)
    items = value.get("items") if isinstance(value, dict) else value
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    return [as_object(item) for item in items]
