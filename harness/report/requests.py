"""Whose a request was, and what became of it."""

from __future__ import annotations

from collections.abc import Container

from harness.api import Api
from harness.core.action import Action

WRITES = ("api.create", "api.update", "api.patch", "api.delete", "api.evict", "api.bind")


def is_own(api: Api, action: Action) -> bool:
    """Whether it is a request of the code under test: a client's, a program's or an installed controller's."""
    return action.point.startswith("api.") and action.actor in api.runtime.log.users_actors


def remark_on(api: Api, action: Action, effective: Container[int]) -> str:
    """What a write's outcome does not tell. `effective` has the indexes of the actions that changed something."""
    if action.point not in WRITES or action.dry_run:
        return ""
    if action.failed:
        return "response lost" if getattr(action.outcome, "takes_effect", False) else ""
    is_never_stored = action.subresource == "token" or str(action.kind).endswith("Review")
    is_forgotten = api.journal.is_full and action.index < api.journal.changes[0][0]
    is_under_way = action.outcome is None and action.delay
    return "" if action.index in effective or is_never_stored or is_forgotten or is_under_way else "changed nothing"
