"""Writing answers in the form that a request's `Accept` header asks for."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.api import Api
from harness.api.kinds import Kind
from harness.core.errors import ApiError
from harness.core.loading import load
from harness.model.frozen import Json, derived, dig
from harness.transport.rest.bodies import YAML
from harness.transport.rest.encoding import encode
from harness.transport.rest.messages import JSON, Request, Response

_META_GROUP = "meta.k8s.io"
_TABLE, _PARTIAL, _PARTIAL_LIST = "Table", "PartialObjectMetadata", "PartialObjectMetadataList"
_TYPE_KEYS = ("kind", "apiVersion")
_NULL_IF_UNSET = {
    ("Event", "v1"): ("firstTimestamp", "lastTimestamp", "eventTime"),
    ("Event", "events.k8s.io/v1"): ("eventTime", "deprecatedFirstTimestamp", "deprecatedLastTimestamp"),
}
"""An Event has either the older times or the newer, and clients choose by `event["lastTimestamp"] or ...`."""


class Form(NamedTuple):
    """How an answer is to be written."""

    media_type: str = JSON
    view: str = ""
    """The kind of `meta.k8s.io` to show objects as, if any."""
    api_version: str = ""


@lru_cache(maxsize=64)
def negotiate(accept: str) -> Form:
    """The first form that is on offer. Protobuf is not, but its clients also take JSON."""
    for choice in (accept or JSON).split(","):
        media_type, *rest = (part.strip() for part in choice.split(";"))
        options = dict(option.partition("=")[::2] for option in rest)
        if media_type not in (JSON, YAML, "application/*", "*/*"):
            continue
        media_type = YAML if media_type == YAML else JSON
        if "as" not in options:
            return Form(media_type)
        is_known = options["as"] in (_TABLE, _PARTIAL, _PARTIAL_LIST) and options.get("v") in ("v1", "v1beta1")
        if is_known and options.get("g") == _META_GROUP:
            return Form(media_type, options["as"], f"{_META_GROUP}/{options['v']}")
    raise ApiError(406, f"only the following media types are accepted: {JSON}, {YAML}")


@derived
def _untyped(obj: Json) -> bytes:
    """An object as an item of a built-in list. Kept on the object, so that a list costs little more than a join."""
    fields = {key: value for key, value in obj.items() if key not in _TYPE_KEYS}
    for key in _NULL_IF_UNSET.get((obj.get("kind", ""), obj.get("apiVersion", "")), ()):
        fields.setdefault(key, None)
    return encode(fields)


def _typed(obj: Json) -> bytes:
    head, rest = encode({key: obj[key] for key in _TYPE_KEYS if key in obj}), _untyped(obj)
    return b"%b,%b" % (head[:-1], rest[1:]) if len(head) > 2 and len(rest) > 2 else encode(obj)


class Renderer:
    """Made before the request is carried out, so that one which can't be answered changes nothing."""

    def __init__(self, api: Api, kind: Kind, request: Request, *, is_list: bool) -> None:
        self._api = api
        self._kind = kind
        self._form = form = negotiate(request.headers.get("accept", ""))
        self._include = request.text("includeObject") or "Metadata"
        self._has_sent_columns = False
        if form.view == (_PARTIAL if is_list else _PARTIAL_LIST):
            what = "a list" if is_list else "not a list"
            raise ApiError(406, f"you requested {form.view}, but the requested object is {what}")
        if form.view == _TABLE and self._include not in ("Metadata", "Object", "None"):
            raise ApiError(400, f'includeObject: Invalid value: "{self._include}": must be Metadata, Object or None')

    def one(self, code: int, obj: Json) -> Response:
        return self._response(code, self._view(obj))

    def many(self, code: int, envelope: Json, objects: Sequence[Json]) -> Response:
        metadata = envelope.get("metadata", {})
        if self._form.view == _TABLE:
            return self._response(code, self._table(objects, metadata))
        if self._form.view:
            view = {"kind": _PARTIAL_LIST, "apiVersion": self._form.api_version, "metadata": metadata}
            return self._response(code, {**view, "items": [self._partial(obj) for obj in objects]})
        item: Callable[[Json], bytes] = _typed if self._kind.is_custom else _untyped
        head = encode({key: value for key, value in envelope.items() if key != "items"})
        return self._finish(code, b'%b,"items":[%b]}' % (head[:-1], b",".join(map(item, objects))))

    def event(self, event_type: str, obj: Json) -> bytes:
        if event_type == "BOOKMARK" and self._form.view == _TABLE:
            # A table's own metadata has no annotations, so a bookmark that has any needs a row to carry them.
            table = self._table((), {"resourceVersion": obj["metadata"]["resourceVersion"]})
            rows = [{"cells": [], "object": self._partial(obj)}] if "annotations" in obj["metadata"] else []
            obj = {**table, "rows": rows}
        elif event_type != "ERROR":
            obj = self._view(obj)
        return b'{"type":%b,"object":%b}\n' % (encode(event_type), _typed(obj))

    def _response(self, code: int, value: Json) -> Response:
        return self._finish(code, _typed(value))

    def _finish(self, code: int, body: bytes) -> Response:
        if self._form.media_type == YAML:
            return Response(code, load("yaml").safe_dump(json.loads(body)).encode(), YAML)
        return Response(code, body + b"\n")

    def _view(self, obj: Json) -> Json:
        if not self._form.view or obj.get("kind") == "Status":
            return obj
        if self._form.view == _PARTIAL:
            return self._partial(obj)
        return self._table([obj], {"resourceVersion": dig(obj, ("metadata", "resourceVersion"))})

    def _partial(self, obj: Json) -> Json:
        return {"kind": _PARTIAL, "apiVersion": self._form.api_version, "metadata": obj.get("metadata", {})}

    def _table(self, objects: Sequence[Json], metadata: Json) -> Json:
        from harness.transport import tables

        kind = objects[0].get("kind") if objects else self._kind.kind
        if self._kind.is_custom and kind == self._kind.kind:
            columns = tables.printer_columns(self._declared_columns())
        else:
            columns = tables.built_in_columns(str(kind))
        rows = [
            {
                "cells": [column.cell(tables.Row(obj, self._api.clock.now)) for column in columns],
                "object": {"Metadata": self._partial(obj), "Object": obj}.get(self._include),
            }
            for obj in objects
        ]
        # A watch names its columns once.
        definitions = None if self._has_sent_columns else [column.definition() for column in columns]
        self._has_sent_columns |= bool(objects)
        head = {"kind": _TABLE, "apiVersion": self._form.api_version, "metadata": metadata}
        return {**head, "columnDefinitions": definitions, "rows": rows}

    def _declared_columns(self) -> Sequence[Json]:
        definition = self._api.find("CustomResourceDefinition", self._kind.resource)
        versions = dig(definition, ("spec", "versions")) or ()
        return next((v.get("additionalPrinterColumns", ()) for v in versions if v["name"] == self._kind.version), ())
