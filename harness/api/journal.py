"""What the store did, kept for the account of a failed test.

The action log has what was asked. That is not what happened: a dry run changes nothing, a request whose response is
lost does, and the server makes writes of its own. Versions are read-only and share their parts, so the journal only
keeps references, as plain tuples, and nothing is worked out until somebody reads it.
"""

from __future__ import annotations

from collections import deque

from harness.core.action import Action
from harness.model.objects import Object

MOST_CHANGES = 50_000
MOST_EVENTS = 20_000

Entry = tuple[int, int, Action | None, Object | None, Object | None]
"""The length of the action log, the time in microseconds, the cause, and the old and the new version."""
ReportedEvent = tuple[int, int, str, Object, str, str, str]
"""The length of the action log, the time in microseconds, and the source, object, type, reason and message."""


class Journal:
    """The latest changes to the store, and the latest Events of components, which outlast their hour here."""

    def __init__(self, most_actions: int | None) -> None:
        """It keeps no more of either than the action log keeps actions."""
        self.changes: deque[Entry] = deque(maxlen=min(MOST_CHANGES, most_actions or MOST_CHANGES))
        self.events: deque[ReportedEvent] = deque(maxlen=min(MOST_EVENTS, most_actions or MOST_EVENTS))
        self.forked_at: int | None = None
        """In a fork, the time at which it began, in microseconds."""
        self.inherited_events: tuple[ReportedEvent, ...] = ()
        """Those from before the fork, which may say why a pod is still waiting."""

    @property
    def is_full(self) -> bool:
        """Whether the earliest changes may have been dropped."""
        return len(self.changes) == self.changes.maxlen

    def begin_fork(self, original: Journal, micros: int) -> None:
        """Forget the copying of the original's objects, which changed none of them."""
        self.changes.clear()
        self.forked_at = micros
        self.inherited_events = (*original.inherited_events, *original.events)[-MOST_EVENTS:]
