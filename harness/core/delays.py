"""Requests that a reactor holds back.

Nothing can wait inside the cluster, where the clock stands still. So the reaction raises `Delayed`, which unwinds the
request up to its client. The client waits there, and then makes the request again as a `Resumption`. That is the same
action of the log, and the reactors that have seen it are not asked twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from harness.core.action import Action
from harness.core.chain import Chain, ReactionFunc
from harness.core.clock import Duration, seconds
from harness.core.errors import ScriptedException, Unsupported
from harness.core.points import points_matching


class Delayed(Exception):
    """The request of `action` is to wait for `length` seconds, and then to meet `reaction`."""

    def __init__(self, action: Action, length: float, reaction: ReactionFunc) -> None:
        super().__init__(f"delayed by {length:g}s")
        self.action = action
        self.length = length
        self.reaction = reaction


def delaying(delay: Duration, then: ReactionFunc = lambda action: None) -> ReactionFunc:
    """A reaction that holds a client's request back, and then does as `then` does."""
    length = seconds(delay)

    def hold(action: Action) -> Any:
        if action.point == "api.exec":
            return then(action)
        raise ScriptedException(Delayed(action, length, then))

    return hold


def fields_for_delay(point: str, fields: dict[str, Any]) -> dict[str, Any]:
    """A reactor's fields, narrowed to what can wait. It is an error if nothing is left."""
    if not any(name.startswith("api.") and name != "api.exec" for name in points_matching(point)):
        raise Unsupported(f"delay= is for a client's requests other than exec, and can't hold up {point}")
    actor = fields.get("actor", "client")
    if not isinstance(actor, str) or not fnmatchcase("client", actor):
        raise Unsupported(
            f"delay= is for clients' requests, and the writes of {actor!r} take no time; to hold a component up, fail "
            "its writes with raises=ApiError(504), and it backs off"
        )
    return {**fields, "actor": "client"}


@dataclass(slots=True)
class Resumption:
    """A request that is made again after its delay."""

    action: Action
    chains: Sequence[Chain]
    """Those that have yet to be asked."""
    holds: int = 0
    """The loop's holds as it is made. Its own steps have as many, and those that it sets off have more."""
    has_begun: bool = False

    def covers(self, action: Action, holds: int) -> bool:
        return holds == self.holds and (action.point, action.actor) == (self.action.point, self.action.actor)

    def action_for(self, new: Action) -> Action:
        """The action to go on with. The deletion of a collection has one for each object."""
        held = self.action
        if self.has_begun or (new.point == "api.delete" and new.name != held.name):
            return new
        self.has_begun = True
        held.name, held.object = new.name, new.object  # A name is generated anew, and an object may have changed.
        new.index, new.time, new.program = held.index, held.time, held.program  # It is the cause of the write.
        return held
