"""`CycleProfile`: the plugins of one profile of a policy, built for one cycle, and how they are called."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.core.action import Action
from harness.core.chain import Chain
from harness.core.errors import ConfigError, Failure, PluginError, suggestion
from harness.core.status import SUCCESS, Status
from harness.descheduler import actions
from harness.descheduler.actions import BALANCE, DESCHEDULE, FILTER, PRE_EVICTION_FILTER
from harness.descheduler.cycle import Cycle
from harness.descheduler.handle import Handle
from harness.descheduler.plugin import DeschedulerPlugin, PluginArgs
from harness.descheduler.policy import ProfileSpec
from harness.descheduler.registry import METHODS, RegisteredPlugin
from harness.descheduler.report import Objection
from harness.model.decoding import FieldError
from harness.model.objects import Object

EVICTOR = "DefaultEvictor"
_RUNS: dict[str, type[actions.RunAction]] = {DESCHEDULE: actions.DescheduleAction, BALANCE: actions.BalanceAction}
_VOTES: dict[str, type[actions.VoteAction]] = {
    FILTER: actions.FilterAction,
    PRE_EVICTION_FILTER: actions.PreEvictionFilterAction,
}

Configured = dict[str, tuple[PluginArgs, str]]
"""Each plugin's arguments, with their path in the policy."""


def read_plugin_config(
    spec: ProfileSpec, path: str, registry: Mapping[str, RegisteredPlugin], *, strict: bool
) -> Configured:
    """Decode and validate every entry, enabled or not. Unless `strict`, an unknown plugin may be installed later."""
    configured: Configured = {}
    for index, config in enumerate(spec.plugin_config):
        at = f"{path}.pluginConfig[{index}]"
        if config.name in registry:
            configured.setdefault(
                config.name, (registry[config.name].read_args(config.args, f"{at}.args"), f"{at}.args")
            )
        elif strict:
            raise FieldError(f"{at}.name", f'no plugin "{config.name}"{suggestion(config.name, registry)}')
    return configured


@dataclass(slots=True)
class _Step:
    """A plugin in one profile."""

    entry: RegisteredPlugin
    plugin: DeschedulerPlugin
    args: PluginArgs
    handle: Handle
    is_scripted: bool

    def call(self, method: str, *arguments: Any) -> Any:
        # An installed instance is shared by profiles, and may be a frozen dataclass.
        vars(self.plugin).update(args=self.args, handle=self.handle)
        return getattr(self.plugin, method)(*arguments)

    def answer(self, point: str, subject: Any) -> Status:
        try:
            result = self.call(METHODS[point], subject)
        except Failure as error:
            return Status.error(error)
        if result is None or result is True:
            return SUCCESS
        if result is False:
            name = self.entry.name
            return Status.error(f"{name} failed") if point in _RUNS else Status.unschedulable(f"refused by {name}")
        if not isinstance(result, Status) or result.timeout:
            if inspect.iscoroutine(result):
                result.close()
            raise TypeError(
                f'the plugin "{self.entry.name}" returned {result!r} at {point}; '
                "a result there is None, True, False or a Status"
            )
        return result


