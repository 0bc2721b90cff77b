"""The four fake plugins. Their methods say what a direct call does, or a call from a profile that names the fake."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from harness.core.action import Action
from harness.core.errors import UnhandledAction
from harness.core.status import Status
from harness.descheduler import actions
from harness.descheduler.actions import BalanceAction, DescheduleAction, FilterAction, PreEvictionFilterAction
from harness.descheduler.plugin import PluginArgs
from harness.fakes.base import Fake, unhandled


@dataclass(frozen=True)
class FakePluginArgs(PluginArgs):
    """`FakePlugin` has no arguments."""


@dataclass(frozen=True)
class FakeDeschedulePluginArgs(PluginArgs):
    """`FakeDeschedulePlugin` has no arguments."""


@dataclass(frozen=True)
class FakeBalancePluginArgs(PluginArgs):
    """`FakeBalancePlugin` has no arguments."""


@dataclass(frozen=True)
class FakeFilterPluginArgs(PluginArgs):
    """`FakeFilterPlugin` has no arguments."""


class FakePlugin(Fake):
    """A plugin for every extension point of every component. Once installed, it is asked where its reactors match."""

    Args = FakePluginArgs

    def deschedule(self, nodes: Iterable[Any]) -> Status:
        return self._run(DescheduleAction, nodes)

    def balance(self, nodes: Iterable[Any]) -> Status:
        return self._run(BalanceAction, nodes)

    def filter(self, pod: Any) -> bool:
        return self._vote(FilterAction, pod, lambda action: True)

    def pre_eviction_filter(self, pod: Any) -> bool:
        return self._vote(PreEvictionFilterAction, pod, lambda action: True)


class FakeDeschedulePlugin(Fake):
    """A strategy for the `deschedule` point alone."""

    Args = FakeDeschedulePluginArgs
    _points = (actions.DESCHEDULE,)

    def deschedule(self, nodes: Iterable[Any]) -> Status:
        return self._run(DescheduleAction, nodes)


class FakeBalancePlugin(Fake):
    """A strategy for the `balance` point alone."""

    Args = FakeBalancePluginArgs
    _points = (actions.BALANCE,)

    def balance(self, nodes: Iterable[Any]) -> Status:
        return self._run(BalanceAction, nodes)


class FakeFilterPlugin(Fake):
    """A filter for the descheduler's two filter points. A call that no reactor handles raises `UnhandledAction`."""

    Args = FakeFilterPluginArgs
    _points = (actions.FILTER, actions.PRE_EVICTION_FILTER)

    def filter(self, pod: Any) -> bool:
        return self._vote(FilterAction, pod, self._give_up)

    def pre_eviction_filter(self, pod: Any) -> bool:
        return self._vote(PreEvictionFilterAction, pod, self._give_up)

    def _give_up(self, action: Action) -> NoReturn:
        raise UnhandledAction(f"{self}: {unhandled(action)}")
