"""Changes that no request could make, for faults and for questions about what would happen."""

from __future__ import annotations

from harness.api.call import Call
from harness.api.client import Api, server_of
from harness.api.pipeline import handle
from harness.api.versions import stored_resource
from harness.model.objects import Object, key_of


def touch(api: Api, obj: Object) -> None:
    """Give a stored object a new `resourceVersion`, as an `api.update` that no reactor intercepts."""
    handle(server_of(api), Call("touch", api.kinds.of(obj), key_of(obj), None, api.user, None, None, api.actor))


def discard(api: Api, obj: Object) -> None:
    """Remove a stored object at once, with no action. It is meant for a `dry_run`."""
    server_of(api).store.remove(stored_resource(api.kinds.of(obj)), key_of(obj))
