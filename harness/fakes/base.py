"""`Fake`: what the fake plugins share, which is a named chain of reactors and the ways to build one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, ClassVar, Self

from harness.api.action_fields import kind_test, labels_test
from harness.api.kinds import Kinds
from harness.core.action import Action
from harness.core.chain import Chain, ReactionFunc, Reactor, Reply, SimpleReactor
from harness.core.clock import Clock
from harness.core.log import ActionLog, Actions
from harness.core.points import all_points, point_named
from harness.core.reactors import Reactors
from harness.core.status import Status
from harness.descheduler.actions import RunAction, VoteAction
from harness.descheduler.plugin import PluginArgs, ScriptedPlugin
from harness.model.manifests import from_models, is_model
from harness.model.objects import Object, as_object


class _FakeChain(Chain):
    """A chain that is deaf at the points which its kind of fake does not have, whatever its reactors match."""

    def __init__(self, name: str, points: Collection[str]) -> None:
        super().__init__(name, ActionLog(Clock(), {"labels": labels_test, "kind": _kind_test}))
        self._points = points

    def listens_at(self, point: str) -> bool:
        return point in self._points and super().listens_at(point)


class Fake(ScriptedPlugin):
    """The base class of the four fake plugins."""

    __component__: ClassVar[str] = "fakes"
    _points: ClassVar[Collection[str]] = all_points()

    def __init__(self, name: str = "") -> None:
        if not isinstance(name, str):
            raise TypeError(f"{type(self).__name__} takes its name, got {name!r}")
        self.chain = _FakeChain(name, self._points)

    @classmethod
    def new(cls, args: PluginArgs, handle: Any) -> Self:
        """A fresh fake with no name and no reactors."""
        if type(args) is not cls.Args:
            own = "" if cls.__name__ == "FakePlugin" else f" ({cls.__name__} takes {cls.Args.__name__})"
            raise TypeError(f"want args to be of type FakePluginArgs, got {type(args).__name__}{own}")
        return cls().builder()(args, handle)

    def builder(self) -> Callable[[PluginArgs, Any], Self]:
        """A function that stores arguments and a handle on this very fake, and returns it."""
        return partial(type(self)._configure, self)

    @property
    def name(self) -> str:
        return self.chain.name

    @property
    def plugin_name(self) -> str:
        return self.chain.name

    @plugin_name.setter
    def plugin_name(self, name: str) -> None:
        self.chain.name = name

    @property
    def reaction_chain(self) -> list[Reactor]:
        """The reactors, in the order in which they are asked. Change it as any list."""
        return self.chain.reactors

    @reaction_chain.setter
    def reaction_chain(self, reactors: Iterable[Reactor]) -> None:
        self.chain.reactors[:] = reactors

    @property
    def actions(self) -> Actions:
        """The calls of this fake, and the cluster's actions that one of its reactors matched."""
        return self.chain.actions

    def add_reactor(self, point: str, reaction: ReactionFunc) -> None:
        """Append a reaction for a point (`scheduler.filter`, `Balance`), a family (`agent.*`) or all points (`*`)."""
        try:
            self.chain.reactors.append(SimpleReactor(point, reaction))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self}: {error}") from None

    def attach(self, reactors: Reactors, name: str | None = None, weight: int = 1) -> None:
        """Join a cluster's reactors, as `Cluster.install` does. A fake without a name gets that of its class."""
        taken = {chain.name for chain in reactors.chains}
        stem = type(self).__name__
        numbered = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
        before = self.chain.name
        self.chain.name = name or before or next(choice for choice in numbered if choice not in taken)
        try:
            reactors.add(self.chain)
        except ValueError:
            self.chain.name = before
            raise
        self.chain.weight = weight

    def __repr__(self) -> str:
        return f'{type(self).__name__} "{self.name}"'

    def _configure(self, args: PluginArgs, handle: Any) -> Self:
        if type(args) is not self.Args:
            raise TypeError(f"want args to be of type {self.Args.__name__}, got {type(args).__name__}")
        self.args = args
        self.handle = handle
        return self

    def _run(self, kind: type[RunAction], nodes: Iterable[Any]) -> Status:
        action = kind.over(map(_read_only, nodes or ()), self.handle)
        reply = self._offer(action)
        status = Status.error(unhandled(action)) if reply is None else reply.as_status()
        action.conclude(status, self.name)
        return status

    def _vote(self, kind: type[VoteAction], pod: Any, if_unhandled: Callable[[Action], bool]) -> bool:
        action = kind.on(_read_only(pod), self.handle)
        reply = self._offer(action)
        if reply is None:
            passes = if_unhandled(action)
        else:
            # A filter has no way to report an error, so the vote that came with one is all that counts.
            passes = reply.as_status().ok if reply.error is None else bool(reply.value)
        action.conclude(Status.success() if passes else Status.unschedulable(f"refused by {self.name}"), self.name)
        return passes

    def _offer(self, action: Action) -> Reply | None:
        self.chain.note(self.chain.log.record(action))
        return self.chain.offer(action)


def unhandled(action: Action) -> str:
    return f'unhandled "{point_named(action.point).alias}" action'


def _read_only(obj: Any) -> Object:
    if not isinstance(obj, dict) and not is_model(obj):
        raise TypeError(f"expected a Kubernetes object, as a dict or a client model, got {obj!r}")
    return as_object(obj if isinstance(obj, Object) else from_models(obj))


def _kind_test(spelling: Any) -> Callable[[Action], bool]:
    return kind_test(Kinds(), spelling)
