"""A scheduler's configuration as plain data. `reading` makes one from a KubeSchedulerConfiguration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.core.workqueue import Backoff
from harness.model.frozen import Json
from harness.model.pods import DEFAULT_SCHEDULER

MULTI_POINT = "multiPoint"
POINTS = (
    "preEnqueue",
    "queueSort",
    "preFilter",
    "filter",
    "postFilter",
    "preScore",
    "score",
    "reserve",
    "permit",
    "preBind",
    "bind",
    "postBind",
)


class EnabledPlugin(NamedTuple):
    """A plugin that is to run, at one point or at all that it has."""

    name: str
    weight: int = 1
    where: str = ""
    """For errors: the file, line and path at which it is named."""


class PluginSet(NamedTuple):
    """How a profile changes the plugins of one point."""

    enabled: tuple[EnabledPlugin, ...] = ()
    disabled: tuple[str, ...] = ()


class RawArgs(NamedTuple):
    """The arguments of a plugin that is not built in, which reads them itself in `configured`."""

    content: Json
    where: str


@dataclass(frozen=True, slots=True)
class ProfileConfig:
    """One entry of `profiles`, whose plugins may be yet to be installed."""

    name: str = DEFAULT_SCHEDULER
    where: str = "profiles[0]"
    plugins: Mapping[str, PluginSet] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)
    """By plugin: its `Args` for a built-in one, and `RawArgs` for any other."""
    percentage: int | None = None


@dataclass(frozen=True, slots=True)
class Configuration:
    """All that decides how a scheduler behaves. It never changes, so forks share it."""

    profiles: tuple[ProfileConfig, ...] = (ProfileConfig(),)
    backoff: Backoff = field(default=Backoff(1, 10))
