"""Plugins whose behaviour a test scripts with reactors, and which keep the actions that they were offered."""

from harness.core.action import Action
from harness.core.chain import ReactionFunc, Reactor, SimpleReactor
from harness.core.errors import UnhandledAction
from harness.descheduler.actions import BalanceAction, DescheduleAction, FilterAction, PreEvictionFilterAction
from harness.fakes.base import Fake
from harness.fakes.plugins import (
    FakeBalancePlugin,
    FakeBalancePluginArgs,
    FakeDeschedulePlugin,
    FakeDeschedulePluginArgs,
    FakeFilterPlugin,
    FakeFilterPluginArgs,
    FakePlugin,
    FakePluginArgs,
)

__all__ = [
    "Action",
    "BalanceAction",
    "DescheduleAction",
    "Fake",
    "FakeBalancePlugin",
    "FakeBalancePluginArgs",
    "FakeDeschedulePlugin",
    "FakeDeschedulePluginArgs",
    "FakeFilterPlugin",
    "FakeFilterPluginArgs",
    "FakePlugin",
    "FakePluginArgs",
    "FilterAction",
    "PreEvictionFilterAction",
    "ReactionFunc",
    "Reactor",
    "SimpleReactor",
    "UnhandledAction",
]
