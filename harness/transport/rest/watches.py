"""The body of a watch: events that wait in a bounded backlog, and are encoded only as they are read."""

from collections import deque

from harness.api import rest
from harness.core.errors import ApiError
from harness.core.runtime import Runtime
from harness.model.frozen import Json
from harness.transport.rest.messages import Request
from harness.transport.rest.rendering import Renderer
from harness.transport.rest.streams import Stream

MAX_BACKLOG = 10_000
"""A watcher that falls further behind is cut off, as by the real server. It can resume from what it last saw."""
BOOKMARK_SECONDS = 60


class WatchStream(Stream):
    """The events of one client's watch."""

    def __init__(
        self, runtime: Runtime, api: rest.Rest, target: rest.ResourceRequest, request: Request, renderer: Renderer
    ) -> None:
        timeout = request.number("timeoutSeconds")
        super().__init__(runtime, f"the watch of {target.kind.resource}", timeout and max(timeout, 1e-6))
        self.kind = target.kind
        self._renderer = renderer
        self._backlog: deque[tuple[str, Json]] = deque()
        self._limit = float("inf")
        self._watch = api.watch(target, self._deliver)
        self._limit = len(self._backlog) + MAX_BACKLOG
        self._most_reads += len(self._backlog)
        self.on_finish.append(self._watch.stop)
        if request.flag("allowWatchBookmarks"):
            self.heartbeat_seconds = BOOKMARK_SECONDS
        if self._watch.ended:
            self.finish()

    def take(self) -> bytes:
        return self._renderer.event(*self._backlog.popleft()) if self._backlog else b""

    def heartbeat(self) -> None:
        if self.heartbeat_seconds == BOOKMARK_SECONDS:
            self._deliver("BOOKMARK", self._watch.bookmark())

    def expire(self) -> None:
        self._deliver("ERROR", ApiError(410, "The resourceVersion for the provided watch is too old.").to_status())
        self.finish()

    def _deliver(self, event_type: str | None, obj: Json | None) -> None:
        if event_type is None or obj is None or len(self._backlog) >= self._limit:
            self.abandon()
        elif not self.is_finished:
            self._backlog.append((event_type, obj))
            self.wake()
