"""The harness's own two verbs, which store a decoded object with no admission and no validation."""

from __future__ import annotations

from harness.api.admission import configurations
from harness.api.call import Call, Result
from harness.api.definitions import Definitions
from harness.api.options import LoadOptions
from harness.api.server import ApiServer
from harness.api.versions import as_stored, stored_resource


def load(server: ApiServer, call: Call[LoadOptions]) -> Result:
    """Store the body as it is, under its own `resourceVersion` if it has one."""
    kind, obj, resource = call.kind, call.body, stored_resource(call.kind)
    old = call.options.replaces
    if old is not None and old.uid != obj.uid:
        server.store.remove(resource, call.key)
    if "resourceVersion" not in obj["metadata"]:
        return Result(server.put(kind, obj))
    server.store.restore(resource, as_stored(kind, obj))
    if resource == Definitions.RESOURCE:
        server.definitions.reconcile(obj.name)
    elif kind.group == configurations.GROUP:
        server.admission.reconfigure()
    return Result(obj)


def touch(server: ApiServer, call: Call[None]) -> Result:
    """Give the stored object a new `resourceVersion`, and change nothing else."""
    return Result(server.put(call.kind, server.get(call.kind, call.key)))
