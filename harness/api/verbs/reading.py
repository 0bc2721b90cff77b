"""A client's get, list and watch. Components read through a `Reader`, which makes no calls."""

from __future__ import annotations

from harness.api.call import Call, Result
from harness.api.lists import requested_version
from harness.api.query import Query
from harness.api.scale import read_scale
from harness.api.server import ApiServer
from harness.api.verbs import metrics


def get(server: ApiServer, call: Call[Query]) -> Result:
    if call.kind in metrics.KINDS:
        return metrics.get(server, call)
    requested_version(call.options, server.store.version)
    obj = server.get(call.kind, call.key)
    return Result(read_scale(call.kind, obj) if call.subresource == "scale" else obj)


def list_page(server: ApiServer, call: Call[Query]) -> Result:
    if call.kind in metrics.KINDS:
        return metrics.list_all(server, call)
    page = server.lister.page(call.kind, call.key, call.options)
    return Result(page.objects, metadata=page.metadata)


def watch(server: ApiServer, call: Call[Query]) -> Result:
    """The call's body is the `Watch` to start."""
    call.body.start()
    return Result(True)
