"""Reactors, the named chains that hold them, and what their results mean."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

from harness.core.action import Action
from harness.core.errors import Failure, PluginError, ScriptedException
from harness.core.log import ActionLog, Actions
from harness.core.points import PointKind, point_named, points_matching
from harness.core.status import SUCCESS, Status
from harness.core.trail import Trail

ReactionFunc = Callable[[Action], Any]
"""Returns `None` to pass the action on. Any other result handles it."""


@runtime_checkable
class Reactor(Protocol):
    """A link of a reaction chain."""

    def handles(self, action: Action) -> bool: ...

    def react(self, action: Action) -> Any: ...


class SimpleReactor:
    """Calls `reaction` at the points that `extension_point` matches."""

    def __init__(self, extension_point: str, reaction: ReactionFunc) -> None:
        self.points = points_matching(extension_point)
        if not callable(reaction):
            raise TypeError(f"a reaction is a function of the action, got {reaction!r}")
        if inspect.iscoroutinefunction(reaction):
            raise TypeError(f"the reaction {name_of(reaction)} is a coroutine function; a reaction is a plain one")
        self.extension_point = extension_point
        self.reaction = reaction

    def handles(self, action: Action) -> bool:
        return action.point in self.points

    def react(self, action: Action) -> Any:
        return self.reaction(action)


def name_of(function: object) -> str:
    """A function's name and line, by which its author will know it."""
    code = getattr(function, "__code__", None)
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name} ({code.co_filename.rpartition('/')[2]}:{code.co_firstlineno})" if code else name


def as_failure(error: BaseException | str) -> Failure:
    if isinstance(error, Failure):
        return error
    return ScriptedException(error) if isinstance(error, BaseException) else PluginError(error)


class Reply(NamedTuple):
    """A reactor's result for an action that it handled."""

    chain: Chain
    reactor: Reactor
    point: str
    value: Any
    error: Failure | None = None

    def as_status(self) -> Status:
        """The reply at a vote or a run."""
        if self.error is not None:
            return Status.error(self.error.original if isinstance(self.error, ScriptedException) else self.error)
        if isinstance(self.value, Status):
            return self.value
        if self.value is True:
            return SUCCESS
        if self.value is not False:
            raise self.invalid_result()
        point = point_named(self.point)
        if point.kind is PointKind.RUN:
            return Status.error(f"{self.chain.name} failed")
        if point.is_per_node:
            return Status.unschedulable(f"node(s) were refused by {self.chain.name}")
        return Status.unschedulable(f"refused by {self.chain.name}")

    def as_score(self) -> int:
        if self.error is not None:
            raise self.error
        if type(self.value) is not int or not 0 <= self.value <= 100:
            raise self.invalid_result()
        return self.value

    def invalid_result(self) -> TypeError:
        """The error for a result that means nothing at this point."""
        return TypeError(
            f"{self.chain.describe(self.reactor)} returned {self.value!r} at {self.point}; "
            f"a result there is None, {point_named(self.point).kind.value}"
        )


class Chain:
    """One plugin's reactors. The first that handles an action ends the chain."""

    def __init__(self, name: str, log: ActionLog) -> None:
        self.name = name
        self.weight = 1
        self.reactors: list[Reactor] = []
        self.log = log
        self.seen = Trail(log.entries.limit)
        self._last_summary: Action | None = None

    @property
    def actions(self) -> Actions:
        """The actions that were offered to one of the reactors."""
        return Actions(self.log, self.seen)

    def join(self, log: ActionLog) -> None:
        """Become part of a cluster, and keep as many actions as its log does."""
        self.log = log
        self.seen.limit = log.entries.limit

    def listens_at(self, point: str) -> bool:
        # A user's own reactor class can only be asked about a whole action, so it may listen anywhere.
        return any(not isinstance(reactor, SimpleReactor) or point in reactor.points for reactor in self.reactors)

    def offer(self, action: Action) -> Reply | None:
        return self.offer_quietly(action, self.note)

    def offer_quietly(self, action: Action, on_match: Callable[[Action], object]) -> Reply | None:
        """As `offer`, but leaves it to the caller whether the action is noted."""
        for reactor in tuple(self.reactors):
            if not reactor.handles(action):
                continue
            on_match(action)
            try:
                reply = self._reply(reactor, action.point, reactor.react(action))
            except Failure as failure:
                reply = Reply(self, reactor, action.point, False, failure)
            if reply is not None:
                return reply
        return None

    def note(self, action: Action) -> None:
        kept = self.seen.kept
        if not self.log.muted and not (kept and kept[-1] is action):
            self.seen.add(action)

    def note_summary(self, summary: Action) -> None:
        """Note, once, the action that stands for all the nodes that were left unhandled."""
        if summary is not self._last_summary:
            self._last_summary = summary
            self.note(summary)

    def describe(self, reactor: Reactor) -> str:
        function = reactor.reaction if isinstance(reactor, SimpleReactor) else reactor
        return f'the reactor {name_of(function)} of "{self.name}"'

    def _reply(self, reactor: Reactor, point: str, result: Any) -> Reply | None:
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(f"{self.describe(reactor)} returned a coroutine; a reaction is a plain function")
        if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[0], bool)):
            return None if result is None else Reply(self, reactor, point, result)
        handled, vote, err = result
        value = {PointKind.VOTE: vote, PointKind.SCORE: 0}.get(point_named(point).kind, True)
        return Reply(self, reactor, point, value, None if err is None else as_failure(err)) if handled else None