class CycleProfile:
    """One profile of a policy, with its plugins prepared for one cycle.

    Building one raises `FieldError` for what refuses the policy, and `PluginError` for what only skips it.
    """

    def __init__(self, spec: ProfileSpec, path: str, registry: Mapping[str, RegisteredPlugin], cycle: Cycle) -> None:
        self._spec = spec
        self._path = path
        self._registry = registry
        self._cycle = cycle
        self._configured = read_plugin_config(spec, path, registry, strict=True)
        self._handle = Handle(spec.name, cycle, self._vote)
        self._built: dict[str, _Step] = {}
        # Upstream resolves the evictor's priority class with the policy, so that comes before any reason to skip.
        self._build(EVICTOR)
        names = {point: list(self._enabled(point)) for point in METHODS}
        self._steps = {point: [self._build(name) for name in names[point]] for point in METHODS}

    def run(self, point: str, nodes: Sequence[Object]) -> None:
        """Give each strategy its turn, and then each of the reactors."""
        for step in self._steps[point]:
            action = _RUNS[point].over(nodes, self._handle)
            self._handle.take_turn(step.entry.name, point, partial(self._run_step, step, action))
        action = _RUNS[point].over(nodes, self._handle)
        for chain in self._chains(point):
            self._handle.take_turn(chain.name, point, partial(self._run_chain, chain, action))

    def _run_step(self, step: _Step, action: Action) -> Status:
        if not step.is_scripted:
            self._cycle.api.runtime.log.record(action)
        status = step.answer(action.point, list(action.nodes))
        action.conclude(status, step.entry.name)
        return status

    def _run_chain(self, chain: Chain, action: Action) -> Status:
        return next((status for _, status in self._cycle.api.reactors.run(action, [chain])), SUCCESS)

    def _vote(self, point: str, pod: Object) -> Objection | None:
        """One action for the whole decision: the reactors are asked, and then the plugins."""
        action = _VOTES[point].on(pod, self._handle)
        refusal = self._cycle.api.reactors.vote(action, self._chains(point))
        if refusal is None:
            answers = ((step.entry.name, step.answer(point, pod)) for step in self._steps[point])
            refusal = next((answer for answer in answers if not answer[1].ok), None)
        if refusal is None:
            return None
        name, status = refusal
        action.conclude(status, name)
        return status if isinstance(status, Objection) else Objection.of(name, str(status))

    def _chains(self, point: str) -> list[Chain]:
        return [chain for chain in self._cycle.api.reactors.at(point) if not self._spec.mentions(chain.name)]

    def _enabled(self, point: str) -> Iterator[str]:
        listed = self._spec.plugins.by_point()[point].enabled
        if point in _VOTES and EVICTOR not in listed:
            yield EVICTOR
        for name in listed:
            self._check(name, point)
            yield name
        for name, entry in self._registry.items():
            if not (entry.is_built_in or entry.is_scripted or self._spec.mentions(name)) and point in entry.points:
                yield name

    def _check(self, name: str, point: str) -> None:
        entry = self._registry.get(name)
        if entry is None:
            raise PluginError(f'there is no plugin "{name}"{suggestion(name, self._registry)}')
        if point not in entry.points:
            places = " and ".join(_policy_key(other) for other in entry.points)
            raise PluginError(f'"{name}" is enabled at {_policy_key(point)}, but belongs at {places}')
        if entry.is_built_in and name != EVICTOR and name not in self._configured:
            raise PluginError(f'"{name}" is enabled, but has no entry in pluginConfig')

    def _build(self, name: str) -> _Step:
        if name not in self._built:
            entry = self._registry[name]
            unwritten = f"{self._path}.pluginConfig[{name}].args"
            args, path = self._configured.get(name) or (entry.read_args(None, unwritten), unwritten)
            plugin = entry.plugin() if isinstance(entry.plugin, type) else entry.plugin
            self._built[name] = _Step(entry, plugin, args, self._handle, entry.is_scripted)
            try:
                self._built[name].call("prepare")
            except ConfigError as error:
                raise entry.blame(error, path) from None
        return self._built[name]


def ignored_settings(spec: ProfileSpec, registry: Mapping[str, RegisteredPlugin]) -> Iterator[tuple[str, str]]:
    """The paths, within a profile, of what upstream reads and then ignores, each with a description."""
    for key, unused in {"presort": spec.plugins.presort, "sort": spec.plugins.sort}.items():
        if unused.enabled:
            yield f"plugins.{key}", "has no effect, as no plugin is called there"
    for point, names in spec.plugins.by_point().items():
        for name in names.disabled:
            if name in names.enabled or (name == EVICTOR and point in _VOTES):
                yield f"plugins.{_policy_key(point)}.disabled", f'has no effect: "{name}" runs all the same'
    enabled = [EVICTOR, *(name for names in spec.plugins.by_point().values() for name in names.enabled)]
    configured = [config.name for config in spec.plugin_config]
    for index, name in enumerate(configured):
        if name in configured[:index]:
            yield f"pluginConfig[{index}]", f'has no effect, as an earlier entry configures "{name}"'
        elif name not in enabled and not registry[name].is_built_in:
            yield f"pluginConfig[{index}]", f'"{name}" is configured but not enabled, so it does not run'


def _policy_key(point: str) -> str:
    return METHODS[point].replace("_", "")
