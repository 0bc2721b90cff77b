"""`Script`: the one-line reactor that `cluster.react` makes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from harness.core.action import Action
from harness.core.chain import Chain, ReactionFunc, Reactor, SimpleReactor, as_failure, name_of
from harness.core.log import ActionLog, Actions
from harness.core.query import Query


def outcome_reaction(returns: Any, raises: BaseException | type[BaseException] | None) -> ReactionFunc:
    """A reaction with a fixed result. With neither argument, it only watches."""
    if isinstance(returns, BaseException):
        raise TypeError(f"returns= got an exception; to fail the action, use raises={type(returns).__name__}(...)")
    if raises is None:
        return lambda action: returns
    error = raises() if isinstance(raises, type) and issubclass(raises, BaseException) else raises
    if not isinstance(error, BaseException):
        raise TypeError(f"raises= takes an exception, such as ApiError(500), got {raises!r}")

    def fail(action: Action) -> None:
        raise as_failure(error.with_traceback(None))

    return fail


class CountedReactor(SimpleReactor):
    """Reacts to the actions that match a query, after the first `skip` of them and for `times` at most."""

    def __init__(self, query: Query, reaction: ReactionFunc, skip: int, times: int | None) -> None:
        super().__init__(query.pattern, reaction)
        if type(skip) is not int or skip < 0:
            raise ValueError(f"skip= must be a whole number from 0, got {skip!r}")
        if times is not None and (type(times) is not int or times < 1):
            raise ValueError(f"times= must be None or a whole number from 1, got {times!r}")
        for name in ("failed", "outcome"):
            if name in query.fields:
                raise ValueError(f"a reactor is asked before an action has an outcome, so it can't choose by {name}=")
        self.query = query
        self.skip = skip
        self.times = times
        self.matches = 0

    @property
    def is_spent(self) -> bool:
        return self.times is not None and self.matches >= self.skip + self.times

    def handles(self, action: Action) -> bool:
        if self.is_spent or not self.query.matches(action):
            return False
        self.matches += 1
        return self.matches > self.skip


class ScriptChain(Chain):
    """A chain of one counted reactor."""

    def __init__(self, name: str, log: ActionLog, reactor: CountedReactor, *, must_fire: bool) -> None:
        super().__init__(name, log)
        self.reactor = reactor
        self.reactors.append(reactor)
        self.must_fire = must_fire
        self.has_fired = False

    def listens_at(self, point: str) -> bool:
        return point in self.reactor.points and not self.reactor.is_spent

    def note(self, action: Action) -> None:
        self.has_fired = True  # Also in a dry run, whose result the test has seen.
        super().note(action)

    def describe(self, reactor: Reactor) -> str:
        is_users = not getattr(self.reactor.reaction, "__module__", "").startswith("harness.")
        function = f"{name_of(self.reactor.reaction)} of " if is_users else ""
        return f"the reactor {function}react({self.reactor.query})"

    def complaint(self) -> str | None:
        """Why the test fails, if an outcome was scripted in vain."""
        if self.has_fired or not self.must_fire:
            return None
        self.must_fire = False
        query = self.reactor.query
        missed = Actions(self.log, [], (query,)).mismatch("an action", too_few=True)
        reason = (
            f"only {self.reactor.matches} matched, with skip={self.reactor.skip}" if self.reactor.matches else missed
        )
        return f"react({query}) never fired; pass optional=True if that is fine: {reason}"


class Script:
    """A reactor that `cluster.react` registered."""

    def __init__(self, chain: ScriptChain, remove: Callable[[], None]) -> None:
        self._chain = chain
        self._remove = remove

    @property
    def actions(self) -> Actions:
        """The actions that it fired on."""
        return self._chain.actions

    def remove(self) -> None:
        """Stop reacting. It then no longer matters whether it ever fired."""
        self._remove()

    def __repr__(self) -> str:
        return f"<react({self._chain.reactor.query})>"
