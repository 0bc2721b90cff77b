"""The body of a watch: events that wait in a bounded backlog, and are encoded only as they are read."""

from __future__ import annotations

from collections import deque

from harness.api import rest
from harness.core.clock import MICROS
from harness.core.errors import ApiError
from harness.core.loop import Timer
from harness.core.runtime import Runtime
from harness.model.frozen import Json, dig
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
        self._peer = request.peer
        self._late: deque[tuple[str | None, Json | None]] = deque()
        """The events that a lag holds back. They are lost when the watch ends, and its client resumes before them."""
        self._timer: Timer | None = None
        self._is_live = False
        self._watch = api.watch(target, self._deliver if self._peer is None else self._deliver_to_peer)
        self._is_live = True
        self._limit = len(self._backlog) + MAX_BACKLOG
        self._most_reads += len(self._backlog)
        self.on_finish.append(self._watch.stop)
        if request.flag("allowWatchBookmarks"):
            self.heartbeat_seconds = BOOKMARK_SECONDS
        if (peer := self._peer) is not None:
            peer.on_lag_change.append(self._release)
            self.on_finish.append(lambda: peer.on_lag_change.remove(self._release))
        if self._watch.ended and not self._late:
            self.finish()

    def take(self) -> bytes:
        return self._renderer.event(*self._backlog.popleft()) if self._backlog else b""

    def heartbeat(self) -> None:
        if self.heartbeat_seconds == BOOKMARK_SECONDS and not self._late:  # It would skip the late events.
            self._deliver("BOOKMARK", self._watch.bookmark())

    def expire(self) -> None:
        self._deliver("ERROR", ApiError(410, "The resourceVersion for the provided watch is too old.").to_status())
        self.finish()

    def _deliver_to_peer(self, event_type: str | None, obj: Json | None) -> None:
        assert self._peer is not None
        if self._is_live and not self.is_finished and obj is not None:
            for observe in self._peer.observers:
                observe(self._peer, self.kind, obj)
        self._late.append((event_type, obj))
        if len(self._late) == 1:
            self._release()

    def _release(self) -> None:
        """Deliver the events that are due, and come back for the next."""
        assert self._peer is not None
        if self._timer is not None:
            self._timer.cancel()
        while self._late and not self.is_finished:
            version = str(dig(self._late[0][1], ("metadata", "resourceVersion")))
            due = self._peer.seen_at(self.kind, int(version)) if version.isdecimal() else 0
            if (left := due - self.runtime.clock.micros) > 0:
                self._timer = self.runtime.loop.call_later(left / MICROS, self._release)
                return
            self._deliver(*self._late.popleft())
        self._late.clear()

    def _deliver(self, event_type: str | None, obj: Json | None) -> None:
        if event_type is None or obj is None or len(self._backlog) >= self._limit:
            self.abandon()
        elif not self.is_finished:
            self._backlog.append((event_type, obj))
            self.wake()
