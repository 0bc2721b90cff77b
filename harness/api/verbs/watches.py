"""A client's watch: the changes since a version, and then each new one, as its selectors see them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from harness.api.kinds import Cause, Kind
from harness.api.lists import requested_version
from harness.api.options import refuse_options
from harness.api.query import Query, parse_flag
from harness.api.selection import selection_of
from harness.api.server import ApiServer
from harness.api.store import Change, Subscription
from harness.api.validation.causes import forbidden, unsupported
from harness.api.versions import stored_resource
from harness.core.errors import ApiError
from harness.model.frozen import Json
from harness.model.objects import Key, Object, with_metadata

Deliver = Callable[[Any, Any], object]
"""Gets an event's type and object, inside the write; `(None, None)` when the server ends the watch."""

_INITIAL_EVENTS_END = {"k8s.io/initial-events-end": "true"}


class Watch:
    """One watch. Making it checks its options, and `start` or `play` sets it going."""

    def __init__(self, server: ApiServer, kind: Kind, key: Key, query: Query, deliver: Deliver) -> None:
        self.ended = False
        self._server = server
        self._kind = kind
        self._deliver = deliver
        self._selection = selection_of(kind, key, query)
        self._resource = stored_resource(kind)
        self._table = server.store.table(self._resource)
        self._subscription: Subscription | None = None
        self._query = query
        refuse_options("ListOptions", list(_option_faults(query)))
        self._since = requested_version(query)

    def start(self) -> Watch:
        store = self._server.store
        wants_initial_events = parse_flag(self._query.get("sendInitialEvents"))
        if wants_initial_events:
            try:
                requested_version(self._query, store.version)
            except ApiError as too_large:
                return self.play([{"type": "ERROR", "object": too_large.to_status()}])
            self._send_present_state()
            if parse_flag(self._query.get("allowWatchBookmarks")):
                self._deliver("BOOKMARK", self.bookmark(annotations=_INITIAL_EVENTS_END))
        elif not self._since:
            if wants_initial_events is None:
                self._send_present_state()
        elif self._since < (oldest := store.oldest_version(self._resource)):
            expired = ApiError(410, f"too old resource version: {self._since} ({oldest})")
            return self.play([{"type": "ERROR", "object": expired.to_status()}])
        else:
            for change in store.changes_since(self._resource, self._since):
                self._tell(change)
                if self.ended:
                    return self
        self._subscription = self._table.subscribe(self._on_change)
        if self._kind.is_custom:
            self._server.definitions.on_withdrawn.setdefault(self._resource, []).append(self._end)
        return self

    def play(self, events: Iterable[Json]) -> Watch:
        """Deliver these events in place of the real ones, and end."""
        for event in events:
            self._deliver(event["type"], event["object"])
        self._end()
        return self

    def stop(self) -> None:
        self.ended = True
        if self._subscription is not None:
            self._subscription.remove()
        waiting = self._server.definitions.on_withdrawn.get(self._resource, [])
        if self._end in waiting:
            waiting.remove(self._end)

    def bookmark(self, **metadata: Any) -> Json:
        metadata = {"resourceVersion": str(self._server.store.version), **metadata}
        return {"kind": self._kind.kind, "apiVersion": self._kind.api_version, "metadata": metadata}

    def _send_present_state(self) -> None:
        for obj in self._selection.in_table(self._table):
            self._deliver("ADDED", obj)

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
        try:
            before, after = self._selection.show(old), self._selection.show(new)
        except ApiError as failed_conversion:
            self.play([{"type": "ERROR", "object": failed_conversion.to_status()}])
            return
        if after is not None:
            self._deliver("ADDED" if before is None else "MODIFIED", after)
        elif before is not None:
            self._deliver("DELETED", with_metadata(before, resourceVersion=str(version)))


def _option_faults(query: Query) -> Iterator[Cause]:
    option = "resourceVersionMatch"
    match = query.get(option)
    if "sendInitialEvents" in query and match != "NotOlderThan":
        yield forbidden(option, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan")
    if not match:
        return
    if "sendInitialEvents" not in query:
        yield forbidden(option, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided")
    if match != "NotOlderThan":
        yield unsupported(option, match, ("NotOlderThan",))
    if query.get("continue"):
        yield forbidden(option, "resourceVersionMatch is forbidden when continue is provided")
