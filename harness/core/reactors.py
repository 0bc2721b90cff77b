"""A cluster's reactor chains, and the five ways in which a component offers them an action.

Each way records the action. Those that take `chains` let a component leave out plugins that a profile disables.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from harness.core.action import Action
from harness.core.chain import Chain, Reply
from harness.core.delays import Resumption
from harness.core.errors import ApiError, Failure, PluginError
from harness.core.log import ActionLog
from harness.core.loop import Loop
from harness.core.points import point_named
from harness.core.script import CountedReactor, Script, ScriptChain
from harness.core.status import SUCCESS, Code, Status

T = TypeVar("T")
Answer = tuple[str, Status]
"""A plugin's name, and what it said."""


class Reactors:
    """The chains of one cluster, in the order in which they were added and are asked."""

    def __init__(self, log: ActionLog, loop: Loop) -> None:
        self.chains: list[Chain] = []
        self.resumption: Resumption | None = None
        """Set while a request that was delayed is made again."""
        self._log = log
        self._loop = loop
        self._scripts_made = 0

    def add(self, chain: Chain) -> None:
        if any(other is chain or (chain.name and other.name == chain.name) for other in self.chains):
            raise ValueError(f'a plugin named "{chain.name}" is installed already')
        chain.join(self._log)
        self.chains.append(chain)

    def add_script(self, reactor: CountedReactor, *, must_fire: bool) -> Script:
        self._scripts_made += 1
        chain = ScriptChain(f"reactor-{self._scripts_made}", self._log, reactor, must_fire=must_fire)
        self.add(chain)

        def remove() -> None:
            with suppress(ValueError):
                self.chains.remove(chain)

        return Script(chain, remove)

    def at(self, point: str) -> list[Chain]:
        """The chains that listen at a point, in the order of their registration."""
        return [chain for chain in self.chains if chain.listens_at(point)] if self.chains else []

    def on_change(self, listener: Callable[[], object]) -> None:
        """Call `listener` when the loop runs dry, if reactors were added, removed or used up since the last time."""
        known = self._live_reactors()

        def compare() -> None:
            nonlocal known
            if (self.chains or known) and (current := self._live_reactors()) != known:
                known = current
                listener()

        self._loop.on_idle(compare)

    def complaints(self, excused: Collection[Chain]) -> list[str]:
        """One text for each scripted outcome that never fired."""
        scripts = [chain for chain in self.chains if isinstance(chain, ScriptChain) and chain not in excused]
        return [text for chain in scripts if (text := chain.complaint())]

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Reactors run, but nothing is recorded or counted against `times`."""
        counts = [
            (reactor, reactor.matches) for reactor in self._live_reactors() if isinstance(reactor, CountedReactor)
        ]
        was_muted = self._log.muted
        self._log.muted = True
        try:
            yield
        finally:
            self._log.muted = was_muted
            for reactor, matches in counts:
                reactor.matches = matches

    def step(
        self,
        action: Action,
        real: Callable[[], T],
        stand_in: Callable[[Any], T | None] | None = None,
        chains: Sequence[Chain] | None = None,
    ) -> T:
        """Do `real`, unless a reactor fails it (a `Failure` is raised) or gives a result in its place.

        `stand_in` converts such a result, and returns `None` for one that makes no sense.
        """
        if self.resumption is not None and self.resumption.covers(action, self._loop.holds):
            action, chains = self.resumption.action_for(action), self.resumption.chains
        self._log.record(action)
        try:
            reply = self._first_reply(action, chains) if self.chains or chains else None
            result = real() if reply is None else self._follow(action, reply, real, stand_in)
        except BaseException as error:
            action.outcome = error
            action.failed = True
            self._loop.raise_pending()
            raise
        action.outcome = result
        self._loop.raise_pending()
        return result

    def vote(self, action: Action, chains: Sequence[Chain] | None = None) -> Answer | None:
        """The first refusal, else the first vote to wait, else `None`."""
        self._log.record(action)
        waiting = None
        for reply in self._replies(action, chains):
            status = reply.as_status()
            if status.code is Code.WAIT and not point_named(action.point).may_wait:
                raise reply.invalid_result()
            if status.code is Code.WAIT:
                waiting = waiting or (reply.chain.name, status)
            elif not status.ok:
                action.conclude(status, reply.chain.name)
                return reply.chain.name, status
        name, status = waiting or (None, SUCCESS)
        action.conclude(status, name)
        return waiting

    def run(self, action: Action, chains: Sequence[Chain] | None = None) -> list[Answer]:
        """The answer of each plugin that handles the action. The first failure is its outcome."""
        self._log.record(action)
        answers = [(reply.chain.name, reply.as_status()) for reply in self._replies(action, chains)]
        for name, status in answers:
            if not action.failed:
                action.conclude(status, name)
        return answers

    def notice(self, action: Action, chains: Sequence[Chain] | None = None) -> None:
        self._log.record(action)
        for _ in self._replies(action, chains):
            pass

    def filter_nodes(self, summary: Action, nodes: Sequence[Any], chains: Sequence[Chain]) -> dict[str, Answer]:
        """Hold a vote on each node, and return the refusals by the node's name. See `_each_node` for `summary`."""
        refusals: dict[str, Answer] = {}

        def take(action: Action, reply: Reply) -> bool:
            status = reply.as_status()
            if status.code is Code.WAIT:
                raise reply.invalid_result()
            action.conclude(status, reply.chain.name)
            if not status.ok:
                refusals[str(action.node)] = (reply.chain.name, status)
            return status.ok

        self._each_node(summary, nodes, chains, take)
        return refusals

    def score_nodes(self, summary: Action, nodes: Sequence[Any], chains: Sequence[Chain]) -> dict[str, dict[str, int]]:
        """Unweighted scores by plugin and node; abstentions are left out. A scripted failure is raised."""
        scores: dict[str, dict[str, int]] = {}

        def take(action: Action, reply: Reply) -> bool:
            action.plugin = reply.chain.name
            action.outcome = reply.error
            action.failed = reply.error is not None
            action.outcome = reply.as_score()
            scores.setdefault(reply.chain.name, {})[str(action.node)] = action.outcome
            return True

        self._each_node(summary, nodes, chains, take)
        return scores

    def _each_node(
        self, summary: Action, nodes: Sequence[Any], chains: Sequence[Chain], take: Callable[[Action, Reply], bool]
    ) -> None:
        """Offer one action for each node, and record those that are handled; `take` says whether to ask on.

        `summary`, the one action of the whole decision, stands for the others, and gets their nodes as `.nodes`.
        """
        self._log.record(summary)
        unhandled = []
        matches: list[Action] = []
        for node in nodes:
            action = replace(summary, node=node["metadata"]["name"], nodes=(node,), outcome=None, failed=False)
            action.time = summary.time
            is_handled = False
            for chain in chains:
                matches.clear()
                with self._loop.held():
                    reply = chain.offer_quietly(action, matches.append)
                if reply is not None:
                    is_handled = True
                    chain.note(self._log.record(action))
                    if not take(action, reply):
                        break
                elif matches:
                    chain.note_summary(summary)
            if not is_handled:
                unhandled.append(node)
        summary.nodes = tuple(unhandled)

    def _replies(self, action: Action, chains: Sequence[Chain] | None) -> Iterator[Reply]:
        for chain in self.at(action.point) if chains is None else chains:
            with self._loop.held():
                reply = chain.offer(action)
            if reply is not None:
                yield reply

    def _first_reply(self, action: Action, chains: Sequence[Chain] | None) -> Reply | None:
        return next(self._replies(action, chains), None)

    @staticmethod
    def _follow(action: Action, reply: Reply, real: Callable[[], T], stand_in: Callable[[Any], T | None] | None) -> T:
        action.plugin = reply.chain.name
        if reply.error is not None and reply.error.takes_effect:
            real()
        if reply.error is not None:
            raise reply.error
        if reply.value is True:
            return real()
        if reply.value is False:
            raise _refusal(action, reply)
        result = stand_in(reply.value) if stand_in else None
        if result is None:
            raise reply.invalid_result()
        return result

    def _live_reactors(self) -> list[object]:
        reactors = (reactor for chain in self.chains for reactor in chain.reactors)
        return [reactor for reactor in reactors if not (isinstance(reactor, CountedReactor) and reactor.is_spent)]


def _refusal(action: Action, reply: Reply) -> Failure:
    message = f"{action.point} was failed by {reply.chain.name}"
    return ApiError(500, message) if point_named(action.point).is_request else PluginError(message)
