"""A client's watch: the changes since a version, and then each new one, as its selectors see them."""

from collections.abc import Callable, Iterable
from typing import Any

from harness.api.rest.lists import requested_version
from harness.api.rest.request import Request, refuse_options
from harness.api.server import Server
from harness.api.store import Change
from harness.api.validation.causes import forbidden
from harness.api.versions import stored_resource
from harness.core.errors import ApiError
from harness.model.frozen import Json
from harness.model.objects import Object, with_metadata

Deliver = Callable[[Any, Any], object]
"""Gets an event's type and object, inside the write; `(None, None)` when the server ends the watch."""


class Watch:
    def __init__(self, server: Server, request: Request, deliver: Deliver) -> None:
        self.ended = False
        self._server, self._request, self._deliver = server, request, deliver
        self._selection = request.selection()
        self._resource = stored_resource(request.kind)
        self._table = server.store.table(self._resource)
        self._since = requested_version(request)
        unserved = [name for name in ("sendInitialEvents", "resourceVersionMatch") if request.query.get(name)]
        why = "is forbidden for watch unless the WatchList feature gate is enabled"
        refuse_options("ListOptions", [forbidden(name, f"{name} {why}") for name in unserved])

    def start(self) -> "Watch":
        store = self._server.store
        if not self._since:
            for obj in self._selection.in_table(self._table):
                self._deliver("ADDED", obj)
        elif self._since < (oldest := store.oldest_version(self._resource)):
            expired = ApiError(410, f"too old resource version: {self._since} ({oldest})")
            return self.play([{"type": "ERROR", "object": expired.to_status()}])
        else:
            for change in store.changes_since(self._resource, self._since):
                self._tell(change)
        self._table.handlers.append(self._on_change)
        if self._request.kind.is_custom:
            self._server.definitions.on_withdrawn.setdefault(self._resource, []).append(self._end)
        return self

    def play(self, events: Iterable[Json]) -> "Watch":
        """Deliver these events in place of the real ones, and end."""
        for event in events:
            self._deliver(event["type"], event["object"])
        self._end()
        return self

    def stop(self) -> None:
        self.ended = True
        # A new list, since this may be called while the store walks the old one.
        self._table.handlers = [handler for handler in self._table.handlers if handler != self._on_change]
        waiting = self._server.definitions.on_withdrawn.get(self._resource, [])
        if self._end in waiting:
            waiting.remove(self._end)

    def bookmark(self) -> Json:
        kind, version = self._request.kind, str(self._server.store.version)
        return {"kind": kind.kind, "apiVersion": kind.api_version, "metadata": {"resourceVersion": version}}

    def _end(self) -> None:
        if not self.ended:
            self.stop()
            self._deliver(None, None)

    def _on_change(self, old: Object | None, new: Object | None) -> None:
        change = self._table.history[-1]
        if not self.ended and change[0] > self._since:
            self._tell(change)

    def _tell(self, change: Change) -> None:
        version, _, old, new = change
        before, after = self._selection.show(old), self._selection.show(new)
        if after is not None:
            self._deliver("ADDED" if before is None else "MODIFIED", after)
        elif before is not None:
            self._deliver("DELETED", with_metadata(before, resourceVersion=str(version)))
